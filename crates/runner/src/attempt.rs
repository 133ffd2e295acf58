//! The slow part of a run: preflight, worktree, worker and checks. It writes no record.

use std::cell::OnceCell;

use loopgate_check::{CommandResult, LoopError, LoopOutcome, Shell};
use loopgate_core::{Millis, text};
use loopgate_planning::{Attempt, Basis};
use loopgate_process::Stop;
use loopgate_proof::{
    Bench, CheckRecord, Context, Examination, ProofError, Purpose, Receipt, Step, run_checks,
};
use loopgate_worktree::{Repo, SavedPatch};

use crate::classify::Kind;
use crate::job::Job;
use crate::progress::Journal;
use crate::record::{Activity, WorktreeSummary};
use crate::runner::Planned;
use crate::tick::Cleanup;
use crate::{Phase, Result, Runner, RunnerError};

const PREFLIGHT_LIMIT: Millis = Millis::minutes(3);
/// How much of a check's output is kept for the next round.
const KEPT_OUTPUT: usize = 30 << 10;

/// Why a run got no further.
pub(crate) enum Halt {
    /// A stop was requested.
    Stopped,
    /// Something stood in the way, for this reason.
    Because(Attempt, String),
    /// An error did.
    Fault(Attempt, RunnerError),
}

impl Halt {
    fn on<E: Into<RunnerError>>(attempt: Attempt) -> impl FnOnce(E) -> Self {
        move |error| match error.into() {
            RunnerError::Proof(ProofError::Interrupted)
            | RunnerError::Loop(LoopError::Interrupted) => Self::Stopped,
            error => Self::Fault(attempt, error),
        }
    }
}

/// All that the slow part of a run has to report.
#[derive(Default)]
pub(crate) struct Performed {
    pub(crate) halt: Option<Halt>,
    pub(crate) activity: Activity,
    pub(crate) patch: Option<SavedPatch>,
    pub(crate) receipt: Option<Receipt>,
}

/// The runs of one task under one lease, which share a worktree.
pub(crate) struct Session<'s> {
    runner: &'s Runner<'s>,
    stop: &'s Stop,
    journal: &'s Journal<'s>,
    repo: &'s OnceCell<Repo>,
    observe: &'s dyn Fn(Step<'_>),
    bench: Option<Bench<'s>>,
}

impl<'s> Session<'s> {
    pub(crate) fn new(
        runner: &'s Runner<'s>,
        stop: &'s Stop,
        journal: &'s Journal<'s>,
        repo: &'s OnceCell<Repo>,
        observe: &'s dyn Fn(Step<'_>),
    ) -> Self {
        Self { runner, stop, journal, repo, observe, bench: None }
    }

    /// Does the work of one run. Whatever goes wrong is part of the result.
    pub(crate) fn perform(&mut self, planned: &mut Planned) -> Performed {
        let task = &planned.claim.task;
        self.journal.tell(Phase::Queue, "activated", format!("Took the task {}.", task.id));
        for plan in ["task_contract", "acceptance_plan", "dev_plan"] {
            self.journal.tell(Phase::Planning, plan, format!("Wrote {plan}.json."));
        }
        let mut performed = Performed::default();
        let examination = self.work(planned, &mut performed.activity).unwrap_or_else(|halt| {
            performed.halt = Some(halt);
            None
        });
        if let Err(error) = self.take_stock(planned, examination.as_ref(), &mut performed) {
            let is_first_fault = !matches!(performed.halt, Some(Halt::Fault(..)));
            performed.halt =
                is_first_fault.then_some(Halt::Fault(Attempt::Error, error)).or(performed.halt);
        }
        if let Some(Examination { runs, findings, edited_tests }) = examination {
            performed.activity.verification = runs.iter().map(Into::into).collect();
            performed.activity.findings =
                Some(findings.iter().map(|finding| finding.shortened(4000)).collect());
            performed.activity.edited_tests = edited_tests;
        }
        performed
    }

    fn work(
        &mut self,
        planned: &Planned,
        activity: &mut Activity,
    ) -> Result<Option<Examination>, Halt> {
        let assignment = &planned.assignment;
        Job::of(&planned.claim.task).map_err(Halt::on(Attempt::Error))?;
        let shell = self.shell(planned);
        self.preflight(&shell, activity)?;
        if assignment.has_worktree {
            let summary =
                activity.worktree.insert(WorktreeSummary { enabled: true, ..Default::default() });
            self.open_bench(planned, &shell).map_err(|error| {
                summary.setup =
                    CommandResult { exit_code: 1, stderr: error.to_string(), ..Default::default() };
                Halt::on(Attempt::WorktreeFailed)(error)
            })?;
        }
        if !assignment.job.as_ref().is_some_and(|job| job.judge_only) {
            let shell = self.bench.as_mut().map_or(Ok(shell.clone()), Bench::hand_over);
            self.run_worker(planned, shell.map_err(Halt::on(Attempt::Error))?, activity)?;
        }
        let rules = &assignment.rules;
        let examination = match &mut self.bench {
            _ if rules.checks.is_empty() && rules.scope.is_empty() => return Ok(None),
            Some(bench) => bench.examine(),
            None => run_checks(
                &shell,
                &rules.checks,
                rules.after_failed_check,
                Purpose::Verify,
                self.observe,
            )
            .map(|(runs, findings)| Examination {
                runs,
                findings,
                edited_tests: Vec::new(),
            }),
        };
        let examination = examination.map_err(Halt::on(Attempt::Error))?;
        // Keeping to a scope proves nothing, so with no check it is only heard of if it was broken.
        Ok(Some(examination).filter(|found| !rules.checks.is_empty() || !found.findings.is_empty()))
    }

    fn shell(&self, planned: &Planned) -> Shell {
        let Runner { workspace, queue, .. } = self.runner;
        let mut shell = workspace.shell(planned.assignment.timeout, self.stop);
        shell.family =
            Some(workspace.family(queue.layout(), &planned.claim.task.id, planned.claim.fence()));
        self.runner.describe_run(planned, &mut shell.environment);
        shell
    }

    fn preflight(&self, shell: &Shell, activity: &mut Activity) -> Result<(), Halt> {
        let Some(spec) = &self.runner.config.preflight_config else {
            self.journal.tell(Phase::Preflight, "skipped", "The queue has no preflight.");
            return Ok(());
        };
        self.journal.tell(Phase::Preflight, "running", format!("preflight: {spec}"));
        let (exit_code, problem) = match self
            .runner
            .workspace
            .loops()
            .run(spec.as_str(), &Shell { timeout: PREFLIGHT_LIMIT, ..shell.clone() })
        {
            Ok(run) if run.outcome == LoopOutcome::Success => (0, String::new()),
            Ok(run) => {
                let failed = run
                    .checks
                    .iter()
                    .filter(|check| !check.ok)
                    .map(|check| format!("{} ({})", check.id, check.summary()));
                (
                    1 + i32::from(run.breaker.escalated),
                    text::listed(failed.chain(run.runtime_error)),
                )
            }
            Err(LoopError::Interrupted) => return Err(Halt::Stopped),
            Err(error) => {
                (1 + i32::from(matches!(error, LoopError::Paused { .. })), error.to_string())
            }
        };
        self.journal.tell(
            Phase::Preflight,
            if exit_code == 0 { "passed" } else { "failed" },
            format!("preflight: {spec}"),
        );
        let reason = format!("The preflight {spec} failed: {problem}");
        activity.preflight =
            Some(CommandResult { exit_code, stderr: problem, ..Default::default() });
        if exit_code == 0 { Ok(()) } else { Err(Halt::Because(Attempt::PreflightBlocked, reason)) }
    }

    fn open_bench(&mut self, planned: &Planned, shell: &Shell) -> Result<()> {
        if self.bench.is_some() {
            return Ok(());
        }
        let Runner { workspace, queue, config, .. } = self.runner;
        let assignment = &planned.assignment;
        self.journal.tell(Phase::Worktree, "running", "making the worktree ready");
        let discovered = Repo::discover(workspace.root())?;
        let repo = self.repo.get_or_init(|| discovered);
        let site = assignment.site(workspace, queue, config, repo, &planned.claim.task)?;
        let mut context = Context {
            shell: shell.clone(),
            caches: &workspace.machine()?.caches,
            observe: self.observe,
        };
        self.runner.describe_site(&site, &mut context.shell.environment);
        let bench = self.bench.insert(Bench::open(repo, site, assignment.rules.clone(), context)?);
        match assignment.basis {
            Basis::Checks => Ok(bench.prepare_with_baseline()?),
            Basis::Checkpoint => Ok(bench.prepare()?),
        }
    }

    fn run_worker(
        &self,
        planned: &Planned,
        shell: Shell,
        activity: &mut Activity,
    ) -> Result<(), Halt> {
        let attempts = &mut activity.dispatch_attempts;
        let finished = self
            .runner
            .dispatch(planned, shell, self.journal, attempts)
            .map_err(Halt::on(Attempt::Error))?;
        let Some(last) = attempts.last().filter(|_| !self.stop.is_requested()) else {
            return Err(Halt::Stopped);
        };
        let class = &last.failure_classification;
        let said =
            [&last.result.stderr, &last.result.stdout].map(|stream| text::tail(stream.trim(), 300));
        let said = said.into_iter().find(|said| !said.is_empty()).unwrap_or("it printed nothing");
        let because = |attempt, what: &str| {
            Err(Halt::Because(
                attempt,
                format!("The worker {what} ({}): {said}", finished.ending()),
            ))
        };
        match (class.kind, planned.assignment.basis) {
            (_, Basis::Checks) if finished.could_not_start() => {
                let command = planned.assignment.dispatcher.clone();
                Err(Halt::Fault(
                    Attempt::Error,
                    RunnerError::WorkerMissing {
                        command,
                        ending: finished.ending(),
                        output: said.to_owned(),
                    },
                ))
            }
            // Where the checks decide, an exit code is only more of the worker's word.
            (Kind::Success, _) | (Kind::Failure, Basis::Checks) => Ok(()),
            (Kind::Failure, Basis::Checkpoint) => because(Attempt::Failed, "failed"),
            (Kind::NeedsHuman, _) => because(Attempt::NeedsHumanInput, "needs a person to act"),
            (Kind::Recoverable, _)
                if planned.claim.task.recoveries()
                    < self.runner.config.retry.runtime_recovery_max_attempts =>
            {
                because(Attempt::Interrupted, "was cut off")
            }
            (Kind::Recoverable, _) => {
                because(Attempt::RuntimeBlocked, "was cut off once too often")
            }
            (Kind::Stopped, _) => Err(Halt::Stopped),
        }
    }

    /// Notes where the worktree stands, however the run went.
    fn take_stock(
        &mut self,
        planned: &mut Planned,
        examination: Option<&Examination>,
        performed: &mut Performed,
    ) -> Result<()> {
        let Some((bench, summary)) = self.bench.as_mut().zip(performed.activity.worktree.as_mut())
        else {
            return Ok(());
        };
        let site = bench.site();
        summary.path = Some(self.runner.shorten(&site.worktree));
        summary.branch.clone_from(&site.branch);
        summary.head = Some(site.origin.base);
        let Some(job) = &mut planned.assignment.job else {
            summary.inspection = Some(bench.inspect()?);
            return Ok(());
        };
        let (patch, diffstat) =
            bench.save_patch(&self.runner.workspace.path(&planned.files.patch()))?;
        let runs = examination.map_or(&[][..], |examination| &examination.runs);
        job.latest.checks = CheckRecord::list(&job.rules.checks, bench.baseline(), runs);
        job.latest.diffstat = diffstat;
        job.latest.ignored_files = bench.extras();
        if let Some(examination) = examination {
            job.latest.findings =
                examination.findings.iter().map(|finding| finding.shortened(KEPT_OUTPUT)).collect();
            job.latest.edited_tests.clone_from(&examination.edited_tests);
            performed.receipt = bench.receipt(
                &planned.claim.task.id,
                examination,
                &patch,
                self.runner.workspace.store.now(),
            );
        }
        performed.patch = Some(patch);
        Ok(())
    }

    /// Removes the worktree, if its work is verified and saved as `patch`.
    pub(crate) fn clean_up(self, patch: Option<&SavedPatch>) -> Cleanup {
        match self.bench.zip(patch).map(|(bench, patch)| bench.remove(patch)) {
            None => Cleanup::Kept,
            Some(Ok(kept_files)) => Cleanup::Removed(kept_files),
            Some(Err(error)) => Cleanup::Refused(error.into()),
        }
    }
}
