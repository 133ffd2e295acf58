//! Looks at one queue: its tasks, its runner and its scheduler.

use std::io::Read;

use loopgate_core::json::Unknown;
use loopgate_core::{Millis, Name, Timestamp, text};

use loopgate_queue::{Folder, Layout, Queue};
use loopgate_runner::{Questions, TaskFiles, Workspace, cadence, queue_configs_folder};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::reading::{Reading, Warning};
use crate::shelf::Shelves;
use crate::task::TaskSummary;
use crate::{Need, NeedKind, Running, State, Subject, needs};

/// How late a scheduler may be, where its config sets no limit.
const GRACE: Millis = Millis::minutes(15);
const LOG_TAIL_BYTES: u64 = 16 << 10;

pub(crate) struct QueueSurvey<'a> {
    pub(crate) queue: Queue,
    /// Each with its filed state.
    pub(crate) tasks: Vec<(&'a TaskSummary, State)>,
    pub(crate) scheduler: Option<Scheduler>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Scheduler {
    generated_at: Option<Timestamp>,
    pub(crate) next_run_at: Option<Timestamp>,
    #[serde(flatten)]
    rest: Unknown,
}

/// A loop has a folder in the same place, but none for tasks.
pub(crate) fn exists(workspace: &Workspace, name: &Name) -> bool {
    let layout = Layout::new(name);
    let mut paths = Folder::ALL
        .iter()
        .map(|folder| layout.folder(*folder))
        .chain([cadence::state_path(&layout)]);
    let view = workspace.store().view(layout.home());
    // One that cannot be opened is surveyed, so that it is named.
    paths.any(|path| view.as_ref().map_or(true, |view| view.exists(&path).unwrap_or(true)))
}

pub(crate) fn survey<'a>(
    reading: &mut Reading<'_>,
    name: &Name,
    shelves: &'a mut Shelves,
) -> Option<QueueSurvey<'a>> {
    let (workspace, now) = (reading.workspace, reading.now);
    let queue = workspace.queue(name.clone());
    let view = reading.view(queue.layout().home())?;
    for &folder in Folder::ALL {
        let shelf = shelves.entry(folder).or_default();
        let refreshed = shelf.refresh(workspace, &queue, &view, folder, now);
        reading.sound(&queue.layout().folder(folder), refreshed);
        shelf.damage().for_each(|damage| reading.warn(damage.clone()));
    }
    let aside = queue.layout().home().join("damaged");
    for name in reading.sound(&aside, view.entries(&aside)).unwrap_or_default() {
        let message = "The runner could not read it, and set it aside. Mend it and move it back.";
        reading.warn(Warning::damage(&aside.join(name), &message));
    }
    let secrets = Questions::of(queue.layout()).secrets();
    for name in reading.sound(&secrets, view.entries(&secrets)).unwrap_or_default() {
        let bytes = view.bytes(&secrets.join(name)).ok().flatten();
        reading.secrets.extend(bytes.and_then(|bytes| String::from_utf8(bytes).ok()));
    }

    // Without a lease, a task belongs to whoever holds the queue's lock.
    let is_orphan = |task: &TaskSummary| {
        task.folder == Folder::Active
            && task.lease.as_ref().map_or_else(
                || !is_locked(&queue),
                |lease| lease.is_dead(now, &*workspace.processes()),
            )
    };
    let tasks = shelves.values().flat_map(|shelf| shelf.tasks());
    let tasks = tasks.map(|task| (task, task.filed_state(is_orphan(task), now))).collect();
    let scheduler = reading.get(&view, &cadence::state_path(queue.layout()));
    let survey = QueueSurvey { queue, tasks, scheduler };
    needs::of_tasks(reading, &survey, &view);
    survey.note_running(reading, &view);
    survey.note_stale_scheduler(reading);
    Some(survey)
}

fn is_locked(queue: &Queue) -> bool {
    queue.status().is_ok_and(|status| status.locked)
}

impl QueueSurvey<'_> {
    pub(crate) fn subject(&self, task: &TaskSummary) -> Subject {
        Subject::Task { queue: self.queue.name().to_string(), id: task.id.to_string() }
    }

    fn in_state(&self, wanted: State) -> impl Iterator<Item = &TaskSummary> {
        self.tasks.iter().filter(move |(_, state)| *state == wanted).map(|(task, _)| *task)
    }

    fn note_running(&self, reading: &mut Reading<'_>, view: &View) {
        for task in self.in_state(State::Active) {
            let log = TaskFiles::new(self.queue.layout(), &task.id).log();
            let start = view.size(&log).ok().flatten().unwrap_or(0).saturating_sub(LOG_TAIL_BYTES);
            let tail = reading.workspace.log_from(&self.queue, &log, start).ok();
            reading.running.push(Running {
                subject: self.subject(task),
                title: task.title.clone(),
                since: task.updated_at,
                owner: task.lease.as_ref().map(|lease| lease.owner.to_string()),
                last_event: tail.and_then(last_event),
                last_event_at: view.modified(&log).ok().flatten().map(Into::into),
            });
        }
    }

    /// A scheduler is missed only while there is work for it, and none under way.
    fn note_stale_scheduler(&self, reading: &mut Reading<'_>) {
        let name = self.queue.name();
        let config = reading.workspace.queue_config(Some(name.clone()), None);
        let config = reading.sound(&queue_configs_folder().json(name), config);
        let limit = config.and_then(|(_, config)| config.scheduler.heartbeat_limit());
        let Some(oldest) = self.in_state(State::Runnable).next() else { return };
        let last = self.scheduler.as_ref().and_then(|state| state.generated_at);
        let due = self.scheduler.as_ref().and_then(|state| state.next_run_at).max(last);
        let is_stale = match limit {
            Some(limit) => last.is_none_or(|at| reading.now.since(at) > limit),
            None => due.is_some_and(|at| reading.now.since(at) > GRACE),
        };
        if is_stale && self.in_state(State::Active).next().is_none() {
            let queued = text::counted(self.in_state(State::Runnable).count(), "task");
            let tick = ["queue-scheduler-tick", "--queue", name.as_str()];
            reading.needs.push(Need {
                kind: NeedKind::Stalled,
                subject: Subject::Queue { id: name.to_string() },
                title: format!("The scheduler of {name} is not ticking"),
                detail: format!("The queue holds {queued}. Check the timer that should start it."),
                since: last.or(oldest.updated_at),
                commands: vec![reading.command("Tick once", &tick)],
            });
        }
    }
}

/// The engine's last line in a task's log. What a worker printed is a raw artifact, and stays there.
fn last_event(log: impl Read) -> Option<String> {
    let mut tail = Vec::new();
    log.take(LOG_TAIL_BYTES).read_to_end(&mut tail).ok()?;
    String::from_utf8_lossy(&tail).lines().rev().find_map(|line| {
        let (time, event) = line.strip_prefix('[')?.split_once("] ")?;
        time.parse::<Timestamp>().is_ok().then(|| event.to_owned())
    })
}
