//! Writing a patch, proving that it is complete, and applying it.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::Digest;
use loopgate_store::StoreError;
use loopgate_store::local::Draft;
use serde::{Deserialize, Serialize};

use crate::capture::scratch_folder;
use crate::git::{Git, records};
use crate::{GitError, Repo, Result, TreeId};

/// A patch on disk that is proved to turn its base into its result.
#[derive(Clone, Debug)]
pub struct SavedPatch {
    path: Utf8PathBuf,
    digest: Digest,
    result: TreeId,
}

impl SavedPatch {
    /// Its file.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// The digest of that file.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The tree that it produces.
    pub fn result(&self) -> TreeId {
        self.result
    }
}

/// How much of one file a change touches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileStat {
    /// The file.
    pub path: String,
    /// The lines added, unless it is binary.
    pub added: Option<u64>,
    /// The lines removed, unless it is binary.
    pub removed: Option<u64>,
}

impl Repo {
    /// Streams the whole difference between two trees to `path`, and proves it by applying it.
    pub fn save_patch(&self, base: TreeId, result: TreeId, path: &Utf8Path) -> Result<SavedPatch> {
        let draft = Draft::new(path)?;
        let file = draft.file().try_clone().map_err(StoreError::io("write", path))?;
        self.diff(base, result).output_to(file).run()?;
        draft.publish()?;
        self.prove_patch(base, result, path)
    }

    pub(crate) fn diff(&self, base: TreeId, result: TreeId) -> Git {
        let line =
            "diff-tree -r --patch --binary --full-index --no-renames --no-ext-diff --no-textconv";
        self.git(line).args([base, result].map(String::from))
    }

    /// Proves that the patch at `path` turns `base` into `result`. The repository is only read.
    pub fn prove_patch(&self, base: TreeId, result: TreeId, path: &Utf8Path) -> Result<SavedPatch> {
        let digest = fs::File::open(path)
            .and_then(Digest::of_reader)
            .map_err(StoreError::io("read", path))?;
        let sandbox = self.sandbox()?;
        if self.patched_tree_with(base, path, &|git| sandbox.confine(git))? != result {
            return Err(GitError::UnfaithfulPatch(path.to_owned()));
        }
        Ok(SavedPatch { path: path.to_owned(), digest, result })
    }

    /// Whether that proof holds. It is an error, and no answer, if the proof cannot be tried.
    pub fn is_faithful_patch(&self, base: TreeId, result: TreeId, path: &Utf8Path) -> Result<bool> {
        match self.prove_patch(base, result, path) {
            Err(GitError::UnfaithfulPatch(_)) => Ok(false),
            Err(GitError::Failed { command, .. }) if command == "apply" => Ok(false),
            proof => proof.map(|_| true),
        }
    }

    /// Stores the tree that `patch` produces, in case the repository lacks it.
    pub fn store_result(&self, base: TreeId, patch: &SavedPatch) -> Result<TreeId> {
        self.patched_tree(base, &patch.path)
    }

    /// Stores the tree that the patch at `path` makes of `base`.
    pub fn patched_tree(&self, base: TreeId, path: &Utf8Path) -> Result<TreeId> {
        self.patched_tree_with(base, path, &|git| git)
    }

    pub(crate) fn patched_tree_with(
        &self,
        base: TreeId,
        patch: &Utf8Path,
        adjust: &dyn Fn(Git) -> Git,
    ) -> Result<TreeId> {
        if patch.metadata().is_ok_and(|file| file.len() == 0) {
            return Ok(base);
        }
        let scratch = scratch_folder()?;
        let index = self.scratch_index(&scratch);
        adjust(index.git("read-tree")).arg(base.to_string()).run()?;
        adjust(index.git("apply --cached --")).arg(patch).run()?;
        adjust(index.git("write-tree")).line()?.parse()
    }

    /// The lines that change in each file between two trees.
    pub fn diffstat(&self, old: TreeId, new: TreeId) -> Result<Vec<FileStat>> {
        let output = self
            .git("diff-tree -r -z --numstat --no-renames")
            .args([old, new].map(String::from))
            .run()?;
        let stat = |record| {
            let record = String::from_utf8_lossy(record);
            let mut fields = record.splitn(3, '\t');
            let (added, removed) = (fields.next()?.parse().ok(), fields.next()?.parse().ok());
            Some(FileStat { path: fields.next()?.to_owned(), added, removed })
        };
        Ok(records(&output).filter_map(stat).collect())
    }

    /// Whether the user's files already have a patch's changes, and it would not apply again.
    pub fn has_applied(&self, patch: &SavedPatch) -> bool {
        self.fits_in_reverse(&patch.path) && self.check_patch(&patch.path).is_err()
    }

    /// Applies a patch to the user's files, wholly or not at all, and leaves their index alone.
    pub fn apply(&self, base: TreeId, patch: &SavedPatch) -> Result<()> {
        let touched = self.changes(base, patch.result)?.into_iter().map(|change| change.path);
        self.apply_touching(&patch.path, &touched.collect())
    }
}
