//! The back end whose documents are plain files, in the places where people expect them.
//!
//! Each scope has a hidden `.store` folder with its kernel lock, its intent record and the files
//! that wait to be renamed into place.

mod arrivals;
mod commit;
mod disk;
mod intent;
mod memory;
mod system;

use std::{sync::Arc, time::Duration};

use loopgate_core::{RelPath, Timestamp, text::MAX_INPUT_BYTES};

pub use crate::LockGuard;
pub use disk::{Disk, Metadata};
pub use memory::MemoryDisk;
pub use system::SystemDisk;
pub(crate) use system::{read_limited, wait_for_lock};

use crate::{Backend, Bell, Changes, Modified, Reader, Result, StoreError, Writer};
use intent::Intent;

pub(crate) struct Files(Arc<dyn Disk>);

impl Files {
    pub(crate) fn new(disk: impl Disk + 'static) -> Self {
        Self(Arc::new(disk))
    }

    fn scope(&self, scope: &RelPath) -> Scope {
        Scope {
            disk: self.0.clone(),
            private: scope.join(".store"),
            damaged: scope.join("damaged"),
            unfinished: Changes::default(),
            _lock: None,
        }
    }
}

impl Backend for Files {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    fn read(&self, scope: &RelPath) -> Result<Box<dyn Reader>> {
        let mut scope = self.scope(scope);
        if let Some(intent) = scope.recorded_intent()? {
            scope.unfinished = scope.remainder(intent)?.changes;
        }
        Ok(Box::new(scope))
    }

    fn write(&self, scope: &RelPath, patience: Duration) -> Result<Box<dyn Writer>> {
        let mut scope = self.scope(scope);
        let lock = scope.private.join("lock");
        // The lock file is made last, so once it exists, the place for the record is durable.
        if scope.metadata(&lock)?.is_none() {
            scope.create_private_folder()?;
        }
        scope._lock = Some(scope.disk.lock(&lock, patience)?);
        scope.recover()?;
        Ok(Box::new(scope))
    }

    fn hold(&self, lock: &RelPath, patience: Duration) -> Result<LockGuard> {
        for folder in Vec::from_iter(lock.ancestors()).iter().rev() {
            self.0.create_folder(folder).map_err(StoreError::io("create", folder))?;
        }
        self.0.lock(lock, patience)
    }

    fn watch(&self, folder: &RelPath, bell: Bell) -> Result<LockGuard> {
        self.0.watch(folder, bell).map_err(StoreError::io("watch", folder))
    }
}

/// One scope, open for reading or, with its lock held, for writing.
struct Scope {
    disk: Arc<dyn Disk>,
    private: RelPath,
    damaged: RelPath,
    /// A commit that has not reached all of its files. Readers see it as if it had.
    unfinished: Changes,
    _lock: Option<LockGuard>,
}

impl Scope {
    fn record_path(&self) -> RelPath {
        self.private.join("intent")
    }

    fn recorded_intent(&self) -> Result<Option<Intent>> {
        let path = self.record_path();
        let record = self.read_all(&path)?.unwrap_or_default();
        Intent::decode(&record).map_err(StoreError::io("finish the commit in", path))
    }

    fn read_all(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.disk.read(path, u64::MAX).map_err(StoreError::io("read", path))
    }

    fn metadata(&self, path: &RelPath) -> Result<Option<Metadata>> {
        self.disk.metadata(path).map_err(StoreError::io("inspect", path))
    }
}

impl Reader for Scope {
    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.unfinished
            .read(path, || self.disk.read(path, MAX_INPUT_BYTES).map_err(StoreError::unread(path)))
    }

    fn read_log(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.unfinished.read(path, || self.read_all(path))
    }

    fn list(&self, folder: &RelPath) -> Result<Vec<String>> {
        let names = self.disk.list(folder).map_err(StoreError::io("list", folder))?;
        Ok(self.unfinished.list(folder, names))
    }

    fn modified(&self, path: &RelPath) -> Result<Option<Modified>> {
        match self.unfinished.exists(path) {
            Some(exists) => Ok(exists.then_some(Modified(i128::MAX))),
            None => Ok(self.metadata(path)?.map(|metadata| metadata.modified)),
        }
    }

    fn size(&self, path: &RelPath) -> Result<Option<u64>> {
        Ok(self.metadata(path)?.map(|metadata| metadata.len))
    }

    fn is_folder(&self, path: &RelPath) -> Result<bool> {
        match self.unfinished.exists(path) {
            Some(exists) => Ok(exists && !self.unfinished.documents.contains_key(path)),
            None => Ok(self.metadata(path)?.is_some_and(|metadata| metadata.is_folder)),
        }
    }

    fn cached(&self, name: &str) -> Option<Vec<u8>> {
        let sealed = self.read_all(&self.private.join(name)).ok()??;
        // An unfinished commit may change a folder whose stamp is still the old one.
        intent::unseal(&sealed).filter(|_| self.unfinished.is_empty()).map(<[u8]>::to_vec)
    }
}

impl Writer for Scope {
    fn commit(&self, changes: Changes) -> Result<()> {
        self.commit_changes(changes)
    }

    fn set_aside(&self, path: &RelPath) -> Result<RelPath> {
        self.move_to_damaged(path)
    }

    fn rename_at_once(&self, from: &RelPath, to: &RelPath) -> Result<()> {
        self.rename(from, to)?;
        self.sync(&Vec::from_iter(to.parent()))
    }

    fn cache(&self, name: &str, bytes: &[u8]) {
        let path = self.private.join(name);
        if let Err(error) = self.disk.overwrite(&path, &intent::seal(bytes)) {
            tracing::debug!("cannot keep the index {path}: {error}");
        }
    }
}
