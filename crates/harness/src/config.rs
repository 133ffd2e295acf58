//! `artifacts/loop/loop.json`.

use loopgate_core::{Timestamp, json::Unknown, words};
use serde::{Deserialize, Serialize};

use crate::read::{as_text, count_or, or_default, or_true, positive_or, strings};
use crate::{Allowlist, Capability, HarnessMetadata, Target};

/// A loop's settings. Missing members take their defaults, and unknown ones are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// The format. A loop runs only under [`Config::VERSION`].
    #[serde(deserialize_with = "as_text")]
    pub version: String,
    pattern: Option<String>,
    primitive: Option<String>,
    /// Who starts the agents.
    #[serde(deserialize_with = "or_default")]
    pub execution_model: ExecutionModel,
    /// The harness. It is text, so that a file naming one that we do not know still opens.
    #[serde(deserialize_with = "or_default")]
    pub target: String,
    /// How often the controller means to tick.
    #[serde(deserialize_with = "or_default")]
    pub schedule: Schedule,
    /// When the loop ends.
    #[serde(deserialize_with = "or_default")]
    pub stop_conditions: StopConditions,
    /// What tasks may touch and run.
    #[serde(deserialize_with = "or_default")]
    pub allowlist: Allowlist,
    /// Batch sizes, repair limits and deadlines.
    #[serde(deserialize_with = "or_default")]
    pub efficiency: Efficiency,
    /// What the controller last said that it can do.
    pub capability: Option<Capability>,
    /// What the harness added to that.
    pub native_harness_metadata: Option<HarnessMetadata>,
    /// When the loop was made.
    pub created_at: Option<Timestamp>,
    #[serde(flatten)]
    other: Unknown,
}

words! {
    /// Who starts the agents.
    #[derive(Default)]
    pub enum ExecutionModel {
        /// The user's own agent. Loops that once started agents themselves are read as this too.
        #[default]
        Controller = "controller" | "cli-driven",
    }
}

words! {
    /// Whether a task waits for the reviews of the tasks that it depends on.
    #[derive(Default)]
    pub enum ReviewGating {
        /// It waits.
        #[default]
        Strict = "strict",
        /// It starts once they are done.
        Optimistic = "optimistic",
    }
}

/// How often the controller means to tick. This is only shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// Such as `10m`.
    #[serde(deserialize_with = "or_default")]
    pub interval: String,
    lifecycle: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

/// When the loop ends. A limit that is `None` does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StopConditions {
    /// The commands that verify the goal.
    #[serde(deserialize_with = "strings")]
    pub test_commands: Vec<String>,
    /// The most batches.
    pub max_iterations: Option<u64>,
    /// The last moment.
    pub expires_at: Option<Timestamp>,
    /// The most tokens, in and out.
    pub budget_tokens: Option<u64>,
    /// The most minutes since the first tick.
    pub budget_minutes: Option<u64>,
    #[serde(flatten)]
    other: Unknown,
}

/// Batch sizes, repair limits and deadlines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Efficiency {
    /// The most items in a batch.
    #[serde(deserialize_with = "positive_or::<_, 3>")]
    pub max_parallel: u32,
    /// Why the user chose that.
    pub max_parallel_reason: Option<String>,
    /// How many failures without progress stop the loop.
    #[serde(deserialize_with = "positive_or::<_, 3>")]
    pub no_progress_limit: u32,
    /// How many repairs a task gets without question.
    #[serde(deserialize_with = "positive_or::<_, 2>")]
    pub max_task_repair_rounds: u32,
    /// How many the final review gets.
    #[serde(deserialize_with = "positive_or::<_, 2>")]
    pub max_final_repair_rounds: u32,
    /// Whether repairs go on past those limits while the findings move.
    #[serde(deserialize_with = "or_true")]
    pub continue_while_progressing: bool,
    /// How many batches lie between a strict loop's pauses. Zero means no pause.
    #[serde(deserialize_with = "count_or::<_, 8>")]
    pub comprehension_review_every: u32,
    /// Whether prompts ask for a new context.
    #[serde(deserialize_with = "or_true")]
    pub fresh_context: bool,
    /// The longest prompt.
    #[serde(deserialize_with = "positive_or::<_, 2400>")]
    pub prompt_max_chars: u32,
    /// A worker's deadline.
    #[serde(deserialize_with = "positive_or::<_, 120>")]
    pub implementation_max_runtime_minutes: u32,
    /// A reviewer's deadline.
    #[serde(deserialize_with = "positive_or::<_, 60>")]
    pub review_max_runtime_minutes: u32,
    /// A verifier's deadline.
    #[serde(deserialize_with = "positive_or::<_, 60>")]
    pub verification_max_runtime_minutes: u32,
    /// How long a result may follow its evidence.
    #[serde(deserialize_with = "positive_or::<_, 5>")]
    pub evidence_result_grace_minutes: u32,
    /// Whether dependents wait for reviews.
    #[serde(deserialize_with = "or_default")]
    pub review_gating: ReviewGating,
    #[serde(flatten)]
    other: Unknown,
}

impl Config {
    /// The format that is written.
    pub const VERSION: &str = "3.0";

    /// The settings of a new loop. Its first [`Config::apply`] begins a controller's session.
    pub fn new(now: Timestamp) -> Self {
        Self { created_at: Some(now), ..Self::default() }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: Self::VERSION.into(),
            pattern: Some("goal-loop".into()),
            primitive: Some("goal".into()),
            execution_model: ExecutionModel::Controller,
            target: Target::Claude.to_string(),
            schedule: Schedule::default(),
            stop_conditions: StopConditions::default(),
            allowlist: Allowlist::default(),
            efficiency: Efficiency::default(),
            capability: None,
            native_harness_metadata: None,
            created_at: None,
            other: Unknown::default(),
        }
    }
}

impl Default for Schedule {
    fn default() -> Self {
        let lifecycle = Some("session-bound".into());
        Self { interval: "10m".into(), lifecycle, other: Unknown::default() }
    }
}

impl Default for Efficiency {
    fn default() -> Self {
        Self {
            max_parallel: 3,
            max_parallel_reason: None,
            no_progress_limit: 3,
            max_task_repair_rounds: 2,
            max_final_repair_rounds: 2,
            continue_while_progressing: true,
            comprehension_review_every: 8,
            fresh_context: true,
            prompt_max_chars: 2400,
            implementation_max_runtime_minutes: 120,
            review_max_runtime_minutes: 60,
            verification_max_runtime_minutes: 60,
            evidence_result_grace_minutes: 5,
            review_gating: ReviewGating::Strict,
            other: Unknown::default(),
        }
    }
}
