//! The counts of a project's queues.

use loopgate_queue::{Folder, QueueStatus};
use serde::Serialize;

use crate::ProjectQueue;

/// A queue, and how it stands.
#[derive(Clone, Debug, Serialize)]
pub struct QueueSummary {
    /// The config's entry for it.
    #[serde(flatten)]
    pub entry: ProjectQueue,
    /// Its counts.
    pub status: QueueStatus,
}

/// The counts of all of a project's queues.
#[derive(Clone, Debug, Serialize)]
pub struct Totals {
    queued: usize,
    pub(crate) active: usize,
    pub(crate) waiting: usize,
    done: usize,
    pub(crate) failed: usize,
    canceled: usize,
    runs: usize,
    pub(crate) locked: usize,
}

impl Totals {
    pub(crate) fn of(queues: &[QueueSummary]) -> Self {
        let each = || queues.iter().map(|queue| &queue.status);
        let tasks = |folder| each().map(|status| status.count(folder)).sum();
        Self {
            queued: tasks(Folder::Inbox),
            active: tasks(Folder::Active),
            waiting: tasks(Folder::Waiting),
            done: tasks(Folder::Done),
            failed: tasks(Folder::Failed),
            canceled: tasks(Folder::Canceled),
            runs: each().map(|status| status.runs).sum(),
            locked: each().filter(|status| status.locked).count(),
        }
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { queued, active, waiting, done, failed, canceled, .. } = self;
        write!(f, "{queued} queued, {active} active, {waiting} waiting, ")?;
        write!(f, "{done} done, {failed} failed, {canceled} canceled")
    }
}
