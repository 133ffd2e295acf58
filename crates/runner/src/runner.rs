//! Takes a task, and sees it through its runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loopgate_core::lease::Fence;
use loopgate_core::{Millis, Name, RunId, TaskId};
use loopgate_planning::{Brief, CriticProfile, Judgement, Plans};
use loopgate_process::Stop;
use loopgate_queue::{
    Admission, Backlog, Claim, Folder, Queue, QueueTransaction, Recovered, Status,
};
use loopgate_worktree::Repo;

use crate::artifacts::TaskFiles;
use crate::assignment::Assignment;
use crate::attempt::Session;
use crate::classify::Patterns;
use crate::conclude::Conclusion;
use crate::job::Job;
use crate::meter::Meter;
use crate::mirror::Mirror;
use crate::planned::Planned;
use crate::progress::Journal;
use crate::record::recent_runs;
use crate::tick::{Ended, TickKind};
use crate::{
    Observer, QueueConfig, Result, RunnerError, Tick, WorkerConfig, Workspace, disposition,
};

/// Runs the tasks of one queue.
pub struct Runner<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) queue: Queue,
    pub(crate) config: QueueConfig,
    pub(crate) patterns: Patterns,
    pub(crate) stop: Stop,
    pub(crate) observer: &'a dyn Observer,
    shift: Mutex<Shift>,
}

/// What the threads of one runner share. It is locked before a transaction begins, never inside one.
#[derive(Default)]
pub(crate) struct Shift {
    /// The hold on `queue.lock`, while tasks are being taken from the inbox.
    pub(crate) admission: Option<Admission>,
    /// Whether no task follows the present one, so that the hold ends with its verdict.
    pub(crate) ends_with_task: bool,
    pub(crate) backlog: Backlog,
    /// How many threads wait for work.
    pub(crate) resting: usize,
}

impl<'a> Runner<'a> {
    /// A runner for the queue `name`. A request on `stop` ends its workers, and keeps their tasks.
    pub fn new(
        workspace: &'a Workspace,
        name: Name,
        config: QueueConfig,
        stop: Stop,
        observer: &'a dyn Observer,
    ) -> Self {
        let patterns = Patterns::new(&config.retry);
        Self {
            workspace,
            queue: workspace.queue(name),
            config,
            patterns,
            stop,
            observer,
            shift: Mutex::default(),
        }
    }

    /// Runs the task whose turn it is.
    pub fn tick(&self) -> Result<Tick> {
        self.run_one(None)
    }

    /// Runs one task from the inbox, ahead of its turn.
    pub fn tick_task(&self, id: &TaskId) -> Result<Tick> {
        self.run_one(Some(id))
    }

    fn run_one(&self, only: Option<&TaskId>) -> Result<Tick> {
        self.admitted(|| {
            self.shift().ends_with_task = true;
            self.take(only)
        })
    }

    pub(crate) fn shift(&self) -> MutexGuard<'_, Shift> {
        self.shift.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `take_tasks` hold `queue.lock` from its first task to its end.
    pub(crate) fn admitted<T>(&self, take_tasks: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.config.worker.reviewer.is_some() && !self.config.worktree.enabled {
            return Err(RunnerError::Settings(
                "a reviewer reviews a patch, and so needs a queue with `worktree.enabled`",
            ));
        }
        self.vet(&self.config.worker)?;
        let outcome = take_tasks();
        self.give_up_admission(&mut self.shift());
        outcome
    }

    pub(crate) fn lease_term(&self) -> Millis {
        self.config.lease_term(self.workspace.store.is_shared())
    }

    pub(crate) fn give_up_admission(&self, shift: &mut Shift) {
        shift.ends_with_task = false;
        let admission = shift.admission.take();
        // The lock names this process, so it holds nobody up for long if it cannot be removed.
        if let Some(Err(error)) = admission.map(|admission| self.queue.leave(&admission)) {
            tracing::warn!("{error}");
        }
    }

    /// Refuses a worker that cannot be started, and says first what cannot be held to its budget.
    pub(crate) fn vet(&self, worker: &WorkerConfig) -> Result<()> {
        for caution in worker.vet(self.queue.name(), self.workspace.root())? {
            tracing::warn!("{caution}");
        }
        Ok(())
    }

    pub(crate) fn next(&self) -> Result<Tick> {
        self.take(None)
    }

    fn take(&self, only: Option<&TaskId>) -> Result<Tick> {
        let tick = |kind| Ok(Tick { queue: self.queue.name().clone(), kind });
        let term = self.lease_term();
        let mut shift = self.shift();
        let mut change = self.queue.begin()?;
        // Orphans are told apart by the lock that was found, so they come before ours replaces it.
        let recovered = self.recover(&mut change)?;
        let mut admission = shift.admission.clone().unwrap_or_default();
        if let Some(lock) = change.admit(&mut admission, term)? {
            return tick(TickKind::Locked(lock));
        }
        if !recovered.is_empty() {
            shift.backlog = Backlog::default();
        }
        let claim = match only {
            Some(id) => Some(change.claim(id, term).map(|held| change.keep(held))?),
            None => change.claim_next(&mut shift.backlog, term)?,
        };
        if claim.is_none() && recovered.is_empty() {
            return tick(TickKind::Empty);
        }
        let planned = claim
            .map(|claim| self.plan(&mut change, claim, recovered.clone(), None))
            .transpose()?;
        change.commit()?;
        shift.admission = Some(admission);
        drop(shift);

        self.end_orphaned_workers(&recovered);
        let Some(planned) = planned else { return tick(TickKind::Empty) };
        let ended = self.see_through(planned)?;
        if ended.record.status != Status::Completed {
            self.shift().backlog = Backlog::default();
        }
        tick(TickKind::Ran(ended.into()))
    }

    pub(crate) fn recover(&self, change: &mut QueueTransaction<'_>) -> Result<Vec<Recovered>> {
        let mut recovered = Vec::new();
        for orphan in change.orphans()? {
            let path = TaskFiles::new(self.queue.layout(), orphan.id()).judgement();
            let verdict = orphan.unleased_since().and_then(|since| {
                let stored = change.documents.get::<Judgement>(&path).ok()?;
                stored.filter(|judgement| judgement.created_at >= since)
            });
            let status = verdict.map(|judgement| disposition::status(&judgement, &[]));
            let status = status.filter(|status: &Status| status.folder() != Folder::Inbox);
            recovered.push(change.recover(
                orphan,
                status,
                self.config.retry.orphan_recovery_max_attempts,
            ));
        }
        Ok(recovered)
    }

    pub(crate) fn end_orphaned_workers(&self, recovered: &[Recovered]) {
        for orphan in recovered {
            self.workspace.end_workers(self.queue.layout(), &orphan.task_id, orphan.fence);
        }
    }

    /// Writes the plans for the next run of a claimed task, which may have a `meter` running.
    pub(crate) fn plan(
        &self,
        change: &mut QueueTransaction<'_>,
        claim: Claim,
        recovered: Vec<Recovered>,
        meter: Option<Arc<Meter>>,
    ) -> Result<Planned> {
        let (task, layout, documents) = (&claim.task, self.queue.layout(), &mut change.documents);
        // A damaged job is reported by the run, so that it fails this task and not the queue.
        let job = Job::of(task).ok().flatten();
        let assignment = Assignment::new(&self.config, task, job);
        let ancestors: Vec<_> =
            self.queue.ancestors(documents, task).into_iter().map(|(_, task)| task).collect();
        let meter =
            meter.unwrap_or_else(|| Meter::new(task, &ancestors, assignment.worker.budget).into());
        let files = TaskFiles::new(layout, &task.id);
        documents.read_ahead(&files.folder);
        let started_at = documents.now();
        let brief = Brief {
            task: &task.id,
            queue: self.queue.name(),
            title: &task.title,
            body: &task.body,
            workspace: self.workspace.root().as_str(),
            basis: assignment.basis,
            risk: assignment.risk,
            human_gate: assignment.human_gate,
            checks: &assignment.rules.checks,
            critics: CriticProfile::new(&self.config.acceptance_critics),
            checkpoint: files.next_checkpoint(documents)?,
            past_runs: &recent_runs(documents, layout)?,
        };
        let mut plans = Plans::new(brief, started_at);
        let amendments = files.read_amendments(documents)?;
        plans.amend(&amendments);
        let answers = self.workspace.hand_answers(documents, layout, task, &ancestors)?;
        files.store_plans(documents, &plans)?;
        let body = assignment.body(task);
        if assignment.job.is_some() {
            documents.put_bytes(files.prompt(), body.clone().into());
        }
        let (run_id, run_path) = documents.first_free(task.next_run_stamp(started_at), |at| {
            let id = RunId::of_task(at, &task.id);
            (id.clone(), layout.run(&id))
        })?;
        Ok(Planned {
            claim,
            meter,
            assignment,
            files,
            plans,
            amendments,
            answers,
            body,
            run_id,
            run_path,
            started_at,
            recovered,
        })
    }

    /// Runs a task under one lease and in one worktree, for as many rounds as it takes or has.
    pub(crate) fn see_through(&self, mut planned: Planned) -> Result<Ended> {
        let (claim, meter) = (planned.claim.clone(), planned.meter.clone());
        let journal = Journal::new(self.workspace, self.observer, Some(&planned.files));
        let mirror = Mirror::of(self.workspace, self.queue.layout(), &claim.task.id);
        let mirror = mirror.as_ref();
        self.keeping(&claim, &meter, mirror, |stop| {
            self.workspace.end_workers(
                self.queue.layout(),
                &claim.task.id,
                Some(Fence(claim.fence().0 - 1)),
            );
            if let Some(mirror) = mirror {
                mirror.arrive(&self.queue.view()?, claim.fence())?;
            }
            let repo = std::cell::OnceCell::<Repo>::new();
            let observe = |step: loopgate_proof::Step<'_>| journal.step(step);
            let mut session = Session::new(self, stop, &journal, &repo, &observe);
            loop {
                let performed = session.perform(&mut planned);
                let has_receipt = performed.receipt.is_some();
                let conclusion = self.conclude(planned, performed, mirror, &journal)?;
                // The next round reads its plans here, and a report its receipt.
                if let Some(mirror) =
                    mirror.filter(|_| has_receipt || matches!(conclusion, Conclusion::NextRound(_)))
                {
                    mirror.refresh(&self.queue.view()?)?;
                }
                match conclusion {
                    Conclusion::NextRound(next) => planned = *next,
                    Conclusion::Ended(ended, patch) => {
                        return Ok(Ended { cleanup: session.clean_up(patch.as_ref()), ..*ended });
                    }
                }
            }
        })
    }
}
