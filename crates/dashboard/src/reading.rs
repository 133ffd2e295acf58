//! What one look at a workspace has gathered so far.

use camino::Utf8Path;
use loopgate_core::{RelPath, Timestamp};
use loopgate_runner::Workspace;
use loopgate_store::View;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Command, Need, NeedKind, Running, Subject};

/// Something that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Warning {
    pub(crate) code: &'static str,
    pub(crate) artifact: Option<String>,
    pub(crate) message: String,
}

impl Warning {
    pub(crate) fn damage(path: &RelPath, error: &impl ToString) -> Self {
        let artifact = Some(path.to_string());
        Self { code: "malformed_artifact", artifact, message: error.to_string() }
    }
}

pub(crate) struct Reading<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) now: Timestamp,
    pub(crate) needs: Vec<Need>,
    pub(crate) running: Vec<Running>,
    pub(crate) warnings: Vec<Warning>,
    /// The secret answers that tasks hold now.
    pub(crate) secrets: Vec<String>,
}

/// A `loop-engineering` command for the workspace at `root`.
pub(crate) fn command(root: &Utf8Path, label: &str, words: &[&str]) -> Command {
    Command::new(label, [&["loop-engineering"], words, &["--root", root.as_str()]].concat())
}

/// When a file last changed, if it exists.
pub(crate) fn changed_at(path: &Utf8Path) -> Option<Timestamp> {
    let since =
        path.symlink_metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH);
    Some(Timestamp::from_millis(since.ok()?.as_millis().try_into().ok()?))
}

impl Reading<'_> {
    pub(crate) fn command(&self, label: &str, words: &[&str]) -> Command {
        command(self.workspace.root(), label, words)
    }

    /// Names a damaged file, once, as a warning and as something to mend.
    pub(crate) fn warn(&mut self, warning: Warning) {
        if self.warnings.last() == Some(&warning) {
            return;
        }
        let id = warning.artifact.clone().unwrap_or_default();
        let file = self.workspace.root().join(&id);
        let program = if file.is_file() { "less" } else { "stat" };
        self.needs.push(Need {
            kind: NeedKind::Damage,
            title: id.clone(),
            subject: Subject::File { id },
            detail: warning.message.clone(),
            since: changed_at(&file),
            commands: vec![Command::new("Look at it", [program, file.as_str()])],
        });
        self.warnings.push(warning);
    }

    /// What was read from `path`, or else nothing and a warning.
    pub(crate) fn sound<T>(&mut self, path: &RelPath, read: Result<T, impl ToString>) -> Option<T> {
        read.map_err(|error| self.warn(Warning::damage(path, &error))).ok()
    }

    pub(crate) fn view(&mut self, scope: &RelPath) -> Option<View> {
        self.sound(scope, self.workspace.store().view(scope))
    }

    pub(crate) fn get<T: DeserializeOwned>(&mut self, view: &View, path: &RelPath) -> Option<T> {
        self.sound(path, view.get(path)).flatten()
    }

    /// Every sound document in `folder`.
    pub(crate) fn each<T: DeserializeOwned>(&mut self, view: &View, folder: &RelPath) -> Vec<T> {
        let names = self.sound(folder, view.names(folder)).unwrap_or_default();
        names.iter().filter_map(|name| self.get(view, &folder.json(name))).collect()
    }

    /// The names of the folders in `folder`, in order.
    pub(crate) fn folders(&mut self, view: &View, folder: &RelPath) -> Vec<String> {
        let mut names = self.sound(folder, view.entries(folder)).unwrap_or_default();
        names.retain(|name| view.is_folder(&folder.join(name)).unwrap_or(false));
        names.sort();
        names
    }
}
