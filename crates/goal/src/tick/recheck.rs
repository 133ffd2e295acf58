//! Which approvals a tick proves again, so that its cost does not grow with the finished work.
//!
//! It proves each that its work rests on, and a share of the others in turn. Any tick that hands
//! no task to a worker or a reviewer proves them all, and so the final review follows a full proof.

use std::collections::BTreeSet;

use loopgate_papers::TaskGraph;

use super::decide::{Plan, Snapshot, Work};

/// How many approvals a tick proves beyond those that its work rests on.
const SHARE: usize = 16;

/// The approved tasks whose turn it is not, in the tick that follows so many `batches`.
pub(super) fn out_of_turn(graph: &TaskGraph, batches: u64) -> BTreeSet<usize> {
    let tasks = graph.tasks();
    let approved: Vec<_> = (0..tasks.len()).filter(|at| tasks[*at].is_accepted()).collect();
    let turns = approved.len().div_ceil(SHARE).max(1) as u64;
    let ranked = (0_u64..).zip(approved);
    ranked.filter(|(rank, _)| rank % turns != batches % turns).map(|(_, at)| at).collect()
}

impl Snapshot<'_> {
    /// The tasks whose approvals let the first `width` items of `plan` go out. `None` for all.
    pub(super) fn grounds(&self, plan: Option<&Plan>, width: usize) -> Option<BTreeSet<usize>> {
        let attempts = match plan? {
            Plan::Issue(Work::Attempts { attempts, .. }) => &attempts[..],
            Plan::Issue(Work::Reviews(..)) => &[],
            Plan::Issue(_) | Plan::Gate(_) | Plan::Done => return None,
        };
        let needs = attempts.iter().take(width).flat_map(|attempt| match attempt.retry {
            Some(_) => self.graph.prerequisites(attempt.task),
            None => self.graph.dependencies(attempt.task).to_vec(),
        });
        Some(needs.chain(self.owners.iter().copied()).collect())
    }
}
