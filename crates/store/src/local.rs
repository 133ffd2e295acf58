//! Single files on this machine, whatever the back end: configs, patches and requested output.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{json, text};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::{Result, StoreError, files};

fn read(path: &Utf8Path) -> Result<Vec<u8>> {
    File::open(path)
        .and_then(|file| files::read_limited(&file, text::MAX_INPUT_BYTES + 1))
        .map_err(StoreError::io("read", path))
}

/// Reads a text file that a person wrote, with its line endings made `\n`.
pub fn read_text(path: &Utf8Path) -> Result<String> {
    read_text_from(File::open(path).map_err(StoreError::io("read", path))?, path.as_str())
}

/// The same for a stream, which errors call `name`.
pub fn read_text_from(stream: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    stream
        .take(text::MAX_INPUT_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(StoreError::io("read", name))?;
    Ok(text::decode(&bytes).map_err(StoreError::damaged(name))?.replace("\r\n", "\n"))
}

/// Reads a JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Utf8Path) -> Result<T> {
    json::parse(&read(path)?).map_err(StoreError::damaged(path))
}

/// Creates or replaces a file, so that it appears whole or not at all.
pub fn write(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    Draft::new(path)?.fill(bytes)
}

/// Like [`write()`], for a file that only its owner may read.
pub fn write_private(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    Draft::with_mode(path, 0o600)?.fill(bytes)
}

/// Creates a folder and those above it, durably.
pub fn create_folder(folder: &Utf8Path) -> Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(folder).map_err(StoreError::io("create", folder))?;
    folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

/// Takes a kernel lock, which is held until the file is dropped or the process ends.
pub fn lock(path: &Utf8Path, patience: Duration) -> Result<File> {
    create_folder(folder_of(path))?;
    files::wait_for_lock(path, patience)
}

/// A file that is streamed out of sight, and takes its name only when it is whole.
pub struct Draft {
    file: NamedTempFile,
    path: Utf8PathBuf,
}

impl Draft {
    /// Starts the file that will become `path`.
    pub fn new(path: &Utf8Path) -> Result<Self> {
        Self::with_mode(path, 0o666)
    }

    fn fill(self, bytes: &[u8]) -> Result<()> {
        self.file().write_all(bytes).map_err(StoreError::io("write", &self.path))?;
        self.publish()
    }

    fn with_mode(path: &Utf8Path, mode: u32) -> Result<Self> {
        create_folder(folder_of(path))?;
        let file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder_of(path))
            .map_err(StoreError::io("write", path))?;
        Ok(Self { file, path: path.to_owned() })
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Makes the content durable under its name.
    pub fn publish(self) -> Result<()> {
        let Self { file, path } = self;
        let synced = file.as_file().sync_all();
        synced.and_then(|()| Ok(file.persist(&path)?)).map_err(StoreError::io("write", &path))?;
        sync_folder(folder_of(&path))
    }
}

fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

fn sync_folder(folder: &Utf8Path) -> Result<()> {
    let folder = if folder.as_str().is_empty() { ".".into() } else { folder };
    File::open(folder).and_then(|opened| opened.sync_all()).map_err(StoreError::io("sync", folder))
}
