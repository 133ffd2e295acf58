//! What passes between a queue and the people who use it: requests, questions and notices.
//!
//! Invariant: a notice is owed until it is sent, and a repeat of it carries the same id.

mod outbox;

pub use outbox::{Notice, Outbox};

use loopgate_core::Name;
use loopgate_process::Stop;
use loopgate_runner::{Observer, QueueConfig, Result, Runner, Workspace};

/// Gives `work` a runner whose runs are reported through the queue's notify commands.
pub fn with_runner<T>(
    workspace: &Workspace,
    name: Name,
    config: QueueConfig,
    stop: &Stop,
    observer: &dyn Observer,
    work: impl FnOnce(&Runner<'_>) -> Result<T>,
) -> Result<T> {
    work(&Runner::new(workspace, name, config, stop.clone(), observer))
}
