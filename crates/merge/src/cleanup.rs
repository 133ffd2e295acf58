//! The record of what became of a merged task's worktree.

use loopgate_core::{Name, json::Unknown};
use loopgate_plane::Audit;
use loopgate_store::Transaction;
use serde::{Deserialize, Serialize};

use crate::{Receipt, fingerprint, registration};

const SCHEMA: &str = "taskplane.worktree-cleanup/v1";

loopgate_core::words! {
    /// What became of a worktree.
    pub enum Outcome {
        /// It has not been looked at.
        Pending = "pending",
        /// It stays, for a reason.
        Preserved = "preserved",
        /// It was removed.
        Removed = "removed",
        /// It was gone before.
        AlreadyClean = "already-clean",
        /// It could have gone, but removing it failed.
        ManualAttention = "manual-attention",
    }
}

impl Outcome {
    /// Whether the worktree is gone, so that there is nothing to try again.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Removed | Self::AlreadyClean)
    }
}

/// One attempt to remove a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cleanup {
    schema: String,
    /// The merge that it follows.
    pub receipt_id: String,
    run_id: Option<String>,
    /// The task.
    pub task_id: Name,
    /// What became of the worktree.
    pub outcome: Outcome,
    /// Why.
    pub reason: String,
    checked: Option<Unknown>,
    recorded_at: Option<i64>,
    outcome_fingerprint: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

impl Cleanup {
    /// What to save with a receipt, so that a clean-up which is cut short is still owed.
    pub fn pending(receipt: &Receipt) -> Self {
        let reason = "the worktree has not been checked yet".to_owned();
        Self::new(receipt, Outcome::Pending, reason, Unknown::default(), receipt.merged_at)
    }

    pub(crate) fn new(
        receipt: &Receipt,
        outcome: Outcome,
        reason: String,
        checked: Unknown,
        recorded_at: Option<i64>,
    ) -> Self {
        let cleanup = Self {
            schema: SCHEMA.to_owned(),
            receipt_id: receipt.receipt_id.clone(),
            run_id: Some(receipt.run_id.clone()),
            task_id: receipt.task_id.clone(),
            outcome,
            reason,
            checked: Some(checked),
            recorded_at,
            outcome_fingerprint: None,
            other: Unknown::default(),
        };
        let fingerprint = fingerprint(&cleanup, &["recorded_at", "outcome_fingerprint"]);
        Self { outcome_fingerprint: Some(fingerprint), ..cleanup }
    }

    /// Traces the outcome, and drops the registration of a worktree that is gone.
    pub fn record(&self, transaction: &mut Transaction) {
        #[derive(Serialize)]
        struct Event<'a> {
            event: String,
            task: &'a Name,
            receipt_id: &'a str,
            reason: &'a str,
        }
        let Self { task_id: task, receipt_id, reason, outcome, .. } = self;
        let event = format!("worktree_cleanup_{}", outcome.as_str().replace('-', "_"));
        transaction.audit(&Event { event, task, receipt_id, reason });
        if outcome.is_final() {
            transaction.delete(registration::file(task));
        }
    }
}
