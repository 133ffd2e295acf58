//! The task file, and how each event changes it.

use std::num::NonZeroU32;

use loopgate_core::json::Unknown;
use loopgate_core::lease::{Fence, Lease};
use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Folder, QueueError, Result, Status};

/// Leaves room for escaping, and for the plans that repeat the body, within the input limit.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// The conversation from which a task came.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// The kind of chat.
    pub channel: Option<String>,
    /// The room or person in it.
    pub target: Option<String>,
    /// The account that received the request.
    pub account: Option<String>,
    /// The message that made it.
    pub message_id: Option<String>,
    /// The message that answers should follow.
    pub reply_to: Option<String>,
    /// Whatever else the file holds.
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Source {
    /// Whether it says nothing of a recipient, as if there were no source.
    pub fn is_empty(&self) -> bool {
        self.channel.is_none() && self.target.is_none()
    }

    /// Whether it names a recipient.
    pub fn is_complete(&self) -> bool {
        [&self.channel, &self.target]
            .iter()
            .all(|part| part.as_ref().is_some_and(|text| !text.trim().is_empty()))
    }

    /// Whether it is the same conversation as `other`, whichever messages the two name.
    pub fn is_same_conversation(&self, other: &Self) -> bool {
        let is_other_account = self
            .account
            .as_ref()
            .zip(other.account.as_ref())
            .is_some_and(|(ours, theirs)| ours != theirs);
        self.is_complete()
            && self.channel == other.channel
            && self.target == other.target
            && !is_other_account
    }
}

/// A task that is about to be queued.
#[derive(Clone, Debug)]
pub struct NewTask {
    title: String,
    body: String,
    /// Where it came from.
    pub source: Option<Source>,
    checks: Vec<String>,
    /// The task that it is a further round of.
    pub revision_of: Option<TaskId>,
    /// Members that a layer above the queue gives meaning to.
    pub members: Unknown,
}

impl NewTask {
    /// A task with this title and body, both trimmed.
    pub fn new(title: &str, body: &str) -> Result<Self> {
        let clean = |part, text: &str| match text.trim() {
            "" => Err(QueueError::Blank(part)),
            text if text.len() > MAX_TEXT_BYTES || text.contains('\0') => {
                Err(QueueError::Unstorable)
            }
            text => Ok(text.to_owned()),
        };
        let (body, title) = (clean("text", body)?, clean("title", title)?);
        Ok(Self {
            title,
            body,
            source: None,
            checks: Vec::new(),
            revision_of: None,
            members: Unknown::default(),
        })
    }

    /// Names commands that the engine runs after the worker, and that must pass.
    pub fn checked_by(self, checks: Vec<String>) -> Result<Self> {
        let is_blank = checks.iter().any(|check| check.trim().is_empty());
        if is_blank { Err(QueueError::Blank("check")) } else { Ok(Self { checks, ..self }) }
    }

    pub(crate) fn id(&self, at: Timestamp) -> TaskId {
        TaskId::new(at, &self.title)
    }

    pub(crate) fn into_task(self, id: TaskId, queue: &Name, now: Timestamp) -> Task {
        Task {
            version: 1,
            id,
            queue: Some(queue.clone()),
            title: self.title,
            body: self.body,
            status: Status::Queued.to_string(),
            enqueued_at: Some(now),
            source: self.source,
            checks: self.checks,
            started_at: None,
            finished_at: None,
            attempts: None,
            run_path: None,
            fence: None,
            lease: None,
            requeued_at: None,
            runtime_session_generation: None,
            runtime_recovery_count: None,
            orphan_recovery_count: None,
            project_continuation_count: None,
            project_continued_at: None,
            revision_of: self.revision_of,
            members: self.members,
        }
    }
}

/// A task, as its file holds it.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task object")]
pub struct Task {
    #[serde(default = "first_version")]
    version: u32,
    /// Its id, which is also the name of its file.
    pub id: TaskId,
    queue: Option<Name>,
    /// Its title.
    #[serde(default)]
    pub title: String,
    /// What is asked.
    pub body: String,
    /// Text, because other programs may use words that we do not know.
    #[serde(default)]
    pub(crate) status: String,
    /// When it was first queued.
    pub enqueued_at: Option<Timestamp>,
    /// Where it came from.
    pub source: Option<Source>,
    /// Commands that the engine runs after the worker, and that must pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    pub(crate) started_at: Option<Timestamp>,
    pub(crate) finished_at: Option<Timestamp>,
    /// How often its worker has been started.
    pub attempts: Option<u32>,
    /// The record of its latest run.
    pub run_path: Option<RelPath>,
    /// The token of its latest lease.
    pub fence: Option<Fence>,
    pub(crate) lease: Option<Lease>,
    pub(crate) requeued_at: Option<Timestamp>,
    runtime_session_generation: Option<u32>,
    runtime_recovery_count: Option<u32>,
    pub(crate) orphan_recovery_count: Option<u32>,
    project_continuation_count: Option<u32>,
    project_continued_at: Option<Timestamp>,
    /// The task that it is a further round of.
    pub revision_of: Option<TaskId>,
    /// The members that no rule of the queue reads.
    #[serde(flatten)]
    pub members: Unknown,
}

fn first_version() -> u32 {
    1
}

/// What becomes of a task when its holder lets go of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It goes to the folder for this status.
    Filed(Status),
    /// Its worker was cut off. It returns to the inbox, for a new session.
    Interrupted,
    /// Its runner was told to stop, which is no fault of the task. It returns to the inbox.
    Released,
    /// Its project goes on. It returns to the inbox, behind the tasks that are there.
    Continues {
        /// How many steps one session of the worker may take.
        session_steps: NonZeroU32,
    },
}

impl Ending {
    /// The status of the run that ends so.
    pub fn status(self) -> Status {
        match self {
            Self::Filed(status) => status,
            Self::Interrupted | Self::Released => Status::RuntimeInterrupted,
            Self::Continues { .. } => Status::ProjectInProgress,
        }
    }
}

pub(crate) fn increment(counter: &mut Option<u32>) -> u32 {
    *counter.insert(counter.unwrap_or(0).saturating_add(1))
}

impl Task {
    /// Its status, if that is one we know.
    pub fn status(&self) -> Option<Status> {
        self.status.parse().ok()
    }

    /// Its status as its file has it.
    pub fn status_word(&self) -> &str {
        &self.status
    }

    /// The lease of the runner that holds it.
    pub fn lease(&self) -> Option<&Lease> {
        self.lease.as_ref()
    }

    /// When it was last queued, started or finished.
    pub fn moved_at(&self) -> Option<Timestamp> {
        self.enqueued_at.max(self.started_at).max(self.finished_at).max(self.requeued_at)
    }

    /// When a person last sent it back after it had ended.
    pub fn revived_at(&self) -> Option<Timestamp> {
        let had_ended =
            matches!(self.member("requeuedFrom"), Some(Folder::Failed | Folder::Canceled));
        self.requeued_at.filter(|_| had_ended).or_else(|| self.member("revivedAt"))
    }

    /// Counts up each time the worker should start a fresh session.
    pub fn session_generation(&self) -> u32 {
        self.runtime_session_generation.unwrap_or(0)
    }

    /// How often it was started again after its worker was cut off.
    pub fn recoveries(&self) -> u32 {
        self.runtime_recovery_count.unwrap_or(0)
    }

    /// How often it went back to the inbox with its project in progress.
    pub fn continuations(&self) -> u32 {
        self.project_continuation_count.unwrap_or(0)
    }

    /// Notes a finished run, in which the worker was started `dispatches` times.
    pub fn record_run(&mut self, path: RelPath, dispatches: u32, now: Timestamp) {
        self.run_path = Some(path);
        self.attempts = Some(self.attempts.unwrap_or(0).saturating_add(dispatches));
        self.finished_at = Some(now);
    }

    /// The time in the id of a run that starts `now`.
    ///
    /// Runs are ordered by their ids, so it is after that of the last, even if the clock went back.
    pub fn next_run_stamp(&self, now: Timestamp) -> Timestamp {
        let last = || {
            let (stamp, _) = self.run_path.as_ref()?.file_name().split_once('_')?;
            Timestamp::from_stamp(stamp)
        };
        last().map_or(now, |last: Timestamp| now.max(last + loopgate_core::Millis(1)))
    }

    /// Its place in line. This is never before its id.
    pub(crate) fn turn(&self) -> String {
        let after_step = self.project_continued_at.map(|at| format!("{}~", at.stamp()));
        after_step.unwrap_or_default().max(self.id.to_string())
    }

    /// Gives it a status, and tells which folder goes with that.
    pub(crate) fn file_as(&mut self, status: Status) -> Folder {
        let folder = status.folder();
        self.status = if folder == Folder::Inbox { Status::Queued } else { status }.to_string();
        self.lease = None;
        folder
    }

    pub(crate) fn end(&mut self, ending: Ending, now: Timestamp) {
        match ending {
            Ending::Filed(_) | Ending::Released => {}
            Ending::Interrupted => {
                increment(&mut self.runtime_recovery_count);
                increment(&mut self.runtime_session_generation);
                self.members.set("runtimeInterruptedAt", &now);
            }
            Ending::Continues { session_steps } => {
                self.project_continued_at = Some(now);
                // An accepted step shows that the runtime works again.
                self.runtime_recovery_count = None;
                if increment(&mut self.project_continuation_count) % session_steps == 0 {
                    increment(&mut self.runtime_session_generation);
                    self.members.set("sessionRotatedAt", &now);
                    self.members.set("sessionRotationReason", &"bounded_tick_limit");
                }
            }
        }
    }

    pub(crate) fn note_requeue(&mut self, from: Folder, now: Timestamp) {
        // A recovery, or the end of a wait, must not hide that a person had sent it back.
        let revived_at = self.revived_at();
        self.members.set("revivedAt", &revived_at);
        self.requeued_at = Some(now);
        self.members.set("requeuedFrom", &from);
    }

    /// A person who sends a task back also grants it its limits afresh.
    pub(crate) fn reset_limits(&mut self) {
        self.runtime_recovery_count = None;
        self.orphan_recovery_count = None;
        self.project_continuation_count = None;
    }

    /// A member that is only shown, and so may be left out of a report if it is malformed.
    pub fn member<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        let member = self.members.get::<Option<T>>(name);
        member
            .inspect_err(|error| tracing::warn!("in the task {}, {error}", self.id))
            .ok()
            .flatten()
            .flatten()
    }
}
