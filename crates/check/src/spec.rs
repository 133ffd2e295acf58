//! The loop spec file.

use jsonptr::PointerBuf;
use loopgate_breaker::Limits;
use loopgate_core::json::Opaque;
use loopgate_core::{Name, Period, RelPath};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const MIN_GOAL_CHARS: usize = 8;

loopgate_core::words! {
    /// How much a loop is trusted with. It is recorded, and changes nothing.
    pub enum Level {
        /// It reports.
        L1 = "L1",
        /// It prepares changes.
        L2 = "L2",
        /// It may act alone.
        L3 = "L3",
    }
}

loopgate_core::words! {
    /// How a loop is attended. It is recorded, and changes nothing.
    pub enum Mode {
        /// It only reports.
        ReportOnly = "report-only",
        /// A person takes part.
        Assisted = "assisted",
        /// Nobody watches.
        Unattended = "unattended",
    }
}

/// A valid loop spec.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a loop spec object")]
pub struct Spec {
    /// The loop's name.
    pub id: Name,
    /// What it watches for.
    #[serde(deserialize_with = "goal")]
    #[schemars(length(min = MIN_GOAL_CHARS))]
    pub(crate) goal: String,
    pub(crate) level: Level,
    pub(crate) mode: Mode,
    /// The time after which no further check starts.
    pub(crate) max_runtime_ms: Option<Period>,
    /// How many failures in a row escalate.
    #[serde(default)]
    pub(crate) breaker: Limits,
    /// What each run checks, in this order.
    #[serde(deserialize_with = "at_least_one")]
    #[schemars(length(min = 1))]
    pub(crate) checks: Vec<Check>,
}

impl Spec {
    /// The members whose defaults would silently take the place of a misspelt one.
    pub(crate) const KEYS: &[&str] = &[
        "maxRuntimeMs",
        "breaker.maxConsecutiveFailures",
        "breaker.sameFailureThreshold",
        "checks.expectExitCode",
        "checks.timeoutMs",
    ];
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(crate) struct Check {
    /// The check's name.
    pub(crate) id: Name,
    #[serde(flatten)]
    pub(crate) kind: CheckKind,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum CheckKind {
    /// Runs a command.
    Command {
        /// The command line.
        #[serde(deserialize_with = "command")]
        #[schemars(length(min = 1))]
        cmd: String,
        /// The exit code that passes.
        #[serde(default)]
        expect_exit_code: i32,
        /// How long it may run.
        timeout_ms: Option<Period>,
    },
    /// Looks for files or folders.
    Files {
        /// Those that must exist.
        #[serde(deserialize_with = "at_least_one")]
        #[schemars(length(min = 1))]
        paths: Vec<RelPath>,
    },
    /// Compares one value in a JSON file.
    JsonValue {
        /// The file.
        file: RelPath,
        /// An RFC 6901 pointer to the value.
        #[schemars(with = "String", extend("pattern" = "^(/|$)"))]
        pointer: PointerBuf,
        /// What the value must be.
        expected: Opaque,
        /// Advice for whoever looks into a difference.
        review_hint: Option<String>,
    },
}

fn goal<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let goal = String::deserialize(input)?;
    if goal.trim().chars().count() < MIN_GOAL_CHARS {
        return Err(Error::custom(format!("a goal needs at least {MIN_GOAL_CHARS} characters")));
    }
    Ok(goal)
}

fn command<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let command = String::deserialize(input)?;
    if command.trim().is_empty() { Err(Error::custom("`cmd` is blank")) } else { Ok(command) }
}

fn at_least_one<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    let items = Vec::deserialize(input)?;
    if items.is_empty() {
        Err(Error::custom("the list needs at least one entry"))
    } else {
        Ok(items)
    }
}
