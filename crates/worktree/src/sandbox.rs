//! A place for objects and an index, so that looking at a worktree writes nothing to the repository.

use std::fs;
use std::path::PathBuf;

use camino::Utf8Path;
use loopgate_store::StoreError;

use crate::capture::scratch_folder;
use crate::git::Git;
use crate::{Repo, Result, TreeId, Worktree};

/// A temporary object store that also sees the repository's objects. It goes when it is dropped.
pub struct Sandbox(tempfile::TempDir);

impl Repo {
    /// A new, empty sandbox.
    pub fn sandbox(&self) -> Result<Sandbox> {
        let scratch = scratch_folder()?;
        let alternates = scratch.path().join("info/alternates");
        fs::create_dir(scratch.path().join("info"))
            .and_then(|()| fs::write(&alternates, self.common_dir.join("objects").as_str()))
            .map_err(StoreError::io("write", alternates.display()))?;
        Ok(Sandbox(scratch))
    }
}

impl Sandbox {
    pub(crate) fn folder(&self) -> &std::path::Path {
        self.0.path()
    }

    pub(crate) fn confine(&self, git: Git) -> Git {
        git.env("GIT_OBJECT_DIRECTORY", self.0.path())
    }

    /// The worktree at `folder`, whose trees are recorded in this sandbox.
    pub fn watch(&self, repo: &Repo, folder: &Utf8Path) -> Result<Worktree> {
        let mut worktree =
            Worktree::at(folder, repo.git_dir_of(folder)?, &self.0.path().join("index"));
        worktree.index.objects = Some(self.0.path().to_owned());
        Ok(worktree)
    }

    /// Streams what [`Repo::save_patch`] would write to a file in this sandbox.
    pub fn preview_patch(&self, repo: &Repo, base: TreeId, result: TreeId) -> Result<PathBuf> {
        let path = self.0.path().join("preview.patch");
        let file = fs::File::create(&path).map_err(StoreError::io("write", path.display()))?;
        self.confine(repo.diff(base, result)).output_to(file).run()?;
        Ok(path)
    }
}
