use std::collections::BTreeMap;

use loopgate_core::{Digest, Name, json::Unknown, words};
use loopgate_merge::{Cleanup, Receipt};
use loopgate_plane::{Checkout, Seconds};
use loopgate_worktree::CommitId;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnNull, serde_as, skip_serializing_none};

use super::{
    Escalation, Mark, Outage, Replan, Request, Retro, Selection, Signoff, Submission, SuiteRun,
    Task, is_default,
};

words! {
    /// Where a run stands.
    #[derive(Default)]
    pub enum Step {
        /// A product worker says what must be true.
        #[default]
        Product = "pm",
        /// A designer proposes how.
        Design = "design",
        /// A person reads the design of a run that ends with it.
        DesignApproval = "design_approval",
        /// A planner writes the tasks.
        Plan = "plan",
        /// A person authorizes the requirement, the design and the plan together.
        PlanApproval = "plan_approval",
        /// A task, or a wave of them, is built.
        Execute = "execute",
        /// An evaluator judges a task.
        Evaluate = "evaluate",
        /// A fixer mends what the evaluator found.
        Fix = "fix",
        /// A person chooses between variants.
        Selection = "selection",
        /// A person decides about work that the loop could not finish.
        Escalated = "escalated",
        /// The whole change is reviewed.
        Review = "em",
        /// A person accepts the result.
        Signoff = "signoff",
        /// The engine writes down what was learnt.
        Retro = "retro",
        /// It has ended well.
        Done = "done",
        /// It was aborted.
        Failed = "failed",
    }
}

impl Step {
    /// Whether the run has ended.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }

    /// Whether its worker must submit before the gate.
    pub fn needs_submission(self) -> bool {
        matches!(self, Self::Execute | Self::Evaluate | Self::Fix | Self::Review)
    }
}

words! {
    /// A stop for a person, which can be waived when a run begins.
    pub enum Checkpoint {
        /// Before any code is written.
        Plan = "plan",
        /// After the engineering review.
        Review = "em",
    }
}

/// One run of the loop.
#[serde_as]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// What it is for.
    pub goal: String,
    /// Where it stands.
    pub step: Step,
    /// When it began, which also tells it from a run that replaces it.
    pub started_at: Option<Seconds>,
    /// When it last changed step.
    pub moved_at: Option<Seconds>,
    /// How often it has changed step.
    #[serde(default)]
    pub transitions: u64,
    /// Whether tasks are built in waves, each in its worktree.
    #[serde(default)]
    pub parallel: bool,
    /// Whether a design comes before the plan.
    #[serde(default)]
    pub design_required: bool,
    /// Whether it ends with the design.
    #[serde(default)]
    pub design_only: bool,
    /// The requirement that it serves.
    #[serialize_always]
    pub requirement_id: Option<String>,
    /// The spec that it began with.
    #[serialize_always]
    pub spec_path: Option<String>,
    /// The last spec to pass a Product gate, in this run or for the goal before.
    pub spec_fingerprint: Option<Digest>,
    /// How often a task may be fixed before a person is asked.
    pub max_fix_cycles: u32,
    /// The names of its [`Checkpoint`]s. Older files may hold other words.
    pub checkpoints: Vec<String>,
    /// The plan, once it has passed its gate.
    #[serialize_always]
    pub tasks: Option<Vec<Task>>,
    /// The place in the plan of the task in hand.
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub current_task: usize,

    /// The requirement's score and gaps, as its Product gate found them.
    pub requirement_refinement: Option<Unknown>,
    /// The score of each of the plan's requirements before any work, which the retro judges.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub forecast_scores: BTreeMap<String, f64>,
    /// The graph that the design starts from.
    pub design_graph_fingerprint: Option<String>,
    /// The design as it passed its gate.
    pub design_fingerprint: Option<String>,
    /// Who has authorized the design.
    pub design_approved_by: Option<String>,
    /// The plan's notes as they passed its gate.
    pub plan_notes_fingerprint: Option<Digest>,
    /// Each requirement as it was authorized.
    #[serde(default, skip_serializing_if = "is_default")]
    pub authorized_requirements: BTreeMap<String, String>,
    /// The commit from which the plan is built.
    pub baseline: Option<CommitId>,
    /// What was uncommitted at that moment.
    pub baseline_mark: Option<Mark>,
    /// The workspace as a gate or a person last accepted it.
    pub mark: Option<Mark>,
    /// Code that changed with no gate before that mark, and that no authorization has shown yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ungated: Vec<String>,

    /// What the current step's worker has submitted.
    #[serde(rename = "_submission")]
    pub submission: Option<Submission>,
    /// Whether the builder of the current task gave up.
    #[serde(rename = "_build_failed", default, skip_serializing_if = "is_default")]
    pub build_failed: bool,
    /// The test run that each task's build gate saw.
    #[serde(rename = "_suite_evidence", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub suites: BTreeMap<Name, SuiteRun>,
    /// The evaluations that could not be made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evaluation_warnings: Vec<Outage>,
    /// The receipt of each task that was merged.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub task_merges: BTreeMap<Name, Receipt>,
    /// What became of each merged task's worktree.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub worktree_cleanups: BTreeMap<Name, Cleanup>,

    /// What a worker has asked of a person.
    pub request: Option<Request>,
    /// Why it is escalated.
    pub escalation: Option<Escalation>,
    /// The choice between its variants.
    pub selection: Option<Selection>,
    /// The plans that were given up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replan_history: Vec<Replan>,
    /// What the person who signs off is shown.
    pub signoff_evidence: Option<Signoff>,
    /// Its retro, once that is written.
    pub retro: Option<Retro>,
    /// Members that other programs have written.
    #[serde(flatten)]
    pub other: Unknown,
}

impl Run {
    /// The plan, which is empty until it has passed its gate.
    pub fn tasks(&self) -> &[Task] {
        self.tasks.as_deref().unwrap_or_default()
    }

    pub(crate) fn tasks_mut(&mut self) -> &mut [Task] {
        self.tasks.as_deref_mut().unwrap_or_default()
    }

    /// The file of its spec.
    pub fn spec(&self) -> &str {
        self.spec_path.as_deref().unwrap_or(crate::files::SPEC)
    }

    /// The task in hand.
    pub fn current(&self) -> Option<&Task> {
        self.tasks().get(self.current_task)
    }

    /// The place of a task in the plan.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.tasks().iter().position(|task| task.id.as_str() == id)
    }

    /// Whether it stops there.
    pub fn stops_at(&self, checkpoint: Checkpoint) -> bool {
        self.checkpoints.iter().any(|name| name == checkpoint.as_str())
    }

    /// Whether its design has been authorized, by a person or under a waived checkpoint.
    pub fn is_design_approved(&self) -> bool {
        self.design_fingerprint.is_some()
            && (self.design_approved_by.is_some() || self.baseline.is_some())
    }

    /// The requirement that `task` serves.
    pub fn requirement_of<'a>(&'a self, task: Option<&'a Task>) -> Option<&'a str> {
        task.and_then(|task| task.req.as_deref()).or(self.requirement_id.as_deref())
    }

    /// Where `task` is worked on: in its worktree from its claim to its merge.
    pub fn checkout_of(&self, task: Option<&Task>) -> Checkout {
        task.filter(|task| task.workspace.is_some() && !self.task_merges.contains_key(&task.id))
            .map(|task| Checkout::of_task(task.id.clone()))
            .unwrap_or_default()
    }

    /// Whether `later` is this run, with no transition since.
    pub(crate) fn stands_as(&self, later: &Self) -> bool {
        self.is_same_run(later) && (self.step, self.transitions) == (later.step, later.transitions)
    }

    /// Under the same plan, too: the next one may give a task's id to other work.
    pub(crate) fn is_same_run(&self, later: &Self) -> bool {
        (&self.goal, self.started_at) == (&later.goal, later.started_at)
            && self.replan_history.len() == later.replan_history.len()
    }
}
