//! A look at a task's work that writes nothing, not even a git object.

use std::path::{Path, PathBuf};

use loopgate_worktree::{Doubt, Inspection, Repo, Sandbox, TreeId};

use crate::state::State;
use crate::{Result, Site, files};

/// A task's work, as [`crate::Bench::save_patch`] would find it.
pub struct Glance {
    /// The tree that the work began from.
    pub base: TreeId,
    /// The tree that it has made. The repository may not have it.
    pub work: TreeId,
    /// What `git status` and `git diff` say.
    pub inspection: Inspection,
    /// What would be lost with the worktree, though the patch were saved.
    pub doubts: Vec<Doubt>,
    sandbox: Sandbox,
}

impl Glance {
    /// Writes the patch to a temporary file, which goes when this does.
    pub fn patch(&self, repo: &Repo) -> Result<PathBuf> {
        Ok(self.sandbox.preview_patch(repo, self.base, self.work)?)
    }
}

impl Site {
    /// Looks at the worktree, or at the recorded work if the worktree has gone.
    pub fn glance(&self, repo: &Repo) -> Result<Glance> {
        let (base, recorded) = (repo.tree_of(self.origin.base)?, self.recorded_work(repo)?);
        let sandbox = repo.sandbox()?;
        if !self.worktree.exists() {
            let inspection = repo.inspect(base, recorded)?;
            return Ok(Glance { base, work: recorded, inspection, doubts: Vec::new(), sandbox });
        }
        let state =
            State::load(&self.private)?.unwrap_or_else(|| State::new(self.origin.base, base));
        let worktree = sandbox.watch(repo, &self.worktree)?;
        worktree.forget(recorded)?;
        let survey = worktree.survey()?;
        let added = self.new_work(&state, &worktree, &self.unclaimed(&state, &survey))?;

        let is_as_lent = |path: &Path| {
            state.provided.get(&files::key(path)) == Some(&files::fingerprint(&self.path(path)))
        };
        let mut doubts = worktree.changed_submodules(&repo.files(base)?, &is_as_lent)?;
        let nested =
            survey.repositories.iter().filter(|path| !self.is_disposable(&state, path, false));
        doubts.extend(nested.map(|path| Doubt::Repository(path.components().collect())));
        let kept = self.refs.as_ref().map(|_| self.origin.base);
        doubts.extend(worktree.stray_commit(kept.as_slice())?.map(Doubt::Commit));
        doubts.extend(worktree.lock_doubt());
        Ok(Glance {
            base,
            work: worktree.record(&survey, &added)?,
            inspection: worktree.inspect(self.origin.base)?,
            doubts,
            sandbox,
        })
    }
}
