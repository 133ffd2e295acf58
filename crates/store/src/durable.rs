//! Removals and moves on this machine that land whole, and stay after a power cut.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use loopgate_core::parallel;

use crate::{Result, StoreError};

/// How the name of a folder ends while it is being emptied.
const REMOVING: &str = ".loopgate-removing";
/// So many folders, two levels down, make a tree worth removing on [`REMOVERS`] threads.
const MANY_FOLDERS: usize = 16;
const REMOVERS: usize = 4;

/// Removes a file.
pub fn remove_file(file: impl AsRef<Path>) -> Result<()> {
    let file = file.as_ref();
    let removed = fs::remove_file(file).and_then(|()| sync(folder_of(file)));
    removed.map_err(StoreError::io("remove", file.display()))
}

/// Removes a folder with all that it holds. It loses its name first, so nobody finds a part of it.
///
/// What a crash leaves of it goes when the next folder beside it is removed.
pub fn remove_folder(folder: impl AsRef<Path>) -> Result<()> {
    let (folder, mut hidden) = (folder.as_ref(), OsString::from("."));
    let beside = folder_of(folder).read_dir().into_iter().flatten().flatten();
    for remains in beside.map(|entry| entry.path()).filter(|path| is_being_removed(path)) {
        let _ = fs::remove_dir_all(remains);
    }
    hidden.extend([folder.file_name().unwrap_or_default(), REMOVING.as_ref()]);
    let hidden = folder.with_file_name(hidden);
    let hide = fs::rename(folder, &hidden).and_then(|()| sync(folder_of(folder)));
    hide.map_err(StoreError::io("remove", folder.display()))?;
    thin_out(&hidden);
    match fs::remove_dir_all(&hidden) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(StoreError::io("remove", hidden.display())),
    }
}

/// Deletes the bulk of a large tree on several threads, and leaves the rest and any error.
///
/// The crate `remove_dir_all` would do this, but it hangs on a named pipe.
fn thin_out(folder: &Path) {
    // Listing a link would list what it leads to, which is not ours to remove.
    if folder.is_symlink() {
        return;
    }
    let folders_in = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        // An entry's own type, so no link is followed.
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        Vec::from_iter(folders.map(|entry| entry.path()))
    };
    let parts = Vec::from_iter(folders_in(folder).iter().flat_map(|top| folders_in(top)));
    if parts.len() >= MANY_FOLDERS {
        parallel::map(&parts, REMOVERS, || |part: &PathBuf| drop(fs::remove_dir_all(part)));
    }
}

/// Whether `path` is what [`remove_folder`] has yet to delete.
pub fn is_being_removed(path: impl AsRef<Path>) -> bool {
    path.as_ref().as_os_str().as_encoded_bytes().ends_with(REMOVING.as_bytes())
}

/// Moves a file or a folder, and makes the folders that lead to its new place.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    // The folders come first, or a power cut could keep the move and lose where it led.
    create_folder(folder_of(to))
        .and_then(|()| fs::rename(from, to))
        .and_then(|()| sync(folder_of(to)))
        .map_err(StoreError::io("move", from.display()))
}

/// Creates a folder and those above it, durably.
pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let missing = folder.ancestors().take_while(is_missing).count();
    fs::create_dir_all(folder)?;
    folder.ancestors().take(missing).map(folder_of).try_for_each(sync)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removal_clears_what_an_earlier_one_left() {
        let top = tempfile::tempdir().unwrap();
        for folder in ["a/inner", ".a.loopgate-removing/inner", ".b.loopgate-removing", "kept"] {
            fs::create_dir_all(top.path().join(folder)).unwrap();
        }
        remove_folder(top.path().join("a")).unwrap();
        let left: Vec<_> =
            top.path().read_dir().unwrap().map(|it| it.unwrap().file_name()).collect();
        assert_eq!(left, ["kept"]);
    }

    #[test]
    fn a_large_tree_goes_whole_and_what_its_links_lead_to_stays() {
        let top = tempfile::tempdir().unwrap();
        let (tree, kept) = (top.path().join("tree"), top.path().join("kept"));
        fs::create_dir_all(kept.join("inner/deep")).unwrap();
        for number in 0..=MANY_FOLDERS {
            fs::create_dir_all(tree.join(format!("src/{number}/deep"))).unwrap();
        }
        for link in ["link", "src/link", "src/0/link"] {
            std::os::unix::fs::symlink(&kept, tree.join(link)).unwrap();
        }
        remove_folder(&tree).unwrap();
        assert_eq!(top.path().read_dir().unwrap().count(), 1);
        assert!(kept.join("inner/deep").is_dir());
    }

    #[test]
    fn a_link_to_a_large_tree_goes_and_the_tree_stays() {
        let top = tempfile::tempdir().unwrap();
        let (link, kept) = (top.path().join("link"), top.path().join("kept"));
        for number in 0..=MANY_FOLDERS {
            fs::create_dir_all(kept.join(format!("src/{number}"))).unwrap();
        }
        std::os::unix::fs::symlink(&kept, &link).unwrap();
        remove_folder(&link).unwrap();
        assert!(!link.is_symlink());
        assert_eq!(kept.join("src").read_dir().unwrap().count(), MANY_FOLDERS + 1);
    }
}
