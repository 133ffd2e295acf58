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
        self.documents.get(path).map(|change| !matches!(change, Change::Delete))
    }

    /// What `folder` lists once these changes are made to the stored `names`.
    pub(crate) fn list(&self, folder: &RelPath, mut names: Vec<String>) -> Vec<String> {
        for (path, change) in &self.documents {
            if path.parent().as_ref() == Some(folder) {
                names.retain(|name| name != path.file_name());
                if !matches!(change, Change::Delete) {
                    names.push(path.file_name().to_owned());
                }
            }
        }
        names
    }
}
