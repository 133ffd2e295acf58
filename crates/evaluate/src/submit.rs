//! What a worker itself may do: look at what is missing, and hand in its work.

use loopgate_plane::Audit;
use serde::Serialize;

use crate::engine::moved_on;
use crate::event::Event;
use crate::gates::Depth;
use crate::{Loop, Outcome, Result, Step, Submission, files};

/// The answer to a submission.
#[derive(Serialize)]
pub struct Submitted {
    submitted: bool,
    transitioned: bool,
    submission: Submission,
    /// What the gate would refuse, as far as that is known without running the tests.
    outstanding: Vec<String>,
    next: String,
}

/// What stands between a step's work and its gate, tests aside.
#[derive(Serialize)]
pub struct Checklist {
    step: Step,
    status: &'static str,
    missing: Vec<String>,
}

impl Loop {
    /// Binds a worker's claim to the checkout and the evidence as they are now.
    pub fn submit(&self, outcome: Outcome, task: Option<&str>, note: &str) -> Result<Submitted> {
        let seen = self.live_run()?;
        let subject = seen.subject(self.named(task))?;
        seen.admit_submission(subject, outcome)?;
        let scene = self.scene(&seen, subject)?;
        let submission = Submission {
            step: subject.step,
            task: scene.task.map(|task| task.id.clone()),
            outcome,
            note: note.to_owned(),
            workspace: scene.tree.folder.clone(),
            snapshot: scene.mark.head,
            fingerprint: scene.fingerprint()?,
            changed_files: scene.tree.changes_since(&scene.mark)?,
            evidence_paths: files::evidence_at(subject.step)
                .iter()
                .map(ToString::to_string)
                .collect(),
            submitted_at: self.plane.now().into(),
            other: Default::default(),
        };
        self.update(|transaction, run| {
            if !seen.is_same_run(run) || run.subject(self.named(task))? != subject {
                return Err(moved_on(run).into());
            }
            let Submission { step, task, fingerprint, .. } = &submission;
            transaction.audit(&Event::LoopSubmit {
                step: *step,
                task: task.as_ref(),
                outcome,
                fingerprint,
            });
            Ok(run.submit(subject, submission.clone())?)
        })?;
        let outstanding = scene.examine(outcome, Depth::Checklist)?.err().unwrap_or_default();
        let task =
            scene.task.filter(|_| subject.in_wave).map(|task| format!(" --task {}", task.id));
        let next = if outstanding.is_empty() {
            format!(
                "Stop here. The driver runs `tp loop gate {outcome}{}`.",
                task.unwrap_or_default()
            )
        } else {
            "The gate would refuse this. Settle `outstanding`, and submit again.".to_owned()
        };
        Ok(Submitted { submitted: true, transitioned: false, submission, outstanding, next })
    }

    /// What the gate would hold against a pass, without running the tests or writing anything.
    pub fn checklist(&self, task: Option<&str>) -> Result<Checklist> {
        let run = self.live_run()?;
        let subject = run.subject(self.named(task))?;
        let finding = self.scene(&run, subject)?.examine(Outcome::Pass, Depth::Checklist)?;
        let status = if finding.is_ok() { "on_path" } else { "correct" };
        Ok(Checklist { step: subject.step, status, missing: finding.err().unwrap_or_default() })
    }
}
