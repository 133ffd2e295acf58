//! Where a project's files are, from the root of the workspace.

use loopgate_core::{Name, RelPath, RunId, Timestamp, loops_folder};
use loopgate_runner::configs_folder;

/// All projects are one scope of the store, because two of them can share a queue's config.
pub(crate) fn scope() -> RelPath {
    loops_folder().join("projects")
}

pub(crate) struct Layout {
    home: RelPath,
    pub(crate) config: RelPath,
}

impl Layout {
    pub(crate) fn new(project: &Name) -> Self {
        let config = configs_folder().join("projects").json(project);
        Self { home: scope().join(project), config }
    }

    pub(crate) fn intake(&self, id: &RunId) -> RelPath {
        self.home.join("intake").json(id)
    }

    pub(crate) fn latest_intake(&self) -> RelPath {
        self.home.join("intake/latest.json")
    }

    pub(crate) fn page(&self) -> RelPath {
        self.home.join("plans/project-plan.md")
    }

    pub(crate) fn backlog(&self) -> RelPath {
        self.home.join("backlog/initial.json")
    }

    /// The folders that are left for workers and scripts to fill.
    pub(crate) fn output_folders(&self) -> [RelPath; 2] {
        ["status", "reports"].map(|name| self.home.join(name))
    }

    /// Where the content that `file` had until the time `at` is kept.
    pub(crate) fn replaced(&self, at: Timestamp, file: &RelPath) -> RelPath {
        self.home.join("replaced").join(at.stamp()).join(file)
    }
}
