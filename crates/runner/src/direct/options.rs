//! Lays what was asked for one task over the defaults, or over what the task had before.

use std::num::NonZeroU32;

use camino::Utf8PathBuf;
use loopgate_breaker::Rounds;
use loopgate_core::{Millis, Name, Period};
use loopgate_proof::{Origin, Rules, usual_check};

use crate::job::{Job, Latest};
use crate::{Direct, QueueConfig, Result, RunnerError, Workspace};

const DEFAULT_ROUNDS: NonZeroU32 = NonZeroU32::new(3).unwrap();

/// What is asked for one task. Whatever is left empty comes from the config, or from the task.
#[derive(Clone, Debug, Default)]
pub struct DirectOptions {
    /// The command line that does the work.
    pub dispatcher: Option<String>,
    /// What the work must do to count as proved.
    pub rules: Rules,
    /// How many tries the worker gets from here.
    pub rounds: Option<NonZeroU32>,
    /// The time limit for the worker, and for each check.
    pub timeout: Option<Period>,
    /// Whether a verified patch is applied to the checkout.
    pub apply: bool,
}

/// A job that does not yet have its place.
pub(super) struct Draft {
    dispatcher: String,
    timeout_ms: Millis,
    pub(super) rules: Rules,
    rounds: Rounds,
}

impl Draft {
    pub(super) fn into_job(self, origin: Origin, home: Utf8PathBuf) -> Job {
        let Self { dispatcher, timeout_ms, rules, rounds } = self;
        Job {
            version: 1,
            dispatcher,
            timeout_ms,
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
        let dispatcher = self
            .dispatcher
            .clone()
            .or_else(|| config.dispatcher.clone())
            .filter(|line| !line.trim().is_empty());
        let dispatcher = dispatcher.ok_or(RunnerError::NoWorker(Name::literal(Direct::QUEUE)))?;
        let rules = self.rules_over(config.rules());
        if rules.checks.is_empty() {
            return Err(RunnerError::NoCheck { usual: usual_check(workspace.root()) });
        }
        let timeout_ms = self.timeout.map_or(config.timeout(), Period::get);
        Ok(Draft {
            dispatcher,
            timeout_ms,
            rules,
            rounds: Rounds::new(self.rounds_or_default(config)),
        })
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
        job.dispatcher = self.dispatcher.clone().unwrap_or(job.dispatcher);
        job.timeout_ms = self.timeout.map_or(job.timeout_ms, Period::get);
        job
    }

    fn rounds_or_default(&self, config: &QueueConfig) -> NonZeroU32 {
        self.rounds.or(config.rounds).unwrap_or(DEFAULT_ROUNDS)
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
