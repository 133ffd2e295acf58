loopgate_core::words! {
    /// Where a task is, which is what state it is in.
    pub enum Folder {
        /// It waits for its turn.
        Inbox = "inbox",
        /// A runner holds it.
        Active = "active",
        /// It waits for a person or an outside event.
        Waiting = "waiting",
        /// It is finished.
        Done = "done",
        /// It needs attention.
        Failed = "failed",
        /// It is no longer wanted.
        Canceled = "canceled",
    }
}

loopgate_core::words! {
    /// How a run ended, or why a task is in its folder.
    pub enum Status {
        /// It has yet to be run, or is being run.
        Queued = "queued",
        /// One step of a project is accepted, and more follow.
        ProjectInProgress = "project_in_progress",
        /// The worker was cut off, and will go on.
        RuntimeInterrupted = "runtime_interrupted",
        /// The worker's diagnosis asks for the same approach again.
        RetryPending = "retry_pending",
        /// It asks for more to be found out.
        InvestigationPending = "investigation_pending",
        /// It asks for another approach.
        ReplanPending = "replan_pending",
        /// It waits for a verified signal.
        Parked = "parked",
        /// It waits for an answer.
        WaitingForHuman = "waiting_for_human",
        /// The work is done.
        Completed = "completed",
        /// A person withdrew it.
        Canceled = "canceled",
        /// A newer request replaced it.
        Superseded = "superseded",
        /// A newer request replaced it before it had begun.
        SupersededBeforeStart = "superseded_before_start",
        /// The worker gives a reason why it cannot be done.
        GoalUnreachable = "goal_unreachable",
        /// Another runner took it over, so this run's result was refused.
        LeaseLost = "lease_lost",
        /// Acceptance wants more.
        NeedsRevision = "needs_revision",
        /// The work is accepted, and needs a person's approval.
        ReadyForHumanReview = "ready_for_human_review",
        /// The checks pass, but do not prove the work.
        NeedsReview = "needs_review",
        /// A person reviewed the work, and turned it down.
        Rejected = "rejected",
        /// Its rounds or its budget ran out. The work is kept.
        ExplorationExhausted = "exploration_exhausted",
        /// The worker reports an obstacle.
        Blocked = "blocked",
        /// The worker exited with an error.
        Failed = "failed",
        /// A check failed.
        VerifyFailed = "verify_failed",
        /// The worker's output asks for a person.
        NeedsHumanInput = "needs_human_input",
        /// The preflight checks failed.
        BlockedPreflight = "blocked_preflight",
        /// The worktree could not be made ready.
        WorktreeFailed = "worktree_failed",
        /// The worker was cut off too often.
        RuntimeBlocked = "runtime_blocked",
        /// The run could not be carried out.
        RuntimeError = "runtime_error",
    }
}

impl Status {
    /// Where a task goes after a run that ended like this.
    pub fn folder(self) -> Folder {
        match self {
            Self::Queued
            | Self::ProjectInProgress
            | Self::RuntimeInterrupted
            | Self::RetryPending
            | Self::InvestigationPending
            | Self::ReplanPending
            | Self::LeaseLost => Folder::Inbox,
            Self::Completed => Folder::Done,
            Self::Parked | Self::WaitingForHuman => Folder::Waiting,
            Self::Canceled | Self::Superseded | Self::SupersededBeforeStart => Folder::Canceled,
            Self::NeedsRevision
            | Self::ReadyForHumanReview
            | Self::NeedsReview
            | Self::Rejected
            | Self::ExplorationExhausted
            | Self::GoalUnreachable
            | Self::Blocked
            | Self::Failed
            | Self::VerifyFailed
            | Self::NeedsHumanInput
            | Self::BlockedPreflight
            | Self::WorktreeFailed
            | Self::RuntimeBlocked
            | Self::RuntimeError => Folder::Failed,
        }
    }
}
