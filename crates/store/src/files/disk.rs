use std::{io, time::Duration};

use loopgate_core::{RelPath, Timestamp};

use crate::{Bell, LockGuard, Modified, Result};

/// What is known of a file without reading it.
#[derive(Clone, Copy, Debug)]
pub struct Metadata {
    /// Its size in bytes.
    pub len: u64,
    /// When it last changed.
    pub modified: Modified,
    /// Whether it is a folder.
    pub is_folder: bool,
}

/// The file calls that the commit protocol is made of. Nothing is durable until it is synced.
pub trait Disk: Send + Sync {
    /// The current time.
    fn now(&self) -> Timestamp;
    /// The bytes of a file, if it exists. More than `limit` are [`io::ErrorKind::FileTooLarge`].
    fn read(&self, path: &RelPath, limit: u64) -> io::Result<Option<Vec<u8>>>;
    /// The names in a folder, which need not exist.
    fn list(&self, folder: &RelPath) -> io::Result<Vec<String>>;
    /// The size and age of a file or folder, if it exists.
    fn metadata(&self, path: &RelPath) -> io::Result<Option<Metadata>>;
    /// Creates one folder, unless it exists.
    fn create_folder(&self, folder: &RelPath) -> io::Result<()>;
    /// Writes a new file. A file of that name is unlinked, never written to.
    fn create(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()>;
    /// Replaces a file's content in place, creating the file if need be.
    fn overwrite(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()>;
    /// Adds to the end of a file, creating it if need be.
    fn append(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()>;
    /// Renames a file, replacing any at `to`.
    fn rename(&self, from: &RelPath, to: &RelPath) -> io::Result<()>;
    /// Removes a file, if it exists.
    fn remove(&self, path: &RelPath) -> io::Result<()>;
    /// Makes the contents of these files and the entries of these folders durable.
    fn sync(&self, paths: &[RelPath]) -> io::Result<()>;
    /// Takes the lock that this file stands for, creating the file if need be.
    fn lock(&self, path: &RelPath, patience: Duration) -> Result<LockGuard>;
    /// Rings `bell` after a file arrives in `folder`, until the result is dropped.
    fn watch(&self, _folder: &RelPath, _bell: Bell) -> io::Result<LockGuard> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
