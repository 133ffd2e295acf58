use std::fmt::Display;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_agent::Host;
use loopgate_process::ProcessError;
use loopgate_store::StoreError;

/// The result of an install, an undo or a check.
pub type Result<T, E = SetupError> = std::result::Result<T, E>;

/// Why a kit could not be installed, removed or tried.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The host has no hooks that are commands.
    #[error("{} has no command hooks; choose claude, codex or gemini", .0.title())]
    Unsupported(Host),
    /// The user's home is not known, or its path is not UTF-8.
    #[error("there is no home folder; set HOME")]
    NoHome,
    /// The host's folder for the user is the home itself, or its path is not UTF-8.
    #[error("cannot tell where {} keeps your settings; install into the project", .0.title())]
    NoUserFolder(Host),
    /// A file is not as its host or this crate would write it.
    #[error("cannot use {path}: {fault}; correct the file and try again")]
    Unreadable {
        /// The file.
        path: Utf8PathBuf,
        /// What is wrong, and where.
        fault: String,
    },
    /// Another install is under way.
    #[error("another program is setting up {0}; try again when it has finished")]
    Busy(Utf8PathBuf),
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A hook could not be started.
    #[error(transparent)]
    Process(#[from] ProcessError),
}

impl SetupError {
    pub(crate) fn unreadable<E: Display>(path: &Utf8Path) -> impl Fn(E) -> Self {
        move |fault| Self::Unreadable { path: path.to_owned(), fault: fault.to_string() }
    }
}
