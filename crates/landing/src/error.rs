use loopgate_core::{Name, RelPath, TaskId};
use loopgate_proof::ProofError;
use loopgate_queue::QueueError;
use loopgate_runner::RunnerError;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;

/// The result of a step toward landing.
pub type Result<T, E = LandingError> = std::result::Result<T, E>;

/// Why such a step could not be taken.
#[derive(Debug, thiserror::Error)]
pub enum LandingError {
    /// No run fits what was asked for.
    #[error("the queue {queue} has no run in a worktree{wanted}")]
    NoRun {
        /// The queue.
        queue: Name,
        /// The ids that were given, as the end of the sentence.
        wanted: String,
    },
    /// The task's worktree has gone, or was never made.
    #[error("the task {0} has no worktree")]
    NoWorktree(TaskId),
    /// A run record points out of the workspace.
    #[error("the recorded worktree {0} is not inside the workspace")]
    UnsafePath(String),
    /// A folder is not the top of a worktree with a known base.
    #[error("{0} is not a git worktree with a known base")]
    NotAWorktree(String),
    /// A worktree is there, but what it holds is not known.
    #[error("cannot read the worktree of the task {0}: {1}")]
    Unreadable(TaskId, String),
    /// A worktree that belongs to no task has changes.
    #[error("{0} has changes that are not committed")]
    Uncommitted(RelPath),
    /// A runner holds the task.
    #[error("the task {0} is running")]
    Running(TaskId),
    /// The task has been finished before.
    #[error("the task {0} has already landed")]
    Landed(TaskId),
    /// The queue's workers edit the checkout itself.
    #[error("the queue {0} does not set `worktree.enabled`, so it has no patch to land")]
    NoWorktrees(Name),
    /// A patch file is not there.
    #[error("there is no patch file {0}")]
    NoPatch(RelPath),
    /// Something below went wrong.
    #[error(transparent)]
    Runner(Box<RunnerError>),
}

macro_rules! from_below {
    ($($error:ty),+) => {$(
        impl From<$error> for LandingError {
            fn from(error: $error) -> Self {
                Self::Runner(Box::new(error.into()))
            }
        }
    )+};
}

from_below!(RunnerError, ProofError, GitError, QueueError, StoreError);
