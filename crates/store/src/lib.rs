//! Documents by path, changed in transactions that land whole or not at all.
//!
//! Engines see a [`Store`]: a [`View`] to read, and a [`Transaction`] over one *scope* (a queue,
//! a loop) to write. What lies behind it is a [`Backend`]; [`files`] is the one for a folder.
//!
//! ```
//! use loopgate_core::RelPath;
//! use loopgate_store::{Store, files::MemoryDisk};
//!
//! let store = Store::on_disk(MemoryDisk::default());
//! let scope: RelPath = "counters".parse()?;
//! let mut transaction = store.begin(&scope)?;
//! transaction.put(scope.json("visits"), &1);
//! transaction.commit()?;
//! assert_eq!(store.view(&scope)?.get(&scope.json("visits"))?, Some(1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Invariant: a [`View`] writes nothing, not even a lock.

mod backend;
mod changes;
pub mod durable;
mod error;
pub mod files;
pub mod local;
mod read_only;
mod rehearsal;
mod transaction;

use std::{sync::Arc, time::Duration};

use camino::Utf8PathBuf;
use loopgate_core::{RelPath, Timestamp, parallel};

pub use backend::{Backend, Bell, LockGuard, Modified, Reader, Writer, free_name};
pub use changes::{Change, Changes};
pub use error::{Result, StoreError};
pub use transaction::{Transaction, Tree, View};

/// How long a writer waits for another before it gives up.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// A reader takes so many items at a time, and so a short list starts no thread.
const ITEMS_PER_SHARE: usize = 64;
/// Readers spend much of their time waiting for the disk, so they may outnumber the cores.
const MOST_READERS: usize = 4;

/// A root that holds documents. Clones share it.
#[derive(Clone)]
pub struct Store(Arc<dyn Backend>);

impl Store {
    /// A store on any back end.
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self(Arc::new(backend))
    }

    /// A store whose documents are the files under `root`.
    pub fn in_folder(root: impl Into<Utf8PathBuf>) -> Self {
        Self::on_disk(files::SystemDisk::new(root.into()))
    }

    /// A file store on the given disk.
    pub fn on_disk(disk: impl files::Disk + 'static) -> Self {
        Self::new(files::Files::new(disk))
    }

    /// The same documents, in a store that refuses every transaction before it takes a lock.
    pub fn read_only(self) -> Self {
        Self::new(read_only::ReadOnly(self.0))
    }

    /// The time by the store's clock, which is the one that all its users share.
    pub fn now(&self) -> Timestamp {
        self.0.now()
    }

    /// Whether other machines use it too, so that its documents are no files of this one.
    pub fn is_shared(&self) -> bool {
        self.0.is_shared()
    }

    /// Waits for a lock that belongs to no scope, and may be kept through slow work.
    pub fn hold(&self, lock: &RelPath, patience: Duration) -> Result<LockGuard> {
        self.0.hold(lock, patience)
    }

    /// Rings `bell` after a document arrives in `folder`, until the result is dropped.
    pub fn watch(&self, folder: &RelPath, bell: Bell) -> Result<LockGuard> {
        self.0.watch(folder, bell)
    }

    /// Opens `scope` for reading.
    pub fn view(&self, scope: &RelPath) -> Result<View> {
        Ok(View::new(self.0.read(scope)?))
    }

    /// What `read` finds in `scope` for each of `items`, in their order. Many are shared among threads.
    pub fn read_each<I: Sync, O: Send>(
        &self,
        scope: &RelPath,
        items: &[I],
        read: impl Fn(&View, &I) -> O + Sync,
    ) -> Result<Vec<O>> {
        // Each reader would take one of a server's sessions, which all machines share.
        let most = if self.is_shared() { 1 } else { MOST_READERS };
        let shares = Vec::from_iter(items.chunks(ITEMS_PER_SHARE));
        let read_share = |share: &&[I]| -> Result<Vec<O>> {
            let view = self.view(scope)?;
            Ok(share.iter().map(|item| read(&view, item)).collect())
        };
        let mut found = Vec::with_capacity(items.len());
        for share in parallel::map(&shares, most, || read_share) {
            found.extend(share?);
        }
        Ok(found)
    }

    /// Opens `scope` for a transaction that takes no lock, and whose commit writes nothing.
    pub fn rehearse(&self, scope: &RelPath) -> Result<Transaction> {
        Ok(Transaction::new(Box::new(rehearsal::Rehearsal(self.0.read(scope)?)), self.now()))
    }

    /// Waits until nobody else writes to `scope`, and opens it for writing.
    pub fn begin(&self, scope: &RelPath) -> Result<Transaction> {
        self.begin_within(scope, LOCK_PATIENCE)
    }

    /// Like [`Self::begin`], with another limit on the wait.
    pub fn begin_within(&self, scope: &RelPath, patience: Duration) -> Result<Transaction> {
        let writer = self.0.write(scope, patience)?;
        Ok(Transaction::new(writer, self.now()))
    }
}
