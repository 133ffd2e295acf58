use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use loopgate_core::{Millis, RelPath, Timestamp};

use super::{Disk, LockGuard, Metadata};
use crate::{Bell, Modified, Result, StoreError};

/// A disk in memory, for tests. It can fail at any write, and lose whatever was not synced.
///
/// Its clock stands still until it is moved. Clones share the disk.
#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<State>>);

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Folder,
    File(usize),
}

#[derive(Default)]
struct Content {
    live: Vec<u8>,
    synced: Vec<u8>,
}

/// One atomic change to the folders' entries.
struct Relink {
    entries: Vec<(RelPath, Option<Node>)>,
    synced: bool,
}

#[derive(Default)]
struct State {
    tree: BTreeMap<RelPath, Node>,
    history: Vec<Relink>,
    contents: Vec<Content>,
    modified: BTreeMap<RelPath, Modified>,
    locked: Vec<RelPath>,
    watches: Vec<(RelPath, Weak<dyn Fn() + Send + Sync>)>,
    writes: usize,
    failing_from: Option<usize>,
    now: Timestamp,
}

impl MemoryDisk {
    /// Lets `writes` more writes through, and fails every later one, as a kill or a full disk does.
    pub fn fail_after(&self, writes: usize) {
        let mut state = self.state();
        state.failing_from = Some(state.writes + writes);
    }

    /// Lets writes through again.
    pub fn mend(&self) {
        self.state().failing_from = None;
    }

    /// How many writes have been let through.
    pub fn writes(&self) -> usize {
        self.state().writes
    }

    /// Moves the clock forward.
    pub fn advance(&self, span: Millis) {
        let mut state = self.state();
        state.now = state.now + span;
    }

    /// Cuts the power and starts again. `chance` decides the fate of each thing that is not synced.
    pub fn cut_power(&self, mut chance: impl FnMut() -> u8) {
        let state = &mut *self.state();
        let history = std::mem::take(&mut state.history);
        let mut found = BTreeMap::new();
        for relink in history.into_iter().filter(|r| r.synced || chance().is_multiple_of(2)) {
            found.extend(relink.entries);
        }
        state.tree.clear();
        for (path, node) in found {
            // Whatever lies in a folder that was lost is lost with it.
            let _ = state.relink(vec![(path, node)]);
        }
        state.history.iter_mut().for_each(|relink| relink.synced = true);
        for content in state.contents.iter_mut().filter(|content| content.live != content.synced) {
            let common =
                content.live.iter().zip(&content.synced).take_while(|(a, b)| a == b).count();
            match chance() % 3 {
                0 => content.live.clone_from(&content.synced),
                1 => content.live.truncate(common.midpoint(content.live.len())),
                _ => {}
            }
            content.synced.clone_from(&content.live);
        }
        state.failing_from = None;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn writing(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        if state.failing_from.is_some_and(|first| state.writes >= first) {
            return Err(ErrorKind::StorageFull.into());
        }
        state.writes += 1;
        Ok(state)
    }
}

impl State {
    fn node(&self, path: &RelPath) -> Option<Node> {
        if path.is_root() { Some(Node::Folder) } else { self.tree.get(path).copied() }
    }

    fn touch(&mut self, path: RelPath) {
        self.modified.insert(path, Modified(self.writes as i128));
    }

    fn relink(&mut self, entries: Vec<(RelPath, Option<Node>)>) -> io::Result<()> {
        let parents: Vec<_> = entries.iter().filter_map(|(path, _)| path.parent()).collect();
        if parents.iter().any(|parent| self.node(parent) != Some(Node::Folder)) {
            return Err(ErrorKind::NotFound.into());
        }
        parents.into_iter().for_each(|parent| self.touch(parent));
        for (path, node) in &entries {
            match node {
                Some(node) => self.tree.insert(path.clone(), *node),
                None => self.tree.remove(path),
            };
            self.touch(path.clone());
        }
        self.history.push(Relink { entries, synced: false });
        Ok(())
    }

    fn new_file(&mut self, path: &RelPath) -> io::Result<&mut Vec<u8>> {
        let file = self.contents.len();
        self.contents.push(Content::default());
        self.relink(vec![(path.clone(), Some(Node::File(file)))])?;
        Ok(&mut self.contents[file].live)
    }

    fn open(&mut self, path: &RelPath) -> io::Result<&mut Vec<u8>> {
        self.touch(path.clone());
        match self.node(path) {
            Some(Node::File(file)) => Ok(&mut self.contents[file].live),
            Some(Node::Folder) => Err(ErrorKind::IsADirectory.into()),
            None => self.new_file(path),
        }
    }
}

impl Disk for MemoryDisk {
    fn now(&self) -> Timestamp {
        self.state().now
    }

    fn read(&self, path: &RelPath, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let state = self.state();
        match state.node(path) {
            Some(Node::File(file)) => {
                let bytes = &state.contents[file].live;
                let fits = bytes.len() as u64 <= limit;
                if fits { Ok(Some(bytes.clone())) } else { Err(ErrorKind::FileTooLarge.into()) }
            }
            Some(Node::Folder) => Err(ErrorKind::IsADirectory.into()),
            None => Ok(None),
        }
    }

    fn list(&self, folder: &RelPath) -> io::Result<Vec<String>> {
        let state = self.state();
        let inside = state.tree.keys().filter(|path| path.parent().as_ref() == Some(folder));
        Ok(inside.map(|path| path.file_name().to_owned()).collect())
    }

    fn metadata(&self, path: &RelPath) -> io::Result<Option<Metadata>> {
        let state = self.state();
        Ok(state.node(path).map(|node| Metadata {
            len: match node {
                Node::File(file) => state.contents[file].live.len() as u64,
                Node::Folder => 0,
            },
            is_folder: node == Node::Folder,
            modified: state.modified.get(path).copied().unwrap_or_default(),
        }))
    }

    fn create_folder(&self, folder: &RelPath) -> io::Result<()> {
        let mut state = self.writing()?;
        match state.node(folder) {
            Some(_) => Ok(()),
            None => state.relink(vec![(folder.clone(), Some(Node::Folder))]),
        }
    }

    fn create(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        self.writing()?.new_file(path).map(|content| content.extend(bytes))
    }

    fn overwrite(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        self.writing()?.open(path).map(|content| bytes.clone_into(content))
    }

    fn append(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        self.writing()?.open(path).map(|content| content.extend(bytes))
    }

    fn rename(&self, from: &RelPath, to: &RelPath) -> io::Result<()> {
        let mut state = self.writing()?;
        let node = state.node(from).ok_or(ErrorKind::NotFound)?;
        state.relink(vec![(from.clone(), None), (to.clone(), Some(node))])?;
        let watches =
            state.watches.iter().filter(|(folder, _)| to.parent().as_ref() == Some(folder));
        let bells: Vec<_> = watches.filter_map(|(_, bell)| bell.upgrade()).collect();
        drop(state);
        bells.iter().for_each(|bell| bell());
        Ok(())
    }

    fn watch(&self, folder: &RelPath, bell: Bell) -> io::Result<LockGuard> {
        let own: Bell = Arc::new(move || bell());
        self.state().watches.push((folder.clone(), Arc::downgrade(&own)));
        Ok(Box::new(own))
    }

    fn remove(&self, path: &RelPath) -> io::Result<()> {
        let mut state = self.writing()?;
        state.node(path).map_or(Ok(()), |_| state.relink(vec![(path.clone(), None)]))
    }

    fn sync(&self, paths: &[RelPath]) -> io::Result<()> {
        for path in paths {
            let state = &mut *self.writing()?;
            if let Some(Node::File(file)) = state.node(path) {
                let content = &mut state.contents[file];
                content.synced.clone_from(&content.live);
            }
            for relink in &mut state.history {
                relink.synced |= relink.entries.iter().any(|e| e.0.parent().as_ref() == Some(path));
            }
        }
        Ok(())
    }

    fn lock(&self, path: &RelPath, _patience: Duration) -> Result<LockGuard> {
        struct Held(MemoryDisk, RelPath);

        impl Drop for Held {
            fn drop(&mut self) {
                self.0.state().locked.retain(|locked| *locked != self.1);
            }
        }

        let mut state = self.state();
        if state.locked.contains(path) {
            return Err(StoreError::Busy { path: path.to_string(), holder: "this process".into() });
        }
        state.open(path).map_err(StoreError::io("open the lock", path))?;
        state.locked.push(path.clone());
        Ok(Box::new(Held(self.clone(), path.clone())))
    }
}
