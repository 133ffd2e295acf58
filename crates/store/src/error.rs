use std::{fmt::Display, io};

use loopgate_core::{json::JsonError, text::TextError};

/// The result of a store operation.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why the store could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The system refused an operation.
    #[error("cannot {action} {path}: {cause}")]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file or folder.
        path: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A file exists, but does not hold what it should.
    #[error("cannot use {path}: {cause}")]
    Damaged {
        /// The file.
        path: String,
        /// What is wrong with it.
        cause: JsonError,
    },
    /// Another writer kept its lock for longer than we wait.
    #[error("{path} is locked by {holder}; try again when it has finished")]
    Busy {
        /// The lock.
        path: String,
        /// Who holds it.
        holder: String,
    },
    /// The server that holds the documents does not answer.
    #[error("cannot reach {store}: {cause}")]
    Unreachable {
        /// Its address, without the password.
        store: String,
        /// What went wrong.
        cause: String,
    },
    /// The change is committed, but could not yet be written to all of its files.
    #[error("{0}; the change is recorded, and the next command will complete it")]
    Unfinished(Box<StoreError>),
}

impl StoreError {
    /// Names what a failed system call was doing, for use with `map_err`.
    pub fn io(action: &'static str, path: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_string(), cause }
    }

    /// The same for a read, in which a file past the input limit counts as damaged.
    pub(crate) fn unread(path: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => Self::damaged(path)(TextError::TooLarge),
            _ => Self::io("read", path)(cause),
        }
    }

    pub(crate) fn damaged<E: Into<JsonError>>(path: impl Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::Damaged { path: path.to_string(), cause: cause.into() }
    }
}
