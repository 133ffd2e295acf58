//! This crate's rows in the trace.

use loopgate_core::Name;
use loopgate_plane::{Audit, Plane};
use loopgate_scope::Patterns;
use loopgate_store::LOCK_PATIENCE;
use loopgate_worktree::CommitId;
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    ContractActivated {
        task_id: &'a str,
        task: &'a str,
        read_only: bool,
        scope: &'a Patterns,
        write_allow: &'a Patterns,
        snapshot: Option<CommitId>,
        slot: Option<&'a Name>,
    },
    ContractCleared {
        task_id: Option<&'a str>,
        slot: Option<&'a Name>,
    },
    ContractClearHumanApproval {
        approved_by: &'a str,
    },
    ContractOrphanReleased {
        task_id: &'a str,
        reason: &'a str,
    },
    HookDeny {
        tool: &'a str,
        reason: &'a str,
        agent_id: Option<&'a str>,
    },
    BudgetDeny {
        tool: &'a str,
        reason: &'a str,
    },
    WorkerRuleNotEnforced {
        command: &'a str,
        reason: &'a str,
    },
    BudgetGranted {
        task_id: &'a str,
        extra: u64,
        old: u64,
        new: u64,
        approved_by: Option<&'a str>,
    },
    BudgetEstimate {
        spent_usd: f64,
        ceiling_usd: f64,
    },
    EnforcementAdvisory {
        by: &'a str,
    },
    Dor {
        ready: bool,
        blockers: &'a [String],
        warnings: &'a [String],
    },
    Dod {
        passed: bool,
        errors: &'a [String],
    },
    SuiteRun {
        command: &'a str,
        returncode: i32,
        seconds: f64,
    },
    SuiteCacheHit {
        command: &'a str,
        returncode: i32,
    },
}

impl Event<'_> {
    /// Traces an event that changes nothing else.
    pub(crate) fn record(&self, plane: &Plane) -> crate::Result<()> {
        let mut transaction = plane.begin_in_workspace(LOCK_PATIENCE)?;
        transaction.audit(self);
        Ok(transaction.commit()?)
    }
}
