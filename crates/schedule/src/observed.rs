//! What one tick saw of its queue.

use std::fmt;

use loopgate_core::{Millis, RelPath, TaskId};
use loopgate_queue::{Folder, QueueStatus};
use loopgate_runner::TickStatus;
use serde::{Serialize, Serializer};

use crate::cadence::{Facts, Group};

/// What a wake-up of the scheduler came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The interval has not passed.
    NotDue,
    /// A real tick would run a task.
    WouldRun,
    /// A real tick would find the inbox empty.
    WouldIdle,
    /// The queue was tried.
    Tried(TickStatus),
}

impl Outcome {
    pub(crate) fn group(self) -> Group {
        match self {
            Self::NotDue | Self::WouldRun => Group::Neutral,
            Self::WouldIdle => Group::Idle,
            Self::Tried(status) => status.into(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotDue => f.pad("not_due"),
            Self::WouldRun => f.pad("planned_due"),
            Self::WouldIdle => TickStatus::Empty.fmt(f),
            Self::Tried(status) => status.fmt(f),
        }
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The member `observed` of the state and of a report.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Observed {
    pub(crate) status: Outcome,
    pub(crate) executed: bool,
    pub(crate) due: bool,
    pub(crate) duration_ms: Option<Millis>,
    pub(crate) status_before: QueueStatus,
    pub(crate) status_after: QueueStatus,
    pub(crate) run_path: Option<RelPath>,
    pub(crate) task_id: Option<TaskId>,
}

impl Observed {
    /// A tick that has come to `status` and has changed nothing in the queue.
    pub(crate) fn new(status: Outcome, queue: QueueStatus) -> Self {
        Self {
            status,
            executed: matches!(status, Outcome::Tried(_)),
            due: status != Outcome::NotDue,
            duration_ms: None,
            status_before: queue.clone(),
            status_after: queue,
            run_path: None,
            task_id: None,
        }
    }

    pub(crate) fn facts(&self) -> Facts {
        let after = &self.status_after;
        Facts {
            group: self.status.group(),
            has_backlog: after.count(Folder::Inbox) > 0,
            is_busy: after.locked || after.count(Folder::Active) > 0,
            run_length: self.duration_ms,
        }
    }

    pub(crate) fn emptied_inbox(&self) -> bool {
        self.status_before.count(Folder::Inbox) > 0 && self.status_after.count(Folder::Inbox) == 0
    }
}
