//! Cargo's build folders, kept from task to task.
//!
//! Cargo trusts a build that is newer than its sources. Three rules keep that from going stale:
//! one bench at a time holds a slot; the worker never builds into the checks' folder; and each
//! source file that the last build did not see is made newer than that build.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::Digest;
use loopgate_process::Environment;
use loopgate_store::{Result, StoreError, local};
use loopgate_worktree::Repo;

/// Who builds.
#[derive(Clone, Copy)]
pub(crate) enum Builder {
    Worker,
    Checks,
}

pub(crate) struct Slot {
    folder: Utf8PathBuf,
    _lock: File,
}

impl Slot {
    /// Takes the first of the repository's slots that is free.
    pub(crate) fn take(caches: &Utf8Path, repo: &Repo) -> Result<Self> {
        let slots = caches.join(Digest::of(repo.common_dir().as_str()).short());
        let mut number = 0_u32;
        loop {
            let folder = slots.join(number.to_string());
            match local::lock(&folder.join("lock"), Duration::ZERO) {
                Err(StoreError::Busy { .. }) => number += 1,
                lock => return Ok(Self { folder, _lock: lock? }),
            }
        }
    }

    pub(crate) fn folder(&self, builder: Builder) -> Utf8PathBuf {
        self.folder.join(match builder {
            Builder::Worker => "worker",
            Builder::Checks => "checks",
        })
    }

    pub(crate) fn has_builds(&self) -> bool {
        [Builder::Worker, Builder::Checks].into_iter().any(|builder| self.folder(builder).exists())
    }

    /// Overrides whichever build folder the user's environment or cargo config names.
    pub(crate) fn direct(&self, builder: Builder, environment: &mut Environment) {
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            environment.set(name, self.folder(builder));
        }
    }

    /// Makes `target/debug/app` lead to the build, as scripts expect, in a folder that git ignores.
    pub(crate) fn link(&self, builder: Builder, target: &Utf8Path) -> Result<()> {
        let link = || {
            fs::create_dir_all(target)?;
            fs::write(target.join(".gitignore"), "*\n")?;
            fs::write(target.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")
        };
        link().map_err(StoreError::io("create", target))?;
        for profile in ["debug", "release"] {
            let link = target.join(profile);
            crate::files::remove(link.as_ref())?;
            symlink(self.folder(builder).join(profile), &link)
                .map_err(StoreError::io("create", &link))?;
        }
        Ok(())
    }
}
