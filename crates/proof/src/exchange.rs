//! Work that goes from one machine to another as a patch.

use loopgate_core::TaskId;
use loopgate_worktree::{CommitId, Repo, TreeId};

use crate::site::refs_of;
use crate::{Bench, Result, Site};

impl Site {
    /// Makes `task` start from `base`, unless it has begun.
    pub fn begin_at(repo: &Repo, task: &TaskId, base: CommitId) -> Result<()> {
        let name = format!("{}/base", refs_of(task));
        if repo.resolve(&name)?.is_none() {
            repo.fetch_commit(base)?;
            repo.set_ref(&name, base)?;
        }
        Ok(())
    }

    /// Whether `tree` is what this machine last handed in or took over, and so is no news.
    pub fn has_exchanged(&self, repo: &Repo, tree: TreeId) -> Result<bool> {
        let last = self.exchanged_ref().map(|name| repo.resolve_tree(&name));
        Ok(last.transpose()?.flatten() == Some(tree))
    }

    fn exchanged_ref(&self) -> Option<String> {
        self.refs.as_ref().map(|refs| format!("{refs}/exchanged"))
    }
}

impl Bench<'_> {
    /// Makes `tree` the work, unless it is no news. The work that was here stays under a ref.
    pub fn take_over(&mut self, tree: TreeId) -> Result<()> {
        if self.site.has_exchanged(self.repo, tree)? {
            return Ok(());
        }
        self.borrow(|bench| {
            bench.show(tree)?;
            bench.adopt_current("The work of another machine")
        })?;
        self.note_exchange()
    }

    /// Notes that the work, as it was last recorded, is what the other machines have.
    pub fn note_exchange(&self) -> Result<()> {
        let noted = self.site.exchanged_ref().map(|name| self.repo.set_tree_ref(&name, self.work));
        Ok(noted.unwrap_or(Ok(()))?)
    }
}
