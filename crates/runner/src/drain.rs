//! Runs tasks until the inbox is empty, several at once if asked.

mod spool;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_process::Guardian;
use loopgate_queue::{Folder, Queue, Status};
use serde::ser::{Error, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};

use self::spool::Spool;
use crate::tick::TickJson;
use crate::{Result, Runner, TickStatus};

/// How much a drain takes on.
#[derive(Clone, Copy, Debug)]
pub struct DrainLimits {
    /// How many ticks it makes at most.
    pub max_tasks: NonZeroUsize,
    /// How many tasks run at once.
    pub workers: NonZeroUsize,
}

loopgate_core::words! {
    enum StopReason {
        Empty = "empty",
        MaxTasks = "max_tasks",
        Locked = "locked",
        Interrupted = "interrupted",
        LoginRequired = "login_required",
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    task: TaskId,
    status: Status,
    task_path: RelPath,
    run_path: RelPath,
}

/// The records are read back one at a time as they are printed, so memory does not grow with them.
struct Runs {
    queue: Queue,
    lines: Spool<Line>,
}

impl Serialize for Runs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let view = self.queue.view().map_err(S::Error::custom)?;
        let mut runs = serializer.serialize_seq(None)?;
        for line in self.lines.items() {
            let run: Option<Unknown> = view.get(&line.run_path).ok().flatten();
            let status = TickStatus::Ran(line.status);
            runs.serialize_element(&TickJson {
                processed: true,
                queue: self.queue.name(),
                status,
                exit_code: status.exit_code(),
                lock: None,
                task_path: Some(&line.task_path),
                run_path: Some(&line.run_path),
                progress: run.as_ref().and_then(|run| run.get::<Opaque>("progress").ok()?),
                run,
            })?;
        }
        runs.end()
    }
}

/// What a drain did.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Drain {
    /// The queue.
    pub queue: Name,
    /// How many ticks ran a task.
    pub processed: usize,
    /// `drained`, `partial` or `locked`.
    pub status: &'static str,
    stop_reason: StopReason,
    max_tasks: NonZeroUsize,
    /// How many tasks are still in the inbox.
    pub remaining: usize,
    /// 1 if any task needs attention, and otherwise 0.
    pub exit_code: u8,
    runs: Runs,
}

impl Drain {
    /// Each task that was run, with how its run ended, in the order in which they ended.
    pub fn tasks(&self) -> impl Iterator<Item = (TaskId, TickStatus)> {
        self.runs.lines.items().map(|line| (line.task, TickStatus::Ran(line.status)))
    }
}

impl Runner<'_> {
    /// Runs tasks until none is left, a limit is reached or a stop is requested.
    pub fn drain(&self, limits: DrainLimits) -> Result<Drain> {
        let (ticks, lines, _guardian) = (AtomicUsize::new(0), Spool::new(), Guardian::shared());
        let reasons = self.admitted(|| {
            std::thread::scope(|threads| {
                let spawn =
                    |_| threads.spawn(|| self.work_off(&ticks, limits.max_tasks.get(), &lines));
                let workers: Vec<_> =
                    (0..limits.workers.min(limits.max_tasks).get()).map(spawn).collect();
                let outcomes = workers.into_iter().map(|worker| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                outcomes.collect::<Result<Vec<_>>>()
            })
        })?;
        let (processed, exit_code) = lines.items().fold((0, 0), |(count, worst), line| {
            (count + 1, TickStatus::Ran(line.status).exit_code().max(worst))
        });

        let remaining = self.queue.view()?.count(&self.queue.layout().folder(Folder::Inbox))?;
        let (status, stop_reason) = match reasons.into_iter().max().unwrap_or(StopReason::Empty) {
            StopReason::Locked => ("locked", StopReason::Locked),
            StopReason::Empty => ("drained", StopReason::Empty),
            StopReason::MaxTasks if remaining == 0 => ("drained", StopReason::Empty),
            reason @ (StopReason::MaxTasks
            | StopReason::Interrupted
            | StopReason::LoginRequired) => ("partial", reason),
        };
        Ok(Drain {
            queue: self.queue.name().clone(),
            processed,
            status,
            stop_reason,
            max_tasks: limits.max_tasks,
            remaining,
            exit_code,
            runs: Runs { queue: self.queue.clone(), lines },
        })
    }

    fn work_off(
        &self,
        ticks: &AtomicUsize,
        max_ticks: usize,
        lines: &Spool<Line>,
    ) -> Result<StopReason> {
        let reason = loop {
            if self.stop.is_requested() {
                break StopReason::Interrupted;
            }
            if ticks
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |n| {
                    (n < max_ticks).then_some(n + 1)
                })
                .is_err()
            {
                break StopReason::MaxTasks;
            }
            let tick = self.next()?;
            let Some(run) = tick.record() else {
                ticks.fetch_sub(1, Ordering::SeqCst);
                break tick.lock().map_or(StopReason::Empty, |_| StopReason::Locked);
            };
            lines.push(&Line {
                task: run.task_id.clone(),
                status: run.status,
                task_path: run.task_path.clone(),
                run_path: run.run_path.clone(),
            })?;
            if tick.needs_login() {
                tracing::warn!("{}", tick.reasons().join(" "));
                // No other thread takes a further task either.
                ticks.store(usize::MAX / 2, Ordering::SeqCst);
                break StopReason::LoginRequired;
            }
        };
        Ok(reason)
    }
}
