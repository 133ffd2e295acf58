//! Takes the user's submodules along when a merge changes the commits that pin them.
//!
//! Git leaves them behind, where they look like an edit, and committing that undoes the merge.

use std::path::Path;

use camino::Utf8Path;

use crate::{CommitId, GitError, Obstacle, Repo, Result, TreeId};

/// A submodule that has to move, and can.
pub(super) struct Move {
    submodule: Repo,
    branch: Option<String>,
    from: CommitId,
    to: CommitId,
}

impl Repo {
    /// The moves that take the checked-out submodules from `old` to `new`, outer ones first.
    ///
    /// Commits that they lack are fetched from their twins in the checkout `source`.
    pub(super) fn submodule_moves(
        &self,
        [old, new]: [TreeId; 2],
        source: &Utf8Path,
        within: &Path,
    ) -> Result<Vec<Move>> {
        let mut moves = Vec::new();
        for change in self.changes(old, new)? {
            let Some(name) = Utf8Path::from_path(&change.path) else { continue };
            let Some(from) = self.pinned(old, &change.path)? else { continue };
            let Some(submodule) = self.submodule(name)? else { continue };
            let (path, source) = (within.join(name), source.join(name));
            let refuse = |obstacle| Err(GitError::Obstructed(vec![obstacle]));
            let Some(to) = self.pinned(new, &change.path)? else {
                return refuse(Obstacle::SubmoduleRemoved(path));
            };
            // It is at `to` already if a person, or a merge that was cut short, has moved it.
            let head = submodule.head()?;
            if head != Some(from) && head != Some(to) {
                return refuse(Obstacle::InTheWay(vec![path]));
            }
            if !submodule.obtain(to, &source)? {
                return refuse(Obstacle::SubmoduleLacks(path, to));
            }
            let Some(from) = submodule.resolve(&from.to_string())? else { continue };
            let trees = [submodule.tree_of(from)?, submodule.tree_of(to)?];
            let inner = submodule.submodule_moves(trees, &source, &path)?;
            if head == Some(from) {
                if let Some(Obstacle::InTheWay(files)) = submodule.in_the_way(trees[0], trees[1])? {
                    return refuse(Obstacle::InTheWay(
                        files.iter().map(|file| path.join(file)).collect(),
                    ));
                }
                moves.push(Move { branch: submodule.branch()?, submodule, from, to });
            }
            moves.extend(inner);
        }
        Ok(moves)
    }

    /// Whether we have `commit`, if need be from `source`. A ref keeps it, since it may be the only copy.
    fn obtain(&self, commit: CommitId, source: &Utf8Path) -> Result<bool> {
        let has = |repo: &Self| repo.resolve(&commit.to_string()).map(|found| found.is_some());
        if !has(self)? && source.join(".git").exists() && has(&Self::discover(source)?)? {
            self.git("fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head --")
                .args([source.as_str(), &format!("{commit}:refs/loopgate/merged/{commit}")])
                .run()?;
        }
        has(self)
    }
}

impl Move {
    fn switch(&self, arguments: [&str; 2]) -> Result<()> {
        let overwrite = self.submodule.prepare_move(self.from, self.to)?;
        let switch = self.submodule.git("switch --quiet --no-overwrite-ignore");
        switch.with_patterns().args(arguments).run()?;
        overwrite.finish()
    }

    /// Detaches it, as `git submodule update` does. Its branch stays where it was.
    fn make(&self) -> Result<()> {
        self.switch(["--detach", &self.to.to_string()])
    }

    fn take_back(&self) -> Result<()> {
        match self.branch.as_ref().and_then(|name| name.strip_prefix("refs/heads/")) {
            Some(branch) => self.switch(["--no-guess", branch]),
            None => self.switch(["--detach", &self.from.to_string()]),
        }
    }
}

/// Makes the moves and then the `merge`, and takes the moves back if any of that fails.
///
/// In this order, a merge that was killed halfway is finished by trying it again.
pub(super) fn moving(moves: &[Move], merge: impl FnOnce() -> Result<()>) -> Result<()> {
    let outcome = moves.iter().try_for_each(Move::make).and_then(|()| merge());
    if outcome.is_err() {
        let errors = moves.iter().rev().filter_map(|it| it.take_back().err());
        errors.for_each(|error| tracing::warn!("a submodule could not be put back: {error}"));
    }
    outcome
}
