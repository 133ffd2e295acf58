use camino::Utf8PathBuf;
use loopgate_core::Name;
use loopgate_core::text::listed;
use loopgate_store::StoreError;

/// The result of an operation of this crate.
pub type Result<T, E = InstallError> = std::result::Result<T, E>;

/// Why a host could not be connected or used.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// A program is not where it was said to be.
    #[error("cannot find the program {0}")]
    NoProgram(String),
    /// A program failed, or gave an answer that makes no sense.
    #[error("`{command}` failed: {detail}")]
    Failed {
        /// The program and its first arguments.
        command: String,
        /// What it said, or how it ended.
        detail: String,
    },
    /// The host has no such agent, or no obvious one.
    #[error("cannot use {} as the worker; the agents are: {}", .wanted, listed(.available))]
    NoWorker {
        /// The agent that was looked for.
        wanted: String,
        /// Those that exist.
        available: Vec<String>,
    },
    /// Files in the way hold what we did not write.
    #[error("these were edited, or not written by the installer: {}", listed(.0))]
    Edited(Vec<Utf8PathBuf>),
    /// A workspace has one wrapper for each host, and so one queue.
    #[error("this host is already connected to the queue {0}")]
    OtherQueue(Name),
    /// There is no manifest.
    #[error("nothing is installed here: {0} does not exist")]
    NotInstalled(Utf8PathBuf),
    /// It cannot be told where our part of the instructions ends.
    #[error("{0} has a start marker without its end marker")]
    OpenBlock(Utf8PathBuf),
    /// A message has nowhere to go.
    #[error("a source needs both a channel and a target")]
    NoRecipient,
    /// The dispatcher was not started by a runner.
    #[error("{0} is not set; this script is for run-queue to start")]
    NoTask(&'static str),
    /// A file could not be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}
