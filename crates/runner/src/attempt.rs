//! The slow part of a run: preflight, worktree, worker and checks. It writes no record.

use std::cell::OnceCell;

use loopgate_agent::Role;
use loopgate_check::{CommandResult, LoopError, LoopOutcome, Shell};
use loopgate_core::{Millis, text};
use loopgate_planning::{Attempt, Basis, Finding};
use loopgate_process::Stop;
use loopgate_proof::{
    Bench, CheckRecord, Context, Examination, Post, ProofError, Purpose, Receipt, Site, Step,
    run_checks,
};
use loopgate_worktree::{Repo, SavedPatch};

use crate::classify::Kind;
use crate::job::Job;
use crate::launch::Errand;
use crate::planned::Planned;
use crate::progress::Journal;
use crate::record::{Activity, WorktreeSummary};
use crate::tick::Cleanup;
use crate::watch::Call;
use crate::worker::Worker;
use crate::{Phase, Result, Runner, RunnerError, STORE_VARIABLE, prompt, revision};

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
    pub(crate) fn on<E: Into<RunnerError>>(attempt: Attempt) -> impl FnOnce(E) -> Self {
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
    /// The last thing that an agent said.
    pub(crate) final_message: Option<String>,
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
        self.journal.begin_run(planned.run_id.clone());
        self.journal.tell(Phase::Queue, "activated", format!("Took the task {}.", task.id));
        for plan in ["task_contract", "acceptance_plan", "dev_plan"] {
            self.journal.tell(Phase::Planning, plan, format!("Wrote {plan}.json."));
        }
        let mut performed = Performed::default();
        let examination = self.work(planned, &mut performed).unwrap_or_else(|halt| {
            let exhausted = planned
                .meter
                .exhausted()
                .filter(|_| matches!(halt, Halt::Stopped) && !self.runner.stop.is_requested());
            performed.halt =
                Some(exhausted.map_or(halt, |reason| Halt::Because(Attempt::Exhausted, reason)));
            None
        });
        if let Err(error) = self.take_stock(planned, examination.as_ref(), &mut performed) {
            let is_first_fault = !matches!(performed.halt, Some(Halt::Fault(..)));
            performed.halt =
                is_first_fault.then_some(Halt::Fault(Attempt::Error, error)).or(performed.halt);
        }
        if let Some(Examination { runs, findings, edited_tests, approval }) = examination {
            performed.activity.verification = runs.iter().map(Into::into).collect();
            performed.activity.findings =
                Some(findings.iter().map(|finding| finding.shortened(4000)).collect());
            performed.activity.edited_tests = edited_tests;
            performed.activity.review = approval;
        }
        performed
    }

    fn work(
        &mut self,
        planned: &Planned,
        performed: &mut Performed,
    ) -> Result<Option<Examination>, Halt> {
        let (assignment, activity) = (&planned.assignment, &mut performed.activity);
        Job::of(&planned.claim.task).map_err(Halt::on(Attempt::Error))?;
        self.runner.give_way(planned)?;
        let (queue, task) = (&self.runner.queue, &planned.claim.task);
        if queue.view().is_ok_and(|view| revision::is_rejected(&view, queue.layout(), task)) {
            return Err(Halt::Stopped);
        }
        let shell = self.shell(planned);
        self.preflight(&shell, activity)?;
        if assignment.has_worktree {
            self.runner.give_way(planned)?;
            let summary =
                activity.worktree.insert(WorktreeSummary { enabled: true, ..Default::default() });
            self.open_bench(planned, &shell).map_err(|error| {
                summary.setup =
                    CommandResult { exit_code: 1, stderr: error.to_string(), ..Default::default() };
                Halt::on(Attempt::WorktreeFailed)(error)
            })?;
        }
        let mut obstacle = None;
        if !assignment.job.as_ref().is_some_and(|job| job.judge_only) {
            let in_root =
                || Ok(Post { writable: vec![shell.folder.clone()], shell: shell.clone() });
            let post = self
                .bench
                .as_mut()
                .map_or_else(in_root, Bench::hand_over)
                .map_err(Halt::on(Attempt::Error))?;
            let call = self.run_worker(planned, post, activity)?;
            obstacle = (call.classification.kind == Kind::NeedsHuman).then(|| call.needs_human());
            performed.final_message = assignment.worker.agent.map(|_| call.message);
        }
        self.runner.give_way(planned)?;
        let rules = &assignment.rules;
        let examination = match &mut self.bench {
            _ if rules.checks.is_empty() && rules.scope.is_empty() => Ok(Examination::default()),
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
                ..Examination::default()
            }),
        };
        let mut examination = examination.map_err(Halt::on(Attempt::Error))?;
        // What the worker complained of matters only if its work falls short.
        if let Some(obstacle) =
            obstacle.filter(|_| examination.findings.iter().any(Finding::is_failure))
        {
            return Err(obstacle);
        }
        if let Some(bench) = &mut self.bench {
            self.runner.review(planned, bench, self.journal, &mut examination)?;
        }
        // A scope or a reviewer proves nothing, so with no check they are heard only if they object.
        Ok(Some(examination).filter(|found| !rules.checks.is_empty() || !found.findings.is_empty()))
    }

    fn shell(&self, planned: &Planned) -> Shell {
        let Runner { workspace, queue, .. } = self.runner;
        let mut shell = workspace.shell(planned.assignment.worker.timeout(), self.stop);
        shell.family =
            Some(workspace.family(queue.layout(), &planned.claim.task.id, planned.claim.fence()));
        shell.secrets.clone_from(&planned.answers.secrets);
        if let Some(login) =
            workspace.login.as_ref().filter(|_| self.runner.config.pass_store_password)
        {
            shell.environment.set(STORE_VARIABLE, &login.url);
            shell
                .secrets
                .extend(login.password.iter().flat_map(|password| [&login.url, password]).cloned());
        }
        self.runner.set_run_variables(planned, &planned.body, &mut shell.environment);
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
        let task = &planned.claim.task;
        if let Some(earlier) = &task.revision_of {
            Site::bequeath(repo, earlier, &task.id)?;
        }
        let base = workspace.base_of(queue, task)?;
        base.map(|base| Site::begin_at(repo, &task.id, base)).transpose()?;
        // A revision that has handed in nothing yet goes on from the task that it revises.
        let mut heirs = base.into_iter().flat_map(|base| {
            [&task.id].into_iter().chain(&task.revision_of).map(move |id| (id, base))
        });
        let stored = heirs
            .find_map(|(id, base)| workspace.stored_work(repo, queue, id, base).transpose())
            .transpose()?;
        let site = assignment.site(workspace, queue, config, repo, task)?;
        let mut context = Context {
            shell: shell.clone(),
            caches: &workspace.machine()?.caches,
            observe: self.observe,
        };
        self.runner.set_site_variables(&site, &mut context.shell.environment);
        let bench = self.bench.insert(Bench::open(repo, site, assignment.rules.clone(), context)?);
        stored.map(|tree| bench.take_over(tree)).transpose()?;
        match assignment.basis {
            Basis::Checks => Ok(bench.prepare_with_baseline()?),
            Basis::Checkpoint => Ok(bench.prepare()?),
        }
    }

    fn run_worker(
        &self,
        planned: &Planned,
        post: Post,
        activity: &mut Activity,
    ) -> Result<Call, Halt> {
        let Planned { assignment, body, files, claim, .. } = planned;
        let no_worker = || RunnerError::NoWorker(self.runner.queue.name().clone());
        let worker =
            assignment.worker.worker().ok_or_else(no_worker).map_err(Halt::on(Attempt::Error))?;
        let name = if let Worker::Agent(host) = worker { host.title() } else { "worker" };
        let Post { mut shell, mut writable } = post;
        self.runner.set_run_variables(planned, body, &mut shell.environment);
        writable.push(self.runner.workspace.path(&files.checkpoints()));
        let errand = Errand {
            worker,
            role: Role::Worker,
            label: match &assignment.job {
                Some(job) => {
                    format!("round {} of {}: {name}", job.rounds.spent() + 1, job.rounds.limit())
                }
                None => format!("{}: {name}", text::head(&claim.task.title, 60)),
            },
            prompt: prompt::for_worker(
                &format!("{body}{}", planned.answers.briefing),
                &planned.amendments,
                &assignment.rules,
            ),
            shell,
            writable,
        };
        self.runner.dispatch(planned, errand, self.journal, &mut activity.dispatch_attempts)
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
        let (task, now) = (&planned.claim.task.id, self.runner.workspace.store.now());
        let patch_path = self.runner.workspace.path(&planned.files.patch());
        let is_exchanged = self.runner.workspace.store.is_shared()
            || self.runner.workspace.base_of(&self.runner.queue, &planned.claim.task)?.is_some();
        let Some(job) = &mut planned.assignment.job else {
            summary.inspection = Some(bench.inspect()?);
            // A revision goes on from what is recorded. The worktree keeps the work either way.
            if let Err(error) = bench.snapshot() {
                tracing::warn!("cannot record the work for a later revision: {error}");
            }
            let proved = examination.filter(|found| found.findings.is_empty());
            // Another machine can go on only from a patch, so such a task gets one in any case.
            if proved.is_some() || is_exchanged {
                let (patch, _) = bench.save_patch(&patch_path)?;
                performed.receipt =
                    proved.and_then(|proved| bench.receipt(task, proved, &patch, now));
                is_exchanged.then(|| bench.note_exchange()).transpose()?;
            }
            return Ok(());
        };
        let (patch, diffstat) = bench.save_patch(&patch_path)?;
        is_exchanged.then(|| bench.note_exchange()).transpose()?;
        let runs = examination.map_or(&[][..], |examination| &examination.runs);
        job.latest.checks = CheckRecord::list(&job.rules.checks, bench.baseline(), runs);
        job.latest.diffstat = diffstat;
        job.latest.ignored_files = bench.extras();
        if let Some(examination) = examination {
            job.latest.findings =
                examination.findings.iter().map(|finding| finding.shortened(KEPT_OUTPUT)).collect();
            job.latest.approval.clone_from(&examination.approval);
            job.latest.edited_tests.clone_from(&examination.edited_tests);
            performed.receipt = bench.receipt(task, examination, &patch, now);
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
