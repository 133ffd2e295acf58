//! Lays what was asked for one task over the defaults, or over what the task had before.

use std::num::NonZeroU32;

use camino::Utf8PathBuf;
use loopgate_agent::Host;
use loopgate_breaker::Rounds;
use loopgate_proof::{Origin, Rules, usual_check};

use crate::job::{Job, Latest};
use crate::worker::find;
use crate::{QueueConfig, Result, RunnerError, WorkerConfig, Workspace};

/// What is asked for one task. Whatever is left empty comes from the config, or from the task.
#[derive(Clone, Debug, Default)]
pub struct DirectOptions {
    /// Who does the work. With nobody named anywhere, it is the first agent that is installed.
    pub worker: WorkerConfig,
    /// What the work must do to count as proved.
    pub rules: Rules,
    /// How many tries the worker gets from here.
    pub rounds: Option<NonZeroU32>,
    /// Whether a verified patch is applied to the checkout.
    pub apply: bool,
}

/// A job that does not yet have its place.
pub(super) struct Draft {
    pub(super) worker: WorkerConfig,
    /// The agent that was taken because nobody was named.
    pub(super) chosen: Option<Host>,
    pub(super) rules: Rules,
    rounds: Rounds,
}

impl Draft {
    pub(super) fn into_job(self, origin: Origin, home: Utf8PathBuf) -> Job {
        let Self { worker, rules, rounds, .. } = self;
        Job {
            version: 1,
            worker,
            origin,
            home,
            rules,
            rounds,
            instructions: Vec::new(),
            judge_only: false,
            latest: Latest::default(),
        }
    }
}

impl DirectOptions {
    /// Tells what a new task would lack, with the defaults of `config`.
    pub fn vet(&self, config: &QueueConfig, workspace: &Workspace) -> Result<()> {
        self.draft(config, workspace).map(drop)
    }

    pub(super) fn draft(&self, config: &QueueConfig, workspace: &Workspace) -> Result<Draft> {
        let mut worker = self.worker.clone().over(config.worker.clone());
        let is_open = worker.agent.is_none() && worker.dispatcher.is_none();
        let chosen = Host::ALL.iter().copied().find(|host| is_open && find(*host).is_some());
        worker.agent = worker.agent.or(chosen);
        let rules = self.rules_over(config.rules());
        if rules.checks.is_empty() {
            return Err(RunnerError::NoCheck { usual: usual_check(workspace.root()) });
        }
        Ok(Draft { worker, chosen, rules, rounds: Rounds::new(self.rounds_or_default(config)) })
    }

    pub(super) fn resume(
        &self,
        mut job: Job,
        instruction: Option<&str>,
        config: &QueueConfig,
    ) -> Job {
        job.judge_only =
            self.rules.accept_test_edits && instruction.is_none() && self.rounds.is_none();
        if !job.judge_only && (self.rounds.is_some() || job.rounds.is_exhausted()) {
            job.rounds.allow(self.rounds_or_default(config));
        }
        job.instructions.extend(instruction.map(|text| text.trim().to_owned()));
        job.rules = self.rules_over(job.rules);
        job.worker = self.worker.clone().over(job.worker);
        job
    }

    /// Whether it names a guard other than those under which `job` was judged.
    pub(super) fn asks_more_of(&self, job: &Job) -> bool {
        let (asked, had) = (&self.rules, &job.rules);
        let is_new = |asked: &[String], had: &[String]| asked.iter().any(|it| !had.contains(it));
        is_new(&asked.checks, &had.checks)
            || is_new(&asked.protect, &had.protect)
            || (!asked.scope.is_empty() && asked.scope != had.scope)
            || (self.worker.reviewer.is_some() && self.worker.reviewer != job.worker.reviewer)
    }

    fn rounds_or_default(&self, config: &QueueConfig) -> NonZeroU32 {
        self.rounds.unwrap_or(config.rounds())
    }

    fn rules_over(&self, base: Rules) -> Rules {
        let asked = self.rules.clone();
        let either = |asked: Vec<String>, base| if asked.is_empty() { base } else { asked };
        Rules {
            checks: either(asked.checks, base.checks),
            setup: either(asked.setup, base.setup),
            copy: either(asked.copy, base.copy),
            scope: either(asked.scope, base.scope),
            // Naming one more file to protect must not drop the protection of the others.
            protect: [base.protect, asked.protect].concat(),
            accept_test_edits: asked.accept_test_edits || base.accept_test_edits,
            allow_missing_check: asked.allow_missing_check || base.allow_missing_check,
            after_failed_check: base.after_failed_check,
        }
    }
}
