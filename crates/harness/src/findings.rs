//! A review's findings, and the file beside the review that lists them.

use std::collections::HashSet;

use loopgate_core::words;
use loopgate_papers::{hash, locale_order};
use serde::{Deserialize, Serialize};

use crate::read::{self, or_default, sorted, strings};

words! {
    /// How much a finding matters.
    #[derive(Default)]
    pub enum Severity {
        /// It makes the work unusable.
        Critical = "critical",
        /// It must be mended.
        High = "high",
        /// It should be mended.
        Medium = "medium",
        /// It could be mended.
        Low = "low",
        /// It is only a remark.
        Info = "info",
        /// The reviewer did not say.
        #[default]
        Unknown = "unknown",
    }
}

impl Severity {
    /// Whether a repair needs a reviewer to look again.
    pub fn is_high(self) -> bool {
        matches!(self, Self::Critical | Self::High | Self::Unknown)
    }
}

/// One finding, as records store it. The members are in the order in which they are hashed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Names it from one review to the next.
    pub id: String,
    /// How much it matters.
    pub severity: Severity,
    /// What kind of fault it is.
    #[serde(default, deserialize_with = "or_default")]
    pub category: String,
    /// What is wrong.
    #[serde(default, deserialize_with = "or_default")]
    pub message: String,
    /// Where.
    pub file: Option<String>,
    /// On which line, from 1.
    pub line: Option<u64>,
    /// What shows it.
    #[serde(default, deserialize_with = "or_default")]
    pub evidence: String,
    /// The requirements that it breaks.
    #[serde(default, alias = "requirement_refs", deserialize_with = "strings")]
    pub requirement_refs: Vec<String>,
    /// The paths that a repair may touch.
    #[serde(default, alias = "repair_scope", deserialize_with = "strings")]
    pub repair_scope: Vec<String>,
}

/// Reads a sidecar.
pub fn parse_sidecar(bytes: &[u8]) -> Result<Vec<Finding>, String> {
    #[derive(Deserialize)]
    struct Sidecar {
        findings: Vec<Finding>,
    }
    checked(read::parse::<Sidecar>(bytes)?.findings)
}

/// Trims what a reviewer typed, and refuses findings that a repair could not work from.
pub(crate) fn checked(mut findings: Vec<Finding>) -> Result<Vec<Finding>, String> {
    let mut ids = HashSet::new();
    for (place, finding) in findings.iter_mut().enumerate() {
        let Finding { id, category, message, file, line, evidence, .. } = finding;
        for (name, text) in [("id", &mut *id), ("message", message), ("evidence", evidence)] {
            *text = text.trim().to_owned();
            if text.is_empty() {
                return Err(format!("findings[{place}].{name}: must be given, and not be blank"));
            }
        }
        if !ids.insert(id.clone()) {
            return Err(format!("findings[{place}].id: an earlier finding is also called {id:?}"));
        }
        if *line == Some(0) {
            return Err(format!("findings[{place}].line: lines are counted from 1"));
        }
        *category =
            Some(category.trim()).filter(|it| !it.is_empty()).unwrap_or("unspecified").into();
        *file = read::trimmed(file.take()).pop();
    }
    Ok(findings)
}

/// The sidecar that lists `findings`.
pub fn sidecar(findings: &[Finding]) -> impl Serialize + use<> {
    #[derive(Serialize)]
    #[serde(remote = "Finding")]
    struct SnakeCase {
        id: String,
        severity: Severity,
        category: String,
        message: String,
        file: Option<String>,
        line: Option<u64>,
        evidence: String,
        requirement_refs: Vec<String>,
        repair_scope: Vec<String>,
    }
    #[derive(Serialize)]
    struct Listed(#[serde(with = "SnakeCase")] Finding);
    #[derive(Serialize)]
    struct Sidecar {
        version: &'static str,
        findings: Vec<Listed>,
    }
    Sidecar { version: "1.0", findings: findings.iter().cloned().map(Listed).collect() }
}

/// A hash of all that `findings` say, in whatever order.
pub fn fingerprint(findings: &[Finding]) -> String {
    let in_order = |finding: Finding| Finding {
        requirement_refs: sorted(finding.requirement_refs),
        repair_scope: sorted(finding.repair_scope),
        ..finding
    };
    let mut findings: Vec<_> = findings.iter().cloned().map(in_order).collect();
    findings.sort_by(|a, b| locale_order(&a.id, &b.id));
    hash::compact(&findings)
}
