//! The engineering review of a whole run, on which sign-off rests.

mod conformance;
mod finding;
mod shape;

use std::collections::BTreeSet;

use loopgate_core::json::{JsonError, Opaque};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::shape::{Coverage, File, Impact};
pub use self::{finding::Tally, shape::template};
use crate::{
    member::{self, Text},
    problems::{Problems, quoted},
};

/// Where the reviewer writes the findings.
pub const PATH: &str = ".em-review/findings.json";
/// Where the reviewer writes for people.
pub const REPORT: &str = ".em-review/report.md";

const TIERS: &[&str] = &["deep", "light", "sweep"];
const RECOMMENDATIONS: &[&str] = &["pass", "recommend-pass"];

/// What a review is checked against.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// The ids of all lenses.
    pub lenses: Vec<String>,
    /// The brief's impact, for the current graph.
    pub impact: Opaque,
    /// The approved design, if the run has one.
    pub design: Option<DesignFacts>,
}

/// An approved design, and the graph as it was built.
#[derive(Clone, Debug, Default)]
pub struct DesignFacts {
    /// What the approval is bound to.
    pub fingerprint: String,
    /// The proposed modules.
    pub modules: Vec<String>,
    /// The keys of the proposed edges.
    pub edges: Vec<String>,
    /// The ids of the design's contracts.
    pub contracts: Vec<String>,
    /// Every node of the graph, contracts included.
    pub realized_modules: BTreeSet<String>,
    /// The key of every edge of the graph.
    pub realized_edges: BTreeSet<String>,
}

/// A departure from the design that someone has agreed to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AcceptedDrift {
    /// What differs.
    pub drift: String,
    /// Why that is right.
    pub reason: String,
    /// Who agreed.
    pub accepted_by: String,
}

/// A findings file as written, not yet checked.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "File", description = "The engineering review of a whole run.")]
pub struct Findings(File);

impl Findings {
    /// Reads any JSON object.
    pub fn parse(bytes: &[u8]) -> Result<Self, JsonError> {
        member::parse(bytes).map(Self)
    }

    /// All that keeps this review from going to sign-off. `report` is empty if there is none.
    pub fn problems(&self, expected: &Expected, report: &str) -> Vec<String> {
        let File { meta, findings } = &self.0;
        let mut problems = Problems::of(PATH);
        if report.trim_start_matches('\u{feff}').trim().is_empty() {
            problems.add_about(REPORT, "write the review here; the file is missing or empty");
        }
        self.check_coverage(&expected.lenses, &mut problems);
        check_impact(&member::view(&meta.impact), &member::view(&expected.impact), &mut problems);
        problems.filled("meta", &[("tests", &meta.tests)]);
        if !meta.gate.verdict.is_any(RECOMMENDATIONS) {
            problems.add(format!(
                "`meta.gate.verdict` is {}; sign-off needs \"pass\" or \"recommend-pass\"",
                quoted(&meta.gate.verdict)
            ));
        }
        if let Some(design) = &expected.design {
            conformance::check(&meta.design.clone().unwrap_or_default(), design, &mut problems);
        }
        finding::check(findings, &mut problems);
        problems.finish()
    }

    /// The departures from the design that the person who signs off should see.
    pub fn accepted_drift(&self) -> Vec<AcceptedDrift> {
        let rows = self.0.meta.design.iter().flat_map(|design| design.accepted_drift.iter());
        rows.map(|row| AcceptedDrift {
            drift: row.drift.to_string(),
            reason: row.reason.to_string(),
            accepted_by: row.accepted_by.to_string(),
        })
        .collect()
    }

    /// How many findings there are, settled or not.
    pub fn tally(&self) -> Tally {
        Tally::of(&self.0.findings)
    }

    fn check_coverage(&self, lenses: &[String], problems: &mut Problems) {
        let is_covered = |lens: &Text| match self.0.meta.lens_coverage.get::<str>(lens) {
            Some(Coverage::Reasoned { verdict, negative_evidence }) if verdict.is("n/a") => {
                !negative_evidence.is_empty()
            }
            Some(Coverage::Reasoned { verdict: tier, .. } | Coverage::Tier(tier)) => {
                tier.is_any(TIERS) || tier.is("deep (forced)")
            }
            None => false,
        };
        let lacking: Vec<_> = Text::distinct(lenses)
            .filter(|lens| !is_covered(lens))
            .map(|lens| lens.to_string())
            .collect();
        if !lacking.is_empty() {
            problems.add(format!(
                "in `meta.lens_coverage`, give one of {} or {{\"verdict\": \"n/a\", \"negative_evidence\": \
                 <why it does not apply>}} for: {}",
                TIERS.join(", "),
                lacking.join(", ")
            ));
        }
    }
}

/// The review must rest on the impact of this change, in this graph, under this policy.
fn check_impact(given: &Impact, current: &Impact, problems: &mut Problems) {
    let mut faults = Vec::new();
    let missing: Vec<_> = current.members().difference(&given.members()).copied().collect();
    if !missing.is_empty() {
        faults.push(format!("lacks {}", missing.join(", ")));
    }
    if given.touched.is_some() && !current.modules().is_subset(&given.modules()) {
        faults.push("leaves out modules that the change touches".to_owned());
    }
    if given.revision().zip(current.revision()).is_some_and(|(given, current)| given != current) {
        faults.push(
            "is for another state of the graph; take it again from `tp loop evidence`".to_owned(),
        );
    }
    if given
        .policy
        .as_ref()
        .zip(current.policy.as_ref())
        .is_some_and(|(given, current)| given != current)
    {
        faults.push("has another policy than the plan".to_owned());
    }
    for fault in faults {
        problems.add(format!(
            "`meta.impact` {fault}; copy in the `impact` that `tp loop next` now shows"
        ));
    }
}
