//! Keeps installed files out of git's sight, so that no gate takes them for an agent's work.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_worktree::Repo;

use crate::{Result, disk};

/// A repository's `info/exclude`.
pub(crate) struct Exclude {
    pub(crate) path: Utf8PathBuf,
    top: Utf8PathBuf,
    text: String,
}

impl Exclude {
    /// That of the repository around `folder`, if there is one.
    pub(crate) fn around(folder: &Utf8Path) -> Result<Option<Self>> {
        let Ok(repo) = Repo::discover(folder) else { return Ok(None) };
        let path = repo.common_dir().join("info/exclude");
        let text = disk::read(&path)?.unwrap_or_default();
        Ok(Some(Self { path, top: repo.top().to_owned(), text }))
    }

    /// The line for exactly this file, unless it is there already.
    pub(crate) fn missing_line(&self, file: &Utf8Path) -> Option<String> {
        let mut line = String::from("/");
        for character in file.strip_prefix(&self.top).ok()?.as_str().chars() {
            line.extend("\\*?[".contains(character).then_some('\\'));
            line.push(character);
        }
        (!self.has(&line)).then_some(line)
    }

    fn has(&self, line: &str) -> bool {
        self.text.lines().any(|known| known == line)
    }

    /// The new text, if any of `lines` is missing.
    pub(crate) fn with(&self, lines: &BTreeSet<String>) -> Option<String> {
        let missing = lines.iter().filter(|line| !self.has(line));
        let added: String = missing.flat_map(|line| [line, "\n"]).collect();
        let gap = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        (!added.is_empty()).then(|| format!("{}{gap}{added}", self.text))
    }

    /// The new text, if any of `lines` is there.
    pub(crate) fn without(&self, lines: &BTreeSet<String>) -> Option<String> {
        let kept = self.text.split_inclusive('\n').filter(|line| !lines.contains(line.trim_end()));
        Some(kept.collect()).filter(|text| *text != self.text)
    }
}
