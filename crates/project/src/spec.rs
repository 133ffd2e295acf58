//! The spec, which intake drafts and a plan makes the project's config.

use std::collections::BTreeSet;

use loopgate_core::Name;
use loopgate_core::json::{Opaque, Unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{ProjectType, QueueKind};

pub(crate) const SCHEMA_VERSION: u32 = 1;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a project spec object")]
pub(crate) struct Spec {
    #[schemars(extend("const" = SCHEMA_VERSION))]
    pub(crate) schema_version: u32,
    /// The project's name.
    pub(crate) project: Name,
    /// The words that it was drafted from.
    pub(crate) brief: Option<String>,
    #[serde(rename = "type")]
    pub(crate) kind: ProjectType,
    /// What it is to achieve.
    pub(crate) goal: Option<String>,
    #[serde(default)]
    pub(crate) non_goals: Vec<Opaque>,
    #[serde(default)]
    pub(crate) deliverables: Vec<Opaque>,
    #[serde(default)]
    pub(crate) acceptance: Vec<Opaque>,
    #[serde(default)]
    pub(crate) risk_gates: Vec<Opaque>,
    /// What workers may do. It is a record, which the engine does not enforce.
    pub(crate) action_policy: Option<Unknown>,
    /// The queues that do its work.
    #[schemars(length(min = 1))]
    pub(crate) queues: Vec<ProjectQueue>,
    /// The commands that its code queues run after each task.
    #[serde(default)]
    pub(crate) checks: Vec<String>,
    /// The work that is known.
    #[schemars(length(min = 1))]
    pub(crate) backlog: Vec<Item>,
    /// Questions that must be answered and removed before a plan.
    #[serde(default)]
    pub(crate) blocking_questions: Vec<Opaque>,
    #[serde(default)]
    pub(crate) open_questions: Vec<Opaque>,
    /// What intake had to guess.
    #[serde(default)]
    pub(crate) assumptions: Vec<Opaque>,
    #[serde(flatten)]
    pub(crate) unknown: Unknown,
}

/// One of a project's queues.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object with `queue` and `kind`")]
pub struct ProjectQueue {
    /// Its name.
    pub queue: Name,
    /// Where its tasks run.
    pub kind: QueueKind,
    pub(crate) autostart: Option<bool>,
    /// Whether its scheduler sends reports.
    pub(crate) progress_report: Option<bool>,
    #[serde(flatten)]
    pub(crate) unknown: Unknown,
}

/// One piece of work in a backlog. It is no task until someone queues it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, expecting = "a backlog item object")]
pub(crate) struct Item {
    pub(crate) id: Opaque,
    pub(crate) title: Option<Opaque>,
    pub(crate) task: Option<Opaque>,
    pub(crate) status: Option<Opaque>,
    pub(crate) required: Option<bool>,
    #[serde(flatten)]
    pub(crate) unknown: Unknown,
}

impl Item {
    /// What it is called: its title, or else its id.
    pub(crate) fn label(&self) -> String {
        self.title.as_ref().unwrap_or(&self.id).to_text()
    }
}

impl Spec {
    /// Why it cannot be the plan of the project `name`.
    pub(crate) fn problem(&self, name: &Name) -> Option<&'static str> {
        if self.project != *name {
            return Some("its `project` names another project");
        }
        if self.checks.iter().any(|check| check.trim().is_empty()) {
            return Some("a check is blank");
        }
        outline_problem(self.schema_version, &self.queues, &self.backlog)
    }
}

/// What is wrong with the parts that every project has, whoever wrote it.
pub(crate) fn outline_problem(
    version: u32,
    queues: &[ProjectQueue],
    backlog: &[Item],
) -> Option<&'static str> {
    let names: BTreeSet<_> = queues.iter().map(|queue| &queue.queue).collect();
    let rules = [
        (version != SCHEMA_VERSION, "`schemaVersion` must be 1"),
        (queues.is_empty(), "`queues` is empty"),
        (names.len() < queues.len(), "`queues` names a queue twice"),
        (backlog.is_empty(), "`backlog` is empty"),
    ];
    rules.into_iter().find_map(|(is_broken, problem)| is_broken.then_some(problem))
}
