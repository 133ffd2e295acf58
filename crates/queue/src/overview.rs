//! Read-only reports on a queue.

use std::collections::BTreeMap;

use loopgate_core::{Millis, Name, RelPath, TaskId, Timestamp};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::{Folder, Queue, Result, Task};

/// How many tasks are in each state, and who runs the queue.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueStatus {
    /// The queue.
    pub queue: Name,
    queued: usize,
    active: usize,
    waiting: usize,
    waiting_states: BTreeMap<String, usize>,
    /// The tasks that wait.
    pub waiting_tasks: Vec<WaitingTask>,
    done: usize,
    failed: usize,
    canceled: usize,
    /// How many runs are recorded.
    pub runs: usize,
    /// Whether a live runner holds `queue.lock`.
    pub locked: bool,
    lock_expires_at: Option<Timestamp>,
    /// The process that `queue.lock` names.
    pub lock_pid: Option<u32>,
    lock_owner_alive: bool,
}

impl QueueStatus {
    /// How many tasks are in `folder`.
    pub fn count(&self, folder: Folder) -> usize {
        match folder {
            Folder::Inbox => self.queued,
            Folder::Active => self.active,
            Folder::Waiting => self.waiting,
            Folder::Done => self.done,
            Folder::Failed => self.failed,
            Folder::Canceled => self.canceled,
        }
    }
}

/// A task in `waiting/`, and what it waits for.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaitingTask {
    /// Its id.
    pub task_id: TaskId,
    status: String,
    wait_id: Option<String>,
    wait_kind: Option<String>,
    /// Where the wait stands.
    pub display_state: String,
    parked_at: Option<Timestamp>,
    reminder_count: u32,
    escalation_count: u32,
    authorization_state: Option<String>,
    action_executed: bool,
}

/// What a report needs of a task's `parked` member.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Parked {
    wait_id: Option<String>,
    kind: Option<String>,
    state: Option<String>,
    parked_at: Option<Timestamp>,
    policy: WaitPolicy,
    reminder_count: u32,
    escalation_count: u32,
    authorization: Option<Authorization>,
    execution_boundary: ExecutionBoundary,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WaitPolicy {
    timeout_ms: Option<Millis>,
}

#[derive(Deserialize)]
struct Authorization {
    state: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExecutionBoundary {
    action_executed: bool,
}

impl WaitingTask {
    fn of(task: Task, now: Timestamp) -> Self {
        let parked: Parked = task.member("parked").unwrap_or_default();
        let deadline = parked.parked_at.zip(parked.policy.timeout_ms).map(|(at, limit)| at + limit);
        let overdue =
            parked.escalation_count > 0 || deadline.is_some_and(|deadline| deadline <= now);
        let state = if overdue { Some("timed_out_or_escalated".to_owned()) } else { parked.state };
        Self {
            wait_id: parked.wait_id.or_else(|| task.member("waitingGateId")),
            wait_kind: parked.kind.or_else(|| task.member("waitKind")),
            display_state: state.unwrap_or_else(|| task.status.clone()),
            parked_at: parked.parked_at.or_else(|| task.member("waitingSince")),
            reminder_count: parked.reminder_count,
            escalation_count: parked.escalation_count,
            authorization_state: parked.authorization.and_then(|granted| granted.state),
            action_executed: parked.execution_boundary.action_executed,
            task_id: task.id,
            status: task.status,
        }
    }
}

/// A task in the inbox.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Peek {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub title: String,
    status: String,
    attempts: u32,
    enqueued_at: Option<Timestamp>,
    file: RelPath,
}

impl Queue {
    /// Counts the tasks.
    pub fn status(&self) -> Result<QueueStatus> {
        let (view, now) = (self.view()?, self.store.now());
        let count = |folder| view.count(&self.layout.folder(folder));
        let waiting_tasks: Vec<_> =
            self.readable(&view, Folder::Waiting)?.map(|task| WaitingTask::of(task, now)).collect();
        let mut waiting_states = BTreeMap::new();
        for task in &waiting_tasks {
            *waiting_states.entry(task.display_state.clone()).or_default() += 1;
        }
        let lock = self.read_lock(&view)?;
        Ok(QueueStatus {
            queue: self.name.clone(),
            queued: count(Folder::Inbox)?,
            active: count(Folder::Active)?,
            waiting: count(Folder::Waiting)?,
            waiting_states,
            waiting_tasks,
            done: count(Folder::Done)?,
            failed: count(Folder::Failed)?,
            canceled: count(Folder::Canceled)?,
            runs: view.count(&self.layout.runs())?,
            locked: lock.as_ref().is_some_and(|lock| lock.is_live(now, &*self.processes)),
            lock_expires_at: lock.as_ref().map(|lock| lock.expires_at),
            lock_pid: lock.as_ref().map(|lock| lock.owner.pid),
            lock_owner_alive: lock.is_some_and(|lock| !self.processes.has_ended(&lock.owner)),
        })
    }

    /// The oldest `limit` tasks in the inbox.
    pub fn peek(&self, limit: usize) -> Result<Vec<Peek>> {
        let peek = |task: Task| Peek {
            file: self.layout.task(Folder::Inbox, &task.id),
            attempts: task.attempts.unwrap_or(0),
            enqueued_at: task.enqueued_at,
            id: task.id,
            title: task.title,
            status: task.status,
        };
        Ok(self.readable(&self.view()?, Folder::Inbox)?.take(limit).map(peek).collect())
    }

    /// Reads every task, and describes each file that is damaged or was set aside.
    pub fn damage(&self) -> Result<Vec<String>> {
        let view = self.view()?;
        let aside = self.layout.home().join("damaged");
        let mut damage: Vec<_> = view
            .entries(&aside)?
            .iter()
            .map(|name| format!("{aside}/{name} was set aside"))
            .collect();
        for folder in Folder::ALL.iter().map(|folder| self.layout.folder(*folder)) {
            let errors = view
                .names(&folder)?
                .into_iter()
                .filter_map(|name| view.get::<Task>(&folder.json(name)).err());
            damage.extend(errors.map(|error| error.to_string()));
        }
        Ok(damage)
    }

    /// The tasks in a folder, oldest first. Damaged ones are reported and passed over.
    fn readable<'a>(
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
