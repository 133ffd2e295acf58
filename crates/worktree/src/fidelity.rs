//! Settings that make git see a worktree of ours as it is.
//!
//! `core.ignoreCase` and `core.fileMode` describe the file system on which the repository was made.
//! On another one they hide changes, so a worktree that we make is probed, and gets its own.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_store::local;

use crate::Result;

/// The config file in a worktree's git folder that only our own calls include. Most have none.
pub(crate) fn file(git_dir: &Utf8Path) -> Utf8PathBuf {
    git_dir.join("loopgate.config")
}

/// Sees a file whose name differs from another's only in case.
pub(crate) fn names(folder: &Utf8Path) -> Option<&'static str> {
    folder.join(".GIT").symlink_metadata().is_err().then_some("ignoreCase = false")
}

/// Sees whether a file is executable.
pub(crate) fn modes(folder: &Utf8Path) -> Option<&'static str> {
    let file = folder.join(".git");
    let mode = || Some(file.metadata().ok()?.permissions().mode());
    let keeps = |wanted| {
        fs::set_permissions(&file, Permissions::from_mode(wanted)).is_ok() && mode() == Some(wanted)
    };
    let old = mode()?;
    (keeps(old ^ 0o100) & keeps(old)).then_some("fileMode = true")
}

/// Writes those of the `core` settings that the file system bears out.
pub(crate) fn settle(git_dir: &Utf8Path, settings: &[Option<&str>]) -> Result<()> {
    let lines = ["[core]"].iter().chain(settings.iter().flatten());
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    Ok(local::write(&file(git_dir), text.as_bytes())?)
}
