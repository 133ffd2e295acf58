//! What a run tells of itself while it goes.

use std::cell::RefCell;

use loopgate_core::{RunId, TaskId, Timestamp};
use loopgate_proof::{Purpose, Step};
use loopgate_store::Store;
use serde::Serialize;

use crate::Workspace;
use crate::artifacts::TaskFiles;
use crate::log::Log;

loopgate_core::words! {
    /// The part of a run that an event belongs to.
    pub enum Phase {
        /// Taking the task, and filing it.
        Queue = "queue",
        /// Writing the plans.
        Planning = "planning",
        /// The preflight checks.
        Preflight = "preflight",
        /// Making the worktree ready.
        Worktree = "worktree",
        /// The checks before the work.
        Baseline = "baseline",
        /// The worker.
        Dispatch = "dispatch",
        /// The checks after the work.
        Verification = "verification",
        /// Reviewing the checkpoints.
        Acceptance = "acceptance",
        /// The verdict.
        FinalJudge = "final-judge",
    }
}

/// One thing that happened in a run.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// When.
    pub at: Timestamp,
    /// In which part of the run.
    pub phase: Phase,
    /// What, in a word: `running`, `passed`, `failed`, `note`, or one particular to the phase.
    pub status: &'static str,
    /// What, in a line.
    pub message: String,
    /// The task, unless a receipt is being checked.
    pub task_id: Option<TaskId>,
    /// The run, likewise.
    #[serde(skip)]
    pub run_id: Option<RunId>,
    /// The output of the command that failed.
    #[serde(skip)]
    pub output: Option<String>,
}

/// Follows runs as they go. `()` is the observer that does nothing.
pub trait Observer: Sync {
    /// Hears of an event.
    fn event(&self, _event: &Event) {}

    /// Hears what the worker is doing at the moment.
    fn activity(&self, _line: &str) {}
}

impl Observer for () {}

/// Tells an observer of each event, writes it to the task's log, and keeps it for the run's record.
pub(crate) struct Journal<'a> {
    clock: &'a Store,
    pub(crate) observer: &'a dyn Observer,
    task: Option<TaskId>,
    run: RefCell<Option<RunId>>,
    log: Option<Log>,
    agent_events: Option<Log>,
    events: RefCell<Vec<Event>>,
}

impl<'a> Journal<'a> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        observer: &'a dyn Observer,
        files: Option<&TaskFiles>,
    ) -> Self {
        Self {
            clock: &workspace.store,
            observer,
            task: files.map(|files| files.task.clone()),
            log: files.map(|files| Log::new(workspace.path(&files.log()))),
            agent_events: files.map(|files| Log::new(workspace.path(&files.events()))),
            run: RefCell::default(),
            events: RefCell::default(),
        }
    }

    pub(crate) fn begin_run(&self, id: RunId) {
        self.run.replace(Some(id));
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(crate) fn log(&self, bytes: &[u8]) {
        self.log.iter().for_each(|log| log.write(bytes));
    }

    pub(crate) fn log_events(&self, bytes: &[u8]) {
        self.agent_events.iter().for_each(|log| log.write(bytes));
    }

    /// An event that the observer is to hear of later, once it has been committed.
    pub(crate) fn draft(
        &self,
        phase: Phase,
        status: &'static str,
        message: impl Into<String>,
    ) -> Event {
        Event {
            at: self.clock.now(),
            phase,
            status,
            message: message.into(),
            task_id: self.task.clone(),
            run_id: self.run.borrow().clone(),
            output: None,
        }
    }

    pub(crate) fn tell(&self, phase: Phase, status: &'static str, message: impl Into<String>) {
        self.add(self.draft(phase, status, message));
    }

    fn add(&self, event: Event) {
        if !matches!(event.phase, Phase::Queue | Phase::Planning) && event.status != "skipped" {
            self.log(format!("[{}] {}\n", event.at, event.message).as_bytes());
        }
        self.observer.event(&event);
        self.events.borrow_mut().push(event);
    }

    pub(crate) fn step(&self, step: Step<'_>) {
        let describe = |purpose, command: &str| match purpose {
            Purpose::Setup => (Phase::Worktree, format!("set-up: {command}")),
            Purpose::Baseline => (Phase::Baseline, format!("before the work: {command}")),
            Purpose::Verify => (Phase::Verification, format!("check: {command}")),
            Purpose::Settle => {
                (Phase::Verification, format!("again, with the files it rewrote: {command}"))
            }
            Purpose::OriginalTests => {
                (Phase::Verification, format!("with the tests as they were: {command}"))
            }
            Purpose::Confirm => (Phase::Baseline, format!("again, without the change: {command}")),
        };
        match step {
            Step::Note(note) => self.tell(Phase::Worktree, "note", note),
            Step::Running(purpose, command) => {
                let (phase, what) = describe(purpose, command);
                self.tell(phase, "running", what);
            }
            Step::Ran(purpose, ran) => {
                self.log(ran.output.as_bytes());
                let (phase, what) = describe(purpose, &ran.command);
                let status = match (purpose, ran.passed()) {
                    (Purpose::Confirm, false) => "confirmed",
                    (_, false) => "failed",
                    (_, true) => "passed",
                };
                let is_wanted = matches!(purpose, Purpose::Baseline | Purpose::Confirm)
                    && !ran.passed()
                    && !ran.finished.could_not_start();
                let remark = if is_wanted { "; it should fail here" } else { "" };
                let (ending, elapsed) = (ran.finished.ending(), ran.finished.elapsed);
                let event =
                    self.draft(phase, status, format!("{what} ({ending}, {elapsed}){remark}"));
                let is_news = status == "failed"
                    && purpose != Purpose::Setup
                    && !ran.finished.could_not_start();
                self.add(Event { output: is_news.then(|| ran.output.clone()), ..event });
            }
        }
    }

    /// The events since this was last called.
    pub(crate) fn take(&self) -> Vec<Event> {
        self.events.take()
    }
}
