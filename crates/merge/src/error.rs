use camino::Utf8PathBuf;
use loopgate_contract::ContractError;
use loopgate_core::Name;
use loopgate_store::StoreError;
use loopgate_worktree::{CommitId, GitError};

/// The result of working with a task's worktree.
pub type Result<T, E = MergeError> = std::result::Result<T, E>;

/// Why a task's worktree could not be made, registered or merged.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// There is nothing to branch from.
    #[error("the repository has no commit yet; make one first")]
    NoCommit,
    /// The project is a subfolder of the checkout with this top.
    #[error(
        "a task's worktree holds the whole repository, and this project is only a folder of it; \
         begin a run without --parallel or variants, or one in {0}"
    )]
    BelowTop(camino::Utf8PathBuf),
    /// The task's folder is not a worktree of this repository.
    #[error(
        "task {task} has no usable worktree: {cause}; make one with `git worktree add .tp-work/{task} -b tp/{task}`"
    )]
    NoWorktree {
        /// The task.
        task: Name,
        /// What is wrong with the folder.
        cause: Box<GitError>,
    },
    /// The worktree is detached, or on the workspace's branch.
    #[error(
        "the worktree of task {0} has no branch of its own; run `git switch -c tp/{0}` in it, and claim it again"
    )]
    NoOwnBranch(Name),
    /// The registered branch does not exist.
    #[error("the branch {branch} is gone; make it again at the evaluated commit {evaluated}")]
    BranchGone {
        /// The branch.
        branch: String,
        /// Where it was.
        evaluated: CommitId,
    },
    /// The branch is not where it was when it was evaluated.
    #[error("{branch} is at {tip}, but {evaluated} was evaluated; evaluate the task again")]
    TipMoved {
        /// The branch.
        branch: String,
        /// Where it is.
        tip: CommitId,
        /// Where it was.
        evaluated: CommitId,
    },
    /// A registration file is that of another task.
    #[error("{0} does not register this task; delete it, and claim the task again")]
    ForeignRegistration(Utf8PathBuf),
    /// The worktree's contracts could not be listed.
    #[error(transparent)]
    Contract(#[from] ContractError),
    /// Git refused or failed.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A file could not be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}
