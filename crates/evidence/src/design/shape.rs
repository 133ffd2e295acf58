//! The members of a design contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::member::{Count, Flag, List, Part, Rows, Text};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct File {
    #[schemars(extend("examples" = [super::SCHEMA]))]
    pub(super) schema: Text,
    /// The id of the loop's requirement.
    pub(super) requirement: Text,
    pub(super) title: Text,
    pub(super) summary: Text,
    pub(super) current_state: Part<CurrentState>,
    /// Two or more ways to meet it.
    pub(super) alternatives: Rows<Alternative>,
    /// The `id` of one of the alternatives.
    pub(super) selected_approach: Text,
    pub(super) decision: Text,
    /// The modules that it touches, at least one.
    pub(super) modules: Part<Modules>,
    /// At least the requirement's contracts.
    pub(super) contracts: Rows<Contract>,
    pub(super) graph: Part<Graph>,
    /// One row for each acceptance criterion, and no others.
    pub(super) acceptance_map: Rows<Mapping>,
    pub(super) risks: Rows<Risk>,
    pub(super) failure_modes: Rows<FailureMode>,
    /// The signals, and either alerts or the reason for having none.
    pub(super) observability: Part<Observability>,
    pub(super) rollout: Part<Rollout>,
    /// A drawing under `design/`, or the reason for having none.
    pub(super) visualization: Part<Visualization>,
    /// It must be there, and be empty.
    pub(super) open_questions: List<Text>,
    /// One row, for the lens `solution-design`.
    pub(super) lens_evidence: Rows<LensRun>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct CurrentState {
    pub(super) summary: Text,
    pub(super) sources: List<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Alternative {
    pub(super) id: Text,
    pub(super) name: Text,
    pub(super) description: Text,
    pub(super) tradeoffs: Part<Tradeoffs>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Tradeoffs {
    pub(super) gains: List<Text>,
    pub(super) costs: List<Text>,
    pub(super) revisit_when: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Modules {
    pub(super) existing: List<Text>,
    pub(super) new: List<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Contract {
    /// It starts with `contract:` or `resource:`, and is an end of a proposed edge.
    pub(super) id: Text,
    #[schemars(extend("examples" = super::RELATIONS))]
    pub(super) relation: Text,
    pub(super) description: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Graph {
    /// The one in the brief.
    pub(super) baseline_fingerprint: Text,
    /// At least all of `modules`.
    pub(super) proposed_modules: List<Text>,
    pub(super) proposed_edges: Rows<ProposedEdge>,
    /// How far the effects of a change must be followed.
    pub(super) depth_policy: Part<Policy>,
    /// What must hold before the work starts.
    pub(super) dor: Rows<Check>,
    /// What must hold once it is done.
    pub(super) dod: Rows<Check>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ProposedEdge {
    pub(super) from: Text,
    pub(super) to: Text,
    pub(super) kind: Text,
    pub(super) reason: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Policy {
    pub(super) local_depth: Count,
    #[schemars(extend("examples" = super::BOUNDARY_MODES))]
    pub(super) boundary_mode: Text,
    pub(super) contract_depth: Count,
    pub(super) requirement_depth: Count,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Check {
    pub(super) check: Text,
    pub(super) evidence: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Mapping {
    pub(super) criterion: Text,
    pub(super) design_element: Text,
    pub(super) validation: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Risk {
    pub(super) risk: Text,
    pub(super) mitigation: Text,
    pub(super) owner: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct FailureMode {
    pub(super) mode: Text,
    pub(super) detection: Text,
    pub(super) recovery: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Observability {
    pub(super) signals: List<Text>,
    pub(super) alerts: List<Text>,
    pub(super) alerts_none_rationale: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Rollout {
    pub(super) strategy: Text,
    pub(super) rollback: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Visualization {
    pub(super) required: Flag,
    pub(super) reason: Text,
    #[schemars(extend("examples" = super::VISUAL_KINDS))]
    pub(super) kind: Text,
    pub(super) path: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct LensRun {
    #[schemars(extend("examples" = [super::LENS]))]
    pub(super) lens: Text,
    #[schemars(extend("examples" = ["pass", "fail"]))]
    pub(super) verdict: Text,
    pub(super) blockers: Count,
    pub(super) evidence: Text,
    pub(super) produced_by: Text,
    pub(super) independent: Flag,
    pub(super) self_attested: Flag,
    /// Ties the run to the rest of the design. A refusal states the current value.
    pub(super) content_fingerprint: Text,
}
