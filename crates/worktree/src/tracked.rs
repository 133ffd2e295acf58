//! The entries of an index whose changes `git status` may not show.

use std::path::PathBuf;

use camino::Utf8Path;
use gix::discover::path::from_gitdir_file;
use gix_index::entry::Flags;

use crate::Result;
use crate::git::{Git, path, records};
use crate::index::Index;

#[derive(Default)]
pub(crate) struct Tracked {
    /// Marked with `--assume-unchanged`.
    assumed: Vec<PathBuf>,
    /// Marked with `--skip-worktree`, and not merely outside a sparse checkout.
    skipped: Vec<PathBuf>,
    /// The submodules that are checked out.
    pub(crate) submodules: Vec<String>,
}

/// Whether git would take `folder` for the top of a checkout.
pub(crate) fn is_top(folder: &Utf8Path) -> bool {
    folder.join(".git/HEAD").exists() || folder.join(".git").is_file()
}

/// Whether the index at `top` is known to hold only files with no flag, as nearly every one does.
///
/// The commit `head` tells by which hash it names its files.
pub(crate) fn is_plain(top: &Utf8Path, head: &str) -> bool {
    let is_special = |entry: &gix_index::Entry| {
        entry.flags.intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE)
            || entry.mode.is_submodule()
    };
    let link = top.as_std_path().join(".git");
    let git_dir = if link.is_file() { from_gitdir_file(&link).unwrap_or(link) } else { link };
    let read =
        |hash| gix_index::File::at(git_dir.join("index"), hash, true, Default::default()).ok();
    let index = gix::hash::Kind::from_hex_len(head.len()).and_then(read);
    index.is_some_and(|index| !index.entries().iter().any(is_special))
}

impl Tracked {
    /// Reads the index that `git` uses for the checkout at `top`.
    pub(crate) fn list(top: &Utf8Path, git: impl Fn(&'static str) -> Git) -> Result<Self> {
        let (mut found, mut absent) = (Self::default(), Vec::new());
        for record in records(&git("ls-files -v --stage -z").run()?) {
            let mut parts = record.splitn(2, |byte| *byte == b'\t');
            let (Some([tag, b' ', entry @ ..]), Some(name)) = (parts.next(), parts.next()) else {
                continue;
            };
            if b"hs".contains(tag) {
                found.assumed.push(path(name));
            }
            if b"Ss".contains(tag) {
                let is_there = top.as_std_path().join(path(name)).symlink_metadata().is_ok();
                if is_there { &mut found.skipped } else { &mut absent }.push(path(name));
            }
            if entry.starts_with(b"160000") {
                let name = str::from_utf8(name).ok().filter(|name| is_top(&top.join(name)));
                found.submodules.extend(name.map(str::to_owned));
            }
        }
        let is_sparse = || git("config --type=bool --get core.sparseCheckout").line_if_any();
        if !absent.is_empty() && is_sparse()?.as_deref() != Some("true") {
            found.skipped.append(&mut absent);
        }
        Ok(found)
    }

    pub(crate) fn has_flags(&self) -> bool {
        !(self.assumed.is_empty() && self.skipped.is_empty())
    }

    /// Clears the flags in a copy of that index.
    pub(crate) fn reveal(&self, index: &Index) -> Result<()> {
        index.update("--no-assume-unchanged", &self.assumed)?;
        index.update("--no-skip-worktree", &self.skipped)
    }
}
