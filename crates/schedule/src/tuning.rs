//! Changes to a queue's config that its history suggests. None is ever applied.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::text::counted;
use loopgate_core::{Name, RelPath, Timestamp};
use loopgate_runner::revision::RevisionPolicy;
use loopgate_runner::{HUMAN_ACTION, Result, Workspace};
use loopgate_store::local;
use serde::Serialize;

use crate::metrics::{FailureCount, Metrics, NO_ADVICE, Pressure};

const MAX_EVIDENCE: usize = 5;
const REVISION_POLICY: &str = "revisionPolicy";
const RETRY: &str = "retry";
const PATTERNS: &str = "requiresHumanActionPatterns";
const CRITICS: &str = "acceptanceCritics";

/// Words in a failure's signature, and the output that such a failure tends to come with.
const BLOCKERS: [(&[&str], &[&str]); 3] = [
    (
        &["permission", "authoriz", "approval", "confirm"],
        &["approval required", "authorization required"],
    ),
    (&["credential", "token", "login", "oauth", "secret"], &["login required", "token expired"]),
    (
        &["production", "deploy", "publish", "external"],
        &["requires approval", "requires confirmation"],
    ),
];

loopgate_core::words! {
    /// How soon an action should be taken.
    pub enum Priority {
        /// First.
        High = "high",
        /// When there is time.
        Medium = "medium",
        /// There is nothing to do.
        Low = "low",
    }
}

loopgate_core::words! {
    enum Category {
        Planning = "planning_loop",
        Safety = "safety_loop",
        Quality = "quality_loop",
        System = "system_optimization_loop",
    }
}

/// One thing that a person might do.
#[derive(Clone, Debug, Serialize)]
pub struct Action {
    /// Its name.
    pub id: &'static str,
    /// How soon.
    pub priority: Priority,
    category: Category,
    /// What in the history suggests it.
    pub reason: String,
    /// What to do.
    pub recommendation: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    config_overlay: Option<Unknown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Vec<FailureCount>>,
    requires_human_review: bool,
}

/// The actions that a queue's history suggests, and the config that they would give.
#[derive(Clone, Debug, Serialize)]
pub struct TuningPlan {
    version: u32,
    /// The queue.
    pub queue: Name,
    #[serde(rename = "generatedAt")]
    generated_at: Timestamp,
    mode: &'static str,
    /// The config that was read.
    pub config_path: Option<RelPath>,
    /// How many runs the plan rests on.
    pub inspected_runs: usize,
    metrics: Metrics,
    /// The most pressing first.
    pub actions: Vec<Action>,
    /// The keys that the actions would set.
    pub config_overlay: Unknown,
    proposed_config: Unknown,
    apply_instructions: [&'static str; 2],
}

impl TuningPlan {
    /// The plan for a queue with these figures, and with the config at `config_path` if it has one.
    pub fn read(
        workspace: &Workspace,
        metrics: Metrics,
        config_path: Option<RelPath>,
    ) -> Result<Self> {
        // The file is read as it is written: a key that is left out is what the plan looks for.
        let written = config_path.as_ref().map(|path| local::read_json(&workspace.path(path)));
        let mut config: Unknown = written.transpose()?.unwrap_or_default();
        let actions = actions(&metrics, &config);
        let mut overlay = Unknown::default();
        for keys in actions.iter().filter_map(|action| action.config_overlay.clone()) {
            overlay.extend(keys);
        }
        config.extend(overlay.clone());
        Ok(Self {
            version: 1,
            queue: metrics.queue.clone(),
            generated_at: metrics.generated_at,
            mode: "read_only_plan",
            config_path,
            inspected_runs: metrics.inspected_runs,
            metrics,
            actions,
            config_overlay: overlay,
            proposed_config: config,
            apply_instructions: [
                "Copy the keys that you agree with from `config_overlay` into the queue's config.",
                "Check the result with `loop-engineering doctor`.",
            ],
        })
    }
}

impl Action {
    fn new(
        id: &'static str,
        priority: Priority,
        category: Category,
        reason: String,
        recommendation: &'static str,
    ) -> Self {
        let requires_human_review = priority != Priority::Low;
        Self {
            id,
            priority,
            category,
            reason,
            recommendation,
            config_overlay: None,
            evidence: None,
            requires_human_review,
        }
    }

    fn setting(self, key: &str, value: &impl Serialize) -> Self {
        let mut overlay = Unknown::default();
        overlay.set(key, value);
        Self { config_overlay: Some(overlay), ..self }
    }
}

fn actions(metrics: &Metrics, config: &Unknown) -> Vec<Action> {
    let policy = object(config, REVISION_POLICY).is_none().then(add_revision_policy);
    let answers = metrics.pressures().filter_map(|pressure| answer(pressure, metrics, config));
    let mut actions: Vec<_> = policy.into_iter().chain(answers).collect();
    if actions.is_empty() {
        let reason = format!("Nothing stands out in {}.", counted(metrics.inspected_runs, "run"));
        actions.push(Action::new(
            "keep_current_workflow",
            Priority::Low,
            Category::System,
            reason,
            NO_ADVICE,
        ));
    }
    actions
}

fn answer(pressure: Pressure, metrics: &Metrics, config: &Unknown) -> Option<Action> {
    let action = |id, priority, category, reason| {
        Action::new(id, priority, category, reason, pressure.advice())
    };
    let failures = &metrics.common_failure_signatures;
    Some(match pressure {
        Pressure::Gates { runs } => {
            let mut retry = object(config, RETRY).unwrap_or_default();
            if has_entries(&retry, PATTERNS) {
                return None;
            }
            retry.set(PATTERNS, &blocker_patterns(failures));
            let reason = format!("{} stopped for a person.", counted(runs, "run"));
            action("add_human_action_blocker_patterns", Priority::High, Category::Safety, reason)
                .setting(RETRY, &retry)
        }
        Pressure::Failures { percent } => {
            let reason = format!("{percent}% of the runs did not complete their task.");
            Action {
                evidence: Some(failures.iter().take(MAX_EVIDENCE).cloned().collect()),
                ..action(
                    "harden_preflight_or_acceptance",
                    Priority::Medium,
                    Category::Quality,
                    reason,
                )
            }
        }
        Pressure::Revisions { runs } => {
            let reason = format!("{} needed a revision.", counted(runs, "run"));
            let action = action(
                "strengthen_critics_for_revision_pressure",
                Priority::Medium,
                Category::Quality,
                reason,
            );
            if has_entries(config, CRITICS) {
                action
            } else {
                action.setting(CRITICS, &[evidence_critic()])
            }
        }
        Pressure::Slowness { p95 } => {
            let reason = format!("The slowest 5% of runs take {p95} or more.");
            action("reduce_or_parallelize_slow_steps", Priority::Medium, Category::System, reason)
        }
    })
}

fn object(config: &Unknown, key: &str) -> Option<Unknown> {
    config.get(key).ok().flatten()
}

fn has_entries(object: &Unknown, key: &str) -> bool {
    matches!(object.get::<Vec<Opaque>>(key), Ok(Some(entries)) if !entries.is_empty())
}

/// A queue's own list replaces the built-in one, so the proposal starts from that.
fn blocker_patterns(failures: &[FailureCount]) -> Vec<&'static str> {
    let is_seen = |word: &&str| {
        failures.iter().any(|failure| failure.signature.to_lowercase().contains(word))
    };
    let fitting = BLOCKERS.into_iter().filter(|(words, _)| words.iter().any(is_seen));
    HUMAN_ACTION.iter().chain(fitting.flat_map(|(_, patterns)| patterns)).copied().collect()
}

fn add_revision_policy() -> Action {
    let mut policy = Unknown::of(&RevisionPolicy::default());
    // Only the limits are proposed.
    policy.set("auto", &());
    let reason = "The config does not say when revisions stop.".to_owned();
    let advice = "Write the limits on rounds and on repeated failures into `revisionPolicy`.";
    Action::new("add_revision_policy", Priority::High, Category::Planning, reason, advice)
        .setting(REVISION_POLICY, &policy)
}

fn evidence_critic() -> Unknown {
    let mut critic = Unknown::default();
    critic.set("id", &"artifact_traceability");
    critic.set(
        "focus",
        &"A reader can tell from the checkpoint what changed and how it was checked.",
    );
    critic.set("requiredEvidence", &["summary", "verification", "files_changed"]);
    critic.set("failureStatus", &"revise");
    critic
}
