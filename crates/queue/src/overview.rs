//! Read-only reports on a queue.

use std::collections::BTreeMap;

use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_gate::Parked;
use loopgate_store::View;
use serde::Serialize;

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

impl WaitingTask {
    fn of(task: Task, now: Timestamp) -> Self {
        // A task that asks a question may still carry the envelope of an earlier wait.
        let parked =
            task.member::<Parked>(Parked::MEMBER).filter(|parked| parked.signal().is_none());
        let parked = parked.as_ref();
        Self {
            wait_id: parked
                .map(|parked| parked.wait_id.to_string())
                .or_else(|| task.member("waitingGateId")),
            wait_kind: parked
                .map(|parked| parked.kind.to_string())
                .or_else(|| task.member("waitKind")),
            display_state: parked.map_or(&*task.status, |parked| parked.state(now)).to_owned(),
            parked_at: parked
                .map(|parked| parked.parked_at)
                .or_else(|| task.member("waitingSince")),
            reminder_count: parked.map_or(0, |parked| parked.reminder_count),
            escalation_count: parked.map_or(0, |parked| parked.escalation_count),
            authorization_state: parked
                .and_then(|parked| parked.authorization.as_ref()?.get("state").ok()?),
            action_executed: parked.is_some_and(Parked::is_action_executed),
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
        let census = self.census(&view)?;
        let waiting_tasks: Vec<_> = self
            .each_task(&view, Folder::Waiting)?
            .map(|task| WaitingTask::of(task, now))
            .collect();
        let mut waiting_states = BTreeMap::new();
        for task in &waiting_tasks {
            *waiting_states.entry(task.display_state.clone()).or_default() += 1;
        }
        let lock = self.read_lock(&view)?;
        Ok(QueueStatus {
            queue: self.name.clone(),
            queued: census.tasks(Folder::Inbox),
            active: census.tasks(Folder::Active),
            waiting: census.tasks(Folder::Waiting),
            waiting_states,
            waiting_tasks,
            done: census.tasks(Folder::Done),
            failed: census.tasks(Folder::Failed),
            canceled: census.tasks(Folder::Canceled),
            runs: census.runs(),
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
        Ok(self.each_task(&self.view()?, Folder::Inbox)?.take(limit).map(peek).collect())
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
            let fault = |view: &View, name: &String| {
                view.get::<Task>(&folder.json(name)).err().map(|error| error.to_string())
            };
            let faults = self.store.read_each(self.layout.home(), &view.names(&folder)?, fault)?;
            damage.extend(faults.into_iter().flatten());
        }
        Ok(damage)
    }
}
