//! All that passes from one stage to the next.

use loopgate_core::{Name, json::Opaque};
use serde::{Deserialize, Serialize};

use crate::Reference;
use crate::seal::{schema, sealed, sorted};
use crate::stage::{Charter, Design, Outcome, Requirement, Stage};

pub(crate) const MAX_HANDOFF_BYTES: u64 = 64 << 10;

const NEVER_CARRIED: [&str; 8] = [
    "agents",
    "conversations",
    "events",
    "leases",
    "process-state",
    "tool-transcripts",
    "unselected-artifacts",
    "worktrees",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Producer {
    stage_id: Name,
    outcome: Option<Outcome>,
}

impl From<&Stage> for Producer {
    fn from(stage: &Stage) -> Self {
        Self { stage_id: stage.stage_id.clone(), outcome: stage.outcome }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Contracts {
    provided: Vec<String>,
    consumed: Vec<String>,
    changed: Vec<String>,
}

/// A `taskplane.stage-handoff/v1`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Handoff {
    schema: String,
    pub(crate) producer: Option<Producer>,
    requirement: Option<Requirement>,
    design: Option<Design>,
    target: Opaque,
    commit: Opaque,
    contracts: Contracts,
    deliverables: Vec<String>,
    pub(crate) evidence_references: Vec<Reference>,
    pub(crate) selected_artifacts: Vec<Reference>,
    exclusions: Vec<String>,
    pub(crate) authorization: Opaque,
    pub(crate) fingerprint: String,
}

impl Handoff {
    /// Fills in what the stages that have ended leave behind. The first is named as the producer.
    pub(crate) fn after(mut self, producers: &[Stage]) -> Self {
        if let Some(first) = producers.first() {
            self.producer = Some(first.into());
            self.requirement.get_or_insert_with(|| first.requirement.clone());
            self.design = self.design.or_else(|| first.design.clone());
        }
        for end in producers.iter().filter_map(|stage| stage.terminal.clone()) {
            self.deliverables.extend(end.completed_deliverables);
            self.evidence_references.extend(end.completion_evidence);
        }
        self.exclusions.extend(NEVER_CARRIED.map(str::to_owned));
        sealed!(Self {
            schema: schema("stage-handoff"),
            deliverables: sorted(self.deliverables),
            evidence_references: sorted(self.evidence_references),
            selected_artifacts: sorted(self.selected_artifacts),
            exclusions: sorted(self.exclusions),
            ..self
        })
    }

    /// The input of the stage that `charter` describes.
    pub(crate) fn input(mut self, charter: &Charter, producers: &[Stage]) -> Self {
        self.selected_artifacts.clone_from(&charter.selected);
        self.requirement.get_or_insert_with(|| charter.requirement.clone());
        self.after(producers)
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = &Reference> {
        self.evidence_references.iter().chain(&self.selected_artifacts)
    }
}
