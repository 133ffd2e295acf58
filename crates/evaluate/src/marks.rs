//! What has changed in a checkout since a [`Mark`].

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8PathBuf;
use loopgate_contract::fingerprint;
use loopgate_merge::TaskWorktree;
use loopgate_plane::{Checkout, Plane};
use loopgate_worktree::{CommitId, GitError, Look, Repo};

use crate::{Mark, Result, files};

/// A checkout's files. Outside a repository there is no diff, and so nothing can be built.
pub(crate) struct Tree {
    pub(crate) folder: Utf8PathBuf,
    pub(crate) repo: Option<Repo>,
    pub(crate) head: Option<CommitId>,
    /// The project's own checkout, if this is a task's.
    workspace: Option<Repo>,
    /// What [`Self::differing`] has seen since the last [`Self::mark`], and found for each base.
    look: RefCell<Option<Look>>,
    diffs: RefCell<HashMap<Option<CommitId>, Vec<String>>>,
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
        let (repo, head, workspace) = match checkout.task() {
            Some(task) => {
                let TaskWorktree { workspace, worktree, tip, .. } =
                    TaskWorktree::open(plane, task)?;
                (Some(worktree), Some(tip), Some(workspace))
            }
            None => match Repo::discover(&folder) {
                Err(GitError::NoRepository { .. }) => (None, None, None),
                found => {
                    let repo = found?;
                    let head = repo.head()?;
                    (Some(repo), head, None)
                }
            },
        };
        Ok(Self {
            folder,
            repo,
            head,
            workspace,
            look: RefCell::default(),
            diffs: RefCell::default(),
        })
    }

    /// The last commit that it shares with the workspace.
    pub(crate) fn fork_point(&self) -> Result<Option<CommitId>> {
        match self.workspace.as_ref().zip(self.head) {
            Some((workspace, tip)) => Ok(workspace.merge_base(tip)?),
            None => Ok(self.head),
        }
    }

    /// The product's paths that differ from `base`. Git is asked once, until the next [`Self::mark`].
    pub(crate) fn differing(&self, base: Option<CommitId>) -> Result<Vec<String>> {
        let Some(repo) = &self.repo else { return Ok(Vec::new()) };
        if let Some(known) = self.diffs.borrow().get(&base) {
            return Ok(known.clone());
        }
        let look = self.look.take().map_or_else(|| repo.look(), Ok)?;
        let mut paths = repo.changed_as_of(&look, base)?;
        self.look.replace(Some(look));
        paths.retain(|path| !files::is_bookkeeping(path));
        self.diffs.borrow_mut().insert(base, paths.clone());
        Ok(paths)
    }

    pub(crate) fn fingerprint(&self, base: Option<CommitId>, paths: &[String]) -> Result<String> {
        Ok(fingerprint(&self.folder, base, paths)?)
    }

    fn content(&self, path: &String) -> Result<String> {
        self.fingerprint(None, std::slice::from_ref(path))
    }

    /// Always looks afresh, so that what a gate finds between two equal marks is true of both.
    pub(crate) fn mark(&self) -> Result<Mark> {
        self.look.take();
        self.diffs.borrow_mut().clear();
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
