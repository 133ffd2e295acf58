//! Runs tasks until the inbox is empty, several at once if asked.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_queue::{Folder, Queue};
use serde::ser::Error;
use serde::{Serialize, Serializer};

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

struct Line {
    task: TaskId,
    status: TickStatus,
    task_path: RelPath,
    run_path: RelPath,
}

/// The records are read back one at a time as they are printed, so memory does not grow with them.
struct Runs {
    queue: Queue,
    lines: Vec<Line>,
}

impl Serialize for Runs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let view = self.queue.view().map_err(S::Error::custom)?;
        serializer.collect_seq(self.lines.iter().map(|line| {
            let run: Option<Unknown> = view.get(&line.run_path).ok().flatten();
            TickJson {
                processed: true,
                queue: self.queue.name(),
                status: line.status,
                exit_code: line.status.exit_code(),
                lock: None,
                task_path: Some(&line.task_path),
                run_path: Some(&line.run_path),
                progress: run.as_ref().and_then(|run| run.get::<Opaque>("progress").ok()?),
                run,
            }
        }))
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
    /// Each task that was run, with how its run ended, in the order in which they began.
    pub fn tasks(&self) -> impl Iterator<Item = (&TaskId, TickStatus)> {
        self.runs.lines.iter().map(|line| (&line.task, line.status))
    }
}

impl Runner<'_> {
    /// Runs tasks until none is left, a limit is reached or a stop is requested.
    pub fn drain(&self, limits: DrainLimits) -> Result<Drain> {
        let ticks = AtomicUsize::new(0);
        let outcomes = self.admitted(|| {
            std::thread::scope(|threads| {
                let spawn = |_| threads.spawn(|| self.work_off(&ticks, limits.max_tasks.get()));
                let workers: Vec<_> =
                    (0..limits.workers.min(limits.max_tasks).get()).map(spawn).collect();
                let outcomes = workers.into_iter().map(|worker| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                outcomes.collect::<Result<Vec<_>>>()
            })
        })?;
        let (lines, reasons): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        let mut lines: Vec<_> = lines.into_iter().flatten().collect();
        lines.sort_by(|a, b| a.run_path.cmp(&b.run_path));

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
            processed: lines.len(),
            status,
            stop_reason,
            max_tasks: limits.max_tasks,
            remaining,
            exit_code: lines.iter().any(|line| line.status.exit_code() != 0).into(),
            runs: Runs { queue: self.queue.clone(), lines },
        })
    }

    fn work_off(&self, ticks: &AtomicUsize, max_ticks: usize) -> Result<(Vec<Line>, StopReason)> {
        let mut lines = Vec::new();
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
            lines.push(Line {
                task: run.task_id.clone(),
                status: tick.status(),
                task_path: run.task_path.clone(),
                run_path: run.run_path.clone(),
            });
            if tick.needs_login() {
                tracing::warn!("{}", tick.reasons().join(" "));
                // No other thread takes a further task either.
                ticks.store(usize::MAX / 2, Ordering::SeqCst);
                break StopReason::LoginRequired;
            }
        };
        Ok((lines, reason))
    }
}
