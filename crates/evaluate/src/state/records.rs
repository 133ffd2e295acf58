//! The smaller records inside a run.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use loopgate_core::{Name, json::Unknown, words};
use loopgate_plane::Seconds;
use loopgate_worktree::CommitId;
use serde::{Deserialize, Serialize};

use super::{Step, Task};

words! {
    /// What a worker claims, and what a gate is asked to confirm.
    pub enum Outcome {
        /// The step's work is done.
        Pass = "pass",
        /// It is not.
        Fail = "fail",
        /// An outage kept the evaluator from judging.
        Unavailable = "unavailable",
    }
}

/// A checkout at one moment, from which later changes are told.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The commit that was checked out.
    pub head: Option<CommitId>,
    /// The fingerprint of each path that differed from it. Unknown for a run begun elsewhere.
    pub uncommitted: Option<BTreeMap<String, String>>,
}

/// A worker's claim, bound to the bytes that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// The step.
    pub step: Step,
    /// The task.
    pub task: Option<Name>,
    /// The claim.
    pub outcome: Outcome,
    /// The worker's own words.
    #[serde(default)]
    pub note: String,
    /// The checkout.
    #[serde(default)]
    pub workspace: Utf8PathBuf,
    /// The commit from which changes are counted.
    pub snapshot: Option<CommitId>,
    /// Of that commit, every changed file and the evidence.
    pub fingerprint: String,
    /// What the step has changed.
    #[serde(default)]
    pub changed_files: Vec<String>,
    /// The files of evidence.
    #[serde(default)]
    pub evidence_paths: Vec<String>,
    /// When it was made.
    #[serde(default)]
    pub submitted_at: Seconds,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

/// A run of a task's tests by the engine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteRun {
    /// The command.
    pub command: String,
    /// Its exit code.
    pub returncode: i32,
    /// The end of its output.
    pub tail: String,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

/// An evaluation that could not be made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outage {
    /// The task.
    pub task: String,
    /// Always `unavailable`.
    pub status: String,
    /// Always `non-judged`.
    pub verdict: String,
    /// The kind of outage.
    pub reason_code: String,
    /// The evaluator's own words.
    pub detail: String,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

/// What a worker may not do on its own authority.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// To write these paths too.
    Scope(Vec<String>),
    /// To run this destructive or external command.
    Action(String),
}

impl std::fmt::Display for Ask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Scope(globs) => write!(f, "also write {}", globs.join(", ")),
            Self::Action(command) => write!(f, "run `{command}`"),
        }
    }
}

/// A question that holds a task until a person has answered it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The task.
    pub task: Name,
    /// What is asked for.
    #[serde(flatten)]
    pub ask: Ask,
    /// Why.
    pub reason: String,
}

words! {
    /// Why the loop could not go on alone.
    pub enum Cause {
        /// A task failed after its last fix.
        FixCycles = "fix_cycles",
        /// No evaluator could judge a task that has failed before, or that others wait for.
        Outage = "outage",
        /// A task's branch did not merge.
        Merge = "merge",
        /// The review, or the person who was to sign off, wants changes.
        Review = "review",
        /// What is left waits for tasks that cannot pass.
        Deadlock = "deadlock",
    }
}

/// What a person is asked to resolve.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Escalation {
    /// The kind.
    pub cause: Cause,
    /// What happened.
    pub detail: String,
}

/// A person's choice between variants.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// A task's id, `hybrid` or `neither`.
    pub choice: String,
    /// The winner's label.
    pub variant: Option<String>,
    /// Why.
    pub note: String,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

/// A plan that was given up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replan {
    /// Where the run stood.
    pub from_step: Step,
    /// Who decided.
    pub by: String,
    /// Why.
    pub reason: String,
    /// When.
    pub ts: Seconds,
    /// The commit from which it was built.
    pub baseline: Option<CommitId>,
    /// What was uncommitted at that moment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_mark: Option<Mark>,
    /// Its tasks as they stood.
    pub tasks: Vec<Task>,
    /// Its merge receipts, and members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

/// What the review gate proved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Signoff {
    /// The commit that was reviewed.
    pub integration_revision: Option<CommitId>,
    /// Of the review's two files.
    pub review_fingerprint: Option<String>,
    /// What the person must know: unjudged and dropped tasks, and accepted drift.
    pub notices: Vec<String>,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

/// The record of a run's retro.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Retro {
    /// `complete`, once the report is written.
    pub status: String,
    /// Where the run stood before.
    pub prior_step: Option<Step>,
    /// The report, which is shown again as it was.
    pub report: Option<Unknown>,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}
