//! The queue config file. Flags are laid over it by setting its public fields.

use std::num::NonZeroU32;

use loopgate_core::json::Unknown;
use loopgate_core::{Millis, Name, Period, RelPath};
use loopgate_planning::{CriticConfig, RiskLevel};
use loopgate_proof::Rules;
use loopgate_queue::Language;
use loopgate_store::local;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_with::{DefaultOnNull, OneOrMany, serde_as};

use crate::cadence::SchedulerConfig;
use crate::classify::RecoverablePattern;
use crate::revision::RevisionPolicy;
use crate::workspace::queue_configs_folder;
use crate::{Direct, Result, RunnerError, WorkerConfig, Workspace};

const GUARDS: [&str; 7] = ["budget", "checks", "confine", "protect", "reviewer", "scope", "setup"];

/// The other members that limit or gate the work. Only their case and underscores are checked.
const LIMITS: &[&str] = &[
    "acceptanceCritics",
    "agent",
    "dispatcher",
    "idleTimeoutMs",
    "leaseMs",
    "maxLimitWaitMs",
    "preflightConfig",
    "requiresHumanGate",
    "retry.maxAttempts",
    "retry.maxContinuations",
    "retry.requiresHumanActionPatterns",
    "retry.retryExitCodes",
    "revisionPolicy.enabled",
    "revisionPolicy.maxRevisionRounds",
    "revisionPolicy.requireStrategyChange",
    "revisionPolicy.sameFailureThreshold",
    "riskLevel",
    "rounds",
    "timeoutMs",
    "worktree.enabled",
    "worktree.verifyCommands",
];

/// How one queue is run.
#[serde_as]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "a queue config object")]
pub struct QueueConfig {
    /// The queue's name.
    queue: Option<Name>,
    /// The file that it was read from.
    #[serde(skip)]
    pub path: Option<RelPath>,
    /// Who does its tasks.
    #[serde(flatten)]
    pub worker: WorkerConfig,
    /// How long a runner may go without renewing its lease.
    pub lease_ms: Option<Period>,
    /// A second bound on that.
    pub stale_active_ms: Option<Period>,
    /// Whether workers and checks get the password of a shared store.
    pub pass_store_password: bool,
    /// A loop spec that must pass before each task.
    pub preflight_config: Option<RelPath>,
    /// When the worker is started again.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    pub retry: RetryConfig,
    /// Whether a person must approve each task. By default its risk decides.
    pub(crate) requires_human_gate: Option<bool>,
    /// The risk of every task. By default each task's words decide.
    pub(crate) risk_level: Option<RiskLevel>,
    /// Critics that replace or follow the four default ones.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    pub(crate) acceptance_critics: Vec<CriticConfig>,
    /// Whether and where each task gets a git worktree.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    pub(crate) worktree: WorktreeConfig,
    /// Commands that the engine runs after the worker, until one fails.
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(alias = "check")]
    checks: Vec<String>,
    /// Commands that prepare a worktree.
    #[serde_as(as = "OneOrMany<_>")]
    setup: Vec<String>,
    /// Ignored files and folders to bring into a worktree.
    #[serde_as(as = "OneOrMany<_>")]
    copy: Vec<String>,
    /// Globs for the files that may change. By default all may.
    #[serde_as(as = "OneOrMany<_>")]
    scope: Vec<String>,
    /// Globs for more files that count as tests.
    #[serde_as(as = "OneOrMany<_>")]
    protect: Vec<String>,
    /// Whether changes to existing tests are trusted.
    accept_test_edits: bool,
    /// How many tries a worker gets under `do`, or by its own diagnoses.
    rounds: Option<NonZeroU32>,
    /// When a task that fell short gets another round.
    #[serde_as(as = "DefaultOnNull")]
    pub revision_policy: RevisionPolicy,
    /// How often the scheduler runs it.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    pub scheduler: SchedulerConfig,
    /// A command that is told of each run, and of the scheduler's reports.
    pub notify_command: Option<String>,
    /// A command that is told of each milestone of a task that has a source.
    pub progress_notify_command: Option<String>,
    /// How often that command hears of a worker that is still running.
    pub progress_heartbeat_ms: Option<Period>,
    /// How often new checkpoints are looked for on its behalf.
    pub checkpoint_poll_ms: Option<Period>,
    /// The language of notices.
    pub language: Language,
    #[serde(flatten)]
    pub(crate) unknown: Unknown,
}

/// When a worker is started again.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RetryConfig {
    /// How often it is started within one run.
    pub max_attempts: NonZeroU32,
    /// The pause between those starts.
    pub retry_delay_ms: Millis,
    /// The exit codes that are tried again. By default all are.
    pub retry_exit_codes: Option<Vec<i32>>,
    /// How often a time-out or a recoverable failure sends a task back for a new session.
    pub(crate) runtime_recovery_max_attempts: u32,
    /// How often a task may lose its runner.
    pub(crate) orphan_recovery_max_attempts: u32,
    /// How many steps of a project one session takes.
    pub(crate) session_max_ticks: NonZeroU32,
    /// How many steps a project takes in all.
    pub(crate) max_continuations: u32,
    /// Output of a failed worker that calls for a person.
    pub(crate) requires_human_action_patterns: Option<Vec<String>>,
    /// Output of a failed worker that calls for a new session.
    pub(crate) recoverable_runtime_patterns: Option<Vec<RecoverablePattern>>,
}

impl Default for RetryConfig {
    fn default() -> Self {
        Self {
            max_attempts: NonZeroU32::MIN,
            retry_delay_ms: Millis(0),
            retry_exit_codes: None,
            runtime_recovery_max_attempts: 2,
            orphan_recovery_max_attempts: 3,
            session_max_ticks: const { NonZeroU32::new(10).unwrap() },
            max_continuations: 100,
            requires_human_action_patterns: None,
            recoverable_runtime_patterns: None,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WorktreeConfig {
    /// Whether each task runs on a branch of its own.
    pub(crate) enabled: bool,
    /// The folder that holds the worktrees.
    pub(crate) base_dir: Option<RelPath>,
    /// What the names of their branches begin with.
    pub(crate) branch_prefix: Option<String>,
    /// The same as `checks`, and run before those.
    verify_commands: Vec<String>,
}

impl QueueConfig {
    /// The rules for the queue's tasks.
    pub(crate) fn rules(&self) -> Rules {
        Rules {
            checks: [&self.worktree.verify_commands[..], &self.checks].concat(),
            setup: self.setup.clone(),
            copy: self.copy.clone(),
            scope: self.scope.clone(),
            protect: self.protect.clone(),
            accept_test_edits: self.accept_test_edits,
            ..Rules::default()
        }
    }

    /// How many tries a worker gets under `do`, or by its own diagnoses.
    pub(crate) fn rounds(&self) -> NonZeroU32 {
        self.rounds.unwrap_or(const { NonZeroU32::new(3).unwrap() })
    }

    /// Where the store `is_shared`, only this tells that a runner has died, so it is shorter.
    pub(crate) fn lease_term(&self, is_shared: bool) -> Millis {
        let longest = if is_shared { Millis::minutes(2) } else { Millis(u64::MAX) };
        let term = self.lease_ms.map_or(self.worker.timeout().min(longest), Period::get);
        self.stale_active_ms.map_or(term, |stale| term.min(stale.get()))
    }

    /// Unknown keys are allowed, but not a slip that would silently switch a guard off.
    fn misspelt_guard(&self) -> Option<(&str, &'static str)> {
        self.unknown.names().find_map(|typed| {
            let lower = typed.to_lowercase();
            let is_meant = |guard: &&str| {
                strsim::damerau_levenshtein(&lower, guard) <= 1
                    || *guard == "budget" && lower.starts_with(guard)
            };
            GUARDS.into_iter().find(is_meant).map(|meant| (typed, meant))
        })
    }

    fn problem(&self, name: &Name) -> Option<&'static str> {
        let needs_worktree = [&self.setup, &self.copy, &self.scope, &self.protect]
            .iter()
            .any(|list| !list.is_empty());
        let rules = [
            (
                self.worker.dispatcher.as_ref().is_some_and(|line| line.trim().is_empty()),
                "`dispatcher` is blank",
            ),
            (
                self.worker.dispatcher.is_some() && self.worker.agent.is_some(),
                "it names both a `dispatcher` and an `agent`; keep one",
            ),
            (self.rules().checks.iter().any(|check| check.trim().is_empty()), "a check is blank"),
            (
                self.acceptance_critics.len() > CriticConfig::MAX_COUNT,
                "`acceptanceCritics` has more than 20 entries",
            ),
            (
                needs_worktree && !self.worktree.enabled && name.as_str() != Direct::QUEUE,
                "`setup`, `copy`, `scope` and `protect` need `worktree.enabled`",
            ),
        ];
        rules
            .into_iter()
            .find(|(broken, _)| *broken)
            .map(|(_, problem)| problem)
            .or_else(|| self.scheduler.problem())
    }
}

impl Workspace {
    /// The name and config of a queue, from either or both of them.
    ///
    /// A queue that is only named still gets its file in `configs/loops/queues`, if it has one,
    /// so that leaving out a flag cannot switch off its checks or gates.
    pub fn queue_config(
        &self,
        name: Option<Name>,
        path: Option<RelPath>,
    ) -> Result<(Name, QueueConfig)> {
        let usual = || {
            name.as_ref()
                .map(|name| queue_configs_folder().json(name))
                .filter(|path| self.path(path).exists())
        };
        let Some(path) = path.or_else(usual) else {
            return Ok((name.ok_or(RunnerError::NoQueue)?, QueueConfig::default()));
        };
        // An error in a flattened member does not name its key, unless that part is read alone.
        let config: QueueConfig =
            local::read_settings(&self.path(&path), LIMITS).map_err(|error| {
                local::read_json::<WorkerConfig>(&self.path(&path)).err().unwrap_or(error)
            })?;
        let by_place = || {
            let stem = path
                .file_name()
                .strip_suffix(".json")
                .filter(|_| path.parent() == Some(queue_configs_folder()));
            stem?.parse().ok()
        };
        let name =
            name.or_else(|| config.queue.clone()).or_else(by_place).ok_or(RunnerError::NoQueue)?;
        if let Some((typed, meant)) = config.misspelt_guard() {
            return Err(RunnerError::Misspelt { path, typed: typed.to_owned(), meant });
        }
        match config.problem(&name) {
            Some(problem) => Err(RunnerError::Config { path, problem }),
            None => Ok((name, QueueConfig { path: Some(path), ..config })),
        }
    }
}
