//! Undoes what a worker's ordinary commands do to things that it shares with the user.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use loopgate_store::{StoreError, local::Draft};

use crate::{Bench, Result};

/// The files in `site-packages` that tell Python where an editable install lives.
fn is_pointer(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("__editable__")
        || name == "direct_url.json"
        || name.ends_with(".pth")
        || name.ends_with(".egg-link")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Replaces `old` in a text file, and tells whether it was there.
fn replace_in(file: &Path, old: &str, new: &str) -> Result<bool> {
    let is_small =
        file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
    let Some(text) =
        is_small.then(|| fs::read_to_string(file).ok()).flatten().filter(|text| text.contains(old))
    else {
        return Ok(false);
    };
    // Python cannot start with half such a file. And an installer may have hard-linked it to its cache.
    let Some(file) = Utf8Path::from_path(file) else { return Ok(false) };
    let draft = Draft::new(file)?;
    (file.metadata().and_then(|old| draft.file().set_permissions(old.permissions())))
        .and_then(|()| draft.file().write_all(text.replace(old, new).as_bytes()))
        .map_err(StoreError::io("write", file))?;
    draft.publish()?;
    Ok(true)
}

impl Bench<'_> {
    /// Notes the user's stashes, before a worker gets the chance to pop one.
    pub(crate) fn note_stashes(&mut self) -> Result<()> {
        let stashes = self.repo.stashes()?;
        if stashes != self.state.stashes {
            self.state.stashes = stashes;
            self.save()?;
        }
        Ok(())
    }

    /// All worktrees share one stash, so `git stash; git stash pop` on a clean tree takes the user's.
    pub(crate) fn restore_stashes(&mut self) -> Result<()> {
        let known = std::mem::take(&mut self.state.stashes);
        let present = if known.is_empty() { Vec::new() } else { self.repo.stashes()? };
        for stash in known.iter().rev().filter(|stash| !present.contains(stash)) {
            self.repo.store_stash(stash)?;
            self.note(&format!(
                "Your stash \"{}\" went while the worker ran, and is back. If the worker took it, its changes are in the patch.",
                stash.message
            ));
        }
        Ok(())
    }

    /// `pip install -e .` in the worktree points the user's environment at a folder that will go.
    pub(crate) fn repoint_editable_installs(&self) -> Result<()> {
        let variable = |name| self.context.shell.environment.get(name);
        let on_path = variable("PATH")
            .into_iter()
            .flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
        let environments =
            (["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable).map(PathBuf::from))
                .chain(
                    on_path
                        .filter_map(|bin| Some(bin.parent()?.to_owned()))
                        .filter(|prefix| prefix.join("pyvenv.cfg").exists()),
                );
        let sites = environments
            .flat_map(|prefix| entries(&prefix.join("lib")))
            .map(|python| python.join("site-packages"));
        let mut moved = false;
        for entry in sites.flat_map(|site| entries(&site)) {
            let file = if entry.extension().is_some_and(|end| end == "dist-info") {
                entry.join("direct_url.json")
            } else {
                entry
            };
            moved |= is_pointer(&file)
                && replace_in(&file, self.site.worktree.as_str(), self.repo.top().as_str())?;
        }
        if moved {
            self.note("An editable install in your Python environment was pointed at the worktree, and now points at your checkout.");
        }
        Ok(())
    }

    /// A virtual environment's scripts name it by its path, so a copy's `pip` would install into the original.
    pub(crate) fn rehome_environment(&self, original: &Path, copy: &Path) -> Result<()> {
        let config = copy.join("pyvenv.cfg");
        if config.exists() {
            let original = original.canonicalize().unwrap_or_else(|_| original.to_owned());
            for file in entries(&copy.join("bin")).chain([config]) {
                replace_in(&file, &original.to_string_lossy(), &copy.to_string_lossy())?;
            }
        }
        Ok(())
    }
}
