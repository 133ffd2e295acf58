//! Why a project needs a look, and what to do about it.

use crate::Completion;

loopgate_core::words! {
    /// A reason to look at a project.
    pub enum Attention {
        /// A task is in `failed/`.
        Failed = "failed_tasks_present",
        /// A task is in `waiting/`.
        Waiting = "human_input_waiting",
        /// A task is in `active/`.
        Active = "active_tasks_present",
        /// A runner holds a queue.
        Locked = "queue_locked",
        /// The config and the backlog file disagree.
        Drift = "authoritative_source_drift",
        /// The ledger is missing or damaged.
        LedgerUnreadable = "acceptance_ledger_unreadable",
        /// The backlog file is damaged.
        BacklogUnreadable = "backlog_unreadable",
    }
}

impl Attention {
    fn advice(self) -> &'static str {
        match self {
            Self::Failed => "See why tasks failed with `summarize`, and revise or requeue them.",
            Self::Waiting => "See what tasks wait for with `queue-status`.",
            Self::Active => "Follow the running tasks with `queue-logs`.",
            Self::Locked => "Let the runner that holds the queue finish.",
            Self::Drift => "Bring the config's `backlog` into line with the backlog file.",
            Self::LedgerUnreadable => "Write or repair the acceptance ledger.",
            Self::BacklogUnreadable => "Repair the backlog file.",
        }
    }
}

pub(crate) fn next_actions(reasons: &[Attention], completion: Completion) -> Vec<&'static str> {
    match (reasons, completion) {
        ([], Completion::Accepted) => vec!["Nothing is left: the ledger accepts the project."],
        ([], Completion::InProgress) => vec!["Queue the backlog's next item, or run the queue."],
        (reasons, _) => reasons.iter().map(|reason| reason.advice()).collect(),
    }
}
