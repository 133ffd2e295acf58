//! How much a finding weighs, in whatever words the reviewer chose.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::shape::Finding;
use crate::{
    member::Rows,
    problems::{Problems, quoted},
};

pub(super) const SEVERITIES: &[&str] = &["high", "med", "low", "info"];
pub(super) const STATUSES: &[&str] = &["open", "resolved", "accepted", "closed"];
pub(super) const CLASSES: &[&str] = &["regression", "pre-existing", "observation"];

/// The findings of a review, counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// All of them.
    pub total: usize,
    /// By `high`, `med`, `low` and `info`.
    pub by_severity: BTreeMap<String, usize>,
    /// By the lens that raised them, or `unattributed`.
    pub by_lens: BTreeMap<String, usize>,
    /// By `regression`, `pre-existing`, `observation` and `unclassified`.
    pub by_class: BTreeMap<String, usize>,
}

impl Tally {
    pub(super) fn of(findings: &Rows<Finding>) -> Self {
        let mut tally = Self::default();
        for finding in findings.iter() {
            tally.total += 1;
            *tally.by_severity.entry(finding.weight().to_owned()).or_default() += 1;
            *tally.by_lens.entry(finding.source().to_owned()).or_default() += 1;
            *tally.by_class.entry(finding.kind().to_owned()).or_default() += 1;
        }
        tally
    }
}

pub(super) fn check(findings: &Rows<Finding>, problems: &mut Problems) {
    problems.optional("findings", findings);
    for (at, finding) in findings.numbered().iter().filter(|(_, finding)| finding.blocks()) {
        problems.add(format!(
            "`findings[{at}]` {} has `severity` {}, which counts as high; it blocks sign-off until its \
             `status` is resolved, accepted or closed",
            quoted(&finding.title),
            quoted(&finding.severity)
        ));
    }
}

impl Finding {
    fn blocks(&self) -> bool {
        let is_settled = matches!(&*self.status.to_lowercase(), "resolved" | "accepted" | "closed");
        self.weight() == "high" && !is_settled
    }

    /// A word that we do not know is high, so that a new name for a blocker cannot slip by.
    fn weight(&self) -> &'static str {
        match &*self.severity.to_lowercase() {
            "med" | "medium" | "moderate" => "med",
            "low" | "minor" | "trivial" => "low",
            "info" | "question" | "praise" | "note" | "nit" => "info",
            _ => "high",
        }
    }

    fn kind(&self) -> &'static str {
        match &*self.class.to_lowercase() {
            "regression" | "regressed" => "regression",
            "pre-existing" | "preexisting" | "pre_existing" | "existing" | "debt" | "legacy" => {
                "pre-existing"
            }
            "observation" | "taste" | "style" | "nit" | "opinion" | "suggestion"
            | "enhancement" => "observation",
            _ => "unclassified",
        }
    }

    fn source(&self) -> &str {
        [&*self.lens, &*self.domain]
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or("unattributed")
    }
}
