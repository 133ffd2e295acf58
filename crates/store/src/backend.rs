use std::{any::Any, sync::Arc, time::Duration};

use loopgate_core::{RelPath, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Changes, Result};

/// When a document changed, or a folder gained or lost one. Later changes compare as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Modified(pub i128);

impl From<Modified> for Timestamp {
    fn from(Modified(nanos): Modified) -> Self {
        Self::from_millis((nanos / 1_000_000).try_into().unwrap_or(i64::MAX))
    }
}

/// Holds a lock, or keeps a watch, until it is dropped.
pub type LockGuard = Box<dyn Any>;

/// Called, from any thread, when something may have happened.
pub type Bell = Arc<dyn Fn() + Send + Sync>;

/// Somewhere to keep documents. Nothing above this trait knows which kind it has.
pub trait Backend: Send + Sync {
    /// The time by this back end's clock.
    fn now(&self) -> Timestamp;

    /// Opens a scope for reading, without writing anything.
    fn read(&self, scope: &RelPath) -> Result<Box<dyn Reader>>;

    /// Opens a scope for writing, and shuts out other writers until the result is dropped.
    fn write(&self, scope: &RelPath, patience: Duration) -> Result<Box<dyn Writer>>;

    /// Takes a lock that belongs to no scope, and may be kept through slow work.
    fn hold(&self, lock: &RelPath, patience: Duration) -> Result<LockGuard>;

    /// Rings `bell` after a document arrives in `folder`, which exists. It may ring for nothing.
    fn watch(&self, folder: &RelPath, bell: Bell) -> Result<LockGuard>;

    /// Whether other machines use it too, so that its documents are no files of this one.
    fn is_shared(&self) -> bool {
        false
    }
}

/// Reads what has been committed.
pub trait Reader {
    /// The bytes of a document. One past the input limit is damaged, and is not read.
    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>>;

    /// The bytes of a document that grows by appends, and so has no limit.
    fn read_log(&self, path: &RelPath) -> Result<Option<Vec<u8>>>;

    /// The names in a folder, in any order. A folder that does not exist is empty.
    fn list(&self, folder: &RelPath) -> Result<Vec<String>>;

    /// When a document or folder last changed, if it exists.
    fn modified(&self, path: &RelPath) -> Result<Option<Modified>>;

    /// How many bytes a document has, if it exists.
    fn size(&self, path: &RelPath) -> Result<Option<u64>>;

    /// Whether there is a folder at `path`.
    fn is_folder(&self, path: &RelPath) -> Result<bool>;

    /// Hears that each document in `folder` is about to be read.
    fn read_ahead(&self, _folder: &RelPath) {}

    /// What [`Writer::cache`] last stored under `name`, unless it was lost.
    fn cached(&self, name: &str) -> Option<Vec<u8>>;
}

/// Changes one scope.
pub trait Writer: Reader {
    /// Makes all of `changes` durable, or none of them.
    fn commit(&self, changes: Changes) -> Result<()>;

    /// Takes a damaged document out of use at once, keeps it, and tells where.
    fn set_aside(&self, path: &RelPath) -> Result<RelPath>;

    /// Gives a document, of any size, an unused name in the same folder, at once.
    fn rename_at_once(&self, from: &RelPath, to: &RelPath) -> Result<()>;

    /// Keeps bytes that can be worked out again, with no promise that they last.
    fn cache(&self, name: &str, bytes: &[u8]);
}

/// A path in `folder` for a document called `name`, with a number before that if it is taken.
pub fn free_name(reader: &dyn Reader, folder: &RelPath, name: &str) -> Result<RelPath> {
    let (mut path, mut copy) = (folder.join(name), 1);
    while reader.modified(&path)?.is_some() {
        copy += 1;
        path = folder.join(format_args!("{copy}.{name}"));
    }
    Ok(path)
}
