//! Turns the failed checks of a run into findings for a person. It repairs nothing.

use loopgate_core::{Name, RelPath, Timestamp};
use serde::Serialize;

use crate::result::{Comparison, Evidence};
use crate::{CheckResult, LoopOutcome, LoopRun};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct RepairFinding {
    check_id: Name,
    kind: String,
    #[serde(flatten)]
    comparison: Option<Comparison>,
    summary: String,
    requires_human_review: bool,
    suggested_next: String,
}

/// What a person should look at after a run.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RepairPlan {
    version: u32,
    mode: &'static str,
    generated_at: Timestamp,
    /// The loop.
    pub loop_id: Name,
    /// The run that the findings come from.
    pub source_run: RelPath,
    source_outcome: LoopOutcome,
    status: &'static str,
    read_only: bool,
    auto_apply: bool,
    findings: Vec<RepairFinding>,
}

impl RepairPlan {
    pub(crate) fn after(run: LoopRun, now: Timestamp) -> Self {
        let mut findings: Vec<_> =
            run.checks.into_iter().filter(|check| !check.ok).map(finding).collect();
        findings.extend(run.runtime_error.map(|summary| RepairFinding {
            check_id: Name::literal("runtime"),
            kind: "runtime_error".to_owned(),
            comparison: None,
            summary,
            requires_human_review: true,
            suggested_next: "Speed up the checks, or raise `maxRuntimeMs`.".to_owned(),
        }));
        Self {
            version: 1,
            mode: "loop_repair_plan",
            generated_at: now,
            loop_id: run.loop_id,
            source_run: run.run_path,
            source_outcome: run.outcome,
            status: if findings.is_empty() { "no_repairs_needed" } else { "review_required" },
            read_only: true,
            auto_apply: false,
            findings,
        }
    }

    /// For each finding: the check, what it found, and what to do.
    pub fn findings(&self) -> impl Iterator<Item = (&Name, &str, &str)> {
        self.findings.iter().map(|found| (&found.check_id, &*found.summary, &*found.suggested_next))
    }
}

fn finding(check: CheckResult) -> RepairFinding {
    let summary = check.summary();
    let (kind, comparison, hint) = match check.evidence {
        Evidence::Command { .. } => ("command_failure".to_owned(), None, None),
        Evidence::Files { .. } => ("missing_files".to_owned(), None, None),
        Evidence::JsonValue { comparison, drift } => {
            let (kind, hint) =
                drift.map(|drift| (drift.kind, drift.review_hint)).unwrap_or_default();
            (kind, Some(comparison), hint)
        }
    };
    RepairFinding {
        check_id: check.id,
        kind,
        comparison,
        summary,
        requires_human_review: true,
        suggested_next: hint.unwrap_or_else(|| {
            "Decide whether the workspace or the check is wrong, and change that one.".into()
        }),
    }
}
