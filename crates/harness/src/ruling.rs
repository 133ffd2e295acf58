//! The decision file that a reviewer hands in.

use loopgate_papers::Decision;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::findings::{self, Finding, Severity};
use crate::read::{self, inline, trimmed};

/// A reviewer's decision, with its grounds.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(with = "File")]
pub struct Ruling {
    /// Never `Pending`.
    pub decision: Decision,
    /// The reviewer's account.
    pub summary: String,
    /// What the reviewer found.
    pub findings: Vec<Finding>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    #[schemars(range(min = 1, max = 1))]
    decision_version: Option<u32>,
    /// What the reviewer decided.
    #[schemars(extend("enum" = ["APPROVED", "APPROVED_WITH_CONCERNS", "NEEDS_CHANGES", "BLOCKED"]))]
    decision: String,
    /// What was checked, and what was seen.
    #[schemars(length(min = 1, max = read::MAX_SUMMARY_CHARS))]
    summary: String,
    /// What is wrong, if anything.
    findings: Vec<FileFinding>,
    /// The schema that an editor checks the file against. It has no effect.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FileFinding {
    /// Names it from one review to the next.
    id: String,
    /// How much it matters.
    #[schemars(with = "String", extend("enum" = ["critical", "high", "medium", "low", "info"]))]
    severity: Severity,
    /// What kind of fault it is.
    #[serde(default)]
    category: String,
    /// What is wrong.
    message: String,
    /// Where.
    #[serde(default, deserialize_with = "not_null")]
    #[schemars(with = "String")]
    file: Option<String>,
    /// On which line, from 1.
    #[serde(default, deserialize_with = "not_null")]
    #[schemars(with = "std::num::NonZeroU64")]
    line: Option<u64>,
    /// What shows it.
    evidence: String,
    /// The requirements that it breaks.
    #[serde(default)]
    requirement_refs: Vec<String>,
    /// The paths that a repair may touch.
    #[serde(default)]
    repair_scope: Vec<String>,
}

fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    let value = Option::deserialize(input)?;
    value.map(Some).ok_or_else(|| de::Error::custom("leave the member out instead of giving null"))
}

impl Ruling {
    /// Reads a decision file. The error names the member that is wrong.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let file: File = read::parse(bytes)?;
        read::check_heading("decisionVersion", file.decision_version, &file.summary)?;
        let Some(decision) = file.decision.parse().ok().filter(|it| *it != Decision::Pending)
        else {
            let words = "APPROVED, APPROVED_WITH_CONCERNS, NEEDS_CHANGES or BLOCKED";
            return Err(format!("decision: must be {words}, not {:?}", file.decision));
        };
        if let Some(place) = file.findings.iter().position(|it| it.severity == Severity::Unknown) {
            let words = "critical, high, medium, low or info";
            return Err(format!("findings[{place}].severity: must be {words}"));
        }
        let found = file.findings.into_iter().map(|it| Finding {
            id: it.id,
            severity: it.severity,
            category: it.category,
            message: it.message,
            file: it.file,
            line: it.line,
            evidence: it.evidence,
            requirement_refs: trimmed(it.requirement_refs),
            repair_scope: trimmed(it.repair_scope),
        });
        let findings = findings::checked(found.collect())?;
        Ok(Self { decision, summary: file.summary.trim().to_owned(), findings })
    }

    /// The body of the review. It has the checklist item that `ospec verify` asks for.
    pub fn markdown(&self) -> String {
        let findings = self.findings.iter().map(|it| {
            let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
            let place = it.file.as_ref().map(|file| format!(", {file}{line}")).unwrap_or_default();
            let text = format!("**{}** ({}{place}): {}", it.id, it.severity, it.message);
            format!("- {}\n  Evidence: {}\n", inline(&text), inline(&it.evidence))
        });
        let findings =
            if self.findings.is_empty() { "None.\n".into() } else { findings.collect::<String>() };
        format!(
            "# Review\n\n- [x] Decision recorded: {}\n\nSummary: {}\n\n## Findings\n\n{findings}",
            self.decision,
            inline(&self.summary)
        )
    }
}
