//! Finds the workspace that a folder belongs to, without starting git.

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Checkout, Home, RUNTIME_FOLDER, WORKTREES_FOLDER};

/// The workspace of `folder`, which is a real path, and the checkout of it that holds `folder`.
///
/// Where `tp` has never written, that is the top of the repository, or else `folder` itself.
pub(crate) fn workspace(folder: &Utf8Path, home: &Home) -> (Utf8PathBuf, Checkout) {
    for above in folder.ancestors() {
        if let Some((root, checkout)) = as_task_worktree(above) {
            return (root.to_owned(), checkout);
        }
        if is_in_use(above, home) || above.join(".git").exists() {
            return (above.to_owned(), Checkout::default());
        }
    }
    (folder.to_owned(), Checkout::default())
}

pub(crate) fn as_task_worktree(folder: &Utf8Path) -> Option<(&Utf8Path, Checkout)> {
    let worktrees = folder.parent().filter(|parent| parent.ends_with(WORKTREES_FOLDER))?;
    Some((worktrees.parent()?, Checkout::of_task(folder.file_name()?.parse().ok()?)))
}

fn is_in_use(folder: &Utf8Path, home: &Home) -> bool {
    let runtime = folder.join(RUNTIME_FOLDER);
    let is_home = home.mount().is_some_and(|(_, mounted)| mounted == folder || mounted == runtime);
    // The home has the same name as a runtime folder, and only it has this member.
    runtime.is_dir() && !is_home && !runtime.join("projects").exists()
}
