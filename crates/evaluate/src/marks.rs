//! What has changed in a checkout since a [`Mark`].

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use loopgate_contract::fingerprint;
use loopgate_plane::{Checkout, Plane};
use loopgate_worktree::{CommitId, GitError, Repo};

use crate::{Mark, Result, files};

/// A checkout's files. Outside a repository there is no diff, and so nothing can be built.
pub(crate) struct Tree {
    pub(crate) folder: Utf8PathBuf,
    pub(crate) repo: Option<Repo>,
    pub(crate) head: Option<CommitId>,
}

impl Mark {
    /// A commit with nothing uncommitted.
    pub(crate) fn clean(head: Option<CommitId>) -> Self {
        Self { head, uncommitted: Some(BTreeMap::new()) }
    }
}

impl Tree {
    pub(crate) fn open(plane: &Plane, checkout: &Checkout) -> Result<Self> {
        let folder = plane.folder_of(checkout);
        if let Some(task) = checkout.task() {
            // Proves that the folder is still that task's worktree, and mends it after a move.
            loopgate_merge::register(plane, task)?;
        }
        let repo = match Repo::discover(&folder) {
            Err(GitError::NoRepository { .. }) => None,
            other => Some(other?),
        };
        let head = repo.as_ref().map(Repo::head).transpose()?.flatten();
        Ok(Self { folder, repo, head })
    }

    /// The product's paths that differ from `base`.
    pub(crate) fn differing(&self, base: Option<CommitId>) -> Result<Vec<String>> {
        let changed = self.repo.as_ref().map(|repo| repo.changed_since(base)).transpose()?;
        Ok(changed.into_iter().flatten().filter(|path| !files::is_bookkeeping(path)).collect())
    }

    pub(crate) fn fingerprint(&self, base: Option<CommitId>, paths: &[String]) -> Result<String> {
        Ok(fingerprint(&self.folder, base, paths)?)
    }

    fn content(&self, path: &String) -> Result<String> {
        self.fingerprint(None, std::slice::from_ref(path))
    }

    pub(crate) fn mark(&self) -> Result<Mark> {
        let print = |path: String| self.content(&path).map(|print| (path, print));
        let uncommitted =
            self.differing(self.head)?.into_iter().map(print).collect::<Result<_>>()?;
        Ok(Mark { head: self.head, uncommitted: Some(uncommitted) })
    }

    /// The paths whose content is not what it was at `mark`, whether or not that is committed.
    pub(crate) fn changes_since(&self, mark: &Mark) -> Result<Vec<String>> {
        let mut paths = BTreeSet::from_iter(self.differing(mark.head)?);
        let Some(uncommitted) = &mark.uncommitted else {
            return Ok(paths.into_iter().filter(|path| !files::is_definition(path)).collect());
        };
        for (path, then) in uncommitted {
            if self.content(path)? == *then {
                paths.remove(path);
            } else {
                paths.insert(path.clone());
            }
        }
        Ok(paths.into_iter().collect())
    }

    /// Those of `paths` that are not committed as they are.
    pub(crate) fn uncommitted_among(&self, paths: &[String]) -> Result<Vec<String>> {
        let mut uncommitted = self.differing(self.head)?;
        uncommitted.retain(|path| paths.contains(path));
        Ok(uncommitted)
    }
}
