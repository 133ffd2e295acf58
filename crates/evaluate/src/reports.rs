//! Where a run stands, for a script and for a person.

use std::collections::BTreeMap;

use loopgate_contract::is_spent;
use loopgate_core::{Name, text};
use loopgate_knowledge::Index;
use loopgate_merge::{Cleanup, Receipt};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::briefs::question;
use crate::{
    Escalation, Loop, Outage, Question, QuestionKind, Request, Result, Run, Selection, Step, Task,
    TaskStatus,
};

/// A run, in brief.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Status {
    step: Step,
    goal: String,
    tasks: Vec<TaskLine>,
    current_task: usize,
    max_fix_cycles: u32,
    checkpoints: Vec<String>,
    design: Option<DesignLine>,
    ab: Option<bool>,
    selection: Option<Selection>,
    request: Option<Request>,
    escalation: Option<Escalation>,
    task_merges: Option<BTreeMap<Name, Receipt>>,
    worktree_cleanups: Option<BTreeMap<Name, Cleanup>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct TaskLine {
    id: Name,
    status: TaskStatus,
    fix_cycles: u32,
    variant: Option<String>,
    evaluation: Option<Outage>,
    merge_error: Option<String>,
}

#[derive(Serialize)]
struct DesignLine {
    only: bool,
    approved: bool,
    fingerprint: Option<String>,
}

/// What a person needs to know of a project.
#[derive(Serialize)]
pub struct Summary {
    /// The run's step, or `not_started`.
    pub state: &'static str,
    /// One sentence.
    pub headline: String,
    /// The run's goal.
    pub goal: Option<String>,
    /// Whether the run waits for a person.
    pub action_required: bool,
    /// What that person is to decide, and how.
    pub decision: Option<String>,
    /// The same, for a program that offers the answers itself.
    #[serde(skip)]
    pub question: Option<Question>,
    /// What has not been proved.
    pub notices: Vec<String>,
    progress: Progress,
    current_task: Option<TaskLine>,
    submission_pending_validation: bool,
}

#[derive(Default, Serialize)]
struct Progress {
    settled: usize,
    total: usize,
}

impl From<&Task> for TaskLine {
    fn from(task: &Task) -> Self {
        Self {
            id: task.id.clone(),
            status: task.status,
            fix_cycles: task.fix_cycles,
            variant: task.variant.clone(),
            evaluation: task.evaluation.clone(),
            merge_error: task.merge_error.clone(),
        }
    }
}

impl Run {
    /// Where it stands.
    pub fn status(&self) -> Status {
        Status {
            step: self.step,
            goal: self.goal.clone(),
            tasks: self.tasks().iter().map(TaskLine::from).collect(),
            current_task: self.current_task,
            max_fix_cycles: self.max_fix_cycles,
            checkpoints: self.checkpoints.clone(),
            design: self.design_required.then(|| DesignLine {
                only: self.design_only,
                approved: self.is_design_approved(),
                fingerprint: self.design_fingerprint.clone(),
            }),
            ab: self.variants().next().map(|_| true),
            selection: self.selection.clone(),
            request: self.request.clone(),
            escalation: self.escalation.clone(),
            task_merges: None,
            worktree_cleanups: None,
        }
    }

    /// Where it stands, with its merge receipts and what became of their worktrees.
    pub fn status_with_receipts(&self) -> Status {
        Status {
            task_merges: Some(self.task_merges.clone()),
            worktree_cleanups: Some(self.worktree_cleanups.clone()),
            ..self.status()
        }
    }
}

impl Loop {
    /// Whether the project needs a person, and for what.
    pub fn summary(&self) -> Result<Summary> {
        let run = self.run()?;
        let tasks = run.as_ref().map(Run::tasks).unwrap_or_default();
        let settled = tasks.iter().filter(|task| task.status.is_settled()).count();
        let question = run.as_ref().map(|run| self.open_question(run)).transpose()?.flatten();
        let decision = question.as_ref().map(Question::to_string);
        let count = format!("{settled} of {} settled", text::counted(tasks.len(), "task"));
        let headline = match run.as_ref().map(|run| run.step) {
            None => "No run has begun. Start one with `tp loop init GOAL`.".to_owned(),
            Some(Step::Done) => format!("Done, with {count}."),
            Some(Step::Failed) => format!("Aborted, with {count}."),
            Some(step) if decision.is_some() => format!("Waiting for you at {step}."),
            Some(step) if tasks.is_empty() => format!("Under way at {step}."),
            Some(step) => format!("Under way at {step}, with {count}."),
        };
        Ok(Summary {
            state: run.as_ref().map_or("not_started", |run| run.step.as_str()),
            headline,
            goal: run.as_ref().map(|run| run.goal.clone()),
            action_required: decision.is_some(),
            decision,
            question,
            notices: run.as_ref().map(Run::notices).unwrap_or_default(),
            progress: Progress { settled, total: tasks.len() },
            current_task: run.as_ref().and_then(Run::current).map(TaskLine::from),
            submission_pending_validation: run.as_ref().is_some_and(|run| run.submission.is_some())
                || tasks.iter().any(|task| task.submission.is_some()),
        })
    }

    fn open_question(&self, run: &Run) -> Result<Option<Question>> {
        let asked = question(run);
        if asked.is_some() || run.step.is_terminal() {
            return Ok(asked);
        }
        let view = self.plane.view()?;
        if let Some(question) = run.changed_authority(&Index::load(&view, &self.plane)?) {
            return Ok(Some(question));
        }
        // Each builder of a wave has a budget of its own.
        let builders = run.tasks().iter().filter(|task| run.holds_scope(task));
        for task in [run.current()].into_iter().chain(builders.map(Some)) {
            let checkout = run.checkout_of(task);
            if is_spent(&view, &checkout)? {
                let place =
                    checkout.task().map(|_| format!(" in {}", checkout.path())).unwrap_or_default();
                let about = format!("The worker{place} has used all its actions");
                return Ok(Some(Question { kind: QuestionKind::Budget(checkout), about }));
            }
        }
        Ok(None)
    }
}
