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
    /// By file name with its extension, which gives the order that the queue has.
    files: BTreeMap<String, Box<File>>,
}

struct File {
    stamp: Option<Modified>,
    content: Result<TaskSummary, Warning>,
}

impl File {
    /// Damage can be mended without touching the task's file, so it is never taken as known.
    fn is_current(&self, stamp: Option<Modified>) -> bool {
        self.stamp == stamp && self.content.as_ref().is_ok_and(|task| task.damage.is_none())
    }
}

enum Look {
    Unchanged,
    Read(Box<File>),
    Gone,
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
        let names = Vec::from_iter(view.names(&path)?.into_iter().map(|name| name + ".json"));
        let root = workspace.root();
        let look = |view: &View, name: &String| {
            let file = path.join(name);
            let stamp = view.modified(&file).ok().flatten();
            if self.files.get(name).is_some_and(|known| known.is_current(stamp)) {
                return Look::Unchanged;
            }
            let read = TaskSummary::read(root, queue, view, folder, &file);
            let content = read.map_err(|error| Warning::damage(&file, &error)).transpose();
            content.map_or(Look::Gone, |content| Look::Read(File { stamp, content }.into()))
        };
        let looks = workspace.store().read_each(queue.layout().home(), &names, look)?;
        let mut known = std::mem::take(&mut self.files);
        let files = names.into_iter().zip(looks).filter_map(|(name, look)| match look {
            Look::Unchanged => known.remove_entry(&name),
            Look::Read(file) => Some((name, file)),
            Look::Gone => None,
        });
        self.files = files.collect();
        self.swept = Some((stamp, now));
        Ok(())
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &TaskSummary> {
        self.files.values().filter_map(|file| file.content.as_ref().ok())
    }

    pub(crate) fn damage(&self) -> impl Iterator<Item = &Warning> {
        self.files
            .values()
            .filter_map(|file| file.content.as_ref().map_or_else(Some, |task| task.damage.as_ref()))
    }
}
