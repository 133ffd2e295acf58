use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::RelPath;
use serde::{Deserialize, Serialize};

use crate::Result;

/// What a transaction does to one document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Replaces it, or creates it.
    Put(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Adds to its end.
    Append(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Removes it.
    Delete,
}

/// The net effect of a transaction: at most one change to each document.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// The change to each document.
    pub documents: BTreeMap<RelPath, Change>,
    /// For a document that is put as a move, the deleted one that it continues.
    pub origins: BTreeMap<RelPath, RelPath>,
    /// Folders that must exist even while they are empty.
    pub folders: BTreeSet<RelPath>,
}

impl Changes {
    /// Every folder that must exist afterwards, each after those above it.
    pub fn needed_folders(&self) -> BTreeSet<RelPath> {
        let above = self.documents.keys().chain(&self.folders).flat_map(RelPath::ancestors);
        above.chain(self.folders.iter().cloned()).filter(|folder| !folder.is_root()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.documents.is_empty() && self.folders.is_empty()
    }

    /// What `path` holds once these changes are made to what is `stored`.
    pub(crate) fn read(
        &self,
        path: &RelPath,
        stored: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Vec<u8>>> {
        Ok(match self.documents.get(path) {
            None => stored()?,
            Some(Change::Put(bytes)) => Some(bytes.clone()),
            Some(Change::Append(tail)) => {
                Some([&stored()?.unwrap_or_default(), &tail[..]].concat())
            }
            Some(Change::Delete) => None,
        })
    }

    /// Whether `path` exists once these changes are made, if they decide that.
    pub(crate) fn exists(&self, path: &RelPath) -> Option<bool> {
        let document = self.documents.get(path).map(|change| !matches!(change, Change::Delete));
        document.or_else(|| {
            (self.folders.contains(path) || self.made_in(path).next().is_some()).then_some(true)
        })
    }

    /// For each file and folder that these changes make under `folder`, its path from there.
    fn made_in<'a>(&'a self, folder: &'a RelPath) -> impl Iterator<Item = &'a str> {
        let written =
            self.documents.range(folder..).filter(|(_, change)| !matches!(change, Change::Delete));
        let is_near = |path: &&RelPath| path.as_str().starts_with(folder.as_str());
        let paths = written.map(|(path, _)| path).take_while(is_near);
        paths.chain(self.folders.range(folder..).take_while(is_near)).filter_map(|path| {
            let inside = &path.as_str()[folder.as_str().len()..];
            if folder.is_root() { Some(inside) } else { inside.strip_prefix('/') }
        })
    }

    /// What `folder` lists once these changes are made to the stored `names`.
    pub(crate) fn list(&self, folder: &RelPath, mut names: Vec<String>) -> Vec<String> {
        let made: BTreeSet<_> =
            self.made_in(folder).filter_map(|path| path.split('/').next()).collect();
        if !self.is_empty() {
            let here = self.documents.keys().filter(|path| path.parent().as_ref() == Some(folder));
            let changed: BTreeSet<_> =
                here.map(RelPath::file_name).chain(made.iter().copied()).collect();
            names.retain(|name| !changed.contains(name.as_str()));
            names.extend(made.into_iter().map(str::to_owned));
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_that_changes_make_exist_and_are_listed() {
        let path = |text: &str| text.parse::<RelPath>().unwrap();
        let mut changes = Changes::default();
        changes.documents.insert(path("a-b/x"), Change::Put(Vec::new()));
        changes.documents.insert(path("a/gone/x"), Change::Delete);
        changes.documents.insert(path("a/new/x"), Change::Put(Vec::new()));
        changes.documents.insert(path("a/old"), Change::Delete);
        changes.folders.insert(path("a/empty"));

        let stored = ["kept", "new", "old"].map(String::from).into();
        assert_eq!(changes.list(&path("a"), stored), ["kept", "empty", "new"]);
        assert_eq!(changes.list(&RelPath::default(), Vec::new()), ["a", "a-b"]);
        let exists =
            ["a", "a/new", "a/empty", "a/gone", "a/ne"].map(|it| changes.exists(&path(it)));
        assert_eq!(exists, [Some(true), Some(true), Some(true), None, None]);
    }
}
