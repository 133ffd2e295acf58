//! Removes a task's worktree, once all that it holds is somewhere else.

use std::path::Path;
use std::time::Duration;

use camino::{Utf8DirEntry, Utf8Path, Utf8PathBuf};
use loopgate_ecosystem::Generated;
use loopgate_store::{StoreError, durable, local};
use loopgate_worktree::{Doubt, GitError, SavedPatch};

use crate::state::State;
use crate::{Bench, Result, Site, files};

impl Bench<'_> {
    /// Removes the worktree, once `patch` is proved to reproduce it.
    ///
    /// [`Self::extras`] are moved to a folder of their own, which is returned. Installed
    /// dependencies among them are deleted.
    pub fn remove(mut self, patch: &SavedPatch) -> Result<Option<Utf8PathBuf>> {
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
        // Without this, a repeat could not tell the removal from a worktree that a person moved.
        self.state.leaving = self.worktree.registration();
        self.save()?;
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
        remove_private(&self.site.private)
    }
}

impl Site {
    /// Clears what crashes have left of the worktrees that were removed from the folder `parent`.
    ///
    /// None of it is work, so what cannot be cleared is only named in a warning.
    pub fn clear_remains(parent: &Utf8Path) {
        let ours = parent.join(Self::ENGINE_FOLDER);
        clear_half_removed(parent);
        clear_half_removed(&ours);
        for entry in entries(&ours) {
            clear_half_removed(entry.path());
            let worktree = parent.join(entry.file_name());
            if let Err(error) =
                clear_if_gone(&worktree, &worktree, &Self::private_beside(&worktree))
            {
                tracing::warn!("{error}");
            }
        }
    }

    /// Finishes the removal of this worktree, if a crash cut it short after the folder had gone.
    ///
    /// What cannot be cleared is only named in a warning.
    pub fn finish_removal(&self) {
        let state = State::load(&self.private).ok().flatten();
        if state.is_none_or(|state| state.leaving.is_none()) {
            return;
        }
        if let Some(parent) = self.worktree.parent() {
            clear_half_removed(parent);
        }
        if let Err(error) = clear_if_gone(&self.worktree, &self.room, &self.private) {
            tracing::warn!("{error}");
        }
    }
}

fn entries(folder: &Utf8Path) -> Vec<Utf8DirEntry> {
    folder.read_dir_utf8().into_iter().flatten().flatten().collect()
}

fn clear_half_removed(folder: &Utf8Path) {
    for entry in entries(folder) {
        if durable::is_being_removed(entry.path())
            && let Err(error) = files::remove(entry.path().as_std_path())
        {
            tracing::warn!("{error}");
        }
    }
}

fn clear_if_gone(worktree: &Utf8Path, room: &Utf8Path, private: &Utf8Path) -> Result<()> {
    let is_gone = || !files::exists(worktree.as_std_path());
    if !private.exists() || !is_gone() {
        return Ok(());
    }
    // A bench holds this from before it makes its worktree.
    let _lock = match local::lock(&private.join("lock"), Duration::ZERO) {
        Err(StoreError::Busy { .. }) => return Ok(()),
        lock => lock?,
    };
    let state = State::load(private)?;
    // If a person deleted the worktree during the checks, some of the worker's files are in here.
    let holds_work = state.as_ref().is_some_and(|state| state.aside.is_some());
    if holds_work || !is_gone() {
        return Ok(());
    }
    if let Some(registration) = state.and_then(|state| state.leaving) {
        registration.clear()?;
        files::remove(room.as_std_path())?;
    }
    remove_private(private)
}

fn remove_private(private: &Utf8Path) -> Result<()> {
    // The folder above goes too, unless the kept files are in it.
    let holds_no_more = |above: &&Utf8Path| above.read_dir().is_ok_and(|it| it.count() == 1);
    Ok(durable::remove_folder(private.parent().filter(holds_no_more).unwrap_or(private))?)
}
