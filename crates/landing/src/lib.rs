//! Reviews, lands and cleans up after code tasks.
//!
//! A [`Landing`] is one queue's tasks on their way from a worktree to the user's checkout: export,
//! review, closeout, finish. [`Patches`] checks and applies single patch files.
//!
//! Invariant: a worktree goes only when a patch on disk is proved to reproduce it, and nothing is
//! ever staged, committed or merged.

mod autoflow;
mod cleanup;
mod dashboard;
mod error;
mod export;
mod finish;
mod orphans;
mod outline;
mod papers;
mod patches;
mod pipeline;
mod review;
mod rules;
mod runs;
mod standing;
mod status;
mod steps;

use std::cell::OnceCell;

use loopgate_core::{Name, RunId, TaskId, Timestamp};
use loopgate_queue::Queue;
use loopgate_runner::{QueueConfig, Workspace};
use loopgate_store::{LOCK_PATIENCE, local};
use loopgate_worktree::Repo;

pub use autoflow::{Flow, Stage};
pub use error::{LandingError, Result};
pub use export::{Diff, PatchText};
pub use outline::{Outline, Report};
pub use papers::Writing;
pub use patches::Patches;

/// Which run is meant. With neither id, it is the latest.
#[derive(Clone, Debug, Default)]
pub struct Which {
    /// The latest run of this task.
    pub task: Option<TaskId>,
    /// This run.
    pub run: Option<RunId>,
}

/// The code tasks of one queue.
pub struct Landing<'a> {
    workspace: &'a Workspace,
    queue: Queue,
    config: QueueConfig,
    patches: Patches<'a>,
    lock: OnceCell<std::fs::File>,
}

impl<'a> Landing<'a> {
    /// For the queue `name`. With `allow_dirty`, a patch may go into files that have local edits.
    pub fn new(
        workspace: &'a Workspace,
        name: Name,
        config: QueueConfig,
        allow_dirty: bool,
    ) -> Self {
        let patches = Patches::new(workspace, allow_dirty);
        Self { workspace, queue: workspace.queue(name), config, patches, lock: OnceCell::new() }
    }

    fn repo(&self) -> Result<&Repo> {
        self.patches.repo()
    }

    fn name(&self) -> Name {
        self.queue.name().clone()
    }

    fn now(&self) -> Timestamp {
        self.workspace.store().now()
    }

    /// Shuts out others who would export or remove the queue's worktrees, until this is dropped.
    fn take_turn(&self) -> Result<()> {
        if self.lock.get().is_none() {
            let path = self.workspace.path(&self.queue.layout().home().join(".landing.lock"));
            let lock = local::lock(&path, LOCK_PATIENCE)?;
            self.lock.get_or_init(|| lock);
            self.recover_pages()?;
        }
        Ok(())
    }
}
