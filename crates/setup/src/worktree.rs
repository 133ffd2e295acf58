//! Makes a project's hooks run for sessions that start in one of its linked worktrees.

use std::os::unix::fs::symlink;

use camino::Utf8Path;
use loopgate_agent::Host;
use loopgate_agent::layout::{Layout, WorktreeNeeds};
use loopgate_store::{StoreError, local};

use crate::Result;

/// Gives `worktree` what each host needs to find the hooks of the project at `root`.
///
/// Git sees none of it, and a repeat changes nothing.
pub fn extend_to_worktree(root: &Utf8Path, worktree: &Utf8Path) -> Result<()> {
    for layout in Host::ALL.iter().copied().filter_map(Layout::of) {
        let (folder, name) = (worktree.join(layout.folder), layout.project_hooks);
        let (settings, link) = (root.join(layout.folder).join(name), folder.join(name));
        if !settings.exists() || link.exists() || link.is_symlink() {
            continue;
        }
        match layout.worktree_needs {
            WorktreeNeeds::Nothing => {}
            WorktreeNeeds::Folder => local::create_folder(&folder)?,
            WorktreeNeeds::Settings => {
                let ignore = folder.join(".gitignore");
                if !ignore.exists() {
                    local::write(&ignore, format!("/.gitignore\n/{name}\n").as_bytes())?;
                }
                // A link, so that an undo reaches the worktree too.
                symlink(settings, &link).map_err(StoreError::io("create", &link))?;
            }
        }
    }
    Ok(())
}
