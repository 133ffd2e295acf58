//! The three files that tell a worker what is wanted, and how it will be judged.

use loopgate_core::{Name, TaskId, Timestamp};
use serde::Serialize;

use crate::{
    Basis, CheckpointNumber, CriticProfile, FORMAT, History, PastRun, Policy, RiskLevel, Supplement,
};

type Lines = &'static [&'static str];

pub(crate) const CHECKPOINT_FIELDS: Lines =
    &["summary", "files_changed", "verification", "blockers", "risks"];
pub(crate) const BLOCKED_ACTIONS: Lines = &[
    "external_send_without_explicit_confirmation",
    "publish_without_explicit_confirmation",
    "destructive_commands_without_explicit_confirmation",
    "production_config_change_without_explicit_confirmation",
    "credential_change_without_explicit_confirmation",
    "memory_deletion_without_explicit_confirmation",
];

/// All that the plans are made from.
#[derive(Clone, Debug)]
pub struct Brief<'a> {
    /// The task's id.
    pub task: &'a TaskId,
    /// Its queue.
    pub queue: &'a Name,
    /// Its title.
    pub title: &'a str,
    /// What was asked.
    pub body: &'a str,
    /// The folder in which the work is done.
    pub workspace: &'a str,
    /// What its success rests on.
    pub basis: Basis,
    /// Its risk, if that is not to be inferred from its words.
    pub risk: Option<RiskLevel>,
    /// Whether it needs a person's approval, if that is not to follow from its risk.
    pub human_gate: Option<bool>,
    /// The commands that the engine will run.
    pub checks: &'a [String],
    /// Who reviews its checkpoints.
    pub critics: CriticProfile,
    /// The checkpoint that the worker is to write next.
    pub checkpoint: CheckpointNumber,
    /// The queue's latest runs, oldest first.
    pub past_runs: &'a [PastRun],
}

/// The members with which each plan begins.
#[derive(Clone, Debug, Serialize)]
struct Heading {
    version: u32,
    task_id: TaskId,
    risk_level: RiskLevel,
    requires_human_gate: bool,
    created_at: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
struct Constraints {
    allowed_actions: Lines,
    blocked_actions: Lines,
    workspace: String,
}

/// The file `task_contract.json`: what is asked, and within which limits.
#[derive(Clone, Debug, Serialize)]
pub struct Contract {
    #[serde(flatten)]
    heading: Heading,
    queue: Name,
    title: String,
    original_request: String,
    goal: String,
    task_scope: &'static str,
    deliverables: Lines,
    constraints: Constraints,
    risk_reasons: Vec<String>,
    acceptance_summary: &'static str,
    historical_patterns: History,
    #[serde(flatten)]
    pub(crate) supplement: Option<Supplement>,
}

#[derive(Clone, Debug, Serialize)]
struct Automation {
    command: String,
    reason: &'static str,
}

#[derive(Clone, Debug, Serialize)]
struct Criterion {
    id: &'static str,
    required: bool,
    description: &'static str,
}

/// The file `acceptance_plan.json`: what the work will be held to.
#[derive(Clone, Debug, Serialize)]
pub struct AcceptancePlan {
    #[serde(flatten)]
    heading: Heading,
    source_contract: &'static str,
    functional_checks: Lines,
    regression_checks: Lines,
    edge_cases: Lines,
    negative_tests: Lines,
    manual_review: Lines,
    automation: Vec<Automation>,
    /// Who reviews the checkpoints.
    pub critic_profile: CriticProfile,
    rubric: [Criterion; 3],
    #[serde(flatten)]
    pub(crate) supplement: Option<Supplement>,
}

/// How many entries of each kind an acceptance plan has.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckCounts {
    functional: usize,
    regression: usize,
    edge_cases: usize,
    negative: usize,
    manual: usize,
    automation: usize,
}

#[derive(Clone, Debug, Serialize)]
struct PlannedCheckpoint {
    id: CheckpointNumber,
    goal: &'static str,
    required_evidence: Lines,
    output_file: String,
}

/// A checkpoint for the worker to copy and fill in.
#[derive(Clone, Debug, Serialize)]
struct CheckpointTemplate {
    version: u32,
    task_id: TaskId,
    checkpoint_id: CheckpointNumber,
    milestone_id: CheckpointNumber,
    revises_checkpoint_id: Option<CheckpointNumber>,
    status: &'static str,
    summary: &'static str,
    files_changed: Lines,
    verification: Lines,
    blockers: Lines,
    deferred_gates: Lines,
    project_completion: Option<&'static str>,
    risks: Lines,
    next_action: &'static str,
}

/// The file `dev_plan.json`: what the worker is to hand in next.
#[derive(Clone, Debug, Serialize)]
pub struct DevPlan {
    #[serde(flatten)]
    heading: Heading,
    source_contract: &'static str,
    source_acceptance_plan: &'static str,
    approach: &'static str,
    checkpoints: [PlannedCheckpoint; 1],
    checkpoint_schema: CheckpointTemplate,
    #[serde(flatten)]
    pub(crate) supplement: Option<Supplement>,
}

/// The plans for one run, and the policy that follows from them.
#[derive(Clone, Debug)]
pub struct Plans {
    /// What is asked.
    pub contract: Contract,
    /// What the work will be held to.
    pub acceptance: AcceptancePlan,
    /// What the worker is to hand in next.
    pub development: DevPlan,
    /// The task's risk.
    pub risk: RiskLevel,
    /// What the judge will demand.
    pub policy: Policy,
    /// The checkpoint that the worker is to write next.
    pub checkpoint: CheckpointNumber,
}

impl Plans {
    /// Plans a run. The same brief always gives the same plans.
    pub fn new(brief: Brief<'_>, now: Timestamp) -> Self {
        let text = format!("{}\n{}", brief.title, brief.body);
        let (risk, signs) =
            brief.risk.map_or_else(|| RiskLevel::infer(&text), |risk| (risk, Vec::new()));
        let policy = Policy {
            basis: brief.basis,
            human_gate: brief.human_gate.unwrap_or(risk.needs_human()),
            project: text.to_lowercase().contains("project-level"),
        };
        let heading = Heading {
            version: FORMAT,
            task_id: brief.task.clone(),
            risk_level: risk,
            requires_human_gate: policy.human_gate,
            created_at: now,
        };
        let contract = Contract {
            heading: heading.clone(),
            queue: brief.queue.clone(),
            title: brief.title.to_owned(),
            original_request: brief.body.to_owned(),
            goal: brief.body.to_owned(),
            task_scope: if policy.project { "project" } else { "scoped_task" },
            deliverables: &[
                "What the request asks for",
                "A short account of what was done and checked",
            ],
            constraints: Constraints {
                allowed_actions: &["read_files", "inspect_state", "write_local_artifacts"],
                blocked_actions: BLOCKED_ACTIONS,
                workspace: brief.workspace.to_owned(),
            },
            risk_reasons: signs
                .iter()
                .map(|sign| format!("The task mentions \"{sign}\"."))
                .collect(),
            acceptance_summary: match brief.basis {
                Basis::Checkpoint => {
                    "Your latest checkpoint must satisfy every critic, and any checks must pass."
                }
                Basis::Checks => {
                    "The engine runs the checks on your files. No checkpoint or commit is needed."
                }
            },
            historical_patterns: History::like(&text, brief.past_runs),
            supplement: None,
        };
        Self {
            contract,
            development: DevPlan::new(heading.clone(), brief.checkpoint),
            acceptance: AcceptancePlan::new(heading, brief.checks, brief.critics),
            risk,
            policy,
            checkpoint: brief.checkpoint,
        }
    }
}

impl AcceptancePlan {
    fn new(heading: Heading, checks: &[String], critic_profile: CriticProfile) -> Self {
        let criterion = |id, description| Criterion { id, required: true, description };
        let automation = |command: &String| Automation {
            command: command.clone(),
            reason: "The engine runs this after the worker, and it must pass.",
        };
        Self {
            heading,
            source_contract: "task_contract.json",
            functional_checks: &[
                "Each part of the request is met.",
                "The contract's constraints hold.",
            ],
            regression_checks: &["Whatever the request leaves alone works as it did."],
            edge_cases: &["No input", "A dependency that is down", "A second run"],
            negative_tests: &["None of the contract's blocked actions was taken."],
            manual_review: &["Read the run record.", "Look for changes that nobody asked for."],
            automation: checks.iter().map(automation).collect(),
            critic_profile,
            supplement: None,
            rubric: [
                criterion("meets_goal", "The goal is reached."),
                criterion("respects_constraints", "Only allowed actions were taken."),
                criterion("evidence_recorded", "Each claim has evidence behind it."),
            ],
        }
    }

    /// How many entries of each kind it has.
    pub fn counts(&self) -> CheckCounts {
        CheckCounts {
            functional: self.functional_checks.len(),
            regression: self.regression_checks.len(),
            edge_cases: self.edge_cases.len(),
            negative: self.negative_tests.len(),
            manual: self.manual_review.len(),
            automation: self.automation.len(),
        }
    }
}

impl DevPlan {
    fn new(heading: Heading, id: CheckpointNumber) -> Self {
        Self {
            source_contract: "task_contract.json",
            source_acceptance_plan: "acceptance_plan.json",
            approach: "Change no more than the goal needs, check the result, and then write the checkpoint.",
            supplement: None,
            checkpoints: [PlannedCheckpoint {
                id,
                goal: "Hand in work that can be judged.",
                required_evidence: CHECKPOINT_FIELDS,
                output_file: format!("checkpoints/{id}.json"),
            }],
            checkpoint_schema: CheckpointTemplate {
                version: FORMAT,
                task_id: heading.task_id.clone(),
                checkpoint_id: id,
                milestone_id: id,
                revises_checkpoint_id: None,
                status: "ready_for_acceptance | blocked | needs_human_input",
                summary: "A few sentences on what you did.",
                files_changed: &[],
                verification: &[],
                blockers: &[],
                deferred_gates: &[],
                project_completion: None,
                risks: &[],
                next_action: "acceptance_review",
            },
            heading,
        }
    }
}
