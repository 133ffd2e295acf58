use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use camino::Utf8PathBuf;
use loopgate_core::{Digest, RelPath, Timestamp, json, text};
use loopgate_store::{StoreError, Transaction};
use serde::{Serialize, de::DeserializeOwned};

use crate::state::STATE;
use crate::{Change, Error, Result, refuse};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// JSON as OSpec writes it, with no final newline.
pub(crate) fn render(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = json::render(value);
    bytes.pop();
    bytes
}

/// The day of `time` where the user is, as `YYYY-MM-DD`.
pub(crate) fn local_date(time: Timestamp) -> String {
    let time = jiff::Timestamp::from_millisecond(time.as_millis()).unwrap_or_default();
    jiff::tz::TimeZone::system().to_datetime(time).date().to_string()
}

/// One change, open in a transaction. Files are named from its folder, as its records name them.
pub struct Desk {
    /// The change.
    pub change: Change,
    /// For files elsewhere in the project.
    pub transaction: Transaction,
    /// `state.json` as it was found. Editors take no lock, so the archive looks again.
    pub(crate) first_state: Option<Vec<u8>>,
    /// The folders that no symbolic link leads out of the project, as far as they have been seen.
    pub(crate) inside: RefCell<HashSet<RelPath>>,
    /// What git ignores in the project, once it has been asked.
    pub(crate) ignored: OnceCell<HashSet<PathBuf>>,
}

impl Desk {
    pub(crate) fn new(change: Change, transaction: Transaction) -> Result<Self> {
        if !transaction.exists(&change.folder)? {
            refuse!("{} is gone; it may have been archived meanwhile", change.folder);
        }
        let first_state = transaction.bytes(&change.folder.join(STATE))?;
        Ok(Self {
            change,
            transaction,
            first_state,
            inside: RefCell::default(),
            ignored: OnceCell::new(),
        })
    }

    /// The time at which it was opened.
    pub fn now(&self) -> Timestamp {
        self.transaction.now()
    }

    /// The local date at which it was opened, for `created` in front matter.
    pub fn today(&self) -> String {
        local_date(self.now())
    }

    /// A file's path in the project. Records may hold any text, so one that leaves the change is refused.
    pub fn path(&self, file: &str) -> Result<RelPath> {
        let inside = file.replace('\\', "/").parse::<RelPath>().ok().filter(|path| !path.is_root());
        let outside =
            || Error::refused(format!("{file:?} is no file inside {}", self.change.folder));
        Ok(self.change.folder.join(inside.ok_or_else(outside)?))
    }

    /// Where a file is on this machine.
    pub fn absolute(&self, file: &str) -> Utf8PathBuf {
        self.change.path().join(file)
    }

    /// Whether a file or folder exists.
    pub fn exists(&self, file: &str) -> Result<bool> {
        Ok(self.transaction.exists(&self.path(file)?)?)
    }

    /// The bytes of a file, if it exists.
    pub fn bytes(&self, file: &str) -> Result<Option<Vec<u8>>> {
        self.transaction.bytes(&self.path(file)?).map_err(|error| match error {
            StoreError::Damaged { .. } => Error::refused(error),
            other => other.into(),
        })
    }

    /// The text of a file, with its own line ends and no byte-order mark.
    pub fn text(&self, file: &str) -> Result<Option<String>> {
        let Some(bytes) = self.bytes(file)? else { return Ok(None) };
        let unreadable =
            |cause| Error::refused(format!("cannot use {}/{file}: {cause}", self.change.folder));
        Ok(Some(text::decode(&bytes).map_err(unreadable)?.into_owned()))
    }

    /// A JSON file, if it exists. A damaged one is an error that names it.
    pub fn read<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        Ok(self.transaction.get(&self.path(file)?)?)
    }

    /// The JSON files in a folder, as paths from the change's folder, in the order of their names.
    pub fn records(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.transaction.names(&self.path(folder)?)?;
        Ok(names.iter().map(|name| format!("{folder}/{name}.json")).collect())
    }

    /// Writes a JSON file as OSpec does, with no final newline, unless it already holds this.
    pub fn write(&mut self, file: &str, value: &impl Serialize) -> Result<()> {
        self.write_bytes(file, render(value))
    }

    /// Writes a text file, and keeps any byte-order mark that it had.
    pub fn write_text(&mut self, file: &str, text: &str) -> Result<()> {
        // An agent may quote a NUL, and a document that held one could not be read again.
        let text = text.replace('\0', " ");
        let is_marked = self.bytes(file)?.is_some_and(|old| old.starts_with(BYTE_ORDER_MARK));
        self.write_bytes(
            file,
            [if is_marked { BYTE_ORDER_MARK } else { b"" }, text.as_bytes()].concat(),
        )
    }

    /// Writes a file, unless it already holds these bytes.
    pub fn write_bytes(&mut self, file: &str, bytes: Vec<u8>) -> Result<()> {
        let path = self.path(file)?;
        Ok(self.transaction.ensure_bytes(path, bytes)?)
    }

    /// Removes a file, if it exists.
    pub fn remove(&mut self, file: &str) -> Result<()> {
        let path = self.path(file)?;
        if self.transaction.exists(&path)? {
            self.transaction.delete(path);
        }
        Ok(())
    }

    /// A new id: `<kind>-<time>-<subject>-<eight hex digits>`.
    pub fn new_id(&self, kind: &str, subject: &str) -> String {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let stamp = self.now().stamp();
        let seed =
            format!("{stamp} {} {}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        format!("{kind}-{stamp}-{subject}-{}", &Digest::of(seed).short()[..8])
    }

    /// Makes all that was written durable, or none of it.
    pub fn commit(self) -> Result<()> {
        Ok(self.transaction.commit()?)
    }
}
