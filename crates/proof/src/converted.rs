//! Makes the checks see each file as a checkout of the work would write it.
//!
//! A clean filter or a rule for line ends can keep some of the worker's bytes out of the tree. Such
//! a file is an extra like an ignored one: it is out of the way during the checks, and it is kept.

use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use loopgate_store::local;
use loopgate_worktree::Survey;

use crate::{Bench, Result};

impl Bench<'_> {
    /// Its age tells the files that a worker may have written from those of the checkout and the set-up.
    fn stamp(&self) -> Utf8PathBuf {
        self.site.private.join("first-hand-over")
    }

    pub(crate) fn stamp_first_hand_over(&self) -> Result<()> {
        if !self.handed_over && self.unlike.is_empty() && !self.stamp().exists() {
            local::write(&self.stamp(), b"")?;
        }
        Ok(())
    }

    /// Looks at the files, which were just recorded, and gives those of which the record lacks a part.
    pub(crate) fn find_converted(&mut self, changed: &[PathBuf]) -> Result<Vec<PathBuf>> {
        self.unlike = self.worktree.unlike_checkout_since(self.stamp().as_ref(), changed)?;
        Ok(self.converted())
    }

    pub(crate) fn converted(&self) -> Vec<PathBuf> {
        self.unlike.iter().filter(|file| file.is_lossy).map(|file| file.path.clone()).collect()
    }

    /// Call it once the extras are out of the way.
    pub(crate) fn check_out_converted(&mut self) -> Result<()> {
        self.worktree.check_out_again(&self.unlike)?;
        self.unlike.retain(|file| file.is_lossy);
        Ok(())
    }

    /// Drops what git did not record of the files that a check rewrote.
    pub(crate) fn drop_unrecorded(&self, rewritten: &[PathBuf]) -> Result<()> {
        Ok(self.worktree.check_out_again(&self.worktree.unlike_checkout(rewritten)?)?)
    }

    /// Whether the extra that was moved from `path` to `shelf` is the worker's copy of a recorded file.
    pub(crate) fn is_converted(&self, path: &Path, shelf: &Path) -> Result<bool> {
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
        Ok(is_file(shelf)
            && is_file(&self.in_worktree(path))
            && self.repo.contains(self.work, path)?)
    }

    /// Takes in the worker's copies, which are back. One that a check has outdated is kept elsewhere.
    pub(crate) fn take_back_converted(&mut self, modified: Vec<PathBuf>) -> Result<()> {
        if modified.is_empty() {
            return Ok(());
        }
        self.current = self.worktree.record(&Survey { modified, ..Survey::default() }, &[])?;
        for change in self.repo.changes(self.work, self.current)? {
            self.keep(&change.path)?;
            self.extras.retain(|path| *path != change.path);
            self.unlike.retain(|file| file.path != change.path);
        }
        self.show(self.work)
    }
}
