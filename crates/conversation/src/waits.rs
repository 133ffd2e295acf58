//! Parks a task, keeps people mindful of it, and resumes it on a verified signal.

use loopgate_check::CommandResult;
use loopgate_core::json::{self, Unknown};
use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_gate::{Due, Parked, WaitKind, WaitPolicy};
use loopgate_queue::{Folder, QueueError, QueueTransaction, Status, Task};
use loopgate_runner::{Result, RunnerError};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::{Conversation, Delivery, Notice, Outbox, Row, Scan, ScanOptions, wording};

/// A wait that is to begin.
#[derive(Clone, Debug)]
pub struct Park {
    /// What it is for.
    pub kind: WaitKind,
    /// The same in words.
    pub reason: String,
    /// Its name, by default the task's id and the time.
    pub wait_id: Option<Name>,
    /// The action that must not happen twice, by default its name.
    pub execution_key: Option<String>,
    /// What the task is allowed to do, by default what its last wait recorded.
    pub authorization: Option<Unknown>,
    /// When people hear of it.
    pub policy: WaitPolicy,
}

/// A task after it was parked or resumed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaitReport {
    /// `parked`, `already_parked`, `verified_and_requeued` or `already_resumed`.
    pub outcome: &'static str,
    /// The task.
    pub task: Task,
    /// Its file.
    pub file: RelPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    signal_sha256: Option<String>,
}

/// A wait, and the notice that is due for it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reminder {
    wait_id: Name,
    state: String,
    #[serde(flatten)]
    due: Option<Due>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<RelPath>,
}

#[derive(Serialize)]
struct Evidence<'a> {
    version: u32,
    queue: &'a Name,
    task_id: &'a TaskId,
    wait_id: &'a Name,
    parked_at: Timestamp,
    #[serde(flatten)]
    due: Due,
    status: Delivery,
    notified_at: Timestamp,
    result: Option<&'a CommandResult>,
}

/// What is read back of [`Evidence`].
#[derive(Deserialize)]
struct StoredEvidence {
    task_id: TaskId,
    /// Absent from the files of an adopted workspace.
    parked_at: Option<Timestamp>,
    status: Delivery,
    notified_at: Timestamp,
}

impl StoredEvidence {
    /// Whether it proves a send for this very wait, whose name an earlier one may have had.
    fn proves_send(&self, task: &Task, parked: &Parked) -> bool {
        let is_this_wait = match self.parked_at {
            Some(parked_at) => parked_at == parked.parked_at,
            None => self.notified_at >= parked.parked_at,
        };
        self.status == Delivery::Sent && self.task_id == task.id && is_this_wait
    }
}

/// Counts a notice in the wait `parked`, unless that has ended or given way to another.
fn count_notice(
    change: &mut QueueTransaction<'_>,
    id: &TaskId,
    parked: &Parked,
    due: Due,
    sent_at: Timestamp,
) -> Result<()> {
    let (folder, mut task) = change.find(id)?;
    let is_same =
        |stored: &Parked| stored.wait_id == parked.wait_id && stored.parked_at == parked.parked_at;
    if let Some(mut stored) =
        open_wait(&task).filter(|stored| folder == Folder::Waiting && is_same(stored))
    {
        stored.record(due, sent_at);
        task.members.set(Parked::MEMBER, &stored);
        change.update(folder, &task);
    }
    Ok(())
}

fn open_wait(task: &Task) -> Option<Parked> {
    task.member::<Parked>(Parked::MEMBER).filter(|parked| parked.signal().is_none())
}

impl Conversation<'_> {
    /// Makes a task wait. `now` stands in for the clock.
    pub fn park(&self, id: &TaskId, park: Park, now: Option<Timestamp>) -> Result<WaitReport> {
        let mut change = self.queue.begin()?;
        let (folder, mut task) = change.find(id)?;
        let report = |outcome, task| WaitReport {
            outcome,
            task,
            file: self.queue.layout().task(Folder::Waiting, id),
            signal_sha256: None,
        };
        match folder {
            Folder::Waiting if open_wait(&task).is_some() => {
                return Ok(report("already_parked", task));
            }
            Folder::Inbox | Folder::Waiting | Folder::Failed => {}
            Folder::Active | Folder::Done | Folder::Canceled => {
                return Err(
                    QueueError::WrongFolder { task: task.id, folder, action: "parked" }.into()
                );
            }
        }
        let now = now.unwrap_or(change.documents.now());
        let by_default = || {
            format!("{id}.{}", now.stamp()).parse().map_err(|_| {
                RunnerError::refused_unless(
                    "the task's id is too long to name the wait",
                    "Give --wait-id.",
                )
            })
        };
        let wait_id = park.wait_id.map_or_else(by_default, Ok)?;
        let mut parked =
            Parked::new(wait_id, park.kind, park.reason, park.policy, park.execution_key, now);
        parked.authorization =
            park.authorization.or_else(|| task.member::<Parked>(Parked::MEMBER)?.authorization);
        task.members.set(Parked::MEMBER, &parked);
        // A value that nests almost to the reader's limit passes it inside the task.
        json::parse::<Task>(&json::render(&task)).map_err(|error| {
            RunnerError::refused(format!("the parked task could not be read back: {error}"))
        })?;
        change.refile(folder, &mut task, Status::Parked);
        change.commit()?;
        Ok(report("parked", task))
    }

    /// Returns a parked task to the inbox, on a `signal` that the caller has verified. A repeat changes nothing.
    pub fn resume(&self, id: &TaskId, signal: &str, now: Option<Timestamp>) -> Result<WaitReport> {
        if signal.trim().is_empty() {
            return Err(RunnerError::refused("the recovery signal is blank"));
        }
        let mut change = self.queue.begin()?;
        let (folder, mut task) = change.find(id)?;
        let not_parked =
            || RunnerError::refused(format!("the task {id} is in {folder}/, and is not parked"));
        let mut parked: Parked = task.member(Parked::MEMBER).ok_or_else(not_parked)?;
        let (outcome, file) =
            match (parked.resume(signal, now.unwrap_or(change.documents.now())), folder) {
                (false, _) => ("already_resumed", self.queue.layout().task(folder, id)),
                (true, Folder::Waiting) => {
                    task.members.set(Parked::MEMBER, &parked);
                    ("verified_and_requeued", change.wake(&mut task))
                }
                (true, _) => return Err(not_parked()),
            };
        change.commit()?;
        Ok(WaitReport { outcome, task, file, signal_sha256: parked.signal().map(str::to_owned) })
    }

    /// Sends the reminders and escalations that are due.
    pub fn remind(
        &self,
        options: ScanOptions<'_>,
        now: Option<Timestamp>,
    ) -> Result<Scan<Reminder>> {
        let outbox = self.outbox(options)?;
        let (view, now) = (self.queue.view()?, now.unwrap_or(self.workspace.store().now()));
        let waits = self
            .queue
            .each_task(&view, Folder::Waiting)?
            .filter_map(|task| Some((open_wait(&task)?, task)));
        let rows = waits
            .map(|(parked, task)| self.remind_of(outbox.as_ref(), &view, &task, &parked, now))
            .collect::<Result<_>>()?;
        Ok(self.scan(options, rows))
    }

    fn remind_of(
        &self,
        outbox: Option<&Outbox<'_>>,
        view: &View,
        task: &Task,
        parked: &Parked,
        now: Timestamp,
    ) -> Result<Row<Reminder>> {
        let wait_id = &parked.wait_id;
        let reminder = Reminder {
            wait_id: wait_id.clone(),
            state: parked.state(now).to_owned(),
            due: parked.due(now),
            evidence: None,
        };
        let Some(due) = reminder.due else {
            return Ok(Row::new(task.id.clone(), reminder, Delivery::Throttled));
        };
        let name = format!("{}.{wait_id}.{}.{}", task.id, due.kind, due.sequence);
        let folder = self.queue.layout().home().join("wait-notifications");
        let path = folder.json(loopgate_core::text::tail(&name, 240));
        // Evidence that cannot be read costs a repeat, under the same id.
        let earlier = view.get::<StoredEvidence>(&path).ok().flatten();
        if let Some(earlier) = earlier.filter(|earlier| earlier.proves_send(task, parked)) {
            if outbox.is_some() {
                let mut change = self.queue.begin()?;
                count_notice(&mut change, &task.id, parked, due, earlier.notified_at)?;
                change.commit()?;
            }
            let reminder = Reminder { evidence: Some(path), ..reminder };
            return Ok(Row::new(task.id.clone(), reminder, Delivery::AlreadyNotified));
        }
        let notice = Notice {
            // A name can be used again for a later wait.
            id: format!("{name}.{}", parked.parked_at.stamp()),
            message: wording::wait(self.language, self.queue.name(), task, parked, due),
            source: task.source.clone().filter(|source| !source.is_empty()),
            variables: Notice::about(task, Status::Parked.as_str()),
        };
        let mut row = Row::send(task.id.clone(), reminder, outbox, notice);
        if row.outcome != Delivery::Sent {
            return Ok(row);
        }
        let mut change = self.queue.begin()?;
        // The task may have been resumed, or even parked again, during the send.
        count_notice(&mut change, &task.id, parked, due, now)?;
        let (queue, result) = (self.queue.name(), row.result.as_ref());
        let evidence = Evidence {
            version: 1,
            queue,
            task_id: &task.id,
            wait_id,
            parked_at: parked.parked_at,
            due,
            status: row.outcome,
            notified_at: now,
            result,
        };
        change.documents.put(path.clone(), &evidence);
        change.commit()?;
        row.subject.evidence = Some(path);
        Ok(row)
    }
}
