use std::{borrow::Cow, ops::Deref, rc::Rc};

use loopgate_core::{Millis, RelPath, Timestamp, json};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Change, Changes, Modified, Reader, Result, StoreError, Writer};

/// Reads documents. Inside a [`Transaction`] it also sees that transaction's own changes.
pub struct View {
    reader: Rc<dyn Reader>,
    changes: Changes,
}

/// A folder, with all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The documents, in the order of their paths.
    pub documents: Vec<RelPath>,
    /// The folder itself, and those below it.
    pub folders: Vec<RelPath>,
}

impl View {
    pub(crate) fn new(reader: Box<dyn Reader>) -> Self {
        Self { reader: reader.into(), changes: Changes::default() }
    }

    /// The bytes of a document, if it exists.
    pub fn bytes(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.changes.read(path, || self.reader.read(path))
    }

    /// The same, without a copy of what a transaction has put there.
    pub fn peek(&self, path: &RelPath) -> Result<Option<Cow<'_, [u8]>>> {
        match self.changes.documents.get(path) {
            Some(Change::Put(bytes)) => Ok(Some(bytes.into())),
            _ => Ok(self.bytes(path)?.map(Cow::Owned)),
        }
    }

    /// All the lines of a document that grows by appends, however many there are.
    pub fn log(&self, path: &RelPath) -> Result<Vec<u8>> {
        Ok(self.changes.read(path, || self.reader.read_log(path))?.unwrap_or_default())
    }

    /// A JSON document, if it exists. A damaged one is an error, never `None`.
    pub fn get<T: DeserializeOwned>(&self, path: &RelPath) -> Result<Option<T>> {
        let parse = |bytes: Vec<u8>| json::parse(&bytes).map_err(StoreError::damaged(path));
        self.bytes(path)?.map(parse).transpose()
    }

    /// Whether a document or folder exists.
    pub fn exists(&self, path: &RelPath) -> Result<bool> {
        match self.changes.exists(path) {
            Some(exists) => Ok(exists),
            None => Ok(self.reader.modified(path)?.is_some()),
        }
    }

    /// When a committed document or folder last changed.
    pub fn modified(&self, path: &RelPath) -> Result<Option<Modified>> {
        self.reader.modified(path)
    }

    /// How many bytes a committed document has.
    pub fn size(&self, path: &RelPath) -> Result<Option<u64>> {
        self.reader.size(path)
    }

    /// Every name in a folder that is not hidden, in no order.
    pub fn entries(&self, folder: &RelPath) -> Result<Vec<String>> {
        let mut names = self.changes.list(folder, self.reader.list(folder)?);
        names.retain(|name| !name.starts_with('.'));
        Ok(names)
    }

    /// The JSON documents in a folder, without their extension, in file-name order.
    pub fn names(&self, folder: &RelPath) -> Result<Vec<String>> {
        let mut names = self.entries(folder)?;
        names.retain(|name| name.ends_with(".json"));
        names.sort_unstable();
        names.iter_mut().for_each(|name| name.truncate(name.len() - ".json".len()));
        Ok(names)
    }

    /// Whether there is a committed folder at `path`.
    pub fn is_folder(&self, path: &RelPath) -> Result<bool> {
        self.reader.is_folder(path)
    }

    /// Says that each document in `folder` is about to be read, so that a server is asked once.
    pub fn read_ahead(&self, folder: &RelPath) {
        self.reader.read_ahead(folder);
    }

    /// All that lies below `folder`, and is neither hidden nor `skipped`.
    pub fn tree(&self, folder: &RelPath, skipped: &dyn Fn(&RelPath) -> bool) -> Result<Tree> {
        let (mut tree, mut open) = (Tree::default(), vec![folder.clone()]);
        while let Some(folder) = open.pop() {
            self.read_ahead(&folder);
            for path in self.entries(&folder)?.iter().map(|name| folder.join(name)) {
                if !skipped(&path) {
                    if self.is_folder(&path)? { &mut open } else { &mut tree.documents }.push(path);
                }
            }
            tree.folders.push(folder);
        }
        tree.documents.sort_unstable();
        Ok(tree)
    }

    /// How many JSON documents a folder holds.
    pub fn count(&self, folder: &RelPath) -> Result<usize> {
        Ok(self.entries(folder)?.iter().filter(|name| name.ends_with(".json")).count())
    }

    /// The first id and path, of those that `name` gives from the time `from` on, that is unused.
    pub fn first_free<Id>(
        &self,
        mut from: Timestamp,
        name: impl Fn(Timestamp) -> (Id, RelPath),
    ) -> Result<(Id, RelPath)> {
        while self.exists(&name(from).1)? {
            from = from + Millis(1);
        }
        Ok(name(from))
    }

    /// The index `name` of the folders `sources`, unless it is lost or one of them has changed.
    pub fn index<T: DeserializeOwned>(&self, name: &str, sources: &[RelPath]) -> Result<Option<T>> {
        Ok(self.fresh_index(name, sources)?.and_then(|value| postcard::from_bytes(&value).ok()))
    }

    fn fresh_index(&self, name: &str, sources: &[RelPath]) -> Result<Option<Vec<u8>>> {
        let Some(bytes) = self.reader.cached(name) else { return Ok(None) };
        let current = stamps(&*self.reader, sources)?;
        let stored = postcard::take_from_bytes::<Vec<Option<Modified>>>(&bytes).ok();
        Ok(stored.filter(|(stamps, _)| *stamps == current).map(|(_, value)| value.to_vec()))
    }

    /// The same documents, without a transaction's own changes.
    pub fn committed(&self) -> Self {
        Self { reader: self.reader.clone(), changes: Changes::default() }
    }

    /// Each document that a transaction changes, and whether it exists afterwards.
    pub fn changed(&self) -> impl Iterator<Item = (&RelPath, bool)> {
        self.changes
            .documents
            .iter()
            .map(|(path, change)| (path, !matches!(change, Change::Delete)))
    }
}

fn stamps(reader: &dyn Reader, folders: &[RelPath]) -> Result<Vec<Option<Modified>>> {
    folders.iter().map(|folder| reader.modified(folder)).collect()
}

/// The only way to write. Nothing changes until [`Self::commit`]; dropping it changes nothing.
pub struct Transaction {
    view: View,
    writer: Rc<dyn Writer>,
    indexes: Vec<(&'static str, Vec<RelPath>, Vec<u8>)>,
    now: Timestamp,
}

impl Deref for Transaction {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

impl Transaction {
    pub(crate) fn new(writer: Box<dyn Writer>, now: Timestamp) -> Self {
        let writer: Rc<dyn Writer> = writer.into();
        let view = View { reader: writer.clone(), changes: Changes::default() };
        Self { view, writer, indexes: Vec::new(), now }
    }

    /// The time at which the transaction began.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Creates or replaces a JSON document.
    pub fn put(&mut self, path: RelPath, value: &impl Serialize) {
        self.put_bytes(path, json::render(value));
    }

    /// Creates or replaces a document.
    pub fn put_bytes(&mut self, path: RelPath, bytes: Vec<u8>) {
        self.view.changes.documents.insert(path, Change::Put(bytes));
    }

    /// Like [`Self::put`], but writes nothing if the document already holds exactly this.
    pub fn ensure(&mut self, path: RelPath, value: &impl Serialize) -> Result<()> {
        self.ensure_bytes(path, json::render(value))
    }

    /// The same for any document.
    pub fn ensure_bytes(&mut self, path: RelPath, bytes: Vec<u8>) -> Result<()> {
        let is_untouched = !self.view.changes.documents.contains_key(&path);
        let has_other_size = is_untouched && self.size(&path)? != Some(bytes.len() as u64);
        let is_held = !has_other_size && self.peek(&path)?.is_some_and(|held| *held == bytes);
        if !is_held {
            self.put_bytes(path, bytes);
        }
        Ok(())
    }

    /// Adds bytes to the end of a document, which need not exist.
    pub fn append(&mut self, path: RelPath, tail: &[u8]) {
        let change = self.view.changes.documents.entry(path).or_insert(Change::Append(Vec::new()));
        match change {
            Change::Put(bytes) | Change::Append(bytes) => bytes.extend_from_slice(tail),
            Change::Delete => *change = Change::Put(tail.to_vec()),
        }
    }

    /// Removes a document, if it exists.
    pub fn delete(&mut self, path: RelPath) {
        self.view.changes.origins.remove(&path);
        self.view.changes.documents.insert(path, Change::Delete);
    }

    /// Moves a document and replaces its content. No program ever finds it in both places.
    pub fn relocate(&mut self, from: RelPath, to: RelPath, value: &impl Serialize) {
        let origin = self.view.changes.origins.remove(&from).unwrap_or_else(|| from.clone());
        self.delete(from);
        self.put(to.clone(), value);
        self.view.changes.origins.insert(to, origin);
    }

    /// Makes sure that a folder exists.
    pub fn create_folder(&mut self, folder: RelPath) -> Result<()> {
        if !self.exists(&folder)? {
            self.view.changes.folders.insert(folder);
        }
        Ok(())
    }

    /// Takes a damaged document out of use at once, keeps it, and tells where.
    pub fn set_aside(&mut self, path: &RelPath) -> Result<RelPath> {
        self.writer.set_aside(path)
    }

    /// Gives a committed document an unused name in its folder at once, without reading it.
    pub fn rename_at_once(&mut self, from: &RelPath, to: &RelPath) -> Result<()> {
        self.writer.rename_at_once(from, to)
    }

    /// Keeps `value` as the index `name` of the folders `sources` as they are after the commit.
    pub fn put_index(&mut self, name: &'static str, sources: Vec<RelPath>, value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            self.indexes.push((name, sources, bytes));
        }
    }

    /// Keeps the index `name` fresh through this commit, for a change that leaves it true.
    pub fn keep_index(&mut self, name: &'static str, sources: Vec<RelPath>) -> Result<()> {
        if let Some(value) = self.fresh_index(name, &sources)? {
            self.indexes.push((name, sources, value));
        }
        Ok(())
    }

    /// Makes every change durable, or none.
    pub fn commit(self) -> Result<()> {
        let mut changes = self.view.changes;
        let Changes { documents, origins, .. } = &mut changes;
        origins.retain(|_, origin| matches!(documents.get(origin), Some(Change::Delete)));
        if !changes.is_empty() {
            self.writer.commit(changes)?;
        }
        for (name, sources, value) in self.indexes {
            let stamp = stamps(&*self.writer, &sources).ok();
            if let Some(stamp) = stamp.and_then(|stamp| postcard::to_stdvec(&stamp).ok()) {
                self.writer.cache(name, &[stamp, value].concat());
            }
        }
        Ok(())
    }
}
