//! Everything in a checkout that its commit lacks, asked without writing to the repository.

use std::path::PathBuf;

use crate::git::{path, records};
use crate::{Repo, Result};

/// How git regards a path that differs from the commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is staged, edited, deleted or in conflict.
    Changed,
    /// It is new.
    Untracked,
    /// It is new, and a pattern ignores it. A folder stands for all that is in it.
    Ignored,
}

/// A path that differs from the commit.
#[derive(Clone, Debug)]
pub struct Uncommitted {
    /// The path from the top.
    pub path: PathBuf,
    /// How git regards it.
    pub standing: Standing,
}

impl Repo {
    /// Whether a commit of everything would leave out this absolute path, which need not exist.
    pub fn is_ignored(&self, path: &camino::Utf8Path) -> Result<bool> {
        // This command takes paths as they are, and refuses to be told so.
        let question = self.git("check-ignore -q --").with_patterns();
        Ok(question.arg(path).line_if_any()?.is_some())
    }

    /// All that differs from `HEAD`, even what git was told to overlook. Submodules are left out.
    pub fn uncommitted(&self) -> Result<Vec<Uncommitted>> {
        let (_scratch, index, _) = self.revealed_index()?;
        let status = index.git("status --porcelain=v1 -z --no-renames --untracked-files=all");
        let output = status.args(["--ignored=matching", "--ignore-submodules=all"]).run()?;
        let entry = |record: &[u8]| {
            let standing = match record.first()? {
                b'?' => Standing::Untracked,
                b'!' => Standing::Ignored,
                _ => Standing::Changed,
            };
            Some(Uncommitted { path: path(record.get(3..)?), standing })
        };
        Ok(records(&output).filter_map(entry).collect())
    }
}
