//! A back end for those who must only look.

use std::{io, sync::Arc, time::Duration};

use loopgate_core::{RelPath, Timestamp};

use crate::{Backend, Reader, Result, StoreError, Writer};

pub(crate) struct ReadOnly(pub(crate) Arc<dyn Backend>);

impl Backend for ReadOnly {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    fn read(&self, scope: &RelPath) -> Result<Box<dyn Reader>> {
        self.0.read(scope)
    }

    fn write(&self, scope: &RelPath, _patience: Duration) -> Result<Box<dyn Writer>> {
        Err(StoreError::io("write", scope)(io::ErrorKind::ReadOnlyFilesystem.into()))
    }
}
