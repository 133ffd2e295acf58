//! A list that only grows, and that moves to a nameless file before it takes much memory.

use std::io::{BufRead, BufReader, Seek, Write};
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

use loopgate_core::json;
use loopgate_store::StoreError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

const IN_MEMORY_BYTES: usize = 64 << 10;
const NAME: &str = "a temporary file";

pub(crate) struct Spool<T>(Mutex<SpooledTempFile>, PhantomData<fn(T) -> T>);

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(SpooledTempFile::new(IN_MEMORY_BYTES)), PhantomData)
    }

    fn file(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// All pushes come before the first reading.
    pub(crate) fn push(&self, item: &T) -> Result<(), StoreError> {
        let line = json::line(item) + "\n";
        self.file().write_all(line.as_bytes()).map_err(StoreError::io("write", NAME))
    }

    /// The items, in the order in which they came. Only one reading goes on at a time.
    pub(crate) fn items(&self) -> impl Iterator<Item = T> {
        let mut file = Locked(self.file());
        let is_rewound = file.0.rewind().is_ok();
        let lines = is_rewound.then(|| BufReader::new(file).split(b'\n')).into_iter().flatten();
        lines.map_while(|line| {
            let line = line.inspect_err(|error| tracing::warn!("cannot read {NAME}: {error}"));
            json::parse(&line.ok()?).ok()
        })
    }
}

struct Locked<'a>(MutexGuard<'a, SpooledTempFile>);

impl std::io::Read for Locked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_leaves_memory_and_can_be_read_twice() {
        let spool = Spool::new();
        (0..20_000_u32).for_each(|item| spool.push(&item).unwrap());
        assert!(spool.file().is_rolled());
        assert!(spool.items().eq(0..20_000) && spool.items().eq(0..20_000));
    }
}
