//! Removes a task's worktree, once all that it holds is somewhere else.

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_ecosystem::Generated;
use loopgate_store::durable;
use loopgate_worktree::{Doubt, GitError, SavedPatch};

use crate::{Bench, Result, files};

impl Bench<'_> {
    /// Removes the worktree, once `patch` is proved to reproduce it.
    ///
    /// [`Self::extras`] are moved to a folder of their own, which is returned. Installed
    /// dependencies among them are deleted.
    pub fn remove(self, patch: &SavedPatch) -> Result<Option<Utf8PathBuf>> {
        let is_extra = |path: &Path| self.extras.iter().any(|extra| path.starts_with(extra));
        let removable = self
            .worktree
            .clone()
            .prove_removable(patch, &|path| is_extra(path) || self.is_disposable(path, true))?;
        // A submodule that was lent is among the extras if it has changed. Others are not watched.
        let submodules = if self.has_submodules { self.repo.files(self.base)? } else { Vec::new() };
        let changed =
            self.worktree.changed_submodules(&submodules, &|path| self.state.provides(path))?;
        if let Some(doubt) = changed.into_iter().chain(self.worktree.lock_doubt()).next() {
            return Err(GitError::Doubtful(doubt).into());
        }
        self.keep_commits()?;
        let converted = self.converted();
        for path in &self.extras {
            let is_installed = loopgate_ecosystem::generated(&format!("{}/", files::key(path)))
                == Some(Generated::Dependencies);
            if !is_installed || self.state.provides(path) || converted.contains(path) {
                self.keep(path)?;
            }
        }
        self.repo.remove_worktree(removable)?;
        self.clear_site()?;
        Ok(Some(self.kept_folder()).filter(|kept| kept.exists()))
    }

    /// Gives a ref to the worker's last commit, and to each that only the worktree's own log reaches.
    fn keep_commits(&self) -> Result<()> {
        let mut kept = vec![self.site.origin.base];
        let head = self.worktree.head()?.filter(|head| *head != self.site.origin.base);
        if let Some((refs, head)) = self.site.refs.as_ref().zip(head) {
            self.repo.set_ref(&format!("{refs}/commits"), head)?;
            kept.push(head);
        }
        while let Some(commit) = self.worktree.stray_commit(&kept)? {
            let refs = self.site.refs.as_ref().ok_or(GitError::Doubtful(Doubt::Commit(commit)))?;
            self.repo.set_ref(&format!("{refs}/commits-{commit}"), commit)?;
            kept.push(commit);
        }
        Ok(())
    }

    pub(crate) fn clear_site(&self) -> Result<()> {
        files::remove(self.site.room.as_ref())?;
        let private = &*self.site.private;
        // The folder above goes too, unless the kept files are in it.
        let holds_no_more = |above: &&Utf8Path| above.read_dir().is_ok_and(|it| it.count() == 1);
        Ok(durable::remove_folder(private.parent().filter(holds_no_more).unwrap_or(private))?)
    }
}
