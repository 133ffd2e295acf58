//! Worktrees that belong to no task.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use loopgate_core::RelPath;
use loopgate_proof::Site;
use loopgate_queue::Folder;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;

use crate::cleanup::EMPTY_PATCH;
use crate::standing::is_worktree;
use crate::{Landing, LandingError, Result, Which};

impl Landing<'_> {
    /// An orphan has no patch, so all that it holds must be on a branch.
    pub(crate) fn remove_orphan(&self, path: &RelPath) -> Result<Option<Utf8PathBuf>> {
        let (repo, folder) = (self.repo()?, self.workspace.path(path));
        let head = is_worktree(&folder).then(|| repo.sandbox()?.watch(repo, &folder)?.head());
        let head = head
            .transpose()?
            .flatten()
            .ok_or_else(|| LandingError::NotAWorktree(path.to_string()))?;
        let site = Site::found(&folder, None, head, None);
        let glance = site.glance(repo)?;
        if let Some(doubt) = glance.doubts.first() {
            return Err(GitError::Doubtful(doubt.clone()).into());
        }
        if glance.base != glance.work {
            return Err(LandingError::Uncommitted(path.clone()));
        }
        self.remove(site, EMPTY_PATCH.into())
    }

    /// The folders among the worktrees that no run names, and no task is about to.
    pub(crate) fn orphans(&self) -> Result<Vec<RelPath>> {
        let (layout, view) = (self.queue.layout(), self.queue.view()?);
        let parent = self.config.worktrees_folder(layout);
        let entries = match self.workspace.path(&parent).read_dir_utf8() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(StoreError::io("list", &parent))?,
        };
        let folders =
            entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut orphans: BTreeSet<_> =
            folders.map(|entry| parent.join(entry.file_name())).collect();
        orphans.remove(&parent.join(Site::ENGINE_FOLDER));
        orphans.retain(|path| !loopgate_store::durable::is_being_removed(path.as_str()));
        for folder in [Folder::Inbox, Folder::Active, Folder::Waiting] {
            for task in
                view.names(&layout.folder(folder))?.iter().filter_map(|name| name.parse().ok())
            {
                orphans.retain(|path| !Site::is_named_for(path.file_name(), &task));
            }
        }
        let everything = Which::default();
        let mut runs = self.runs(&everything)?;
        while !orphans.is_empty()
            && let Some(run) = runs.next()
        {
            run.worktree.path.and_then(|path| self.inside(&path)).map(|path| orphans.remove(&path));
        }
        Ok(orphans.into_iter().collect())
    }
}
