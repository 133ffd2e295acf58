//! Single files on this machine, whatever the back end: configs, patches and requested output.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use camino::{Utf8DirEntry, Utf8Path, Utf8PathBuf};
use loopgate_core::{json, spelling::composed, text};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::{Result, StoreError, durable, files};

const STANDARD_INPUT: &str = "standard input";

/// Reads a file, unless it is past the input limit.
pub fn read(path: &Utf8Path) -> Result<Vec<u8>> {
    read_opened(File::open(path), path.as_str())
}

/// The same for standard input.
pub fn read_standard_input() -> Result<Vec<u8>> {
    read_opened(io::stdin().as_fd().try_clone_to_owned().map(File::from), STANDARD_INPUT)
}

fn read_opened(file: io::Result<File>, name: &str) -> Result<Vec<u8>> {
    file.and_then(|file| files::read_limited(&file, text::MAX_INPUT_BYTES))
        .map_err(StoreError::unread(name))
}

/// Refuses a file that is past the input limit, before any time is spent on it.
pub fn require_within_limit(path: &Utf8Path) -> Result<()> {
    let is_past = path.metadata().is_ok_and(|file| file.len() > text::MAX_INPUT_BYTES);
    if is_past { Err(StoreError::damaged(path)(text::TextError::TooLarge)) } else { Ok(()) }
}

/// Reads a text file that a person wrote, with its line endings made `\n`.
pub fn read_text(path: &Utf8Path) -> Result<String> {
    as_text(&read(path)?, path.as_str())
}

/// The same for standard input.
pub fn read_standard_text() -> Result<String> {
    as_text(&read_standard_input()?, STANDARD_INPUT)
}

fn as_text(bytes: &[u8], name: &str) -> Result<String> {
    Ok(text::decode(bytes).map_err(StoreError::damaged(name))?.replace("\r\n", "\n"))
}

/// Reads a JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Utf8Path) -> Result<T> {
    json::parse(&read(path)?).map_err(StoreError::damaged(path))
}

/// Reads a JSON file of settings, and refuses a slip in one of `keys`. See [`json::parse_spelt`].
pub fn read_settings<T: DeserializeOwned>(path: &Utf8Path, keys: &[&str]) -> Result<T> {
    json::parse_spelt(&read(path)?, keys).map_err(StoreError::damaged(path))
}

/// `path` as the disk spells it, which may compose its accents in another way than it was typed.
pub fn as_stored(path: &Utf8Path) -> Utf8PathBuf {
    let is_in_doubt = !path.as_str().is_ascii() && path.symlink_metadata().is_err();
    let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| is_in_doubt) else {
        return path.to_owned();
    };
    let folder = as_stored(folder);
    let mut entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    let twin = entries.find(|entry| composed(entry.file_name()) == composed(name));
    twin.map_or_else(|| folder.join(name), Utf8DirEntry::into_path)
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
    durable::create_folder(folder.as_ref()).map_err(StoreError::io("create", folder))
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
