//! Clears what a git of ours leaves when a power cut or a kill stops it. Git itself never does.

use std::fs;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_store::{StoreError, durable, local};

use serde::{Deserialize, Serialize};

use crate::{Repo, Result, Worktree};

/// Git holds a ref's lock for a moment, and waits for another's no longer than 100 ms.
const REF_LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Whether `git worktree add` began this git folder, and has not finished it.
fn is_unfinished(git_dir: &Utf8Path) -> bool {
    fs::read(git_dir.join("locked")).is_ok_and(|reason| reason == b"initializing\n")
}

/// Git's record of a worktree. It outlasts the folder, and keeps the branch checked out.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    git_dir: Utf8PathBuf,
    /// Where the record says that the worktree is.
    link: String,
}

impl Worktree {
    /// Git's record of it, for a removal that a crash may cut short.
    pub fn registration(&self) -> Option<Registration> {
        Registration::at(self.git_dir())
    }
}

impl Registration {
    fn at(git_dir: &Utf8Path) -> Option<Self> {
        let link = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        Some(Self { git_dir: git_dir.to_owned(), link })
    }

    /// Prunes this one record, unless it is locked or its name has passed to another worktree.
    pub fn clear(&self) -> Result<()> {
        if Self::at(&self.git_dir).as_ref() == Some(self) && !self.git_dir.join("locked").exists() {
            fs::remove_dir_all(&self.git_dir).map_err(StoreError::io("remove", &self.git_dir))?;
        }
        Ok(())
    }
}

impl Repo {
    fn unfinished_git_dirs(&self) -> impl Iterator<Item = Utf8PathBuf> + use<> {
        let entries = self.common_dir.join("worktrees").read_dir_utf8().into_iter().flatten();
        entries.flatten().map(|entry| entry.into_path()).filter(|git_dir| is_unfinished(git_dir))
    }

    /// One empty `commondir` makes every `git worktree` and `git branch` in the repository fail.
    pub(crate) fn mend_unfinished(&self) -> Result<()> {
        for file in self.unfinished_git_dirs().map(|git_dir| git_dir.join("commondir")) {
            if file.metadata().is_ok_and(|found| found.len() == 0) {
                local::write(&file, b"../..\n")?;
            }
        }
        Ok(())
    }

    /// Frees `folder` if it holds a worktree that was never fully checked out.
    ///
    /// Somebody may have worked in it all the same, so its files move to `<folder>.unfinished`.
    pub fn clear_unfinished(&self, folder: &Utf8Path) -> Result<()> {
        let real = folder.canonicalize_utf8().unwrap_or_else(|_| folder.to_owned());
        let is_for_folder = |git_dir: &Utf8PathBuf| {
            let link = fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
            link.trim_end() == real.join(".git")
        };
        if !self.unfinished_git_dirs().any(|git_dir| is_for_folder(&git_dir)) {
            return Ok(());
        }
        // A git that is still at work holds the lock.
        let _lock = self.lock()?;
        for git_dir in self.unfinished_git_dirs().filter(is_for_folder) {
            let _ = fs::remove_file(real.join(".git"));
            if real.exists() && fs::remove_dir(&real).is_err() {
                let mut aside = Utf8PathBuf::from(format!("{real}.unfinished"));
                while aside.exists() {
                    aside = format!("{aside}~").into();
                }
                durable::rename(real.as_ref(), aside.as_ref())?;
                tracing::warn!(
                    "the checkout of {real} was cut short; what it held is now in {aside}"
                );
            }
            fs::remove_dir_all(&git_dir).map_err(StoreError::io("remove", &git_dir))?;
        }
        Ok(())
    }

    /// Removes the lock of a ref that only we write, if nobody gives it up.
    pub(crate) fn clear_ref_lock(&self, name: &str) {
        let (lock, began) = (self.common_dir.join(format!("{name}.lock")), Instant::now());
        while lock.exists() && began.elapsed() < REF_LOCK_PATIENCE {
            std::thread::sleep(Duration::from_millis(20));
        }
        if began.elapsed() >= REF_LOCK_PATIENCE {
            // If this fails, git names the lock.
            let _ = fs::remove_file(lock);
        }
    }
}
