//! How far a goal has come, which its files call the bootstrap status.

loopgate_core::words! {
    /// The first thing that a goal still needs.
    pub(super) enum Stage {
        /// The proposal is missing or a draft.
        NeedsProposal = "needs_proposal",
        /// So is the design.
        NeedsDesign = "needs_design",
        /// So is the plan.
        NeedsPlan = "needs_plan",
        /// So is the task graph.
        NeedsTaskGraph = "needs_task_graph",
        /// Somebody must clear an obstacle.
        Blocked = "blocked",
        /// The user has a required question to answer.
        NeedsDecision = "needs_decision",
        /// The workspace has not been inspected as it is now.
        NeedsWorkspaceCheck = "needs_workspace_check",
        /// A dispatch is open.
        ReadyToLaunch = "ready_to_launch",
        /// A task can be dispatched.
        ReadyToDispatch = "ready_to_dispatch",
        /// A task is running with no open dispatch.
        NeedsWorkerCompletion = "needs_worker_completion",
        /// Tasks wait for something else, which is usually their reviews.
        Unknown = "unknown",
        /// The final review is not approved.
        NeedsReview = "needs_review",
        /// There is no fresh pass, or the verification checklist is open.
        NeedsVerification = "needs_verification",
        /// Only closing is left.
        ReadyToFinish = "ready_to_finish",
    }
}

impl Stage {
    /// The `status` of the goal's `state.json`.
    pub(super) fn goal_status(self) -> &'static str {
        match self {
            Self::NeedsProposal => "draft",
            Self::NeedsDesign | Self::NeedsPlan => "proposed",
            Self::NeedsTaskGraph | Self::NeedsDecision => "planned",
            Self::Blocked
            | Self::NeedsWorkspaceCheck
            | Self::ReadyToLaunch
            | Self::ReadyToDispatch
            | Self::NeedsWorkerCompletion
            | Self::Unknown => "implementing",
            Self::NeedsReview | Self::NeedsVerification => "verifying",
            Self::ReadyToFinish => "ready_to_archive",
        }
    }

    /// Its `blocked_by`.
    pub(super) fn blocked_by(self) -> Option<&'static str> {
        match self {
            Self::NeedsProposal => Some("missing_proposal"),
            Self::NeedsDecision => Some("pending_decision"),
            Self::Blocked => Some("bootstrap_blocked"),
            _ => None,
        }
    }

    /// Whether the documents and the graph are written.
    pub(super) fn is_planned(self) -> bool {
        self > Self::NeedsTaskGraph
    }
}
