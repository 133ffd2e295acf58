use loopgate_core::json::JsonError;
use loopgate_process::ProcessError;
use loopgate_store::StoreError;

use crate::{Key, Refusal};

/// The result of an operation on an action.
pub type Result<T, E = ActionError> = std::result::Result<T, E>;

/// Why an operation on an action failed.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    /// Nothing has this key.
    #[error("action {0} has not been reserved")]
    NotFound(Key),
    /// The rules do not allow it.
    #[error("action {0}: {1}")]
    Refused(Key, Refusal),
    /// The record would be past a limit of the reader.
    #[error("cannot keep the record of action {0}: {1}")]
    Unreadable(Key, JsonError),
    /// The program outlived its wrapper, so a finding that it had no effect came too early.
    #[error("the command of action {0} was still running, and has now been ended")]
    StillRan(Key),
    /// The program never began, so the action is reserved again.
    #[error(transparent)]
    NotStarted(ProcessError),
    /// The program was started, but its end is not on record.
    #[error("the command was started ({ending}), but that could not be recorded: {cause}")]
    Unrecorded {
        /// How it ended.
        ending: String,
        /// What went wrong.
        cause: Box<ActionError>,
    },
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}
