//! The loop spec file.

use jsonptr::PointerBuf;
use loopgate_breaker::Limits;
use loopgate_core::json::Opaque;
use loopgate_core::{Name, Period, RelPath};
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
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a loop spec object")]
pub struct Spec {
    /// The loop's name.
    pub id: Name,
    #[serde(deserialize_with = "goal")]
    pub(crate) goal: String,
    pub(crate) level: Level,
    pub(crate) mode: Mode,
    pub(crate) max_runtime_ms: Option<Period>,
    #[serde(default)]
    pub(crate) breaker: Limits,
    #[serde(deserialize_with = "at_least_one")]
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

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Check {
    pub(crate) id: Name,
    #[serde(flatten)]
    pub(crate) kind: CheckKind,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum CheckKind {
    Command {
        #[serde(deserialize_with = "command")]
        cmd: String,
        #[serde(default)]
        expect_exit_code: i32,
        timeout_ms: Option<Period>,
    },
    Files {
        #[serde(deserialize_with = "at_least_one")]
        paths: Vec<RelPath>,
    },
    JsonValue {
        file: RelPath,
        pointer: PointerBuf,
        expected: Opaque,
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
