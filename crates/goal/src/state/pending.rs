//! The batch that is out.

use loopgate_core::{Millis, Timestamp, json::Unknown, words};
use serde::{Deserialize, Serialize};

words! {
    /// What all the items of one batch do.
    #[derive(Default)]
    pub enum Kind {
        /// Review the proposal, the design, the plan and the graph together.
        PlanningReview = "planning-review",
        /// Mend what that review found.
        PlanningRepair = "planning-repair",
        /// Build, retry or repair a task.
        #[default]
        Implementation = "implementation",
        /// Review one task.
        TaskReview = "task-review",
        /// Review the whole change.
        FinalReview = "final-review",
        /// Run the goal's tests.
        Verification = "verification",
    }
}

impl Kind {
    /// Whether its evidence counts only once its executor's result is recorded.
    pub fn is_review(self) -> bool {
        matches!(self, Self::PlanningReview | Self::TaskReview | Self::FinalReview)
    }
}

words! {
    /// How far an item has come.
    #[derive(Default)]
    pub enum ItemStatus {
        /// Nobody has claimed it.
        #[default]
        Issued = "issued",
        /// An executor holds it.
        Running = "running",
        /// Its executor succeeded.
        Completed = "completed",
        /// Its executor failed.
        Failed = "failed",
        /// It ran out of time, or was released.
        Expired = "expired",
    }
}

impl ItemStatus {
    /// Whether nothing more can come of it.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Issued | Self::Running)
    }
}

/// One job for one subagent. Its paths are absolute.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    /// Its name within the goal.
    pub id: String,
    /// What it does.
    pub kind: Kind,
    /// Its task.
    pub task_id: Option<String>,
    /// The part that the subagent plays.
    pub role: String,
    /// The host.
    pub target: String,
    /// The file that the subagent reads first.
    pub packet_path: String,
    /// What the subagent is told.
    pub prompt: String,
    /// With which the subagent records its evidence.
    pub completion_command: String,
    /// With which the controller claims it.
    pub heartbeat_command: String,
    /// With which the controller records its result.
    pub result_command: String,
    /// Where its evidence will be.
    pub expected_evidence_path: String,
    /// The id of its record, under which its tokens are counted.
    pub usage_key: String,
    /// Its share of the token budget.
    pub token_allowance: Option<u64>,
    /// When it should have been claimed.
    pub heartbeat_due_at: Option<Timestamp>,
    /// When it ends, whatever happens.
    pub absolute_expires_at: Option<Timestamp>,
    /// The session under which it was issued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native_session_reported_at: Option<Timestamp>,
    /// The command that a verifier must run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification_command: Option<String>,
    /// The adapter, the binding of a verification, and what other programs have written.
    #[serde(flatten)]
    pub details: Unknown,
}

/// The lease and the result of one item.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ItemState {
    /// The item.
    pub action_item_id: String,
    /// How far it has come.
    pub status: ItemStatus,
    pub(crate) issued_at: Timestamp,
    pub(crate) heartbeat_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) controller_observed_at: Option<Timestamp>,
    /// When the next heartbeat is due.
    pub heartbeat_due_at: Option<Timestamp>,
    /// When its lease lapses.
    pub lease_expires_at: Timestamp,
    /// When it ends, whatever happens.
    pub absolute_expires_at: Option<Timestamp>,
    /// When its evidence was first seen.
    pub evidence_ready_at: Option<Timestamp>,
    pub(crate) evidence_result_deadline_at: Option<Timestamp>,
    /// Who has claimed it.
    pub executor_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) claimed_late_by_ms: Option<Millis>,
    pub(crate) completed_at: Option<Timestamp>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) timed_out: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) infra_failure: Option<bool>,
    pub(crate) tokens_used: Option<u64>,
    pub(crate) token_allowance: Option<u64>,
    pub(crate) token_reservation: Option<u64>,
    pub(crate) summary: Option<String>,
    /// Set while an answer had no room for the item, which the next tick then hands over.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) undelivered: bool,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

/// One batch, from its issue until it is settled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pending {
    /// Its name.
    pub action_id: String,
    /// What its items do.
    pub kind: Kind,
    pub(crate) status: String,
    /// When it was issued.
    pub issued_at: Timestamp,
    /// Its items.
    pub items: Vec<Item>,
    /// Their leases and results.
    pub item_states: Vec<ItemState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) executor_completed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) executor_succeeded: Option<bool>,
    #[serde(flatten)]
    pub(crate) details: Unknown,
}

impl Pending {
    /// Each item with its state.
    pub(crate) fn each(&mut self) -> impl Iterator<Item = (&Item, &mut ItemState)> {
        let items = &self.items;
        self.item_states.iter_mut().filter_map(move |state| {
            Some((items.iter().find(|item| item.id == state.action_item_id)?, state))
        })
    }

    /// Notes the batch's own result, once every executor has ended.
    pub(crate) fn note_ending(&mut self, now: Timestamp) {
        if self.item_states.iter().all(|state| state.status.has_ended()) {
            self.executor_completed_at.get_or_insert(now);
            self.executor_succeeded =
                Some(self.item_states.iter().all(|it| it.status == ItemStatus::Completed));
        }
    }
}
