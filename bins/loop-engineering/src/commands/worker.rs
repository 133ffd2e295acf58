use std::num::NonZeroU64;

use camino::Utf8PathBuf;
use loopgate_agent::{Host, Usd};
use loopgate_core::{Millis, Period};
use loopgate_runner::{Budget, Minutes, WorkerConfig};

/// Who does the work, for `do` and for the queues alike.
#[derive(clap::Args)]
#[command(next_help_heading = "The worker")]
pub(crate) struct WorkerFlags {
    /// A coding agent: claude, codex, gemini or opencode
    #[arg(long, value_name = "NAME")]
    agent: Option<Host>,
    /// The agent's model
    #[arg(long)]
    model: Option<String>,
    /// Or any command; it finds the task in $LOOP_TASK_BODY
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    dispatcher: Option<String>,
    /// An agent or a command that must approve a passing patch
    #[arg(long, value_name = "AGENT|CMD")]
    reviewer: Option<String>,
    /// Let the worker write only to its own folders (Landlock)
    #[arg(long)]
    confine: bool,
    /// A further path that a confined worker may write to (repeatable)
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<Utf8PathBuf>,
    /// More arguments for the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    agent_args: Vec<String>,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits (a TIME is milliseconds, or such as 90s or 2h)")]
struct LimitFlags {
    /// The most that a task may cost
    #[arg(long, value_name = "DOLLARS")]
    budget_usd: Option<Usd>,
    /// The most tokens that it may use
    #[arg(long, value_name = "N")]
    budget_tokens: Option<NonZeroU64>,
    /// The most minutes that it may work
    #[arg(long, value_name = "N")]
    budget_minutes: Option<Minutes>,
    /// For each start of the worker, and for each check [default: 30m]
    #[arg(long, visible_alias = "timeout", value_name = "TIME")]
    timeout_ms: Option<Period>,
    /// How long the worker may print nothing [default: 20m for an agent]
    #[arg(long, alias = "idle-timeout-ms", value_name = "TIME")]
    idle_timeout: Option<Period>,
    /// The first pause after a rate limit that names no reset time [default: 1m]
    #[arg(long, value_name = "TIME")]
    limit_backoff: Option<Period>,
    /// How long to wait for an agent's limits to lift [default: 1d]
    #[arg(long, value_name = "TIME")]
    max_limit_wait: Option<Millis>,
}

impl From<WorkerFlags> for WorkerConfig {
    fn from(flags: WorkerFlags) -> Self {
        let WorkerFlags {
            agent,
            model,
            dispatcher,
            reviewer,
            confine,
            allow_write,
            agent_args,
            limits,
        } = flags;
        Self {
            dispatcher,
            agent,
            model,
            agent_args,
            timeout_ms: limits.timeout_ms,
            idle_timeout_ms: limits.idle_timeout,
            budget: Budget {
                usd: limits.budget_usd,
                tokens: limits.budget_tokens,
                minutes: limits.budget_minutes,
            },
            limit_backoff_ms: limits.limit_backoff,
            max_limit_wait_ms: limits.max_limit_wait,
            reviewer,
            confine,
            allow_write,
        }
    }
}
