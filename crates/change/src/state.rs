//! A change's own `state.json`, and what its documents say about it.

use loopgate_core::json::Unknown;
use loopgate_papers::Document;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnNull, serde_as};

use crate::{Desk, Error, Result};

pub(crate) const STATE: &str = "state.json";
/// Any of these makes a goal of a change whose state does not say what it is.
const SIGNS_OF_A_GOAL: [&str; 6] = [
    "design.md",
    "implementation-plan.md",
    "artifacts/agents/task-graph.json",
    "artifacts/agents/worker-status.md",
    "artifacts/reviews/spec-compliance.md",
    "artifacts/reviews/code-quality.md",
];

/// The members of `state.json` that rules read. People edit the file, so its words are free text.
#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangeState {
    /// `goal` or `change`, or an older word for either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_profile_id: Option<String>,
    /// From `draft` to `archived`.
    #[serde_as(as = "DefaultOnNull")]
    pub status: String,
    /// What is to be done next.
    #[serde_as(as = "DefaultOnNull")]
    pub current_step: String,
    /// The parts of the project that the proposal names.
    #[serde_as(as = "DefaultOnNull")]
    pub affects: Vec<String>,
    /// The steps that are done.
    #[serde_as(as = "DefaultOnNull")]
    pub completed: Vec<String>,
    /// The steps that are not.
    #[serde_as(as = "DefaultOnNull")]
    pub pending: Vec<String>,
    /// What holds it up.
    #[serde_as(as = "DefaultOnNull")]
    pub blocked_by: Vec<String>,
}

impl ChangeState {
    /// Whether `step` is done.
    pub fn has_completed(&self, step: &str) -> bool {
        self.completed.iter().any(|done| done == step)
    }

    /// Moves `step` from the pending steps to the completed ones.
    pub fn complete(&mut self, step: &str) {
        if !self.has_completed(step) {
            self.completed.push(step.to_owned());
        }
        self.pending.retain(|open| open != step);
    }

    /// Whether it belongs to a goal, in a folder where `exists` tells which files there are.
    pub(crate) fn is_goal(&self, exists: impl Fn(&str) -> Result<bool>) -> Result<bool> {
        match self.workflow_profile_id.as_ref().map(|id| id.trim().to_lowercase()).as_deref() {
            Some("goal" | "full" | "agent") => Ok(true),
            Some("change" | "simple" | "classic") => Ok(false),
            _ => SIGNS_OF_A_GOAL.iter().try_fold(false, |found, file| Ok(found || exists(file)?)),
        }
    }
}

impl Desk {
    /// Its state.
    pub fn state(&self) -> Result<ChangeState> {
        let folder = &self.change.folder;
        let lost = || {
            Error::refused(format!(
                "{folder}/{STATE} is missing; restore it, or move the folder away"
            ))
        };
        self.read(STATE)?.ok_or_else(lost)
    }

    /// Stores a state that differs, with the time. Other members stay, in their order.
    pub fn write_state(&mut self, state: &ChangeState) -> Result<()> {
        if self.read(STATE)?.as_ref() == Some(state) {
            return Ok(());
        }
        self.set_in_state(state)
    }

    /// Sets the members of `members` in `state.json`, with the time.
    pub(crate) fn set_in_state(&mut self, members: &impl Serialize) -> Result<()> {
        let mut stored: Unknown = self.read(STATE)?.unwrap_or_default();
        stored.extend(Unknown::of(members));
        stored.set("last_updated", &self.now());
        self.write(STATE, &stored)
    }

    /// Whether it is a goal, and not a classic change.
    pub fn is_goal(&self) -> Result<bool> {
        self.state()?.is_goal(|file| self.exists(file))
    }

    /// A Markdown file, if it exists. Front matter that cannot be read is an error that names it.
    pub fn document(&self, file: &str) -> Result<Option<Document>> {
        let unreadable =
            |cause| Error::refused(format!("cannot use {}/{file}: {cause}", self.change.folder));
        self.text(file)?.map(|text| Document::parse(&text).map_err(unreadable)).transpose()
    }

    /// The optional steps that the proposal's flags activate.
    pub fn activated_steps(&self) -> Result<Vec<String>> {
        let flags = self.document("proposal.md")?.and_then(|proposal| proposal.list("flags"));
        self.change.project.steps_for(&flags.unwrap_or_default())
    }
}
