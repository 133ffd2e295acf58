//! A folder with all that it holds, as a value.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

/// Every cut restores a tree, so one beyond these sizes is of no use.
const MAX_ENTRIES: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Content {
    Folder,
    File(#[serde(with = "serde_bytes")] Vec<u8>),
    Link(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) content: Content,
    pub(super) mode: u32,
    /// `None` for one that a replay has just changed.
    pub(super) modified: Option<SystemTime>,
}

/// Entries by their path from the top. A folder sorts before what it holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tree(pub(super) BTreeMap<String, Entry>);

impl Tree {
    pub(super) fn read(top: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        let is_sample = |it: &DirEntry| it.file_name().to_str().is_some_and(is_left_out);
        for found in WalkDir::new(top).min_depth(1).into_iter().filter_entry(|it| !is_sample(it)) {
            let found = found?;
            let (path, about) = (found.path(), found.metadata()?);
            ensure!(entries.len() < MAX_ENTRIES && about.len() < MAX_FILE_BYTES, "too large");
            let content = match found.file_type() {
                kind if kind.is_dir() => Content::Folder,
                kind if kind.is_file() => Content::File(fs::read(path)?),
                kind if kind.is_symlink() => Content::Link(text(&path.read_link()?)?),
                _ => bail!("{} is a special file", path.display()),
            };
            let (mode, modified) = (about.permissions().mode(), Some(about.modified()?));
            entries.insert(text(path.strip_prefix(top)?)?, Entry { content, mode, modified });
        }
        Ok(Self(entries))
    }

    /// Makes the folder `top`, which holds `present`, hold this.
    pub(super) fn restore(&self, top: &Path, present: &Self) -> Result<()> {
        let mut touched = self.touched(present);
        for path in &touched {
            let (place, wanted) = (top.join(path), self.content(path));
            match (place.symlink_metadata().map(|found| found.is_dir()), wanted) {
                (Ok(true), Some(Content::Folder)) => continue,
                (Ok(true), _) => fs::remove_dir_all(&place)?,
                (Ok(false), _) => fs::remove_file(&place)?,
                (Err(_), _) => {}
            }
            match wanted {
                Some(Content::Folder) => fs::create_dir(place)?,
                Some(Content::File(bytes)) => fs::write(place, bytes)?,
                Some(Content::Link(target)) => symlink(target, place)?,
                None => {}
            }
        }
        let folders: Vec<_> =
            touched.iter().filter_map(|it| Some(it.rsplit_once('/')?.0)).collect();
        touched.extend(folders);
        for (path, entry) in touched.into_iter().rev().filter_map(|it| self.0.get_key_value(it)) {
            if !matches!(entry.content, Content::Link(_)) {
                let file = File::open(top.join(path))?;
                file.set_modified(entry.modified.unwrap_or_else(SystemTime::now))?;
                file.set_permissions(Permissions::from_mode(entry.mode))?;
            }
        }
        Ok(())
    }

    pub(super) fn content(&self, path: &str) -> Option<&Content> {
        self.0.get(path).map(|entry| &entry.content)
    }

    /// The paths at which the two trees hold different things.
    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.paths_where(other, |ours, theirs| ours.content != theirs.content)
    }

    /// Those, and the paths that were merely touched, such as a folder in which a file came and went.
    pub(super) fn touched<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.paths_where(other, |ours, theirs| ours != theirs)
    }

    fn paths_where<'a>(
        &'a self,
        other: &'a Self,
        differ: fn(&Entry, &Entry) -> bool,
    ) -> BTreeSet<&'a str> {
        let changed = (self.0.iter())
            .filter(|(path, ours)| other.0.get(*path).is_none_or(|theirs| differ(ours, theirs)));
        let added = other.0.iter().filter(|(path, _)| !self.0.contains_key(*path));
        changed.chain(added).map(|(path, _)| path.as_str()).collect()
    }

    /// The scopes in which a commit has begun and not ended.
    pub(super) fn open_commits(&self) -> impl Iterator<Item = &str> {
        let is_filled = |entry: &Entry| entry.content != Content::File(Vec::new());
        (self.0.iter()).filter_map(move |(path, entry)| {
            path.strip_suffix("/.store/intent").filter(|_| is_filled(entry))
        })
    }
}

/// Git's sample hooks would be half of most trees.
pub(super) fn is_left_out(path: &str) -> bool {
    path.ends_with(".sample")
}

fn text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", path.display()))
}
