//! A snapshot of a checkout as its user sees it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use loopgate_store::StoreError;

use crate::git::Git;
use crate::index::Index;
use crate::tracked::Tracked;
use crate::{CommitId, GitError, Repo, Result, TreeId};

/// The files of a checkout, committed or not.
#[derive(Clone, Debug)]
pub struct Capture {
    /// Every file that git does not ignore.
    pub tree: TreeId,
    /// Untracked repositories inside the checkout, which a tree cannot hold.
    pub repositories: Vec<PathBuf>,
}

pub(crate) fn scratch_folder() -> Result<tempfile::TempDir> {
    Ok(tempfile::tempdir().map_err(StoreError::io("create", "a temporary folder"))?)
}

impl Repo {
    pub(crate) fn scratch_index(&self, scratch: &tempfile::TempDir) -> Index {
        Index {
            git_dir: self.git_dir.clone(),
            folder: self.top.clone(),
            file: scratch.path().join("index"),
            objects: None,
        }
    }

    /// Snapshots the checkout, less the untracked paths that `skip` names.
    ///
    /// It refuses, before storing anything, if the untracked files take more than `limit` bytes.
    pub fn capture(&self, limit: u64, skip: &dyn Fn(&Path) -> bool) -> Result<Capture> {
        let (_scratch, index, _) = self.revealed_index()?;
        let mut survey = index.survey(&["--ignore-submodules=dirty"])?;
        survey.untracked.retain(|path| !skip(path));
        survey.repositories.retain(|path| !skip(path));

        let size = |path: &PathBuf| {
            self.top.as_std_path().join(path).symlink_metadata().map_or(0, |file| file.len())
        };
        let mut largest: Vec<_> =
            survey.untracked.iter().map(|path| (path.clone(), size(path))).collect();
        let total = largest.iter().map(|(_, size)| size).sum();
        if total > limit {
            largest.sort_by_key(|(_, size)| Reverse(*size));
            largest.truncate(5);
            return Err(GitError::TooMuchUntracked { total, limit, largest });
        }
        Ok(Capture {
            tree: index.record(&survey, &survey.untracked)?,
            repositories: survey.repositories,
        })
    }

    /// A copy of the real index that hides no edit. It lasts as long as its folder.
    pub(crate) fn revealed_index(&self) -> Result<(tempfile::TempDir, Index, Tracked)> {
        let scratch = scratch_folder()?;
        let index = self.scratch_index(&scratch);
        index.copy_real()?;
        let tracked = self.reveal_hidden_edits(&index)?;
        Ok((scratch, index, tracked))
    }

    /// Clears the flags with which people tell git to overlook their edits to a file.
    pub(crate) fn reveal_hidden_edits(&self, index: &Index) -> Result<Tracked> {
        let tracked = Tracked::list(&self.top, |line| index.git(line))?;
        tracked.reveal(index)?;
        Ok(tracked)
    }

    /// The submodule at `path`, if the user has it checked out.
    pub fn submodule(&self, path: &Utf8Path) -> Result<Option<Self>> {
        let folder = self.top.join(path);
        folder.join(".git").exists().then(|| Self::discover(&folder)).transpose()
    }

    /// Makes `folder` a clone that borrows this repository's objects, at `commit` with `tree`'s files.
    pub fn lend(&self, folder: &Path, commit: CommitId, tree: TreeId) -> Result<()> {
        self.git("clone --quiet --shared --no-checkout --")
            .arg(&self.common_dir)
            .arg(folder)
            .run()?;
        Git::new(folder, "update-ref --no-deref HEAD").arg(commit.to_string()).run()?;
        Git::new(folder, "read-tree --reset -u").arg(tree.to_string()).run().map(drop)
    }
}
