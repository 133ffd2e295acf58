//! A writer that writes nothing, so that a dry run can share its code with the real one.

use loopgate_core::RelPath;

use crate::{Changes, Modified, Reader, Result, Writer};

pub(crate) struct Rehearsal(pub(crate) Box<dyn Reader>);

impl Reader for Rehearsal {
    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.0.read(path)
    }

    fn read_log(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.0.read_log(path)
    }

    fn list(&self, folder: &RelPath) -> Result<Vec<String>> {
        self.0.list(folder)
    }

    fn modified(&self, path: &RelPath) -> Result<Option<Modified>> {
        self.0.modified(path)
    }

    fn size(&self, path: &RelPath) -> Result<Option<u64>> {
        self.0.size(path)
    }

    fn is_folder(&self, path: &RelPath) -> Result<bool> {
        self.0.is_folder(path)
    }

    fn cached(&self, name: &str) -> Option<Vec<u8>> {
        self.0.cached(name)
    }
}

impl Writer for Rehearsal {
    fn commit(&self, _changes: Changes) -> Result<()> {
        Ok(())
    }

    fn set_aside(&self, path: &RelPath) -> Result<RelPath> {
        Ok(path.clone())
    }

    fn rename_at_once(&self, _from: &RelPath, _to: &RelPath) -> Result<()> {
        Ok(())
    }

    fn cache(&self, _name: &str, _bytes: &[u8]) {}
}
