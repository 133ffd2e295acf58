//! A back end for those who must only look.

use std::{io, sync::Arc, time::Duration};

use loopgate_core::{RelPath, Timestamp};

use crate::{Backend, Bell, LockGuard, Reader, Result, StoreError, Writer};

pub(crate) struct ReadOnly(pub(crate) Arc<dyn Backend>);

impl Backend for ReadOnly {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    fn read(&self, scope: &RelPath) -> Result<Box<dyn Reader>> {
        self.0.read(scope)
    }

    fn write(&self, scope: &RelPath, _patience: Duration) -> Result<Box<dyn Writer>> {
        Err(refusal(scope))
    }

    fn hold(&self, lock: &RelPath, _patience: Duration) -> Result<LockGuard> {
        Err(refusal(lock))
    }

    /// A server keeps a note of what is watched.
    fn watch(&self, folder: &RelPath, _bell: Bell) -> Result<LockGuard> {
        Err(refusal(folder))
    }

    fn is_shared(&self) -> bool {
        self.0.is_shared()
    }
}

fn refusal(path: &RelPath) -> StoreError {
    StoreError::io("write", path)(io::ErrorKind::ReadOnlyFilesystem.into())
}
