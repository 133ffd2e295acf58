//! Tells a task's source how its run is going: the milestones in order, a heartbeat, and each new checkpoint.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use loopgate_core::json::{self, Unknown};
use loopgate_core::{Millis, Name, Period, RelPath, RunId, TaskId, Timestamp};
use loopgate_queue::{Source, Task};
use loopgate_runner::{Event, Phase, QueueConfig, Result, TaskFiles};
use serde::{Deserialize, Serialize};

use crate::{Conversation, Notice, Outbox, warn_on, wording};

const HEARTBEAT: Millis = Millis::minutes(5);
const CHECKPOINT_POLL: Millis = Millis::seconds(2);
const PENDING: &str = "pending";

/// One file in a task's `progress_notifications` folder. It is written before the send and after it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ledger {
    version: u32,
    id: String,
    task_id: TaskId,
    queue: Name,
    event: Unknown,
    message: String,
    attempted_at: Timestamp,
    outcome: String,
    exit_code: Option<i32>,
}

/// A run that is being reported.
struct Live {
    task: Task,
    run: RunId,
    sent: u32,
    attempt: u32,
    /// While the worker runs: since when, and how many heartbeats there have been.
    working: Option<(Instant, u64)>,
    checkpoints: HashSet<String>,
}

pub(crate) struct Milestones<'a> {
    conversation: &'a Conversation<'a>,
    command: String,
    heartbeat: Millis,
    poll: Millis,
    /// Held during each send, which is what keeps the notices in order.
    runs: Mutex<HashMap<TaskId, Live>>,
}

fn is_milestone(event: &Event) -> bool {
    matches!(
        (event.phase, event.status),
        (Phase::Queue, "activated")
            | (Phase::Planning, "dev_plan")
            | (Phase::Dispatch, "running" | "waiting")
            | (Phase::Preflight | Phase::Dispatch | Phase::Verification, "passed" | "failed")
            | (Phase::Acceptance | Phase::FinalJudge, _)
    )
}

impl<'a> Milestones<'a> {
    pub(crate) fn new(conversation: &'a Conversation<'a>, config: &QueueConfig) -> Option<Self> {
        Some(Self {
            conversation,
            command: Outbox::usable(config.progress_notify_command.as_deref())?.to_owned(),
            heartbeat: config.progress_heartbeat_ms.map_or(HEARTBEAT, Period::get),
            poll: config.checkpoint_poll_ms.map_or(CHECKPOINT_POLL, Period::get),
            runs: Mutex::default(),
        })
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<TaskId, Live>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks in on the running workers for as long as `work` takes.
    pub(crate) fn watching<T>(&self, work: impl FnOnce() -> T) -> T {
        let (working, ended) = channel::<()>();
        let interval = Duration::from(self.poll.min(self.heartbeat));
        std::thread::scope(|threads| {
            threads.spawn(move || {
                while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    self.runs().values_mut().for_each(|live| warn_on(self.look_in(live)));
                }
            });
            let outcome = work();
            drop(working);
            outcome
        })
    }

    pub(crate) fn hear(&self, event: &Event) -> Result<()> {
        let Some((id, run)) = event.task_id.as_ref().zip(event.run_id.as_ref()) else {
            return Ok(());
        };
        let mut runs = self.runs();
        match (event.phase, event.status) {
            (Phase::Queue, "activated") => {
                runs.extend(self.begin(id, run)?.map(|live| (id.clone(), live)))
            }
            (Phase::Queue, _) => drop(runs.remove(id)),
            _ => {}
        }
        let Some(live) = runs.get_mut(id).filter(|_| is_milestone(event)) else { return Ok(()) };
        let mut details = Unknown::default();
        if event.phase == Phase::Dispatch {
            self.look_in(live)?;
            live.working = (event.status == "running").then(|| (Instant::now(), 0));
            live.attempt += u32::from(live.working.is_some());
            details.set("attempt", &live.attempt);
        }
        let detail = (event.phase == Phase::Dispatch).then(|| live.attempt.to_string());
        self.send(live, event, detail, details)
    }

    /// Starts on a run whose task has a recipient, after sending what a crash left unsent.
    fn begin(&self, id: &TaskId, run: &RunId) -> Result<Option<Live>> {
        let queue = &self.conversation.queue;
        let (_, task) = queue.find(id)?;
        if !task.source.as_ref().is_some_and(Source::is_complete) {
            return Ok(None);
        }
        let (view, folder) = (queue.view()?, self.ledgers(id));
        for path in view.names(&folder)?.iter().map(|name| folder.json(name)) {
            if let Some(ledger) =
                view.get::<Ledger>(&path).ok().flatten().filter(|ledger| ledger.outcome == PENDING)
            {
                self.deliver(&task, path, ledger)?;
            }
        }
        let checkpoints =
            view.names(&TaskFiles::new(queue.layout(), id).checkpoints())?.into_iter().collect();
        Ok(Some(Live { task, run: run.clone(), sent: 0, attempt: 0, working: None, checkpoints }))
    }

    fn look_in(&self, live: &mut Live) -> Result<()> {
        let Some((since, beats)) = live.working else { return Ok(()) };
        let queue = &self.conversation.queue;
        let (at, task_id) = (self.conversation.workspace.store().now(), Some(live.task.id.clone()));
        let event = |phase, status, message| Event {
            at,
            phase,
            status,
            message,
            task_id: task_id.clone(),
            run_id: None,
            output: None,
        };
        for checkpoint in
            TaskFiles::new(queue.layout(), &live.task.id).read_checkpoints(&queue.view()?)?
        {
            if checkpoint.is_readable() && live.checkpoints.insert(checkpoint.file().to_owned()) {
                let mut details = Unknown::default();
                details.set("checkpointId", &checkpoint.id());
                details.set("checkpointFile", &format!("{}.json", checkpoint.file()));
                details.set("checkpointStatus", &checkpoint.status());
                let message = format!(
                    "{}: {}",
                    checkpoint.id(),
                    loopgate_core::text::head(checkpoint.summary(), 1000)
                );
                let detail = format!("{}.json", loopgate_core::text::head(checkpoint.file(), 40));
                self.send(
                    live,
                    &event(Phase::Acceptance, "checkpoint_update", message),
                    Some(detail),
                    details,
                )?;
            }
        }
        let elapsed = Millis::from(since.elapsed());
        let due = elapsed.0 / self.heartbeat.0;
        if due > beats {
            live.working = Some((since, due));
            let mut details = Unknown::default();
            details.set("heartbeat", &(beats + 1));
            details.set("attempt", &live.attempt);
            details.set("elapsedMs", &elapsed);
            let heartbeat = event(
                Phase::Dispatch,
                "heartbeat",
                format!("The worker has been running for {elapsed}."),
            );
            self.send(live, &heartbeat, Some((beats + 1).to_string()), details)?;
        }
        Ok(())
    }

    fn ledgers(&self, task: &TaskId) -> RelPath {
        TaskFiles::new(self.conversation.queue.layout(), task).progress_notices()
    }

    fn send(
        &self,
        live: &mut Live,
        event: &Event,
        detail: Option<String>,
        details: Unknown,
    ) -> Result<()> {
        let Conversation { queue, language, .. } = self.conversation;
        live.sent += 1;
        let mut ledger = Ledger {
            version: 1,
            id: format!("{}.{}", live.run, live.sent),
            task_id: live.task.id.clone(),
            queue: queue.name().clone(),
            event: Unknown::of(event),
            message: wording::milestone(*language, queue.name(), &live.task, &event.message),
            attempted_at: event.at,
            outcome: PENDING.to_owned(),
            exit_code: None,
        };
        ledger.event.extend(details);
        let name = [event.phase.to_string(), event.status.to_owned()]
            .into_iter()
            .chain(detail)
            .collect::<Vec<_>>()
            .join("-");
        let mut change = queue.begin()?;
        let mut path = self.ledgers(&live.task.id).json(&name);
        // A later run, or a second check, has a ledger of its own.
        if change.documents.exists(&path)? {
            let stamp = live.run.as_str().split('_').next().unwrap_or_default();
            path = self.ledgers(&live.task.id).json(format_args!("{name}.{stamp}.{}", live.sent));
        }
        change.documents.put(path.clone(), &ledger);
        change.commit()?;
        self.deliver(&live.task, path, ledger)
    }

    fn deliver(&self, task: &Task, path: RelPath, mut ledger: Ledger) -> Result<()> {
        let Conversation { workspace, queue, .. } = self.conversation;
        let variables = [
            ("EVENT", json::line(&ledger.event)),
            ("TASK_ID", task.id.to_string()),
            ("QUEUE", queue.name().to_string()),
        ];
        let variables =
            variables.map(|(name, value)| (format!("LOOP_PROGRESS_{name}"), value)).into();
        let notice = Notice {
            id: ledger.id.clone(),
            message: ledger.message.clone(),
            source: task.source.clone(),
            variables,
        };
        let result = Outbox::open(workspace, queue, &self.command)?.send(&notice);
        ledger.outcome = if result.succeeded() { "sent" } else { "failed" }.to_owned();
        ledger.exit_code = Some(result.exit_code);
        let mut change = queue.begin()?;
        change.documents.put(path, &ledger);
        Ok(change.commit()?)
    }
}
