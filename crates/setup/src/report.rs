//! Installs a skill or takes it out, and says what came of that.

use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::{Action, Change, Kit, Result, Site};

/// What an install or an undo did. It is displayed as a sentence, and a line for each file.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The files that were written or removed.
    pub changes: Vec<Change>,
    /// Those that a person has edited, and that were left alone.
    pub kept: Vec<Utf8PathBuf>,
    #[serde(skip)]
    done: String,
}

impl Report {
    /// Sums up `changes`. The sentence `done` is said if any file was written or removed.
    pub fn new(mut changes: Vec<Change>, done: impl Into<String>) -> Self {
        let kept = changes.iter().filter(|change| change.action == Action::Kept);
        let kept = kept.map(|change| change.path.clone()).collect();
        changes.retain(|change| !matches!(change.action, Action::Kept | Action::Unchanged));
        Self { changes, kept, done: done.into() }
    }

    /// A warning for each file that was left alone.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.kept.iter().map(|path| {
            format!("{path} is not as it was installed, so it is left alone; remove it to get ours")
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changes.is_empty() {
            return f.write_str("There was nothing to change");
        }
        f.write_str(&self.done)?;
        self.changes
            .iter()
            .try_for_each(|change| write!(f, "\n  {} {}", change.action, change.path))
    }
}

impl Site {
    /// [`Self::install`] for a kit that is only a skill.
    pub fn install_skill(&self, kit: &Kit) -> Result<Report> {
        let done = format!("The skill {} is installed; start a new session to use it", kit.name);
        Ok(Report::new(self.install(kit)?, done))
    }

    /// [`Self::undo`] for a kit that is only a skill.
    pub fn undo_skill(&self, kit: &Kit) -> Result<Report> {
        Ok(Report::new(self.undo(kit)?, format!("The skill {} is taken out", kit.name)))
    }
}
