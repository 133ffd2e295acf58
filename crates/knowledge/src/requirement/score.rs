//! How ready a requirement is to be built.

use loopgate_core::text;
use serde::Serialize;

use super::{Contract, Requirement};
use crate::lens::{self, Change};

/// The score below which a requirement counts as thin.
pub const THRESHOLD: f64 = 0.6;

/// Every requirement must speak to these.
const ALWAYS: [&str; 2] = ["architecture", "security"];
/// A miss here may be past undoing, so silence on one that applies stops an approval.
const CRITICAL: [&str; 5] = ["data-safety", "dba", "privacy-compliance", "security", "sre"];
/// A miss here costs only rework.
const MINOR: [&str; 6] =
    ["accessibility", "architecture", "cost-finops", "i18n", "integrability", "scalability"];
const MINOR_WEIGHT: f64 = 0.1;
const CRITICAL_GAP_CAP: f64 = 0.5;
const FUNCTIONAL_PARTS: f64 = 3.0;

/// Something that a requirement does not say.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    axis: &'static str,
    /// The lens that lacks a statement. A functional gap has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lens: Option<&'static str>,
    /// What is missing.
    pub detail: String,
}

/// A requirement's refinement.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// From 0 to 1.
    pub score: f64,
    functional: f64,
    nfr: f64,
    applicable_nfr: Vec<&'static str>,
    covered_nfr: Vec<&'static str>,
    /// All that is missing.
    pub gaps: Vec<Gap>,
    forecast: String,
}

/// What a requirement is held against.
#[derive(Clone, Copy, Debug)]
pub struct Bar<'a> {
    /// The paths that decide which lenses apply, if not the requirement's own.
    pub files: Option<&'a [String]>,
    /// The kind of work, which may add lenses.
    pub task_type: Option<&'a str>,
    /// The least score that is enough.
    pub threshold: f64,
    /// Whether the work is so hard to undo that a shortfall blocks it.
    pub high_cost: bool,
}

impl Default for Bar<'_> {
    fn default() -> Self {
        Self { files: None, task_type: None, threshold: THRESHOLD, high_cost: false }
    }
}

/// A [`Score`] held against a [`Bar`].
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// The score.
    #[serde(flatten)]
    pub refinement: Score,
    threshold: f64,
    /// Whether the score falls short.
    pub below_threshold: bool,
    /// Whether the work may not start.
    pub blocking: bool,
    /// What to do next.
    pub recommendation: String,
    product_dor_passed: bool,
    product_dor_errors: Vec<String>,
}

/// The Product gate's view of a requirement.
#[derive(Clone, Debug, Serialize)]
pub struct Readiness {
    /// Whether it may be approved.
    pub passed: bool,
    /// Why not.
    pub errors: Vec<String>,
    refinement: Score,
    dependencies: Vec<String>,
    contracts: Vec<Contract>,
}

impl Score {
    fn blockers(&self) -> Vec<String> {
        let blocks = |lens| ALWAYS.contains(&lens) || CRITICAL.contains(&lens);
        let gaps = self.gaps.iter().filter(|gap| gap.lens.is_none_or(blocks));
        gaps.map(|gap| gap.detail.clone()).collect()
    }
}

impl Requirement {
    /// What keeps the Product gate from passing.
    pub fn product_gaps(&self) -> Vec<String> {
        self.refinement().blockers()
    }

    /// Its score for its own files.
    pub fn refinement(&self) -> Score {
        self.assess(Bar::default()).refinement
    }

    /// All that the Product gate reports.
    pub fn readiness(&self) -> Readiness {
        let refinement = self.refinement();
        let errors = refinement.blockers();
        let (dependencies, contracts) = (self.depends_on.clone(), self.contracts.clone());
        Readiness { passed: errors.is_empty(), errors, refinement, dependencies, contracts }
    }

    /// Scores it. Only costly work is blocked; for other work the answer is advice.
    pub fn assess(&self, bar: Bar) -> Assessment {
        let paths = bar.files.unwrap_or(&self.context_files);
        let routed = lens::route_change(Change { paths, task_type: bar.task_type });
        let mut axes: Vec<_> = routed.iter().map(|routed| routed.lens).chain(ALWAYS).collect();
        axes.retain(|lens| CRITICAL.contains(lens) || MINOR.contains(lens));
        axes.sort_unstable();
        axes.dedup();

        let refinement = self.score(axes);
        let errors = refinement.blockers();
        let below_threshold = refinement.score < bar.threshold;
        let falls_short = below_threshold || !errors.is_empty();
        let gaps = text::listed(refinement.gaps.iter().map(|gap| &gap.detail));
        let recommendation = match (falls_short, bar.high_cost) {
            (false, _) => "ready to build".to_owned(),
            (true, false) => format!("refine it first: {gaps}"),
            (true, true) => format!("costly work cannot start on this: {gaps}"),
        };
        Assessment {
            refinement,
            threshold: bar.threshold,
            below_threshold,
            blocking: falls_short && bar.high_cost,
            recommendation,
            product_dor_passed: errors.is_empty(),
            product_dor_errors: errors,
        }
    }

    fn functional_gaps(&self) -> Vec<Gap> {
        let open = text::counted(self.open_questions.len(), "open question");
        let parts = [
            (self.functional.is_empty(), "it lacks a functional statement".to_owned()),
            (self.acceptance.is_empty(), "it lacks an acceptance criterion".to_owned()),
            (!self.open_questions.is_empty(), format!("it has {open}")),
        ];
        let missing = parts.into_iter().filter(|(is_missing, _)| *is_missing);
        missing.map(|(_, detail)| Gap { axis: "functional", lens: None, detail }).collect()
    }

    fn score(&self, applicable_nfr: Vec<&'static str>) -> Score {
        let mut gaps = self.functional_gaps();
        let is_complete = gaps.is_empty();
        let functional = 1.0 - gaps.len() as f64 / FUNCTIONAL_PARTS;
        let (covered_nfr, missing): (Vec<_>, Vec<_>) =
            applicable_nfr.iter().copied().partition(|lens| self.nfr.contains_key(*lens));
        let nfr = covered_nfr.len() as f64 / applicable_nfr.len() as f64;

        let weight = |lens: &&str| if CRITICAL.contains(lens) { 1.0 } else { MINOR_WEIGHT };
        let total = |lenses: &[&str]| 1.0 + lenses.iter().map(weight).sum::<f64>();
        let is_risky = missing.iter().any(|lens| CRITICAL.contains(lens));
        let cap = if is_risky { CRITICAL_GAP_CAP } else { 1.0 };
        let score = if is_complete {
            (total(&covered_nfr) / total(&applicable_nfr)).min(cap)
        } else {
            (functional + nfr) / 2.0
        };

        gaps.extend(missing.into_iter().map(|lens| Gap {
            axis: "nfr",
            lens: Some(lens),
            detail: format!("it lacks an NFR for {lens}"),
        }));
        // In tenths of a fix cycle.
        let is_cheap =
            |gap: &Gap| is_complete && gap.lens.is_some_and(|lens| MINOR.contains(&lens));
        let cost: usize = gaps.iter().map(|gap| if is_cheap(gap) { 1 } else { 5 }).sum();
        let cycles = text::counted((cost + 5) / 10, "fix cycle");
        let forecast = format!("{}, about {cycles}", text::counted(gaps.len(), "gap"));
        let [score, functional, nfr] =
            [score, functional, nfr].map(|n| (n * 100.0).round_ties_even() / 100.0);
        Score { score, functional, nfr, applicable_nfr, covered_nfr, gaps, forecast }
    }
}
