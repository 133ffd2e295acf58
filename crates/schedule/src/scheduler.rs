//! One wake-up: see whether the queue is due, run a task, store the next interval, report.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use loopgate_conversation::Outbox;
use loopgate_core::{Millis, Name, RelPath, Timestamp};
use loopgate_process::Stop;
use loopgate_queue::{Folder, Queue, QueueStatus};
use loopgate_runner::cadence::{Policy, state_path};
use loopgate_runner::{Observer, QueueConfig, Result, RunnerError, Tick, Workspace};
use loopgate_store::{StoreError, Transaction, View};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cadence::{Cadence, Group, Reason};
use crate::delivery::{self, Delivery};
use crate::observed::{Observed, Outcome};
use crate::report::{Previous, Report};
use crate::state::State;

/// How one tick departs from the usual.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Tell what would happen, and run, write and send nothing.
    pub plan_only: bool,
    /// Do not wait for the interval to pass.
    pub force_due: bool,
}

/// What one tick did, and when the next is due.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scheduled {
    /// Its queue.
    pub queue: Name,
    pub(crate) due: bool,
    pub(crate) executed: bool,
    /// What it came to.
    pub status: Outcome,
    /// When the queue is next due.
    pub next_run_at: Timestamp,
    /// The interval that ends then.
    pub current_interval_ms: Millis,
    pub(crate) outcome_group: Group,
    /// The rules that shaped the interval.
    pub reasons: Vec<Reason>,
    state_path: RelPath,
    /// How the queue stands.
    pub progress_report: Report,
    pub(crate) progress_report_path: RelPath,
    /// What became of the reports that were owed.
    pub delivery: Delivery,
    status_before: QueueStatus,
    status_after: QueueStatus,
    /// The runner's turn, if it had one.
    pub run: Option<Tick>,
}

/// Runs one queue at a pace that follows from how its tasks end.
pub struct Scheduler<'a> {
    workspace: &'a Workspace,
    queue: Queue,
    config: QueueConfig,
    policy: Policy,
}

impl<'a> Scheduler<'a> {
    /// The scheduler of the queue `name`, unless its bounds contradict each other.
    pub fn new(workspace: &'a Workspace, name: Name, config: QueueConfig) -> Result<Self> {
        let policy = config.scheduler.policy().map_err(RunnerError::refused)?;
        Ok(Self { workspace, queue: workspace.queue(name), config, policy })
    }

    /// Runs one task if the queue is due, and sends the reports that are owed.
    pub fn tick(
        &self,
        options: Options,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<Scheduled> {
        let woke_at = self.workspace.store().now();
        let before = self.queue.status()?;
        let state: State = peek(&self.queue.view()?, &self.state_path())?;
        // A task whose runner has gone must not wait out a back-off.
        let has_orphan = before.count(Folder::Active) > 0 && !before.locked;
        let is_due =
            options.force_due || has_orphan || state.pending(&self.policy, woke_at).is_none();

        if options.plan_only {
            let outcome = match (is_due, before.count(Folder::Inbox) > 0 || has_orphan) {
                (false, _) => Outcome::NotDue,
                (true, true) => Outcome::WouldRun,
                (true, false) => Outcome::WouldIdle,
            };
            let previous = peek(&self.queue.view()?, &self.report_path())?;
            return Ok(self.decide(Observed::new(outcome, before), &state, &previous, woke_at));
        }
        let (observed, run) = if is_due {
            self.run(before, stop, observer).map(|(observed, run)| (observed, Some(run)))?
        } else {
            (Observed::new(Outcome::NotDue, before), None)
        };
        let scheduled = self.settle(observed, woke_at)?;
        let delivery = match self.notify_command() {
            Some(command) => delivery::deliver(self.workspace, &self.queue, command)?,
            None => Delivery::default(),
        };
        Ok(Scheduled { run, delivery, ..scheduled })
    }

    fn run(
        &self,
        before: QueueStatus,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<(Observed, Tick)> {
        let (name, config) = (self.queue.name().clone(), self.config.clone());
        let started = Instant::now();
        let run = loopgate_conversation::with_runner(
            self.workspace,
            name,
            config,
            stop,
            observer,
            |runner| runner.tick(),
        )?;
        let observed = Observed {
            duration_ms: run.task().map(|_| started.elapsed().into()),
            status_after: self.queue.status()?,
            run_path: run.run_path().cloned(),
            task_id: run.task().cloned(),
            ..Observed::new(Outcome::Tried(run.status()), before)
        };
        Ok((observed, run))
    }

    /// Reads the state again under the lock, since another tick may have ended meanwhile.
    fn settle(&self, observed: Observed, woke_at: Timestamp) -> Result<Scheduled> {
        let mut change = self.queue.begin()?;
        let documents = &mut change.documents;
        let mut state: State = take(documents, &self.state_path())?.unwrap_or_default();
        let previous: Previous = take(documents, &self.report_path())?.unwrap_or_default();
        let now = documents.now();
        let scheduled = self.decide(observed, &state, &previous, woke_at.min(now));
        let report = &scheduled.progress_report;

        state.record(&scheduled, &self.policy, now);
        documents.put(self.state_path(), &state);
        documents.put(self.report_path(), &previous.replaced_by(report));
        if report.should_notify && self.notify_command().is_some() {
            delivery::owe(documents, &self.queue, &report.message)?;
        }
        change.commit()?;
        Ok(scheduled)
    }

    fn decide(
        &self,
        observed: Observed,
        state: &State,
        previous: &Previous,
        now: Timestamp,
    ) -> Scheduled {
        let (cadence, reasons) = match state.pending(&self.policy, now) {
            Some(cadence) if !observed.due => (cadence, vec![Reason::NotDue]),
            _ => {
                let seed = RandomState::new().hash_one(now);
                Cadence::after(state.current_interval_ms, observed.facts(), &self.policy, now, seed)
            }
        };
        Scheduled {
            queue: self.queue.name().clone(),
            due: observed.due,
            executed: observed.executed,
            status: observed.status,
            next_run_at: cadence.next_run_at,
            current_interval_ms: cadence.interval,
            outcome_group: observed.status.group(),
            state_path: self.state_path(),
            status_before: observed.status_before.clone(),
            status_after: observed.status_after.clone(),
            progress_report: Report::new(
                observed,
                (cadence, &reasons),
                previous,
                &self.config,
                now,
            ),
            progress_report_path: self.report_path(),
            reasons,
            delivery: Delivery::default(),
            run: None,
        }
    }

    fn notify_command(&self) -> Option<&str> {
        let QueueConfig { progress_notify_command, notify_command, .. } = &self.config;
        Outbox::usable(progress_notify_command.as_deref())
            .or(Outbox::usable(notify_command.as_deref()))
    }

    fn state_path(&self) -> RelPath {
        state_path(self.queue.layout())
    }

    fn report_path(&self) -> RelPath {
        self.queue.layout().home().join("progress").json("latest")
    }
}

/// Reads a document as [`take`] will, but changes nothing.
fn peek<T: DeserializeOwned + Default>(view: &View, path: &RelPath) -> Result<T> {
    match view.get(path) {
        Err(StoreError::Damaged { .. }) => Ok(T::default()),
        read => Ok(read?.unwrap_or_default()),
    }
}

/// Reads a document, and sets a damaged one aside: it must not stop the queue for good.
pub(crate) fn take<T: DeserializeOwned>(
    documents: &mut Transaction,
    path: &RelPath,
) -> Result<Option<T>> {
    match documents.get(path) {
        Err(damage @ StoreError::Damaged { .. }) => {
            let kept = documents.set_aside(path)?;
            tracing::warn!("{damage}; it is kept as {kept}");
            Ok(None)
        }
        read => Ok(read?),
    }
}
