//! A throw-away worktree that shows one tree, for a rerun or a review.

use camino::Utf8Path;
use loopgate_worktree::{Repo, TreeId};

use crate::{Bench, Context, Origin, Post, Result, Rules, Site, files};

/// All that it takes to lay a proved tree out again.
pub(crate) struct Replica {
    pub(crate) origin: Origin,
    pub(crate) rules: Rules,
    pub(crate) tree: TreeId,
    /// Whether the set-up runs on that tree, and not on the base before it.
    pub(crate) set_up_after_patch: bool,
}

impl Replica {
    /// Lays the tree out in `home` for `use_it`, and then removes it with whatever is in it.
    pub(crate) fn with<T>(
        self,
        repo: &Repo,
        home: &Utf8Path,
        context: Context<'_>,
        use_it: impl FnOnce(&mut Bench<'_>) -> Result<T>,
    ) -> Result<T> {
        files::remove(home.as_ref())?;
        let site = Site::apart(repo, self.origin, &self.rules, home, None)?;
        let mut bench = Bench::open(repo, site, self.rules, context)?;
        let prepared_on = if self.set_up_after_patch { self.tree } else { bench.base };
        let outcome = bench
            .show(prepared_on)
            .and_then(|()| bench.prepare())
            .and_then(|()| bench.show(self.tree))
            .and_then(|()| use_it(&mut bench));
        repo.remove_worktree(bench.worktree.clone().into_scrap())?;
        bench.clear_site()?;
        outcome
    }
}

impl Bench<'_> {
    /// Gives `use_it` a copy of the work, whose changes count for nothing.
    pub fn in_replica<T>(&self, use_it: impl FnOnce(&Site, Post) -> T) -> Result<T> {
        let replica = Replica {
            origin: self.site.origin.clone(),
            rules: self.rules.clone(),
            tree: self.work,
            set_up_after_patch: self.state.provided_on_work,
        };
        let context = Context { observe: &|_| {}, ..self.context.clone() };
        replica.with(self.repo, &self.site.private.join("replica"), context, |bench| {
            let post = bench.hand_over()?;
            Ok(use_it(&bench.site, post))
        })
    }
}
