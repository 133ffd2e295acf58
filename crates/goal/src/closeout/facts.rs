//! What is true of a goal now, read once for everything that is derived from it.

use std::rc::Rc;

use loopgate_change::Result;
use loopgate_papers::{Decision, GraphStatus, Task, TaskGraph, quote};

use super::worker_status::Workers;
use crate::proofs::{SideEvidence, Verification, pending_decisions};
use crate::{Goal, Reconciled, Scope, Standing};

pub(super) struct Facts {
    pub reconciled: Reconciled,
    pub graph: Option<Rc<TaskGraph>>,
    /// The required decisions that are pending.
    pub decisions: Vec<String>,
    pub final_review: Standing,
    pub verification: Verification,
    pub side: SideEvidence,
}

impl Facts {
    pub(super) fn tasks(&self) -> &[Task] {
        self.graph.as_deref().map_or(&[], TaskGraph::tasks)
    }

    pub(super) fn is_implemented(&self) -> bool {
        self.graph.as_ref().is_some_and(|graph| graph.status() == GraphStatus::Completed)
    }

    pub(super) fn is_verified(&self) -> bool {
        self.verification.is_fresh_pass && self.verification.unmet.is_empty()
    }

    pub(super) fn workers(&self) -> Workers {
        let statuses: Vec<_> = self.tasks().iter().map(|task| task.status).collect();
        Workers::of(&statuses, self.final_review.decision)
    }

    /// Each task with its status and its review's decision.
    pub(super) fn task_lines(&self) -> impl Iterator<Item = String> {
        let tasks = self.tasks().iter();
        tasks.map(|task| {
            format!("`{}`: {} / {}", task.id, task.status, task.review.unwrap_or(Decision::Pending))
        })
    }
}

impl Goal {
    /// Reconciles, and reads the result.
    pub(super) fn facts(&mut self) -> Result<Facts> {
        Ok(Facts {
            reconciled: self.reconcile()?,
            graph: self.graph()?,
            decisions: pending_decisions(&self.desk)?,
            final_review: self.standing(&Scope::Final)?,
            verification: self.verification()?,
            side: self.side_evidence()?,
        })
    }

    /// The command that takes the goal a step on: a tick, or `manual` if it has no loop.
    pub(super) fn tick_or(&self, manual: &str) -> Result<String> {
        Ok(if self.has_loop()? {
            format!("{} --once --compact-json", self.command("loop run"))
        } else {
            self.command(manual)
        })
    }

    /// The command that brings a review that is due: of `task`, or else of the whole change.
    pub(super) fn review_command(&self, task: Option<&str>) -> Result<String> {
        match task {
            Some(id) if !self.has_loop()? => {
                Ok(format!("{} --task {}", self.command("execute review"), quote(id)))
            }
            _ => self.tick_or("execute review"),
        }
    }
}
