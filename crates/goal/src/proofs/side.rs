//! Evidence of test-first work and of debugging. A goal needs neither, but may not end on a bad one.

use loopgate_change::{Result, refuse};
use serde::{Deserialize, Serialize};

use super::journal::Journal;
use super::{VerificationStatus, report};
use crate::Goal;

const TDD: Journal = Journal("tdd");
const DEBUG: Journal = Journal("debug");

loopgate_core::words! {
    /// A step of test-first work.
    pub enum TddPhase {
        /// The new test fails.
        Red = "red",
        /// It passes.
        Green = "green",
        /// It still passes after tidying.
        Refactor = "refactor",
    }
}

loopgate_core::words! {
    /// A step of debugging.
    pub enum DebugPhase {
        /// Making it happen.
        Reproduce = "reproduce",
        /// Narrowing it down.
        Isolate = "isolate",
        /// Guessing the cause.
        Hypothesize = "hypothesize",
        /// Removing the cause.
        Fix = "fix",
        /// Showing that it is gone.
        Verify = "verify",
    }
}

loopgate_core::words! {
    /// What a step of debugging came to.
    pub enum DebugStatus {
        /// The finding holds.
        Confirmed = "CONFIRMED",
        /// The fault is gone.
        Fixed = "FIXED",
        /// There is no way on.
        Blocked = "BLOCKED",
        /// It was left out.
        Skipped = "SKIPPED",
    }
}

/// One run of a test.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TddRun {
    /// The step.
    pub phase: TddPhase,
    /// The command line.
    pub command: Option<String>,
    /// How it went.
    pub status: VerificationStatus,
    /// Its exit code.
    pub exit_code: Option<i64>,
    /// The test.
    pub test_name: Option<String>,
    /// What there is to say.
    pub summary: Option<String>,
}

/// One step of debugging.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DebugNote {
    /// The step.
    pub phase: Option<DebugPhase>,
    /// What goes wrong.
    pub symptom: Option<String>,
    /// What might cause it.
    pub hypothesis: Option<String>,
    /// What does cause it.
    pub root_cause: Option<String>,
    /// The command that shows it.
    pub command: Option<String>,
    /// What it came to.
    pub status: DebugStatus,
    /// What there is to say.
    pub summary: Option<String>,
}

/// Why each kind of evidence keeps the goal from finishing, if it does.
#[derive(Debug, Default)]
pub struct SideEvidence {
    /// The last test run failed or was blocked.
    pub tdd: Option<String>,
    /// The last step of debugging was blocked.
    pub debug: Option<String>,
}

impl TddPhase {
    /// How a run in this phase is meant to go.
    pub fn usual_status(self) -> VerificationStatus {
        match self {
            Self::Red => VerificationStatus::Failed,
            Self::Green | Self::Refactor => VerificationStatus::Passed,
        }
    }
}

impl TddRun {
    fn fault(&self, last: Option<&Self>) -> Option<&'static str> {
        use TddPhase::{Green, Red, Refactor};
        use VerificationStatus::{Failed, Passed};
        match (self.phase, self.status, last.map(|last| (last.phase, last.status))) {
            (Red, Passed, _) => Some("a red run may not pass; write a test that fails first"),
            (_, Passed, _) if self.exit_code.is_some_and(|code| code != 0) => {
                Some("PASSED does not go with an exit code other than 0")
            }
            (Red, ..) | (Green, _, Some((Red, Failed))) => None,
            (Refactor, _, Some((Green | Refactor, Passed))) => None,
            (Green, ..) => Some("green must directly follow a failed run with --phase red"),
            (Refactor, ..) => Some("refactor must directly follow a passed green or refactor"),
        }
    }
}

fn written<'a, const N: usize>(
    facts: [(&'a str, &'a Option<String>); N],
) -> [(&'a str, &'a str); N] {
    facts.map(|(name, value)| (name, value.as_deref().unwrap_or_default().trim()))
}

impl Goal {
    /// Records a test run, if it is in order, and gives the record's id.
    pub fn record_tdd(&mut self, run: &TddRun) -> Result<String> {
        if let Some(fault) = run.fault(TDD.read(&self.desk)?.last()) {
            refuse!("{fault}");
        }
        let facts = written([
            ("Command", &run.command),
            ("Test", &run.test_name),
            ("Summary", &run.summary),
        ]);
        let report = report(&format!("Test run, {}: {}", run.phase, run.status), &facts);
        TDD.append(&mut self.desk, run.phase.as_str(), run.status.as_str(), run, &report)
    }

    /// Records a step of debugging, and gives the record's id.
    pub fn record_debug(&mut self, note: &DebugNote) -> Result<String> {
        let facts = written([
            ("Symptom", &note.symptom),
            ("Hypothesis", &note.hypothesis),
            ("Root cause", &note.root_cause),
            ("Command", &note.command),
            ("Summary", &note.summary),
        ]);
        if facts.iter().all(|(_, value)| value.is_empty()) {
            refuse!("say what was found, with --symptom, --hypothesis, --root-cause or --summary");
        }
        let status = note.status.as_str();
        DEBUG.append(
            &mut self.desk,
            status,
            status,
            note,
            &report(&format!("Debugging: {status}"), &facts),
        )
    }

    /// How the evidence of test-first work and of debugging ends.
    pub fn side_evidence(&self) -> Result<SideEvidence> {
        use VerificationStatus::{Blocked, Failed};
        let run = TDD.read::<TddRun>(&self.desk)?.pop();
        let note = DEBUG.read::<DebugNote>(&self.desk)?.pop();
        let tdd = run.filter(|run| matches!(run.status, Failed | Blocked)).map(|run| {
            let next = if (run.phase, run.status) == (TddPhase::Red, Failed) { "green" } else { "red" };
            format!(
                "The TDD evidence ends with a {} run that is {}. Go on with `{} --phase {next} --command <command>`.",
                run.phase,
                run.status,
                self.command("execute tdd")
            )
        });
        let debug = note.filter(|note| note.status == DebugStatus::Blocked).map(|_| {
            format!(
                "The debug evidence ends BLOCKED. Once it is solved, run `{} --phase verify --status FIXED --summary <text>`.",
                self.command("execute debug")
            )
        });
        Ok(SideEvidence { tdd, debug })
    }
}
