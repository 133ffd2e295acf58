use camino::Utf8PathBuf;
use loopgate_breaker::Rounds;
use loopgate_core::{Name, json::Unknown, words};
use loopgate_depgraph::Policy;
use loopgate_evidence::{design::edge_key, verdict::Failure};
use loopgate_scope::Patterns;
use loopgate_worktree::CommitId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnNull, serde_as, skip_serializing_none};

use super::{Mark, Outage, Submission, is_default};

words! {
    /// How far a task has come.
    #[derive(Default)]
    pub enum TaskStatus {
        /// It has not been judged yet.
        #[default]
        Pending = "pending",
        /// It is claimed, or a person has sent it back.
        Running = "running",
        /// Its worktree waits for an evaluator.
        Built = "built",
        /// Its evaluation passed.
        Passed = "passed",
        /// Its fix cycles are spent, or its merge failed.
        Failed = "failed",
        /// Its tests pass, but no evaluator could judge it.
        Unavailable = "unavailable",
        /// A person dropped it, or a task that it needs.
        Skipped = "skipped",
        /// A person will have it finished elsewhere.
        External = "external",
        /// It was finished before the run.
        Done = "done",
        /// It is a variant that lost.
        NotSelected = "not_selected",
        /// It is a variant that is kept to draw on.
        Reference = "reference",
    }
}

impl TaskStatus {
    /// Whether the loop has no more to do for it.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Pending | Self::Running | Self::Built | Self::Failed)
    }

    /// Whether the tasks that need it may start.
    pub fn satisfies_dependents(self) -> bool {
        matches!(self, Self::Passed | Self::Done | Self::External)
    }

    /// Whether its change is part of what the run delivers.
    pub fn is_delivered(self) -> bool {
        matches!(self, Self::Passed | Self::Unavailable)
    }
}

/// A named contract, as a plan writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a contract id, or an object with an `id`")]
pub enum ContractRef {
    /// Its id alone.
    Id(String),
    /// An object.
    Row {
        /// Its id.
        id: String,
        /// Its relation, and whatever else was written.
        #[serde(flatten)]
        other: Unknown,
    },
}

impl ContractRef {
    /// Its id.
    pub fn id(&self) -> &str {
        let (Self::Id(id) | Self::Row { id, .. }) = self;
        id.trim()
    }
}

/// An edge of the design, as a plan writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`from->to:kind`, or an object with those three members")]
pub enum EdgeRef {
    /// As `from->to:kind`.
    Key(String),
    /// An object.
    Row {
        /// What depends.
        from: String,
        /// What it depends on.
        to: String,
        /// How.
        kind: String,
    },
}

impl EdgeRef {
    /// As `from->to:kind`.
    pub fn key(&self) -> String {
        match self {
            Self::Key(key) => key.trim().to_owned(),
            Self::Row { from, to, kind } => edge_key(from, to, kind),
        }
    }
}

/// A row of the plan, and what the run has made of it.
#[serde_as]
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "One task.", extend("required" = ["id", "scope", "tests"]))]
pub struct Task {
    /// Its name, which is also that of its worktree.
    pub id: Name,
    /// What it may write.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub scope: Patterns,
    /// The command that must pass.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub tests: String,
    /// What an evaluator must find true.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub criteria: Vec<String>,
    /// The requirement's criteria that it answers for, where its own are worded otherwise.
    pub acceptance_refs: Option<Vec<String>>,
    /// The tasks that it needs.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub deps: Vec<String>,
    /// Its requirement, if that is not the run's.
    pub req: Option<String>,
    /// The contracts that it touches.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub contracts: Vec<ContractRef>,
    /// The modules that it creates.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub new_modules: Vec<String>,
    /// The design's edges that it realizes.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub design_edges: Vec<EdgeRef>,
    /// The kind of work.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Whether a mistake would be dear, so that its requirement must be well refined.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub high_cost: bool,
    /// How far its impact is followed.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub impact_policy: Policy,
    /// Its label, if it is one of several tries at the same thing.
    pub variant: Option<String>,

    /// How far it has come.
    #[serde(default)]
    #[schemars(skip)]
    pub status: TaskStatus,
    /// How many of its evaluations have failed.
    #[serde(default)]
    #[schemars(skip)]
    pub fix_cycles: u32,
    /// The breaker over those failures.
    #[schemars(skip)]
    pub rounds: Option<Rounds>,
    /// What its last evaluation or review found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub failures: Vec<Failure>,
    /// The outage that left it unjudged.
    #[schemars(skip)]
    pub evaluation: Option<Outage>,
    /// The destructive or external commands that a person has allowed it.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub granted_actions: Vec<String>,
    /// What a person has refused it, and why.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub declined: Vec<String>,
    /// What its last build or fix changed.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub last_changed: Vec<String>,
    /// The commit from which it is built.
    #[schemars(skip)]
    pub base: Option<CommitId>,
    /// Where its worktree was when it was claimed.
    #[schemars(skip)]
    pub workspace: Option<Utf8PathBuf>,
    /// Its worktree as a gate last accepted it.
    #[schemars(skip)]
    pub mark: Option<Mark>,
    /// Why its branch could not be merged.
    #[schemars(skip)]
    pub merge_error: Option<String>,
    /// What its builder in a wave has submitted.
    #[serde(rename = "_submission")]
    #[schemars(skip)]
    pub submission: Option<Submission>,
    /// Whether its builder in a wave gave up.
    #[serde(rename = "_build_failed", default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub build_failed: bool,
    /// Members that the planner or another program has written.
    #[serde(flatten)]
    pub other: Unknown,
}

impl Task {
    /// The members that only the engine may set, and that a plan therefore cannot.
    pub(crate) const ENGINE_MEMBERS: [&str; 14] = [
        "status",
        "fix_cycles",
        "rounds",
        "failures",
        "evaluation",
        "granted_actions",
        "declined",
        "last_changed",
        "base",
        "workspace",
        "mark",
        "merge_error",
        "_submission",
        "_build_failed",
    ];

    /// Those of `paths` that lie in its scope.
    pub(crate) fn own_among(&self, paths: &[String]) -> Vec<String> {
        let is_own = self.scope.matcher();
        paths.iter().filter(|path| is_own(path)).cloned().collect()
    }
}
