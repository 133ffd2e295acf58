//! How far a task, its review and a whole graph have come.

loopgate_core::words! {
    /// Where a task stands.
    #[derive(Default)]
    pub enum TaskStatus {
        /// Not started.
        #[default]
        Pending = "PENDING",
        /// Handed to a worker.
        InProgress = "IN_PROGRESS",
        /// Finished.
        Done = "DONE",
        /// Finished, with doubts for the reviewer.
        DoneWithConcerns = "DONE_WITH_CONCERNS",
        /// The worker needs to be told more.
        NeedsContext = "NEEDS_CONTEXT",
        /// The worker cannot go on.
        Blocked = "BLOCKED",
    }
}

impl TaskStatus {
    /// Whether the work is finished, with or without concerns.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::DoneWithConcerns)
    }
}

loopgate_core::words! {
    /// What a reviewer decided.
    #[derive(Default)]
    pub enum Decision {
        /// Nothing yet.
        #[default]
        Pending = "PENDING",
        /// The work is accepted.
        Approved = "APPROVED",
        /// The work is accepted, with remarks.
        ApprovedWithConcerns = "APPROVED_WITH_CONCERNS",
        /// The work must be repaired.
        NeedsChanges = "NEEDS_CHANGES",
        /// The work cannot be judged.
        Blocked = "BLOCKED",
    }
}

impl Decision {
    /// Whether the work is accepted, with or without concerns.
    pub fn is_approved(self) -> bool {
        matches!(self, Self::Approved | Self::ApprovedWithConcerns)
    }
}

loopgate_core::words! {
    /// Where a task graph stands.
    pub enum GraphStatus {
        /// No task has started.
        Pending = "pending",
        /// Some work or review remains.
        InProgress = "in_progress",
        /// Every task is done, and every review on record is approved.
        Completed = "completed",
    }
}
