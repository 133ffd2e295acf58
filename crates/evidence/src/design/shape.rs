//! The members of a design contract.

use serde::{Deserialize, Serialize};

use crate::member::{Count, Flag, List, Part, Rows, Text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct File {
    pub(super) schema: Text,
    pub(super) requirement: Text,
    pub(super) title: Text,
    pub(super) summary: Text,
    pub(super) current_state: Part<CurrentState>,
    pub(super) alternatives: Rows<Alternative>,
    pub(super) selected_approach: Text,
    pub(super) decision: Text,
    pub(super) modules: Part<Modules>,
    pub(super) contracts: Rows<Contract>,
    pub(super) graph: Part<Graph>,
    pub(super) acceptance_map: Rows<Mapping>,
    pub(super) risks: Rows<Risk>,
    pub(super) failure_modes: Rows<FailureMode>,
    pub(super) observability: Part<Observability>,
    pub(super) rollout: Part<Rollout>,
    pub(super) visualization: Part<Visualization>,
    pub(super) open_questions: List<Text>,
    pub(super) lens_evidence: Rows<LensRun>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct CurrentState {
    pub(super) summary: Text,
    pub(super) sources: List<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Alternative {
    pub(super) id: Text,
    pub(super) name: Text,
    pub(super) description: Text,
    pub(super) tradeoffs: Part<Tradeoffs>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tradeoffs {
    pub(super) gains: List<Text>,
    pub(super) costs: List<Text>,
    pub(super) revisit_when: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Modules {
    pub(super) existing: List<Text>,
    pub(super) new: List<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Contract {
    pub(super) id: Text,
    pub(super) relation: Text,
    pub(super) description: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Graph {
    pub(super) baseline_fingerprint: Text,
    pub(super) proposed_modules: List<Text>,
    pub(super) proposed_edges: Rows<ProposedEdge>,
    pub(super) depth_policy: Part<Policy>,
    pub(super) dor: Rows<Check>,
    pub(super) dod: Rows<Check>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ProposedEdge {
    pub(super) from: Text,
    pub(super) to: Text,
    pub(super) kind: Text,
    pub(super) reason: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Policy {
    pub(super) local_depth: Count,
    pub(super) boundary_mode: Text,
    pub(super) contract_depth: Count,
    pub(super) requirement_depth: Count,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Check {
    pub(super) check: Text,
    pub(super) evidence: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Mapping {
    pub(super) criterion: Text,
    pub(super) design_element: Text,
    pub(super) validation: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Risk {
    pub(super) risk: Text,
    pub(super) mitigation: Text,
    pub(super) owner: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FailureMode {
    pub(super) mode: Text,
    pub(super) detection: Text,
    pub(super) recovery: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Observability {
    pub(super) signals: List<Text>,
    pub(super) alerts: List<Text>,
    pub(super) alerts_none_rationale: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rollout {
    pub(super) strategy: Text,
    pub(super) rollback: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Visualization {
    pub(super) required: Flag,
    pub(super) reason: Text,
    pub(super) kind: Text,
    pub(super) path: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LensRun {
    pub(super) lens: Text,
    pub(super) verdict: Text,
    pub(super) blockers: Count,
    pub(super) evidence: Text,
    pub(super) produced_by: Text,
    pub(super) independent: Flag,
    pub(super) self_attested: Flag,
    pub(super) content_fingerprint: Text,
}
