//! Patch files of any origin, which only git reads.

use std::path::PathBuf;

use camino::Utf8Path;

use crate::capture::scratch_folder;
use crate::git::{path, records};
use crate::{GitError, Repo, Result};

/// How many paths are put on one command line.
const PATHS_AT_ONCE: usize = 500;

/// One file that a patch changes. Its two names differ if it is renamed or copied.
#[derive(Clone, Debug)]
pub struct PatchedFile {
    /// Its path before.
    pub old: PathBuf,
    /// Its path after.
    pub new: PathBuf,
}

impl Repo {
    /// The files that a patch changes, in its order. Text around the changes is skipped.
    pub fn patched_files(&self, patch: &Utf8Path) -> Result<Vec<PatchedFile>> {
        let names = |line| -> Result<Vec<_>> {
            let output = self.git(line).arg(patch).run()?;
            let name = |record: &[u8]| record.splitn(3, |byte| *byte == b'\t').nth(2).map(path);
            Ok(records(&output).filter_map(name).collect())
        };
        let new = names("apply --numstat -z --allow-empty --")?;
        // Git lists only the names that a patch leaves, and lists a reversed patch backwards.
        let old = names("apply --numstat -z --allow-empty --reverse --")?;
        Ok(old.into_iter().rev().zip(new).map(|(old, new)| PatchedFile { old, new }).collect())
    }

    /// Fails unless a patch fits the user's files, and is not in them already.
    pub fn check_patch(&self, patch: &Utf8Path) -> Result<()> {
        self.git("apply --check --").arg(patch).run()?;
        // Where lines repeat, a patch that was applied fits again, somewhere else.
        if self.fits_in_reverse(patch) && !self.merging_changes_files(patch).unwrap_or(false) {
            return Err(GitError::AppliedBefore);
        }
        Ok(())
    }

    pub(crate) fn fits_in_reverse(&self, patch: &Utf8Path) -> bool {
        self.git("apply --check --reverse --").arg(patch).run().is_ok()
    }

    /// A three-way merge goes by the files that the patch was made from, and not by its context.
    fn merging_changes_files(&self, patch: &Utf8Path) -> Result<bool> {
        let (scratch, sandbox) = (scratch_folder()?, self.sandbox()?);
        let index = self.scratch_index(&scratch);
        let git = |line| sandbox.confine(index.git(line));
        let paths = self.patched_files(patch)?.into_iter().flat_map(|file| [file.old, file.new]);
        git("update-index --add --remove -z --stdin").feed(paths.collect::<Vec<_>>()).run()?;
        let before = git("write-tree").line()?;
        git("apply --cached --3way --").arg(patch).run()?;
        Ok(git("write-tree").line()? != before)
    }

    /// Like [`Self::apply`], for a patch whose base is not known.
    pub fn apply_file(&self, patch: &Utf8Path) -> Result<()> {
        let touched = self.patched_files(patch)?.into_iter().flat_map(|file| [file.old, file.new]);
        self.apply_touching(patch, &touched.collect())
    }

    /// What `git status --short` says of some of the user's paths.
    pub fn status_of(&self, paths: &[PathBuf]) -> Result<String> {
        let status = |paths: &[PathBuf]| {
            let git = self.git("status --porcelain=v1 --untracked-files=all --");
            git.env("GIT_OPTIONAL_LOCKS", "0").args(paths).text()
        };
        paths.chunks(PATHS_AT_ONCE).map(status).collect()
    }
}
