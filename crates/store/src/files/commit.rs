//! The commit protocol, and recovery from a commit that was cut short.
//!
//! 1. Stage each new content as a file, and write the intent record.
//! 2. Sync them. The transaction is now committed.
//! 3. Rename, append and delete, and sync the folders that changed.
//! 4. Empty the record, and sync it.
//!
//! A lone put or delete is atomic by itself, and needs no record.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::{Digest, RelPath};

use super::{Scope, intent::Intent};
use crate::{Change, Changes, Result, StoreError, free_name};

/// What is left to do of a recorded transaction.
pub(super) struct Remainder {
    pub(super) changes: Changes,
    /// Files that hold neither the old content nor the new, so someone else has changed them.
    edited: Vec<RelPath>,
}

impl Scope {
    pub(super) fn create_private_folder(&self) -> Result<()> {
        let record = self.record_path();
        let mut folders: Vec<_> = record.ancestors().collect();
        folders.reverse();
        folders.iter().try_for_each(|folder| self.create_folder(folder))?;
        self.disk.append(&record, b"").map_err(StoreError::io("create", &record))?;
        self.sync(&folders)
    }

    pub(super) fn commit_changes(&self, changes: Changes) -> Result<()> {
        let folders = self.missing_folders(&changes)?;
        let mut staged = self.stage(&changes)?;
        // Also without a record of our own: a killed writer may have emptied it and not synced.
        staged.push(self.record_path());

        let mut each = changes.documents.values();
        let lone =
            matches!((each.next(), each.next()), (Some(Change::Put(_) | Change::Delete), None));
        if lone && folders.is_empty() {
            self.sync(&staged)?;
            return self.apply(&changes, &folders);
        }

        let intent = self.describe(changes)?;
        let record = intent.encode().map_err(StoreError::io("write", self.record_path()))?;
        if let Err(error) = self.write_record(&record).and_then(|()| self.sync(&staged)) {
            // Should this fail too, a whole record may remain. It then lands whole.
            let _ = self.retire_record();
            return Err(error);
        }
        self.apply(&intent.changes, &folders)
            .and_then(|()| self.retire_record())
            .map_err(|error| StoreError::Unfinished(error.into()))
    }

    /// Finishes the transaction that an earlier writer left behind, if there is one.
    pub(super) fn recover(&self) -> Result<()> {
        let Some(intent) = self.recorded_intent()? else { return Ok(()) };
        // A killed writer may have left a whole record that is not yet durable.
        self.sync(&[self.record_path()])?;
        let Remainder { changes, edited } = self.remainder(intent)?;
        for path in edited {
            let kept = self.move_to_damaged(&path)?;
            tracing::warn!(
                "{path} was changed during an unfinished commit; that copy is now {kept}"
            );
        }
        self.sync(&self.stage(&changes)?)?;
        // Folders that exist may not be durable yet, so all of them count as new.
        self.apply(&changes, &changes.needed_folders())?;
        self.retire_record()
    }

    /// Compares a record with the files, and restates it so that applying it again is harmless.
    pub(super) fn remainder(&self, intent: Intent) -> Result<Remainder> {
        let Intent { mut changes, replaces, lengths } = intent;
        let mut edited = Vec::new();
        for (path, change) in &mut changes.documents {
            let found = self.read_all(path)?;
            let is_old = |bytes: &[u8]| {
                let digest = Digest::of(bytes);
                let mut sources = [Some(path), changes.origins.get(path)].into_iter().flatten();
                sources.any(|source| replaces.get(source) == Some(&digest))
            };
            let expected = match change {
                Change::Put(new) => found.is_none_or(|found| found == *new || is_old(&found)),
                Change::Delete => found.is_none_or(|found| is_old(&found)),
                Change::Append(tail) => {
                    let found = found.unwrap_or_default();
                    let length = lengths.get(path).map_or(0, |length| *length as usize);
                    let (old, added) = found.split_at(length.min(found.len()));
                    // After a power cut a file may have grown, and hold zeros for what was not synced.
                    let is_ours = |(found, wanted): (&u8, &u8)| found == wanted || *found == 0;
                    let expected =
                        added.len() <= tail.len() && added.iter().zip(&*tail).all(is_ours);
                    *change = Change::Put([old, tail].concat());
                    expected
                }
            };
            if !expected {
                edited.push(path.clone());
            }
        }
        Ok(Remainder { changes, edited })
    }

    pub(super) fn move_to_damaged(&self, path: &RelPath) -> Result<RelPath> {
        self.create_folder(&self.damaged)?;
        self.sync(&Vec::from_iter(self.damaged.parent()))?;
        let kept = free_name(self, &self.damaged, path.file_name())?;
        self.rename(path, &kept)?;
        self.sync(&Vec::from_iter([path, &kept].into_iter().filter_map(RelPath::parent)))?;
        Ok(kept)
    }

    fn describe(&self, changes: Changes) -> Result<Intent> {
        let (mut replaces, mut lengths) = (BTreeMap::new(), BTreeMap::new());
        for (path, change) in &changes.documents {
            if let Change::Append(_) = change {
                lengths.insert(path.clone(), self.metadata(path)?.map_or(0, |found| found.len));
            } else if let Some(old) = self.read_all(path)? {
                replaces.insert(path.clone(), Digest::of(old));
            }
        }
        Ok(Intent { changes, replaces, lengths })
    }

    fn missing_folders(&self, changes: &Changes) -> Result<BTreeSet<RelPath>> {
        let mut missing = BTreeSet::new();
        for folder in changes.needed_folders() {
            if self.metadata(&folder)?.is_none() {
                missing.insert(folder);
            }
        }
        Ok(missing)
    }

    fn staged_path(&self, position: usize) -> RelPath {
        self.private.join(format_args!("{position}.staged"))
    }

    fn stage(&self, changes: &Changes) -> Result<Vec<RelPath>> {
        let mut staged = Vec::new();
        for (position, (path, change)) in changes.documents.iter().enumerate() {
            if let Change::Put(bytes) = change {
                let file = self.staged_path(position);
                self.disk.create(&file, bytes).map_err(StoreError::io("write", path))?;
                staged.push(file);
            }
        }
        Ok(staged)
    }

    fn apply(&self, changes: &Changes, new_folders: &BTreeSet<RelPath>) -> Result<()> {
        // A folder sorts before what it holds, so parents are made first.
        new_folders.iter().try_for_each(|folder| self.create_folder(folder))?;
        let mut touched: BTreeSet<_> = new_folders.iter().filter_map(RelPath::parent).collect();
        for (to, from) in &changes.origins {
            if self.metadata(from)?.is_some() {
                self.rename(from, to)?;
            }
        }
        for (position, (path, change)) in changes.documents.iter().enumerate() {
            match change {
                Change::Put(_) => self.rename(&self.staged_path(position), path)?,
                Change::Append(tail) => {
                    self.disk.append(path, tail).map_err(StoreError::io("append to", path))?;
                    touched.insert(path.clone());
                }
                Change::Delete => self.disk.remove(path).map_err(StoreError::io("remove", path))?,
            }
            touched.extend(path.parent());
        }
        self.sync(&Vec::from_iter(touched))
    }

    fn write_record(&self, record: &[u8]) -> Result<()> {
        let path = self.record_path();
        self.disk.overwrite(&path, record).map_err(StoreError::io("write", &path))
    }

    fn retire_record(&self) -> Result<()> {
        self.write_record(b"")?;
        self.sync(&[self.record_path()])
    }

    fn create_folder(&self, folder: &RelPath) -> Result<()> {
        self.disk.create_folder(folder).map_err(StoreError::io("create", folder))
    }

    pub(super) fn rename(&self, from: &RelPath, to: &RelPath) -> Result<()> {
        self.disk.rename(from, to).map_err(StoreError::io("write", to))
    }

    pub(super) fn sync(&self, paths: &[RelPath]) -> Result<()> {
        let scope = self.private.parent().unwrap_or_default();
        self.disk.sync(paths).map_err(StoreError::io("sync the files of", scope))
    }
}
