//! The account that a command of several steps gives of itself.

use std::fmt::Display;

use loopgate_core::{Name, RelPath, RunId, TaskId, Timestamp};
use serde::Serialize;

use crate::runs::Run;
use crate::{Landing, Outline, Result};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Step {
    name: &'static str,
    status: String,
    ok: bool,
    pub(crate) artifact: Option<RelPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sidecar: Option<RelPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) can_apply: Option<bool>,
}

#[derive(Debug, Serialize)]
pub(crate) struct StepError {
    pub(crate) step: &'static str,
    pub(crate) message: String,
}

impl Display for StepError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.step, self.message)
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Steps {
    steps: Vec<Step>,
    errors: Vec<StepError>,
}

impl Steps {
    pub(crate) fn note(&mut self, name: &'static str, status: impl Display, ok: bool) -> &mut Step {
        self.steps.push_mut(Step { name, status: status.to_string(), ok, ..Step::default() })
    }

    pub(crate) fn fail(&mut self, step: &'static str, message: impl Display) {
        self.errors.push(StepError { step, message: message.to_string() });
    }

    /// An error becomes part of the account.
    pub(crate) fn attempt<T>(&mut self, name: &'static str, outcome: Result<T>) -> Option<T> {
        let failed = |error| {
            self.note(name, "error", false);
            self.fail(name, error);
        };
        outcome.map_err(failed).ok()
    }

    pub(crate) fn ok(&self) -> bool {
        self.errors.is_empty()
    }

    /// Notes a step that has steps of its own.
    pub(crate) fn nest(&mut self, name: &'static str, status: &str, inner: &Self) -> &mut Step {
        inner.errors.iter().for_each(|error| self.fail(name, error));
        self.note(name, status, inner.ok())
    }

    pub(crate) fn outline(&self, subject: impl Display, status: &str) -> Outline {
        let line = |step: &Step| {
            let file = step.artifact.as_ref().map_or(String::new(), |file| format!(" ({file})"));
            format!("{}: {}{file}", step.name, step.status)
        };
        Outline::new(subject, status, self.ok())
            .each("step", self.steps.iter().map(line))
            .each("problem", &self.errors)
    }
}

/// The members with which the account of a flow or a finish begins.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Heading {
    version: u32,
    queue: Name,
    pub(crate) task_id: TaskId,
    run_id: RunId,
    title: String,
    source_run_file: RelPath,
    started_at: Timestamp,
    finished_at: Timestamp,
    pub(crate) ok: bool,
    pub(crate) status: &'static str,
}

impl Landing<'_> {
    pub(crate) fn heading(
        &self,
        run: &Run,
        started_at: Timestamp,
        steps: &Steps,
        success: &'static str,
    ) -> Heading {
        Heading {
            version: 1,
            queue: self.name(),
            task_id: run.task_id.clone(),
            run_id: run.run_id.clone(),
            title: run.title.clone(),
            source_run_file: run.file.clone(),
            started_at,
            finished_at: self.now(),
            ok: steps.ok(),
            status: ending(steps.ok(), success),
        }
    }
}

/// The status of a command that ends as `success` if all is well.
pub(crate) fn ending(ok: bool, success: &'static str) -> &'static str {
    if ok { success } else { "needs_attention" }
}

/// What a command has and has not changed.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Safety {
    pub(crate) read_only: bool,
    pub(crate) required_confirm_apply: bool,
    pub(crate) required_confirm_cleanup: bool,
    pub(crate) applied_patch: bool,
    pub(crate) cleaned_worktree: bool,
    pub(crate) changed_queue_state: bool,
    pub(crate) staged_committed_pushed_or_merged: bool,
    pub(crate) deleted_branch: bool,
}

impl Safety {
    pub(crate) fn confirmed(applied_patch: bool, cleaned_worktree: bool) -> Self {
        Self {
            required_confirm_apply: true,
            required_confirm_cleanup: true,
            applied_patch,
            cleaned_worktree,
            ..Self::default()
        }
    }
}
