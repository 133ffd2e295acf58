//! What a file or folder held when it was reviewed or verified.

use loopgate_core::{json, sha256};
use serde::{Deserialize, Serialize};

use crate::locale_order;

/// The state of one path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshot {
    /// The path, relative to the project.
    pub path: String,
    /// Whether anything was there.
    pub exists: bool,
    /// The hash of what was there.
    pub content_hash: Option<String>,
    /// `file`, `directory` or `missing`. Old records have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The length of a folder's listing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry_count: Option<u64>,
}

/// A snapshot as it is hashed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    path: &'a str,
    exists: bool,
    content_hash: Option<&'a str>,
    #[serde(flatten)]
    shape: Option<Shape<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shape<'a> {
    kind: Option<&'a str>,
    entry_count: Option<u64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed<'a> {
    path: &'a str,
    kind: &'a str,
    content_hash: Option<&'a str>,
}

impl Snapshot {
    /// A file whose content has this hash.
    pub fn file(path: impl Into<String>, hash: impl Into<String>) -> Self {
        Self::new(path.into(), "file", Some(hash.into()))
    }

    /// A path at which there is nothing.
    pub fn missing(path: impl Into<String>) -> Self {
        Self::new(path.into(), "missing", None)
    }

    /// A folder. `entries` is all that lies below it, each once and in any order: the path from
    /// the folder, with `/`, and the hash of a file or `None` for a subfolder.
    pub fn folder(
        path: impl Into<String>,
        entries: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|(a, _), (b, _)| {
            let fork = a.split('/').zip(b.split('/')).find(|(a, b)| a != b);
            fork.map_or_else(|| a.len().cmp(&b.len()), |(a, b)| locale_order(a, b))
        });
        let mut listing = Vec::with_capacity(entries.len());
        for (index, (path, hash)) in entries.iter().enumerate() {
            let kind = if hash.is_some() { "file" } else { "directory" };
            let listed = Listed { path, kind, content_hash: hash.as_deref() };
            listing.push(listed);
            // OSpec lists an empty subfolder twice.
            let next = entries.get(index + 1).and_then(|(next, _)| next.strip_prefix(path));
            if hash.is_none() && !next.is_some_and(|rest| rest.starts_with('/')) {
                listing.push(listed);
            }
        }
        let folder = Self::new(path.into(), "directory", Some(sha256(json::line(&listing))));
        Self { entry_count: Some(listing.len() as u64), ..folder }
    }

    /// Whether both show one path with the same content. Kinds count only if both have one.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.path, self.exists, &self.content_hash)
            == (&other.path, other.exists, &other.content_hash)
            && self.kind.as_ref().zip(other.kind.as_ref()).is_none_or(|(a, b)| a == b)
    }

    fn new(path: String, kind: &str, content_hash: Option<String>) -> Self {
        let exists = content_hash.is_some();
        Self { path, exists, content_hash, kind: Some(kind.to_owned()), entry_count: None }
    }
}

/// The `targetSnapshotHash` of snapshots in any order.
pub fn snapshot_hash(snapshots: &[Snapshot]) -> String {
    let has_kinds = snapshots.iter().any(|snapshot| snapshot.kind.is_some());
    let mut rows: Vec<_> = (snapshots.iter())
        .map(|Snapshot { path, exists, content_hash, kind, entry_count }| Row {
            path,
            exists: *exists,
            content_hash: content_hash.as_deref(),
            shape: has_kinds.then_some(Shape { kind: kind.as_deref(), entry_count: *entry_count }),
        })
        .collect();
    rows.sort_by(|a, b| locale_order(a.path, b.path));
    sha256(json::line(&rows))
}
