use loopgate_core::{Name, TaskId};
use loopgate_store::StoreError;

use crate::Folder;

/// The result of a queue operation.
pub type Result<T, E = QueueError> = std::result::Result<T, E>;

/// Why a queue refused, or could not do, what was asked.
#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    /// A task needs a title and a body.
    #[error("the task's {0} is blank")]
    Blank(&'static str),
    /// The text could not be read back from a task file.
    #[error("the task is larger than the limit of 16 MiB, or holds a NUL character")]
    Unstorable,
    /// No task has this id.
    #[error("the queue {queue} has no task {task}")]
    NotFound {
        /// The queue.
        queue: Name,
        /// The id.
        task: TaskId,
    },
    /// The task's state does not allow this.
    #[error("the task {task} is in {folder}/, so it cannot be {action}")]
    WrongFolder {
        /// The task.
        task: TaskId,
        /// Where it is.
        folder: Folder,
        /// What was asked.
        action: &'static str,
    },
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl QueueError {
    /// The `action` of a refused claim.
    pub const STARTED: &str = "started";
    /// The `action` of a refused cancellation.
    pub const CANCELED: &str = "canceled";
}
