//! The members of a findings file, and the blank one.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::json::Opaque;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DesignFacts, Expected, RECOMMENDATIONS, TIERS, conformance, finding};
use crate::{
    form::Form,
    member::{Count, List, Part, Rows, Text},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct File {
    /// What the review covered, and what it recommends.
    pub(super) meta: Part<Meta>,
    /// What it found. A high finding blocks sign-off until it is settled.
    pub(super) findings: Rows<Finding>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Meta {
    /// For every lens, how closely it looked or why it does not apply.
    pub(super) lens_coverage: Part<BTreeMap<String, Coverage>>,
    /// The brief's `impact`.
    pub(super) impact: Opaque,
    /// What was run, and the result.
    pub(super) tests: Text,
    pub(super) gate: Part<Gate>,
    /// Whether what was built is what was designed, if the run has a design.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) design: Option<Part<Conformance>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Coverage {
    Reasoned {
        verdict: Text,
        #[serde(default)]
        negative_evidence: Text,
    },
    #[schemars(extend("examples" = TIERS))]
    Tier(Text),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Gate {
    #[schemars(extend("examples" = RECOMMENDATIONS))]
    pub(super) verdict: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Conformance {
    /// The approved design's fingerprint.
    pub(super) fingerprint: Text,
    #[schemars(extend("examples" = ["conformant", "drifted"]))]
    pub(super) verdict: Text,
    #[serde(skip_deserializing)]
    modules_to_check: Vec<String>,
    pub(super) modules_checked: List<Text>,
    #[serde(skip_deserializing)]
    edges_to_check: Vec<String>,
    /// Each proposed edge, as `from->to:kind`.
    pub(super) edges_checked: List<Text>,
    #[serde(skip_deserializing)]
    contracts_to_check: Vec<String>,
    pub(super) contracts_checked: List<Text>,
    /// Departures from the design. Each blocks sign-off.
    pub(super) drift: List<Text>,
    /// Departures that a person has agreed to.
    pub(super) accepted_drift: Rows<Drift>,
    /// One row for each edge that no scan can see.
    pub(super) edge_evidence: Rows<EdgeEvidence>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Drift {
    pub(super) drift: Text,
    pub(super) reason: Text,
    pub(super) accepted_by: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct EdgeEvidence {
    pub(super) edge: Text,
    pub(super) evidence: Text,
    pub(super) declared_by: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Finding {
    pub(super) title: Text,
    /// A word that is not known counts as `high`.
    #[schemars(extend("examples" = finding::SEVERITIES))]
    pub(super) severity: Text,
    #[schemars(extend("examples" = finding::STATUSES))]
    pub(super) status: Text,
    #[schemars(extend("examples" = finding::CLASSES))]
    pub(super) class: Text,
    pub(super) lens: Text,
    /// Another name for `lens`.
    #[serde(skip_serializing)]
    pub(super) domain: Text,
    file: Text,
    line: Count,
    claim: Part<Claim>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Claim {
    trigger: Text,
    outcome: Text,
    repro: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Impact {
    pub(super) touched: Option<List<Text>>,
    impacted: Option<Opaque>,
    total_impacted: Option<Opaque>,
    unknown: Option<Opaque>,
    depth_limit: Option<Opaque>,
    truncated: Option<Opaque>,
    pub(super) policy: Option<Opaque>,
    graph: Option<Part<Revision>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Revision {
    content_fingerprint: Text,
}

impl Impact {
    /// The names of the members that are there.
    pub(super) fn members(&self) -> BTreeSet<&'static str> {
        let members = [
            ("touched", self.touched.is_some()),
            ("impacted", self.impacted.is_some()),
            ("total_impacted", self.total_impacted.is_some()),
            ("unknown", self.unknown.is_some()),
            ("depth_limit", self.depth_limit.is_some()),
            ("truncated", self.truncated.is_some()),
            ("policy", self.policy.is_some()),
            ("graph", self.graph.is_some()),
        ];
        members.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect()
    }

    pub(super) fn modules(&self) -> BTreeSet<&Text> {
        self.touched.iter().flat_map(List::iter).collect()
    }

    pub(super) fn revision(&self) -> Option<&Text> {
        self.graph.as_ref().map(|graph| &graph.content_fingerprint)
    }
}

/// A review that names every lens, the impact and the design, and vouches for nothing.
///
/// The `_checked` lists are claims, so they stay empty, each beside a `_to_check` list.
pub fn template(expected: &Expected) -> impl Serialize + use<> {
    let coverage =
        expected.lenses.iter().map(|lens| (lens.clone(), Coverage::Tier(Text::default())));
    let meta = Meta {
        lens_coverage: Part(coverage.collect()),
        impact: expected.impact.clone(),
        design: expected.design.as_ref().map(blank_conformance).map(Part),
        ..Meta::default()
    };
    Form::new(
        File { meta: Part(meta), findings: List::blank() },
        &[
            ("meta.lens_coverage.*", TIERS),
            ("meta.gate.verdict", RECOMMENDATIONS),
            ("meta.design.verdict", &["conformant", "drifted"]),
            ("findings[].severity", finding::SEVERITIES),
            ("findings[].status", finding::STATUSES),
            ("findings[].class", finding::CLASSES),
        ],
    )
}

fn blank_conformance(design: &DesignFacts) -> Conformance {
    let evidence = |edge| Part(EdgeEvidence { edge, ..EdgeEvidence::default() });
    Conformance {
        fingerprint: Text::new(&design.fingerprint),
        modules_to_check: design.modules.clone(),
        edges_to_check: design.edges.clone(),
        contracts_to_check: design.contracts.clone(),
        accepted_drift: List::blank(),
        edge_evidence: conformance::unseen_edges(design).map(evidence).collect(),
        ..Conformance::default()
    }
}
