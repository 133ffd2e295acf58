//! Verification evidence, and when a pass still counts.

use std::collections::{BTreeSet, HashMap};

use loopgate_change::{Result, refuse};
use loopgate_core::{Timestamp, text};
use loopgate_papers::{TaskStatus, quote};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::journal::Journal;
use super::tree::Tree;
use super::{LoopClaim, or_default, report};
use crate::{Goal, ReviewDispatch};

const JOURNAL: Journal = Journal("verification");

loopgate_core::words! {
    /// How a run went.
    #[derive(Default)]
    pub enum VerificationStatus {
        /// It passed.
        Passed = "PASSED",
        /// It failed.
        Failed = "FAILED",
        /// It could not be run.
        Blocked = "BLOCKED",
        /// It was left out.
        #[default]
        Skipped = "SKIPPED",
    }
}

impl VerificationStatus {
    /// Whether it sends the change back to its final review.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked)
    }
}

/// What was run, and for whom.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    /// The command line.
    pub command: String,
    /// What the verifier has to say.
    pub summary: Option<String>,
    /// The requirements that a pass meets.
    pub satisfies: Vec<String>,
    /// The loop action that it answers.
    pub claim: Option<LoopClaim>,
}

/// How a command ended.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outcome {
    /// Its exit code.
    #[serialize_always]
    pub exit_code: Option<i64>,
    /// Whether its time ran out.
    pub timed_out: Option<bool>,
    /// The signal that ended it.
    pub signal: Option<String>,
    /// Whether the harness failed, and not the command.
    pub infra_failure: Option<bool>,
    /// Whether we ran it ourselves. Only [`Goal::execute_verification`] says so.
    pub engine_run: Option<bool>,
    /// The end of its output, if we ran it.
    pub output_tail: Option<String>,
}

impl Outcome {
    fn is_clean(&self) -> bool {
        self.exit_code == Some(0)
            && self.signal.is_none()
            && ![self.timed_out, self.infra_failure].contains(&Some(true))
    }
}

/// One piece of evidence.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Its id.
    #[serde(skip_serializing)]
    pub id: String,
    /// The command line.
    #[serde(deserialize_with = "or_default")]
    pub command: String,
    /// How it went.
    pub status: VerificationStatus,
    /// How the command ended.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// When it was recorded.
    #[serde(skip_serializing)]
    pub recorded_at: Timestamp,
    /// What the verifier had to say.
    #[serialize_always]
    pub summary: Option<String>,
    #[serde(flatten)]
    tree: Tree,
    /// The loop action that it answers.
    pub loop_action_id: Option<String>,
    loop_action_item_id: Option<String>,
    executor_id: Option<String>,
    issuance_target_snapshot_hash: Option<String>,
    #[serde(deserialize_with = "or_default")]
    satisfies: Vec<String>,
    /// Tasks that were at work side by side, and may have spoilt each other's build.
    overlapping_task_ids: Option<Vec<String>>,
}

/// What a goal's evidence comes to.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// The latest record.
    pub last: Option<Record>,
    /// Whether that is a pass that counts for the present files and commit.
    pub is_fresh_pass: bool,
    /// The required ids that no such pass satisfies.
    pub unmet: Vec<String>,
    /// The ids that any pass has ever satisfied.
    pub satisfied: BTreeSet<String>,
    /// The ids that are met, but by hand, or by no pass that we ran ourselves.
    pub only_reported: Vec<String>,
}

impl Verification {
    /// The last record's status in lower case, or `pending` for none or a stale pass.
    pub fn status(&self) -> String {
        let last = self.last.as_ref().filter(|last| self.is_fresh_pass || !last.is_pass());
        last.map_or_else(|| "pending".to_owned(), |last| last.status.as_str().to_lowercase())
    }
}

impl Record {
    /// Whether we ran the command ourselves, as against being told how it went.
    pub fn is_engine_run(&self) -> bool {
        self.outcome.engine_run == Some(true)
    }

    /// What a verifier has said of a failure that we did not see, as the end of a sentence.
    pub(crate) fn reported_cause(&self) -> String {
        let cause =
            self.summary.as_deref().filter(|_| self.status.is_failure() && !self.is_engine_run());
        cause.map(|it| format!(": {}", text::head(text::first_line(it), 200))).unwrap_or_default()
    }

    fn is_pass(&self) -> bool {
        self.status == VerificationStatus::Passed
    }

    /// The record, for people.
    pub fn report(&self) -> String {
        let ending = match self.outcome {
            Outcome { timed_out: Some(true), .. } => "timed out".to_owned(),
            Outcome { exit_code: Some(code), .. } => format!("exit code {code}"),
            _ => String::new(),
        };
        let facts = [
            ("Status", self.status.as_str()),
            ("Command", &self.command),
            ("Ending", &ending),
            ("Evidence", if self.is_engine_run() { "run by ospec" } else { "only reported" }),
            ("Satisfies", &self.satisfies.join(", ")),
            ("Summary", self.summary.as_deref().unwrap_or_default()),
        ];
        let output = self.outcome.output_tail.iter().flat_map(|tail| tail.lines());
        let output: Vec<_> = output.map(|line| format!("\n    {line}")).collect();
        report("Verification", &facts) + &output.concat()
    }
}

/// The commands of a chain, whatever the blanks in them.
pub(super) fn steps(command: &str) -> Vec<Vec<&str>> {
    command.split("&&").map(|step| step.split_whitespace().collect()).collect()
}

/// A record and its place in the journal, which tells what came first even if the clock went back.
type Placed<'a> = (usize, &'a Record);

/// The failures that we saw ourselves on `tree`, and have not seen pass since.
fn witnessed_failures<'a>(records: &'a [Record], tree: &Tree) -> Vec<Placed<'a>> {
    let seen = records.iter().enumerate();
    let seen = seen.filter(|(_, it)| it.is_engine_run() && it.tree.is_same(tree));
    let latest: HashMap<_, _> = seen.map(|it| (steps(&it.1.command), it)).collect();
    latest.into_values().filter(|(_, it)| !it.is_pass()).collect()
}

/// The failure that gives the lie to `pass`. A longer chain of commands does not hide it.
fn refutation<'a>((place, pass): Placed<'_>, failures: &[Placed<'a>]) -> Option<&'a Record> {
    let claimed = steps(&pass.command);
    let standing = failures.iter().filter(|(at, _)| !pass.is_engine_run() || *at > place);
    let mut standing = standing.map(|(_, failure)| *failure);
    standing.find(|failure| steps(&failure.command).iter().all(|step| claimed.contains(step)))
}

impl Goal {
    /// Weighs the evidence against the present files and commit.
    pub fn verification(&self) -> Result<Verification> {
        let records: Vec<Record> = JOURNAL.read(&self.desk)?;
        let passes = || records.iter().filter(|record| record.is_pass());
        // With no pass to weigh, no file need be hashed.
        let tree = if passes().next().is_some() { self.tree()? } else { Tree::default() };
        let failures = witnessed_failures(&records, &tree);
        let counts = |&(place, record): &Placed<'_>| {
            record.is_pass()
                && record.outcome.is_clean()
                && record.overlapping_task_ids.is_none()
                && record.tree.is_same(&tree)
                && refutation((place, record), &failures).is_none()
        };
        let counted = || records.iter().enumerate().filter(counts).map(|(_, record)| record);
        let met: BTreeSet<_> = counted().flat_map(|it| &it.satisfies).collect();
        let seen = counted().filter(|it| it.is_engine_run());
        let mut seen: BTreeSet<_> = seen.flat_map(|it| &it.satisfies).collect();
        let requirements = self.requirements()?;
        for manual in requirements.iter().filter(|it| it.is_manual()) {
            seen.remove(&manual.id);
        }
        let required = requirements.into_iter().filter(|it| it.is_required());
        Ok(Verification {
            only_reported: met.difference(&seen).map(|id| (*id).clone()).collect(),
            is_fresh_pass: records.iter().enumerate().next_back().as_ref().is_some_and(counts),
            unmet: required.map(|it| it.id).filter(|id| !met.contains(id)).collect(),
            satisfied: passes().flat_map(|it| it.satisfies.clone()).collect(),
            last: records.last().cloned(),
        })
    }

    /// Whether a verification has failed since `review` was asked for, whatever came after it.
    pub(crate) fn has_failed_since(&self, review: &ReviewDispatch) -> Result<bool> {
        let records: Vec<Record> = JOURNAL.read(&self.desk)?;
        let is_last_known = |it: &Record| review.after_verification_id.as_ref() == Some(&it.id);
        let has_failed = |it: &Record| it.status.is_failure();
        // The journal's order holds even if the clock went back.
        Ok(match records.iter().position(is_last_known) {
            Some(at) => records[at + 1..].iter().any(has_failed),
            None => records.iter().any(|it| has_failed(it) && it.recorded_at >= review.assigned_at),
        })
    }

    /// The latest failure, unless it is of other files and a later run has been recorded.
    ///
    /// It comes with whether it is of the present files.
    pub(crate) fn unexplained_failure(&self) -> Result<Option<(Record, bool)>> {
        let mut records: Vec<Record> = JOURNAL.read(&self.desk)?;
        let Some(at) = records.iter().rposition(|it| it.status.is_failure()) else {
            return Ok(None);
        };
        let is_current = records[at].tree.is_same(&self.tree()?);
        Ok((is_current || at + 1 == records.len()).then(|| (records.swap_remove(at), is_current)))
    }

    /// Brings the status in `verification-evidence.json` up to date.
    pub(crate) fn restate_verification(&mut self, verification: &Verification) -> Result<()> {
        JOURNAL.restate(&mut self.desk, &verification.status())
    }

    /// Refuses an attempt that could not be recorded, however it went.
    pub(super) fn admit(&self, attempt: &Attempt, tree: &Tree) -> Result<()> {
        if attempt.command.trim().is_empty() {
            refuse!("give the command that verifies the goal with --command");
        }
        let known = self.requirements()?;
        let is_unknown = |id: &&String| known.iter().all(|it| it.id != id.trim());
        if let Some(id) = attempt.satisfies.iter().find(is_unknown) {
            refuse!(
                "there is no requirement {id:?} (known: [{}]); add it with `{} --id {} --description <text>`",
                text::listed(known.iter().map(|it| &it.id)),
                self.command("execute require-verification"),
                quote(id)
            );
        }
        self.check_claim(attempt, tree)
    }

    /// Records how a command went, on someone's word.
    pub fn report_verification(
        &mut self,
        attempt: Attempt,
        status: VerificationStatus,
        outcome: Outcome,
    ) -> Result<Record> {
        let tree = self.tree()?;
        self.record_verification(attempt, status, Outcome { engine_run: None, ..outcome }, tree)
    }

    pub(super) fn record_verification(
        &mut self,
        attempt: Attempt,
        status: VerificationStatus,
        outcome: Outcome,
        tree: Tree,
    ) -> Result<Record> {
        if status == VerificationStatus::Passed && !outcome.is_clean() {
            refuse!("PASSED needs --exit-code 0, and no --timed-out, --signal or --infra-failure");
        }
        self.admit(&attempt, &tree)?;
        let graph = self.graph()?;
        let tasks = graph.iter().flat_map(|graph| graph.tasks());
        let running = tasks.filter(|task| task.status == TaskStatus::InProgress);
        let running: Vec<_> = running.map(|task| task.id.clone()).collect();
        let claim = attempt.claim.as_ref();
        let satisfies: BTreeSet<_> = attempt.satisfies.iter().map(|id| id.trim()).collect();
        let mut record = Record {
            id: String::new(),
            command: attempt.command.trim().to_owned(),
            status,
            outcome,
            recorded_at: self.now(),
            summary: attempt.summary,
            loop_action_id: claim.map(|it| it.action_id.clone()),
            loop_action_item_id: claim.map(|it| it.item_id.clone()),
            executor_id: claim.map(|it| it.executor_id.clone()),
            issuance_target_snapshot_hash: claim.and(tree.target_snapshot_hash.clone()),
            satisfies: satisfies.into_iter().map(str::to_owned).collect(),
            overlapping_task_ids: Some(running).filter(|ids| ids.len() > 1),
            tree,
        };
        if record.is_pass() && !record.is_engine_run() {
            let earlier: Vec<Record> = JOURNAL.read(&self.desk)?;
            let failures = witnessed_failures(&earlier, &record.tree);
            if let Some(failure) = refutation((earlier.len(), &record), &failures) {
                refuse!(
                    "ospec ran this command on the same files, and it failed ({}); run it again with `{} --execute --command {}`",
                    failure.id,
                    self.command("execute verify"),
                    quote(&failure.command)
                );
            }
        }
        let word = status.as_str();
        record.id = JOURNAL.append(&mut self.desk, word, word, &record, &record.report())?;
        // A run that was left out settles nothing, so its verifier may still record one.
        if let Some(claim) = claim.filter(|_| status != VerificationStatus::Skipped) {
            self.update_verification_binding(&claim.action_id, super::BindingEvent::Completed)?;
        }
        Ok(record)
    }
}
