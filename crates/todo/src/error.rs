use loopgate_core::json::JsonError;
use loopgate_store::StoreError;

use crate::Refusal;

/// The result of an operation on todos.
pub type Result<T, E = TodoError> = std::result::Result<T, E>;

/// Why an operation on todos failed.
#[derive(Debug, thiserror::Error)]
pub enum TodoError {
    /// A rule forbids it.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The JSON of a new todo or agent is not what it should be.
    #[error("cannot use the given JSON: {0}")]
    Malformed(#[from] JsonError),
    /// There is too much of it.
    #[error("the given JSON is larger than the limit of {mib} MiB for one todo or agent")]
    TooLarge {
        /// The limit.
        mib: u64,
    },
    /// The state file has no room for the change.
    #[error("this would grow {path} past its limit of {mib} MiB")]
    Full {
        /// The file.
        path: String,
        /// The limit.
        mib: u64,
    },
}
