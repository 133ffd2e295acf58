//! Keeps the cost of a question about all tasks from growing with their number.
//!
//! Each commit updates a small index: the counts, and the tasks that were last touched. It is
//! dropped when another program changes a folder, and then everything is looked at afresh.

use std::collections::{BTreeSet, VecDeque};

use loopgate_core::{RelPath, TaskId};
use loopgate_store::{Modified, View};
use serde::{Deserialize, Serialize};

use crate::{Folder, Layout, Queue, QueueTransaction, Result, Task};

const AT_REST: [Folder; 4] = [Folder::Waiting, Folder::Done, Folder::Failed, Folder::Canceled];
const INDEX: &str = "census-1";
/// A selection that is further behind than this is made anew.
const REMEMBERED_TOUCHES: usize = 128;

/// A point in the queue's history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Position {
    /// Changes whenever the census has had to be taken afresh.
    epoch: Option<Modified>,
    touches: usize,
}

/// A selection's answer, and when it was given.
type Kept = (Position, Vec<TaskId>);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Census {
    /// Of each folder of tasks, and then of the runs.
    counts: Vec<usize>,
    position: Position,
    latest: VecDeque<TaskId>,
}

impl Census {
    pub(crate) fn tasks(&self, folder: Folder) -> usize {
        self.counts[folder as usize]
    }

    pub(crate) fn runs(&self) -> usize {
        self.counts[Folder::ALL.len()]
    }

    fn touched_since(&self, then: Position) -> Option<impl Iterator<Item = &TaskId>> {
        let behind = self
            .position
            .touches
            .checked_sub(then.touches)
            .filter(|_| then.epoch == self.position.epoch)?;
        Some(self.latest.range(self.latest.len().checked_sub(behind)?..))
    }
}

impl Queue {
    fn counted_folders(&self) -> Vec<RelPath> {
        Folder::ALL
            .iter()
            .map(|folder| self.layout.folder(*folder))
            .chain([self.layout.runs()])
            .collect()
    }

    /// The census of what is committed.
    pub(crate) fn census(&self, view: &View) -> Result<Census> {
        let folders = self.counted_folders();
        if let Some(census) = view
            .index::<Census>(INDEX, &folders)?
            .filter(|census| census.counts.len() == folders.len())
        {
            return Ok(census);
        }
        let view = view.committed();
        let counts = folders.iter().map(|folder| view.count(folder)).collect::<Result<_, _>>()?;
        let stamps =
            folders.iter().map(|folder| view.modified(folder)).collect::<Result<Vec<_>, _>>()?;
        let position = Position { epoch: stamps.into_iter().max().flatten(), touches: 0 };
        Ok(Census { counts, position, latest: VecDeque::new() })
    }

    /// The tasks in a folder, oldest first. Damaged ones are reported and passed over.
    pub fn each_task<'a>(
        &'a self,
        view: &'a View,
        folder: Folder,
    ) -> Result<impl Iterator<Item = Task> + 'a> {
        let ids = view
            .names(&self.layout.folder(folder))?
            .into_iter()
            .filter_map(|name| name.parse().ok());
        Ok(ids.filter_map(move |id| {
            self.read(view, folder, &id).inspect_err(|error| tracing::warn!("{error}")).ok()?
        }))
    }
}

impl QueueTransaction<'_> {
    /// Brings the census up to date with this transaction's changes.
    pub(crate) fn update_census(&mut self) -> Result<()> {
        let folders = self.queue.counted_folders();
        let mut census = self.queue.census(&self.documents)?;
        for (path, exists) in self.documents.changed() {
            let Some(place) =
                folders.iter().position(|folder| path.parent().as_ref() == Some(folder))
            else {
                continue;
            };
            let existed = self.documents.modified(path)?.is_some();
            census.counts[place] =
                (census.counts[place] + usize::from(exists)).saturating_sub(usize::from(existed));
            // A task that is only held or queued is of interest to no selection until it moves on.
            let is_at_rest = Folder::ALL.get(place).is_some_and(|folder| AT_REST.contains(folder));
            let id = path.file_name().strip_suffix(".json").and_then(|name| name.parse().ok());
            if let Some(id) = id.filter(|_| is_at_rest) {
                census.position.touches += 1;
                census.latest.push_back(id);
            }
        }
        census.latest.drain(..census.latest.len().saturating_sub(REMEMBERED_TOUCHES));
        self.documents.put_index(INDEX, folders, &census);
        Ok(())
    }

    /// Like [`Queue::select`], and keeps the answer, so that the next one costs less.
    pub fn select(
        &mut self,
        selection: Selection,
        wanted: impl Fn(&View, Folder, &Task) -> bool,
    ) -> Result<Vec<TaskId>> {
        let selected = self.queue.select(&self.documents, &selection, wanted)?;
        let position = self.queue.census(&self.documents)?.position;
        self.documents.put_index(selection.name, selection.depends_on, &(position, &selected));
        Ok(selected)
    }

    /// Renews the kept answer if there is none, or before it falls too far behind to be of use.
    pub(crate) fn refresh_selection(
        &mut self,
        selection: Selection,
        wanted: impl Fn(&View, Folder, &Task) -> bool,
    ) -> Result<()> {
        let census = self.queue.census(&self.documents)?;
        let known: Option<Kept> = self.documents.index(selection.name, &selection.depends_on)?;
        let behind = known.and_then(|(then, _)| Some(census.touched_since(then)?.count()));
        if behind.is_none_or(|behind| behind > REMEMBERED_TOUCHES / 2) {
            self.select(selection, wanted)?;
        }
        Ok(())
    }

    /// Says that this transaction makes no further task wanted by `selection`.
    pub fn keep_selection(&mut self, selection: Selection) -> Result<()> {
        Ok(self.documents.keep_index(selection.name, selection.depends_on)?)
    }

    /// Adds to a run's record, in a way that changes nothing that is indexed.
    pub fn amend_run(&mut self, path: RelPath, record: &impl Serialize) -> Result<()> {
        self.documents.put(path, record);
        Ok(self.documents.keep_index(Layout::RECENT_RUNS, vec![self.queue.layout.runs()])?)
    }
}

/// Names the kept answer to one question about all tasks.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The name of its index.
    pub name: &'static str,
    /// The folders, besides those of the tasks, in which a change can make a task wanted.
    pub depends_on: Vec<RelPath>,
}

impl Queue {
    /// The tasks at rest (waiting, done, failed or canceled) that are `wanted`, oldest first.
    ///
    /// Given a kept answer, it reads only the tasks in that, and those that have changed since.
    pub fn select(
        &self,
        view: &View,
        selection: &Selection,
        wanted: impl Fn(&View, Folder, &Task) -> bool,
    ) -> Result<Vec<TaskId>> {
        let census = self.census(view)?;
        let known = view.index::<Kept>(selection.name, &selection.depends_on)?;
        let candidates = known.and_then(|(then, ids)| {
            Some(BTreeSet::from_iter(ids.into_iter().chain(census.touched_since(then)?.cloned())))
        });
        let pick = |(folder, task): (Folder, Task)| {
            (AT_REST.contains(&folder) && wanted(view, folder, &task)).then_some(task.id)
        };
        if let Some(ids) = candidates {
            return Ok(ids
                .iter()
                .filter_map(|id| self.find_in(view, id).ok())
                .filter_map(pick)
                .collect());
        }
        let mut selected = Vec::new();
        for folder in AT_REST {
            selected.extend(self.each_task(view, folder)?.filter_map(|task| pick((folder, task))));
        }
        selected.sort();
        Ok(selected)
    }
}
