//! Revisions: the next round of a task that fell short, or that a person wants changed.
//!
//! Invariant: a task has at most one revision that is not canceled, and no file that a worker
//! wrote counts as a person's decision.

mod batch;
mod bundle;
mod decision;
mod draft;
mod ledger;
mod next;
mod output;
mod plan;
mod review;

pub use batch::{ApplyReport, SavedReview};
pub use bundle::Bundle;
pub use decision::{Decided, Ruling};
pub(crate) use ledger::is_rejected;
pub use ledger::{Decision, is_settled};
pub use loopgate_planning::revision::{RevisionPolicy, Wishes};
use loopgate_queue::Queue;
pub use next::{Revised, objection};
pub use output::{Destination, Report, Saved, inline};
pub use plan::{Plan, SavedPlan};
pub use review::{Action, ListedPlan, PlanReview, ReviewFilters};

use crate::Workspace;

/// Plans and queues the revisions of one queue, and records what people decide about its tasks.
#[derive(Clone, Copy)]
pub struct Reviser<'a> {
    /// Where plans and reports are kept.
    pub workspace: &'a Workspace,
    /// The queue.
    pub queue: &'a Queue,
    /// Its guards.
    pub policy: RevisionPolicy,
}
