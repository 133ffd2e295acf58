//! The report file that a worker hands in.

use loopgate_core::words;
use loopgate_papers::TaskStatus;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::read::{self, inline};

/// A worker's account of one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1))]
    report_version: Option<u32>,
    /// How the task ended.
    #[serde(deserialize_with = "ending")]
    #[schemars(with = "String")]
    #[schemars(extend("enum" = ["DONE", "DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "BLOCKED"]))]
    pub status: TaskStatus,
    /// What was done, or what stood in the way.
    #[schemars(length(min = 1, max = read::MAX_SUMMARY_CHARS))]
    pub summary: String,
    /// The files that the worker says it changed.
    pub changed_paths: Vec<String>,
    /// What shows that it works.
    evidence: Vec<Evidence>,
    /// Doubts for the reviewer.
    concerns: Vec<Concern>,
    /// The schema that an editor checks the file against. It has no effect.
    #[serde(rename = "$schema", skip_serializing)]
    _schema: Option<String>,
}

words! {
    enum EvidenceKind {
        Command = "command",
        File = "file",
        Test = "test",
        Note = "note",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Evidence {
    kind: EvidenceKind,
    /// What was run or looked at.
    #[serde(rename = "ref")]
    reference: String,
    /// What it showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Concern {
    severity: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

fn ending<'de, D: Deserializer<'de>>(input: D) -> Result<TaskStatus, D::Error> {
    use TaskStatus::{Blocked, Done, DoneWithConcerns, NeedsContext};
    let word = String::deserialize(input)?;
    let mut endings = [Done, DoneWithConcerns, NeedsContext, Blocked].into_iter();
    endings.find(|status| status.to_string() == word).ok_or_else(|| {
        let words = "DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED";
        de::Error::custom(format!("must be {words}, not {word:?}"))
    })
}

fn section(title: &str, items: impl Iterator<Item = String>) -> String {
    let list: String = items.map(|item| format!("- {}\n", inline(&item))).collect();
    format!("\n## {title}\n\n{}", if list.is_empty() { "None.\n" } else { &list })
}

impl Report {
    /// Reads a report file. The error names the member that is wrong.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let report: Self = read::parse(bytes)?;
        read::check_heading("reportVersion", report.report_version, &report.summary)?;
        Ok(Self { summary: report.summary.trim().to_owned(), ..report })
    }

    /// The report for people and reviewers.
    pub fn markdown(&self) -> String {
        let aside = |text: Option<&String>| text.map(|it| format!(" ({it})")).unwrap_or_default();
        let evidence = (self.evidence.iter())
            .map(|it| format!("{}: {}{}", it.kind, it.reference, aside(it.result.as_ref())));
        let concerns = (self.concerns.iter())
            .map(|it| format!("{}: {}{}", it.severity, it.message, aside(it.path.as_ref())));
        [
            format!(
                "# Worker report\n\nStatus: {}\n\n## Summary\n\n{}\n",
                self.status, self.summary
            ),
            section("Changed paths", self.changed_paths.iter().cloned()),
            section("Evidence", evidence),
            section("Concerns", concerns),
        ]
        .concat()
    }
}
