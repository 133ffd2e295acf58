//! Reading, comparing and editing trees, without touching any file of a checkout.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fmt, str::FromStr};

use gix::ObjectId;
use gix::bstr::BStr;
use gix::object::tree::EntryKind;
use serde::{Deserialize, Serialize};

use crate::git::{path, records};
use crate::{GitError, Repo, Result};

macro_rules! object_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(pub(crate) ObjectId);

        impl FromStr for $name {
            type Err = GitError;

            fn from_str(hex: &str) -> Result<Self> {
                ObjectId::from_hex(hex.as_bytes()).map(Self).map_err(GitError::objects)
            }
        }

        impl TryFrom<String> for $name {
            type Error = GitError;

            fn try_from(hex: String) -> Result<Self> {
                hex.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

object_id! {
    /// Names the exact content of every file in a folder.
    TreeId
}
object_id! {
    /// Names a commit.
    CommitId
}

/// One entry of a tree that is not a folder.
#[derive(Clone, Debug)]
pub struct File {
    /// Its path from the top.
    pub path: PathBuf,
    /// The commit that it pins, if it is a submodule.
    pub submodule: Option<CommitId>,
}

/// One path at which two trees differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The path from the top.
    pub path: PathBuf,
    /// Whether the newer tree lacks it.
    pub deleted: bool,
}

/// What to make of one path in a tree.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Whatever this other tree has there, which may be nothing.
    AsIn(TreeId),
    /// A file with this content.
    Write(Vec<u8>),
}

impl Repo {
    /// The tree of a commit.
    pub fn tree_of(&self, commit: CommitId) -> Result<TreeId> {
        let commit = self.objects.find_commit(commit.0).map_err(GitError::objects)?;
        Ok(TreeId(commit.tree_id().map_err(GitError::objects)?.detach()))
    }

    fn tree(&self, id: TreeId) -> Result<gix::Tree<'_>> {
        self.objects.find_tree(id.0).map_err(GitError::objects)
    }

    fn entry(&self, tree: TreeId, path: &Path) -> Result<Option<(EntryKind, ObjectId)>> {
        let entry = self.tree(tree)?.lookup_entry_by_path(path).map_err(GitError::objects)?;
        Ok(entry.map(|entry| (entry.mode().kind(), entry.object_id())))
    }

    /// Whether a tree has a file or folder at `path`.
    pub fn contains(&self, tree: TreeId, path: &Path) -> Result<bool> {
        Ok(self.entry(tree, path)?.is_some())
    }

    /// The commit that a tree pins at `path`, if it has a submodule there.
    pub(crate) fn pinned(&self, tree: TreeId, path: &Path) -> Result<Option<CommitId>> {
        let entry = self.entry(tree, path)?.filter(|(kind, _)| *kind == EntryKind::Commit);
        Ok(entry.map(|(_, id)| CommitId(id)))
    }

    /// Every file in a tree.
    pub fn files(&self, tree: TreeId) -> Result<Vec<File>> {
        let entries =
            self.tree(tree)?.traverse().breadthfirst.files().map_err(GitError::objects)?;
        let files = entries.into_iter().filter(|entry| !entry.mode.is_tree()).map(|entry| File {
            path: path(&entry.filepath),
            submodule: entry.mode.is_commit().then_some(CommitId(entry.oid)),
        });
        Ok(files.collect())
    }

    /// The content of the file or link at `path`, if the tree has one.
    pub fn read(&self, tree: TreeId, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.entry(tree, path)? {
            Some((EntryKind::Blob | EntryKind::BlobExecutable | EntryKind::Link, id)) => {
                Ok(Some(self.objects.find_blob(id).map_err(GitError::objects)?.take_data()))
            }
            Some((EntryKind::Tree | EntryKind::Commit, _)) | None => Ok(None),
        }
    }

    /// The paths at which two trees differ. A rename is a deletion and an addition.
    pub fn changes(&self, old: TreeId, new: TreeId) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        let diff = self.git("diff-tree -r -z --name-status --no-renames --ignore-submodules=none");
        let output = diff.args([old, new].map(String::from)).run()?;
        let records: Vec<_> = records(&output).collect();
        let change =
            |[status, name]: &[&[u8]; 2]| Change { path: path(name), deleted: *status == b"D" };
        Ok(records.as_chunks().0.iter().map(change).collect())
    }

    /// The tree that `edits` make of `tree`.
    pub fn edit(
        &self,
        tree: TreeId,
        edits: impl IntoIterator<Item = (PathBuf, Edit)>,
    ) -> Result<TreeId> {
        let mut editor = self.objects.edit_tree(tree.0).map_err(GitError::objects)?;
        for (path, edit) in edits {
            let entry = match edit {
                Edit::AsIn(other) => self.entry(other, &path)?,
                Edit::Write(content) => {
                    let is_program =
                        matches!(self.entry(tree, &path)?, Some((EntryKind::BlobExecutable, _)));
                    let blob = self.objects.write_blob(content).map_err(GitError::objects)?;
                    Some((
                        if is_program { EntryKind::BlobExecutable } else { EntryKind::Blob },
                        blob.detach(),
                    ))
                }
            };
            let path = BStr::new(path.as_os_str().as_bytes());
            match entry {
                Some((kind, id)) => editor.upsert(path, kind, id),
                None => editor.remove(path),
            }
            .map_err(GitError::objects)?;
        }
        Ok(TreeId(editor.write().map_err(GitError::objects)?.detach()))
    }
}
