use loopgate_store::StoreError;
use loopgate_worktree::GitError;

/// The result of a command on a project or a change.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why such a command did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A rule said no. The text names the cause and the way out.
    #[error("{0}")]
    Refused(String),
    /// Someone changed `state.json` between the archive's checks and its move.
    #[error(
        "state.json changed while it was being checked, so nothing was archived; run the command again"
    )]
    Disturbed,
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Git failed.
    #[error(transparent)]
    Git(#[from] GitError),
}

impl Error {
    /// A refusal.
    pub fn refused(reason: impl std::fmt::Display) -> Self {
        Self::Refused(reason.to_string())
    }
}

/// Returns a refusal, whose reason is written as for `format!`.
#[macro_export]
macro_rules! refuse {
    ($($reason:tt)+) => {
        return Err($crate::Error::Refused(format!($($reason)+)))
    };
}
