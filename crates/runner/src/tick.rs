use std::fmt;

use loopgate_core::{Name, RelPath, TaskId};
use loopgate_queue::{QueueLock, Status};
use serde::{Serialize, Serializer};

use crate::job::Job;
use crate::meter::Account;
use crate::record::RunRecord;
use crate::{Event, RunnerError};

/// How a tick ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TickStatus {
    /// The inbox was empty.
    Empty,
    /// Another runner holds the queue.
    Locked,
    /// A task was run.
    Ran(Status),
}

impl TickStatus {
    /// What `run-queue` exits with: 0 if nothing needs attention, 2 if locked, and otherwise 1.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Empty
            | Self::Ran(
                Status::Completed
                | Status::Superseded
                | Status::ProjectInProgress
                | Status::RetryPending
                | Status::InvestigationPending
                | Status::ReplanPending
                | Status::RuntimeInterrupted,
            ) => 0,
            Self::Locked => 2,
            Self::Ran(_) => 1,
        }
    }
}

impl fmt::Display for TickStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Empty => "empty",
            Self::Locked => "locked",
            Self::Ran(status) => status.as_str(),
        })
    }
}

impl Serialize for TickStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What one turn of a runner did.
#[derive(Debug)]
pub struct Tick {
    pub(crate) queue: Name,
    pub(crate) kind: TickKind,
}

#[derive(Debug)]
pub(crate) enum TickKind {
    Empty,
    Locked(QueueLock),
    Ran(Box<Ended>),
}

/// The last run under one lease.
#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) record: RunRecord,
    pub(crate) job: Option<Job>,
    pub(crate) account: Account,
    /// The error that kept the work from being judged.
    pub(crate) fault: Option<RunnerError>,
    pub(crate) cleanup: Cleanup,
}

/// What became of a task's worktree.
#[derive(Debug)]
pub(crate) enum Cleanup {
    Kept,
    /// With the folder of the files that the patch could not carry, if there were any.
    Removed(Option<camino::Utf8PathBuf>),
    Refused(RunnerError),
}

impl Tick {
    /// Its queue.
    pub fn queue(&self) -> &Name {
        &self.queue
    }

    /// How it ended.
    pub fn status(&self) -> TickStatus {
        match &self.kind {
            TickKind::Empty => TickStatus::Empty,
            TickKind::Locked(_) => TickStatus::Locked,
            TickKind::Ran(ended) => TickStatus::Ran(ended.record.status),
        }
    }

    /// The lock that was in the way.
    pub fn lock(&self) -> Option<&QueueLock> {
        if let TickKind::Locked(lock) = &self.kind { Some(lock) } else { None }
    }

    /// The task that was run.
    pub fn task(&self) -> Option<&TaskId> {
        self.record().map(|record| &record.task_id)
    }

    /// The record of the run.
    pub fn run_path(&self) -> Option<&RelPath> {
        self.record().map(|record| &record.run_path)
    }

    /// Why the run was judged as it was.
    pub fn reasons(&self) -> &[String] {
        self.record().map_or(&[], |record| &record.verdict.final_judgement.reasons)
    }

    /// Where its work is, if that is a worktree.
    pub fn worktree(&self) -> Option<&str> {
        self.record()?.activity.worktree.as_ref()?.path.as_deref()
    }

    /// Whether it failed for a reason that would fail every other task too.
    pub(crate) fn needs_login(&self) -> bool {
        matches!(&self.kind, TickKind::Ran(ended) if matches!(ended.fault, Some(RunnerError::LoggedOut { .. })))
    }

    pub(crate) fn record(&self) -> Option<&RunRecord> {
        if let TickKind::Ran(ended) = &self.kind { Some(&ended.record) } else { None }
    }
}

/// A tick as scripts see it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TickJson<'a, Run, Progress> {
    pub(crate) processed: bool,
    pub(crate) queue: &'a Name,
    pub(crate) status: TickStatus,
    pub(crate) exit_code: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lock: Option<&'a QueueLock>,
    pub(crate) task_path: Option<&'a RelPath>,
    pub(crate) run_path: Option<&'a RelPath>,
    pub(crate) run: Option<Run>,
    pub(crate) progress: Progress,
}

impl Serialize for Tick {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let run = self.record();
        let json: TickJson<'_, _, &[Event]> = TickJson {
            processed: run.is_some(),
            queue: &self.queue,
            status: self.status(),
            exit_code: self.status().exit_code(),
            lock: self.lock(),
            task_path: run.map(|run| &run.task_path),
            run_path: self.run_path(),
            run,
            progress: run.map_or(&[], |run| &run.progress),
        };
        json.serialize(serializer)
    }
}
