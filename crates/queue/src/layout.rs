use loopgate_core::{Name, RelPath, RunId, TaskId, loops_folder};

use crate::Folder;

/// Where a queue's documents are, from the root of the workspace.
#[derive(Clone, Debug)]
pub struct Layout {
    home: RelPath,
}

impl Layout {
    /// The name of the index of the latest runs.
    pub const RECENT_RUNS: &str = "recent-runs-1";

    /// The layout of the queue `name`.
    pub fn new(name: &Name) -> Self {
        Self { home: loops_folder().join(name) }
    }

    /// The folder that holds everything.
    pub fn home(&self) -> &RelPath {
        &self.home
    }

    /// The folder of the tasks in one state.
    pub fn folder(&self, folder: Folder) -> RelPath {
        self.home.join(folder)
    }

    /// A task's file while it is in `folder`.
    pub fn task(&self, folder: Folder, id: &TaskId) -> RelPath {
        self.folder(folder).json(id)
    }

    /// The folder of the tasks' own folders.
    pub fn tasks(&self) -> RelPath {
        self.home.join("tasks")
    }

    /// The folder of a task's plans and evidence.
    pub fn evidence(&self, id: &TaskId) -> RelPath {
        self.tasks().join(id)
    }

    /// The folder of the run records.
    pub fn runs(&self) -> RelPath {
        self.home.join("runs")
    }

    /// One run's record.
    pub fn run(&self, id: &RunId) -> RelPath {
        self.runs().json(id)
    }

    pub(crate) fn lock(&self) -> RelPath {
        self.home.join("queue.lock")
    }
}
