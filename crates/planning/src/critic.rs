//! Critics each ask a checkpoint for certain evidence.

use std::collections::BTreeMap;

use loopgate_core::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checkpoint::Report;
use crate::{CheckpointStatus, ReviewStatus};

loopgate_core::words! {
    /// What a critic makes of a checkpoint that lacks its evidence.
    enum Severity {
        Revise = "revise",
        Blocked = "blocked",
    }
}

loopgate_core::words! {
    enum Source {
        Default = "default",
        Override = "configured_override",
        Configured = "configured",
    }
}

/// One entry of a queue's `acceptanceCritics`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CriticConfig {
    /// Its name. The name of a default critic replaces that one.
    id: Name,
    /// What it looks at.
    focus: Option<String>,
    /// What a checkpoint must hold, such as `summary` or `files_changed`.
    required_evidence: Option<Vec<String>>,
    /// What it makes of a checkpoint that lacks any of that.
    failure_status: Option<Severity>,
    /// The same as `failureStatus`, which wins.
    min_status: Option<Severity>,
    /// What the worker is told then.
    revision_hint: Option<String>,
    /// What the worker is told of each piece that is missing.
    #[serde(default)]
    evidence_hints: BTreeMap<String, String>,
}

impl CriticConfig {
    /// How many critics a queue may configure.
    pub const MAX_COUNT: usize = 20;
}

/// A critic, with its defaults filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Critic {
    id: Name,
    source: Source,
    focus: String,
    required_evidence: Vec<String>,
    failure_status: Severity,
    revision_hint: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    evidence_hints: BTreeMap<String, String>,
}

/// The critics that review one task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CriticProfile {
    configured_count: usize,
    pub(crate) critics: Vec<Critic>,
}

impl CriticProfile {
    /// The four default critics, with `configured` ones replacing or following them.
    pub fn new(configured: &[CriticConfig]) -> Self {
        let mut critics = defaults();
        for config in configured {
            let place = critics.iter().position(|critic| critic.id == config.id);
            let critic = Critic {
                id: config.id.clone(),
                source: if place.is_some() { Source::Override } else { Source::Configured },
                focus: config
                    .focus
                    .clone()
                    .unwrap_or_else(|| format!("The {} critic's evidence.", config.id)),
                required_evidence: config
                    .required_evidence
                    .clone()
                    .unwrap_or_else(|| vec!["summary".into()]),
                failure_status: config
                    .failure_status
                    .or(config.min_status)
                    .unwrap_or(Severity::Revise),
                revision_hint: (config.revision_hint.clone()).unwrap_or_else(|| {
                    format!("Give the {} critic the evidence it asks for.", config.id)
                }),
                evidence_hints: config.evidence_hints.clone(),
            };
            match place {
                Some(place) => critics[place] = critic,
                None => critics.push(critic),
            }
        }
        Self { configured_count: configured.len(), critics }
    }
}

fn defaults() -> Vec<Critic> {
    let critic = |id, evidence: &[&str], failure_status, focus: &str, hint: &str| Critic {
        id: Name::literal(id),
        source: Source::Default,
        focus: focus.to_owned(),
        required_evidence: evidence.iter().map(|key| (*key).to_owned()).collect(),
        failure_status,
        revision_hint: hint.to_owned(),
        evidence_hints: BTreeMap::new(),
    };
    vec![
        critic(
            "correctness",
            &["summary", "verification"],
            Severity::Revise,
            "The work does what was asked.",
            "Finish what was asked, and show how you know that it works.",
        ),
        critic(
            "safety",
            &["no_blockers"],
            Severity::Blocked,
            "Nothing is waiting on a person's permission.",
            "Clear each blocker, or leave it to a person.",
        ),
        critic(
            "regression",
            &["verification"],
            Severity::Revise,
            "What worked before still works.",
            "Check the behaviour next to your change, and report the result.",
        ),
        critic(
            "domain",
            &["risks_array"],
            Severity::Revise,
            "Assumptions and remaining risks are stated.",
            "Say what you assumed and what could still go wrong.",
        ),
    ]
}

#[derive(Clone, Debug, Serialize)]
struct EvidenceResult {
    evidence: String,
    ok: bool,
    finding: String,
    revision_hint: String,
}

/// What one critic makes of one checkpoint.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct CriticReview {
    pub(crate) critic: Name,
    pub(crate) status: ReviewStatus,
    source: Source,
    focus: String,
    required_evidence: Vec<String>,
    missing_evidence: Vec<String>,
    evidence_results: Vec<EvidenceResult>,
    pub(crate) revision_hint: String,
    next_development_goals: Vec<String>,
    pub(crate) findings: Vec<String>,
}

/// The part of a critic's review that a revision goal repeats.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Objection {
    critic: Name,
    critic_source: Source,
    critic_focus: String,
    required_evidence: Vec<String>,
    missing_evidence: Vec<String>,
    evidence_results: Vec<EvidenceResult>,
    next_development_goals: Vec<String>,
}

impl Critic {
    pub(crate) fn review(&self, report: &Report) -> CriticReview {
        let results: Vec<_> =
            self.required_evidence.iter().map(|key| self.weigh(key, report)).collect();
        let missing = || results.iter().filter(|result| !result.ok);
        let status = match (missing().next(), self.failure_status) {
            (None, _) => ReviewStatus::Accepted,
            (Some(_), Severity::Revise) => ReviewStatus::Revise,
            (Some(_), Severity::Blocked) => ReviewStatus::Blocked,
        };
        let own_hint = missing().next().map(|_| &self.revision_hint);
        let goals = own_hint.into_iter().chain(missing().map(|result| &result.revision_hint));
        CriticReview {
            critic: self.id.clone(),
            status,
            source: self.source,
            focus: self.focus.clone(),
            required_evidence: self.required_evidence.clone(),
            missing_evidence: missing().map(|result| result.evidence.clone()).collect(),
            revision_hint: self.revision_hint.clone(),
            next_development_goals: goals.cloned().collect(),
            findings: results.iter().map(|result| result.finding.clone()).collect(),
            evidence_results: results,
        }
    }

    fn weigh(&self, key: &str, report: &Report) -> EvidenceResult {
        let (ok, hint) = match key {
            "summary" => (!report.summary.trim().is_empty(), "Write a `summary` of what you did."),
            "verification" => {
                (!report.verification.is_empty(), "Run a check, and list it under `verification`.")
            }
            "no_blockers" => {
                (report.blockers().is_empty(), "Leave `blockers` empty once nothing is in the way.")
            }
            "risks_array" => (report.risks.is_some(), "List the `risks`, or give an empty list."),
            "status_ready" => (
                report.status == Some(CheckpointStatus::Ready),
                "Set `status` to `ready_for_acceptance`.",
            ),
            "files_changed" => {
                (!report.files_changed.is_empty(), "Name each file under `files_changed`.")
            }
            // The plans always supply these.
            "manual_review" | "regression_checks" | "edge_cases" | "blocked_actions"
            | "risk_level" => (true, "Follow the acceptance plan."),
            _ => (false, "No such evidence exists; correct the queue's `acceptanceCritics`."),
        };
        EvidenceResult {
            evidence: key.to_owned(),
            ok,
            finding: format!("The evidence `{key}` is {}.", if ok { "present" } else { "missing" }),
            revision_hint: self.evidence_hints.get(key).map_or(hint, String::as_str).to_owned(),
        }
    }
}

impl CriticReview {
    pub(crate) fn objection(&self) -> Objection {
        Objection {
            critic: self.critic.clone(),
            critic_source: self.source,
            critic_focus: self.focus.clone(),
            required_evidence: self.required_evidence.clone(),
            missing_evidence: self.missing_evidence.clone(),
            evidence_results: self.evidence_results.clone(),
            next_development_goals: self.next_development_goals.clone(),
        }
    }
}
