//! The real disk, with a clock that a test moves and a supply of writes that can run out.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use loopgate_core::{Millis, RelPath, Timestamp};
use loopgate_store::files::{Disk, LockGuard, Metadata, SystemDisk};

/// 2026-01-01, at midnight.
const START: i64 = 1_767_225_600_000;

pub(crate) struct Dials {
    now: AtomicI64,
    writes_left: AtomicI64,
}

impl Dials {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { now: START.into(), writes_left: i64::MAX.into() })
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.now.load(Relaxed))
    }

    pub(crate) fn advance(&self, by: Millis) {
        self.now.fetch_add(by.0 as i64, Relaxed);
    }

    /// Every write after the next `writes` fails, as if the process had died there.
    pub(crate) fn fail_after(&self, writes: u32) {
        self.writes_left.store(writes.into(), Relaxed);
    }

    /// Lets writes succeed again, and says whether any has failed.
    pub(crate) fn mend(&self) -> bool {
        self.writes_left.swap(i64::MAX, Relaxed) < 0
    }
}

pub(crate) struct TestDisk(pub(crate) SystemDisk, pub(crate) Arc<Dials>);

impl TestDisk {
    fn writer(&self) -> io::Result<&SystemDisk> {
        let has_failed = self.1.writes_left.fetch_sub(1, Relaxed) <= 0;
        if has_failed { Err(io::Error::other("the test cut the power")) } else { Ok(&self.0) }
    }
}

impl Disk for TestDisk {
    fn now(&self) -> Timestamp {
        self.1.now()
    }

    fn read(&self, path: &RelPath, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.0.read(path, limit)
    }

    fn list(&self, folder: &RelPath) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }

    fn metadata(&self, path: &RelPath) -> io::Result<Option<Metadata>> {
        self.0.metadata(path)
    }

    fn create_folder(&self, folder: &RelPath) -> io::Result<()> {
        self.writer()?.create_folder(folder)
    }

    fn create(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        self.writer()?.create(path, bytes)
    }

    fn overwrite(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        self.writer()?.overwrite(path, bytes)
    }

    fn append(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        self.writer()?.append(path, bytes)
    }

    fn rename(&self, from: &RelPath, to: &RelPath) -> io::Result<()> {
        self.writer()?.rename(from, to)
    }

    fn remove(&self, path: &RelPath) -> io::Result<()> {
        self.writer()?.remove(path)
    }

    fn sync(&self, _: &[RelPath]) -> io::Result<()> {
        Ok(())
    }

    fn lock(&self, path: &RelPath, patience: Duration) -> loopgate_store::Result<LockGuard> {
        self.0.lock(path, patience)
    }
}
