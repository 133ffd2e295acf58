//! Runs tasks until the inbox is empty, several at once if asked.

mod spool;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_process::Guardian;
use loopgate_queue::{Folder, Queue, Status};
use serde::ser::{Error, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};

use self::spool::Spool;
use crate::tick::TickJson;
use crate::vigil::Vigil;
use crate::{Result, Runner, Tick, TickStatus};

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
        self.work_through(limits, None)
    }

    /// The same, but it waits for more work, and for a store that is away, and tells `each` tick.
    ///
    /// Its report lists no runs, since there is no end to them.
    pub fn follow(&self, limits: DrainLimits, each: &(dyn Fn(&Tick) + Sync)) -> Result<Drain> {
        self.vet(&self.config.worker)?;
        let (vigil, _watch) = self.keep_vigil()?;
        self.work_through(limits, Some(Following { vigil: &vigil, each }))
    }

    fn work_through(&self, limits: DrainLimits, following: Option<Following>) -> Result<Drain> {
        let _guardian = Guardian::shared();
        let crew = Crew {
            size: limits.workers.min(limits.max_tasks).get(),
            ticks_left: limits.max_tasks.get().into(),
            processed: 0.into(),
            is_dismissed: false.into(),
            lines: Spool::new(),
            following,
        };
        let work = || {
            let outcome = self.work_off(&crew);
            if !matches!(outcome, Ok(StopReason::Empty | StopReason::MaxTasks | StopReason::Locked))
            {
                crew.is_dismissed.store(true, Ordering::SeqCst);
            }
            following.inspect(|following| following.vigil.ring());
            outcome
        };
        let reasons = self.admitted(|| {
            std::thread::scope(|threads| {
                let workers: Vec<_> = (0..crew.size).map(|_| threads.spawn(work)).collect();
                let outcomes = workers.into_iter().map(|worker| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                outcomes.collect::<Result<Vec<_>>>()
            })
        })?;
        let needs_attention = reasons.contains(&StopReason::LoginRequired)
            || crew.lines.items().any(|line| TickStatus::Ran(line.status).exit_code() != 0);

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
            processed: crew.processed.into_inner(),
            status,
            stop_reason,
            max_tasks: limits.max_tasks,
            remaining,
            exit_code: needs_attention.into(),
            runs: Runs { queue: self.queue.clone(), lines: crew.lines },
        })
    }

    fn work_off(&self, crew: &Crew) -> Result<StopReason> {
        let reason = loop {
            // Counted first, so that whatever arrives during this look brings another.
            let rings = crew.following.map_or(0, |following| following.vigil.rings());
            if self.stop.is_requested() {
                break StopReason::Interrupted;
            }
            if !crew.take_turn() {
                break StopReason::MaxTasks;
            }
            let tick = match self.next() {
                Err(error) if crew.following.is_some() && error.may_pass() => {
                    tracing::warn!("{error}");
                    None
                }
                tick => Some(tick?),
            };
            let Some((tick, run)) = tick.as_ref().and_then(|tick| Some((tick, tick.record()?)))
            else {
                crew.ticks_left.fetch_add(1, Ordering::SeqCst);
                let is_kept_out = tick.is_none_or(|tick| tick.lock().is_some());
                match crew.following {
                    Some(following) => self.rest(following.vigil, rings, is_kept_out, crew.size),
                    None if is_kept_out => break StopReason::Locked,
                    None => break StopReason::Empty,
                }
                continue;
            };
            crew.processed.fetch_add(1, Ordering::SeqCst);
            match crew.following {
                Some(following) => (following.each)(tick),
                None => crew.lines.push(&Line {
                    task: run.task_id.clone(),
                    status: run.status,
                    task_path: run.task_path.clone(),
                    run_path: run.run_path.clone(),
                })?,
            }
            if tick.needs_login() {
                tracing::warn!("{}", tick.reasons().join(" "));
                break StopReason::LoginRequired;
            }
        };
        Ok(reason)
    }
}

#[derive(Clone, Copy)]
struct Following<'a> {
    vigil: &'a Vigil,
    each: &'a (dyn Fn(&Tick) + Sync),
}

/// What the threads of one drain share.
struct Crew<'a> {
    size: usize,
    ticks_left: AtomicUsize,
    processed: AtomicUsize,
    /// One of them has met something that would stop any other too.
    is_dismissed: AtomicBool,
    lines: Spool<Line>,
    following: Option<Following<'a>>,
}

impl Crew<'_> {
    fn take_turn(&self) -> bool {
        let one_less = |left: usize| left.checked_sub(1);
        !self.is_dismissed.load(Ordering::SeqCst)
            && self.ticks_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_less).is_ok()
    }
}
