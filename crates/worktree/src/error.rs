use std::path::PathBuf;

use camino::Utf8PathBuf;
use loopgate_core::text::listed;
use loopgate_store::StoreError;

/// The result of a git operation.
pub type Result<T, E = GitError> = std::result::Result<T, E>;

/// Why a git operation failed.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// The `git` program could not be started.
    #[error("cannot run git: {0}")]
    Missing(std::io::Error),
    /// It ran, and refused.
    #[error("git {command} failed: {message}")]
    Failed {
        /// The subcommand.
        command: String,
        /// What it printed.
        message: String,
    },
    /// It was ended before it had finished.
    #[error("git {command} was ended: {why}")]
    Cut {
        /// The subcommand.
        command: &'static str,
        /// Why.
        why: crate::Cut,
    },
    /// Git would rewrite these files of the user's, and drop what a clean filter keeps from it.
    #[error(
        "a git filter keeps part of {} out of the repository, and that part would be lost; \
         copy what you need of it, and then let git check the file out afresh",
        listed(.0.iter().map(|path| path.display()))
    )]
    Filtered(Vec<PathBuf>),
    /// A worktree was made, and then the repository's hook failed with this output.
    #[error("the repository's post-checkout hook failed in the new worktree, and printed {0:?}")]
    CheckoutHook(String),
    /// The folder is not inside a checkout.
    #[error("{folder} is not in a git checkout ({cause})")]
    NoRepository {
        /// The folder.
        folder: Utf8PathBuf,
        /// What git said.
        cause: String,
    },
    /// A task starts from a commit that cannot be had here.
    #[error(
        "the base commit {commit} is in neither this clone nor its remotes{detail}; push it, and requeue the task"
    )]
    NoSuchCommit {
        /// The commit.
        commit: String,
        /// Why remotes could not be asked.
        detail: String,
    },
    /// An object could not be read or written.
    #[error("cannot use the repository's objects: {0}")]
    Objects(String),
    /// The untracked files are too large to be put into a snapshot.
    #[error(
        "the untracked files take {} MB, and the limit is {} MB; the largest are {}",
        megabytes(*.total),
        megabytes(*.limit),
        listed(.largest.iter().map(|(path, size)| format!("{} ({} MB)", path.display(), megabytes(*size))))
    )]
    TooMuchUntracked {
        /// Their size in bytes.
        total: u64,
        /// The size that is allowed.
        limit: u64,
        /// The largest of them, with their sizes.
        largest: Vec<(PathBuf, u64)>,
    },
    /// A patch does not turn its base into the tree that it was made from.
    #[error("the patch {0} does not reproduce the work")]
    UnfaithfulPatch(Utf8PathBuf),
    /// A patch would be applied a second time.
    #[error("the files already have the patch's changes")]
    AppliedBefore,
    /// A worktree holds something that is not saved anywhere else.
    #[error("it holds work that the patch lacks: {}", listed(.0.iter().map(|path| path.display())))]
    UnsavedWork(Vec<PathBuf>),
    /// A worktree holds something that no patch can stand for.
    #[error("{0}")]
    Doubtful(crate::Doubt),
    /// A merge was not made.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Obstructed(Vec<crate::Obstacle>),
    /// A file could not be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn megabytes(bytes: u64) -> u64 {
    bytes.div_ceil(1_000_000)
}

impl GitError {
    pub(crate) fn objects(error: impl std::fmt::Display) -> Self {
        Self::Objects(error.to_string())
    }
}
