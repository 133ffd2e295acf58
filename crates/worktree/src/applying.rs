//! Applies a patch to the user's files, wholly or not at all.
//!
//! Git deletes every old file before it writes the first new one, and takes nothing back if it is
//! stopped. A note that is written first lets us take it back, at once or on the next try.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Digest, json};
use loopgate_store::{StoreError, durable, local};
use serde::{Deserialize, Serialize};

use crate::capture::scratch_folder;
use crate::{Repo, Result, TreeId};

/// An application that has begun.
#[derive(Serialize, Deserialize)]
struct Note {
    before: TreeId,
    after: TreeId,
    /// The permissions of the files that it touches, which a tree does not hold.
    modes: BTreeMap<Utf8PathBuf, u32>,
}

/// Whether `found` is what a crash can leave of `whole`: its start, perhaps with zeros in it.
fn is_remnant(found: &[u8], whole: &[u8]) -> bool {
    found.len() <= whole.len()
        && found.iter().zip(whole).all(|(found, wanted)| found == wanted || *found == 0)
}

impl Repo {
    /// Takes back an application of `patch` that a crash cut short, unless a person has edited its files since.
    pub fn take_back_cut_short(&self, patch: &Utf8Path) -> Result<()> {
        match self.note_of(patch) {
            Ok(note) if note.exists() => self.lock().and_then(|_lock| self.take_back(&note)),
            _ => Ok(()),
        }
    }

    pub(crate) fn apply_touching(
        &self,
        patch: &Utf8Path,
        touched: &HashSet<PathBuf>,
    ) -> Result<()> {
        let (lock, note) = (self.lock()?, self.note_of(patch)?);
        self.take_back(&note)?;
        self.check_patch(patch)?;
        let overwrite = self.prepare_overwrite(touched.iter().cloned().collect())?;
        let before = self.snapshot(touched)?;
        // No tree holds an ignored file, so a patch to one has no result and gets no note.
        if let Ok(after) = self.patched_tree_with(before, patch, &|git| git) {
            let modes = touched.iter().filter_map(|path| self.mode_of(path)).collect();
            local::write(&note, &json::render(&Note { before, after, modes }))?;
        }
        let outcome = self.git("apply --").arg(patch).holding(&lock)?.run();
        if outcome.is_err() {
            // Git has checked the patch, but a full disk or a read-only folder can still stop it halfway.
            self.restore_from(before, self.written(before, self.snapshot(touched)?, touched)?)?;
        }
        overwrite.finish()?;
        if note.exists() {
            durable::remove_file(note)?;
        }
        outcome.map(drop)
    }

    fn note_of(&self, patch: &Utf8Path) -> Result<Utf8PathBuf> {
        let digest = File::open(patch).and_then(Digest::of_reader);
        let digest = digest.map_err(StoreError::io("read", patch))?;
        Ok(self.git_dir.join(format!("loopgate-apply-{}.json", digest.short())))
    }

    fn mode_of(&self, path: &Path) -> Option<(Utf8PathBuf, u32)> {
        let path = Utf8Path::from_path(path)?;
        let file = self.top.join(path).symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some((path.to_owned(), file.permissions().mode()))
    }

    /// Call it under the repository's lock, which proves that the git of that try has ended.
    fn take_back(&self, file: &Utf8Path) -> Result<()> {
        if !file.exists() {
            return Ok(());
        }
        let Note { before, after, modes } = local::read_json(file)?;
        // Git may have pruned the trees of a note that is weeks old.
        let changes = self.changes(before, after).unwrap_or_default();
        let touched: HashSet<_> = changes.into_iter().map(|change| change.path).collect();
        let now = self.snapshot(&touched)?;
        let written =
            if touched.is_empty() { Vec::new() } else { self.written(before, now, &touched)? };
        let mut is_ours = true;
        for path in &written {
            let found = self.read(now, path)?.unwrap_or_default();
            let versions = [self.read(before, path)?, self.read(after, path)?];
            is_ours &= versions.iter().flatten().any(|whole| is_remnant(&found, whole));
        }
        if is_ours {
            let overwrite = self.prepare_overwrite(written.clone())?;
            self.restore_from(before, written.clone())?;
            overwrite.finish()?;
            for (path, mode) in
                modes.iter().filter(|(path, _)| written.iter().any(|it| it == *path))
            {
                fs::set_permissions(self.top.join(path), Permissions::from_mode(*mode))
                    .map_err(StoreError::io("set the permissions of", path))?;
            }
        }
        Ok(durable::remove_file(file)?)
    }

    /// The checkout, with only those untracked files that are `touched`.
    fn snapshot(&self, touched: &HashSet<PathBuf>) -> Result<TreeId> {
        Ok(self.capture(u64::MAX, &|path| !touched.contains(path))?.tree)
    }

    fn written(
        &self,
        before: TreeId,
        now: TreeId,
        touched: &HashSet<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let paths = self.changes(before, now)?.into_iter().map(|change| change.path);
        Ok(paths.filter(|path| touched.contains(path)).collect())
    }

    fn restore_from(&self, before: TreeId, written: Vec<PathBuf>) -> Result<()> {
        let scratch = scratch_folder()?;
        let index = self.scratch_index(&scratch);
        index.git("read-tree").arg(before.to_string()).run()?;
        let mut known = Vec::new();
        for path in written {
            if self.contains(before, &path)? {
                known.push(path);
            } else {
                fs::remove_file(self.top.as_std_path().join(&path))
                    .map_err(StoreError::io("remove", path.display()))?;
            }
        }
        index.git("checkout-index --force -z --stdin").feed(known).run().map(drop)
    }
}
