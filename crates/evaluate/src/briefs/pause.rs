//! The steps that have no worker.

use std::collections::BTreeSet;

use loopgate_core::text;
use loopgate_knowledge::{Index, Requirement};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::brief::{DesignBrief, TaskBrief};
use super::question;
use crate::error::Doneness;
use crate::scene::Scene;
use crate::{Loop, Proof, Result, Run, Status, Step};

/// A step at which no worker acts.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Pause {
    step: Step,
    paused: bool,
    awaiting: Option<String>,
    action: Option<&'static str>,
    packet: Option<Packet>,
    dod: Option<Doneness>,
    /// All that the engine itself has run on the result.
    tests_run: Option<BTreeSet<String>>,
    notices: Vec<String>,
    status: Status,
}

/// All that one authorization covers.
#[derive(Serialize)]
struct Packet {
    spec: Option<String>,
    requirement: Option<Requirement>,
    design: Option<DesignBrief>,
    tasks: Vec<TaskBrief>,
}

impl Loop {
    pub(super) fn pause(&self, run: &Run) -> Result<Option<Pause>> {
        let index = Index::load(&self.plane.view()?, &self.plane)?;
        let mut pause = Pause {
            step: run.step,
            paused: true,
            awaiting: question(run)
                .or_else(|| run.changed_authority(&index))
                .map(|it| it.to_string()),
            action: None,
            packet: None,
            dod: None,
            tests_run: None,
            notices: run
                .signoff_evidence
                .as_ref()
                .map_or_else(|| run.notices(), |it| it.notices.clone()),
            status: run.status(),
        };
        match run.step {
            Step::PlanApproval | Step::DesignApproval => {
                self.scene_at(run, run.step)?.present(&mut pause)?
            }
            Step::Signoff => {
                pause.dod = Some(self.scene_at(run, run.step)?.changes_since_review()?.into());
                let delivered = run.tasks().iter().filter(|task| task.status.is_delivered());
                pause.tests_run = Some(delivered.map(|task| task.tests.clone()).collect());
            }
            Step::Retro => {
                (pause.paused, pause.action) = (false, Some("loop_retro"));
                pause.awaiting = Some("Run `tp loop retro` to close the run.".to_owned());
            }
            Step::Done | Step::Failed => {
                pause.awaiting =
                    Some("The run has ended. `tp loop init GOAL` begins another.".to_owned());
            }
            _ => {}
        }
        Ok(pause.awaiting.is_some().then_some(pause))
    }
}

impl Scene<'_> {
    /// Shows the plan as it is in its file now, since that is what an approval takes.
    fn present(&self, pause: &mut Pause) -> Result<()> {
        let mut tasks = self.run.tasks().to_vec();
        if self.run.step == Step::PlanApproval {
            match self.examine_plan()? {
                Ok(Proof::Planned(edited)) => {
                    pause.notices.extend(self.idle_edit(&edited)?);
                    tasks = edited;
                }
                finding => pause.dod = finding.err().map(Doneness::from),
            }
        }
        let changed = self.ungated()?;
        if !changed.is_empty() {
            let changed = text::listed(changed);
            pause.notices.push(format!(
                "these have changed with no gate, and approval accepts them: {changed}"
            ));
        }
        let design = self.design_brief()?;
        if design.as_ref().is_some_and(|design| design.contract.is_self_attested()) {
            pause.notices.push("the design was checked only by its own author".to_owned());
        }
        pause.packet = Some(Packet {
            spec: self.spec(),
            requirement: self.requirement().cloned(),
            design,
            tasks: tasks.iter().map(|task| TaskBrief::new(task, self.run, &self.index)).collect(),
        });
        Ok(())
    }
}
