//! Merging a task's branch, and clearing its worktree away.

use loopgate_core::Name;
use loopgate_merge::{Cleanup, Receipt, clean_up, merge, register};
use loopgate_plane::Audit;
use loopgate_store::Transaction;
use loopgate_worktree::CommitId;
use serde::Serialize;

use crate::event::Event;
use crate::{Loop, Result, Run, TaskStatus};

/// What a pass over the merge receipts did.
#[derive(Serialize)]
pub struct Replayed {
    schema: &'static str,
    attempted: usize,
    outcomes: Vec<Cleanup>,
}

impl Loop {
    /// Merges the commit of `task` that was judged. A run begun elsewhere does not say which that is.
    pub(crate) fn merge_task(
        &self,
        task: &Name,
        judged: Option<CommitId>,
    ) -> loopgate_merge::Result<Receipt> {
        let registration = register(&self.plane, task)?;
        merge(&self.plane, &registration, judged.unwrap_or(registration.branch_tip))
    }

    /// Removes a merged task's worktree if that loses nothing, and records what became of it.
    pub(crate) fn clean_up(&self, run: &Run, receipt: &Receipt) -> Result<Cleanup> {
        let task = run.position(receipt.task_id.as_str()).map(|at| run.tasks()[at].status);
        let keep = (task == Some(TaskStatus::Unavailable)).then_some("no evaluator has judged it");
        let cleanup = clean_up(&self.plane, receipt, keep);
        self.update(|transaction, run| {
            cleanup.record(transaction);
            let recorded = run.worktree_cleanups.get_mut(&receipt.task_id);
            let recorded = recorded.filter(|recorded| !recorded.outcome.is_final());
            recorded.into_iter().for_each(|recorded| *recorded = cleanup.clone());
            Ok(())
        })?;
        Ok(cleanup)
    }

    /// Goes once through the merge receipts, and finishes the clean-ups that were cut short.
    pub fn replay_cleanups(&self) -> Result<Replayed> {
        let run = self.run()?.unwrap_or_default();
        let outcomes = run.task_merges.values().map(|receipt| {
            let recorded = run.worktree_cleanups.get(&receipt.task_id);
            match recorded.filter(|recorded| recorded.outcome.is_final()) {
                Some(finished) => Ok(finished.clone()),
                None => self.clean_up(&run, receipt),
            }
        });
        let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
        let schema = "taskplane.worktree-cleanup-maintenance/v1";
        Ok(Replayed { schema, attempted: outcomes.len(), outcomes })
    }
}

/// Files a receipt, with the clean-up that is now owed.
pub(crate) fn record_merge(transaction: &mut Transaction, run: &mut Run, receipt: &Receipt) {
    let task = &receipt.task_id;
    run.task_merges.insert(task.clone(), receipt.clone());
    run.worktree_cleanups.insert(task.clone(), Cleanup::pending(receipt));
    transaction.audit(&Event::TaskMerged { task, receipt_id: &receipt.receipt_id });
}
