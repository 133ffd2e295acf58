//! Keeps a folder's tasks in memory, so that a look at an unchanged folder costs one `stat`.

use std::collections::BTreeMap;

use loopgate_core::{Millis, Timestamp};
use loopgate_queue::{Folder, Queue};
use loopgate_runner::Workspace;
use loopgate_store::{Modified, Result, View};

use crate::reading::Warning;
use crate::task::TaskSummary;

/// An edit in place leaves the folder's stamp alone, so each file's is checked this often.
pub(crate) const SWEEP: Millis = Millis::seconds(15);

pub(crate) type Shelves = BTreeMap<Folder, Shelf>;

#[derive(Default)]
pub(crate) struct Shelf {
    /// The folder's stamp when the files were last checked, and when that was.
    swept: Option<(Option<Modified>, Timestamp)>,
    files: Vec<File>,
}

struct File {
    name: String,
    stamp: Option<Modified>,
    content: Result<TaskSummary, Warning>,
}

impl Shelf {
    /// Reads the files that are new or have changed.
    pub(crate) fn refresh(
        &mut self,
        workspace: &Workspace,
        queue: &Queue,
        view: &View,
        folder: Folder,
        now: Timestamp,
    ) -> Result<()> {
        let path = queue.layout().folder(folder);
        let stamp = view.modified(&path)?;
        // A lease is renewed, and a reminder counted, without moving its task.
        let is_at_rest = !matches!(folder, Folder::Active | Folder::Waiting);
        let is_fresh = |(seen, at)| seen == stamp && (at..at + SWEEP).contains(&now);
        if is_at_rest && self.swept.is_some_and(is_fresh) {
            return Ok(());
        }
        let names = view.names(&path)?;
        let mut known: BTreeMap<_, _> =
            self.files.drain(..).map(|file| (file.name, (file.stamp, file.content))).collect();
        for name in names {
            let file = path.json(&name);
            let stamp = view.modified(&file).ok().flatten();
            // Damage can be mended without touching the task's file, so it is never taken as known.
            let content = match known.remove(&name) {
                Some((seen, Ok(task))) if seen == stamp && task.damage.is_none() => Some(Ok(task)),
                _ => TaskSummary::read(workspace, queue, view, folder, &file)
                    .map_err(|error| Warning::damage(&file, &error))
                    .transpose(),
            };
            self.files.extend(content.map(|content| File { name, stamp, content }));
        }
        self.swept = Some((stamp, now));
        Ok(())
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &TaskSummary> {
        self.files.iter().filter_map(|file| file.content.as_ref().ok())
    }

    pub(crate) fn damage(&self) -> impl Iterator<Item = &Warning> {
        self.files
            .iter()
            .filter_map(|file| file.content.as_ref().map_or_else(Some, |task| task.damage.as_ref()))
    }
}
