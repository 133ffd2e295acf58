//! A task's whole change as a patch: shown, or saved with a manifest.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use camino::Utf8PathBuf;
use loopgate_core::{Digest, RelPath, Timestamp};
use loopgate_proof::Glance;
use loopgate_queue::Folder;
use loopgate_store::StoreError;
use loopgate_worktree::TreeId;
use serde::{Deserialize, Serialize, Serializer};

use crate::papers::{Kind, Pair};
use crate::rules::Paper;
use crate::runs::{About, Changes, Run};
use crate::{Landing, LandingError, Outline, Report, Result, Which, Writing};

const PIECE: u64 = 64 << 10;

/// A patch in a temporary file, which is read piece by piece. Bytes that are not UTF-8 are replaced.
pub struct PatchText {
    path: PathBuf,
    /// It owns the file.
    _glance: Glance,
}

impl PatchText {
    /// Gives `take` each piece, for as long as it answers `true`.
    pub fn each_piece(&self, mut take: impl FnMut(&str) -> bool) -> Result<()> {
        let mut read = || -> io::Result<()> {
            let (file, mut bytes) = (File::open(&self.path)?, Vec::new());
            loop {
                let is_last = (&file).take(PIECE).read_to_end(&mut bytes)? == 0;
                // A letter that the piece has cut in two waits for its other half.
                let cut = bytes
                    .utf8_chunks()
                    .last()
                    .filter(|_| !is_last)
                    .map_or(0, |chunk| chunk.invalid().len());
                let rest = bytes.split_off(bytes.len() - cut);
                if !take(&String::from_utf8_lossy(&bytes)) || is_last {
                    return Ok(());
                }
                bytes = rest;
            }
        };
        Ok(read().map_err(StoreError::io("read", self.path.display()))?)
    }
}

impl Serialize for PatchText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let failure = std::cell::Cell::new(None);
        let done = serializer.collect_str(&fmt::from_fn(|out| {
            let mut written = Ok(());
            let read = self.each_piece(|piece| {
                written = out.write_str(piece);
                written.is_ok()
            });
            failure.set(read.err());
            written
        }))?;
        failure.take().map_or(Ok(done), |error| Err(serde::ser::Error::custom(error)))
    }
}

/// A task's change as it is now.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    #[serde(flatten)]
    run: Run,
    worktree_path: Utf8PathBuf,
    #[serde(flatten)]
    changes: Changes,
    /// The whole of it, from the task's base.
    pub patch: PatchText,
}

impl Report for Diff {
    fn outline(&self) -> Outline {
        self.changes.describe(self.run.describe(&self.run.status))
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    #[serde(flatten)]
    about: About,
    exported_at: Timestamp,
    patch_file: RelPath,
    manifest_file: RelPath,
    patch_bytes: u64,
    patch_digest: Digest,
    tree: TreeId,
    #[serde(flatten)]
    changes: Changes,
    /// What the worktree holds that the patch cannot carry.
    ignored_files: Vec<String>,
}

impl Report for Manifest {
    fn outline(&self) -> Outline {
        let outline = self.about.run.describe("exported").fact("patch", &self.patch_file);
        self.changes.describe(outline).each("left out", &self.ignored_files)
    }
}

impl Landing<'_> {
    /// Everything that has changed since the task's base, committed or not.
    pub fn diff(&self, which: &Which) -> Result<Diff> {
        let run = self.find(which)?;
        let (place, glance) = self.glance(&run)?;
        Ok(Diff {
            run,
            worktree_path: place.site.worktree,
            changes: Changes::from(&glance.inspection),
            patch: PatchText { path: glance.patch(self.repo()?)?, _glance: glance },
        })
    }

    /// Saves that as a patch which is proved to reproduce it.
    pub fn export(&self, which: &Which, writing: &Writing) -> Result<impl Report + use<>> {
        let run = self.find(which)?;
        self.take_turn()?;
        let pair = self.pair(Kind::Patch, &run.task_id, writing.output.as_ref());
        // An export that was cut short leaves a true patch without its manifest.
        let is_true = || {
            let task = self.standing_with(run.clone(), Some(&pair.file), None);
            task.is_ok_and(|task| task.facts.patch == Paper::Current)
        };
        pair.require_free(writing.force || (pair.exists && !pair.json_exists && is_true()))?;
        self.export_to(&run, &pair)
    }

    pub(crate) fn export_to(&self, run: &Run, pair: &Pair) -> Result<Manifest> {
        if matches!(self.task_of(run)?, Some((Folder::Active, _))) {
            return Err(LandingError::Running(run.task_id.clone()));
        }
        let (repo, place, path) = (self.repo()?, self.place(run)?, self.workspace.path(&pair.file));
        let (patch, seen, ignored_files) = if place.has_worktree() {
            let mut bench = self.workspace.idle_bench(repo, place.site)?;
            (bench.save_patch(&path)?.0, bench.inspect()?, bench.extras())
        } else {
            let Glance { base, work, inspection, .. } = place.site.glance(repo)?;
            (repo.save_patch(base, work, &path)?, inspection, Vec::new())
        };
        let manifest = Manifest {
            about: run.about(),
            exported_at: self.now(),
            patch_file: pair.file.clone(),
            manifest_file: pair.json.clone(),
            patch_bytes: path.metadata().map_err(StoreError::io("read", &path))?.len(),
            patch_digest: patch.digest(),
            tree: patch.result(),
            changes: Changes::from(&seen),
            ignored_files,
        };
        self.write_json(pair, &manifest).map(|()| manifest)
    }

    /// Whether a patch is just as it was exported, so that replacing it loses nobody's edits.
    pub(crate) fn is_untouched(&self, patch: &Pair) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Vouched {
            patch_digest: Digest,
        }
        let found = File::open(self.workspace.path(&patch.file)).and_then(Digest::of_reader).ok();
        matches!(self.read::<Vouched>(patch), Ok(Some(known)) if Some(known.patch_digest) == found)
    }
}
