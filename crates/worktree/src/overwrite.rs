//! What git neglects when it replaces the user's files: filtered bytes, permissions and syncing.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use loopgate_store::StoreError;

use crate::{CommitId, GitError, Repo, Result};

/// Paths that git is about to write, and which are proved to hold nothing that it would drop.
pub(crate) struct Overwrite<'a> {
    top: &'a Path,
    /// Each with its permission bits, if it is a file now.
    paths: Vec<(PathBuf, Option<u32>)>,
}

fn mode_of(file: &Path) -> Option<u32> {
    let file = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Some(file.permissions().mode() & 0o777)
}

/// The `old` permissions, with whatever git has made of the right to execute.
fn carried_over(old: u32, written: u32) -> u32 {
    match (old & 0o100 != 0, written & 0o100 != 0) {
        (false, true) => old | (old & 0o444) >> 2,
        (true, false) => old & !0o111,
        _ => old,
    }
}

/// What has gone, or may not be read, cannot be synced.
fn sync(path: &Path) -> io::Result<()> {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match File::open(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(()),
        opened => opened?.sync_all(),
    }
}

impl Repo {
    /// Refuses if a clean filter keeps part of one of these files from git, as with a notebook's outputs.
    pub(crate) fn prepare_overwrite(&self, mut paths: Vec<PathBuf>) -> Result<Overwrite<'_>> {
        paths.sort_unstable();
        let lossy = self.lossy_files(|index| index.attributed(&paths, &["filter"]))?;
        if !lossy.is_empty() {
            return Err(GitError::Filtered(lossy));
        }
        let top = self.top.as_std_path();
        let with_mode = |path: PathBuf| {
            let mode = mode_of(&top.join(&path));
            (path, mode)
        };
        Ok(Overwrite { top, paths: paths.into_iter().map(with_mode).collect() })
    }

    /// The same for a checkout that is to move between two commits.
    pub(crate) fn prepare_move(&self, from: CommitId, to: CommitId) -> Result<Overwrite<'_>> {
        let changes = self.changes(self.tree_of(from)?, self.tree_of(to)?)?;
        self.prepare_overwrite(changes.into_iter().map(|change| change.path).collect())
    }
}

impl Overwrite<'_> {
    /// Gives the files their permissions back, and makes them last through a power cut.
    pub(crate) fn finish(self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (path, old) in &self.paths {
            folders.extend(path.ancestors().skip(1));
            let file = self.top.join(path);
            let Some(written) = mode_of(&file) else { continue };
            if let Some(mode) =
                old.map(|old| carried_over(old, written)).filter(|it| *it != written)
            {
                fs::set_permissions(&file, Permissions::from_mode(mode))
                    .map_err(StoreError::io("set the permissions of", file.display()))?;
            }
            sync(&file).map_err(StoreError::io("sync", file.display()))?;
        }
        for folder in folders.iter().map(|folder| self.top.join(folder)) {
            sync(&folder).map_err(StoreError::io("sync", folder.display()))?;
        }
        Ok(())
    }
}
