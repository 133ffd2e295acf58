//! The final judge.

use loopgate_core::json::Opaque;
use loopgate_core::text::listed;
use loopgate_core::{TaskId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    CheckpointNumber, Decision, Diagnosis, FORMAT, Finding, Review, ReviewStatus, Reviews, Tally,
};

loopgate_core::words! {
    /// How far a run got before it was judged.
    pub enum Attempt {
        /// The worker ended, and its work can be judged.
        Finished = "completed",
        /// The worker exited with an error.
        Failed = "failed",
        /// The worker ended, and the engine's checks found fault.
        VerifyFailed = "verify_failed",
        /// A newer request replaced the task.
        Superseded = "superseded",
        /// The worker was cut off, and may go on later.
        Interrupted = "runtime_interrupted",
        /// The worker was cut off too often.
        RuntimeBlocked = "runtime_blocked",
        /// The preflight checks failed.
        PreflightBlocked = "blocked_preflight",
        /// The worker's output asks for a person.
        NeedsHumanInput = "needs_human_input",
        /// The worktree could not be made ready.
        WorktreeFailed = "worktree_failed",
        /// The task's budget ran out.
        Exhausted = "exploration_exhausted",
        /// The run could not be carried out.
        Error = "runtime_error",
    }
}

loopgate_core::words! {
    /// The judge's verdict.
    pub enum Outcome {
        /// A newer request replaced the task.
        Superseded = "superseded",
        /// The worker was cut off, and may go on later.
        RuntimeInterrupted = "runtime_interrupted",
        /// The worker was cut off too often.
        RuntimeBlocked = "runtime_blocked",
        /// Something that the worker cannot mend is in the way.
        Blocked = "blocked",
        /// The worker gives a reason why it cannot be done.
        GoalUnreachable = "goal_unreachable",
        /// The worker must try again.
        NeedsRevision = "needs_revision",
        /// This step is accepted, and the project has more.
        ProjectInProgress = "project_in_progress",
        /// The work stands or falls by a person's decision.
        ReadyForHumanReview = "ready_for_human_review",
        /// The work is done.
        ReadyToApply = "ready_to_apply",
    }
}

loopgate_core::words! {
    /// What a task's success rests on. Under either, a failed check is a failure.
    pub enum Basis {
        /// The worker must leave a checkpoint that acceptance agrees with.
        Checkpoint = "checkpoint",
        /// The engine's checks alone decide.
        Checks = "checks",
    }
}

loopgate_core::words! {
    /// Whose word a judgement rests on.
    pub enum ProvedBy {
        /// The engine ran checks itself.
        Engine = "engine",
        /// Only the worker's own report.
        Worker = "worker",
    }
}

/// What the judge demands of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// What success rests on.
    pub basis: Basis,
    /// Whether a person must approve even good work.
    pub human_gate: bool,
    /// Whether the task is a whole project, which ends only when a checkpoint says so.
    pub project: bool,
}

/// Everything that is known of one run.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    /// The task.
    pub task: &'a TaskId,
    /// How far the run got.
    pub attempt: Attempt,
    /// Why it got no further, if it was cut short.
    pub cause: Option<&'a str>,
    /// What the engine found, if it ran checks. No findings means that they prove the work.
    pub engine: Option<&'a [Finding]>,
    /// What the worker reported.
    pub reviews: &'a Reviews,
    /// The checkpoint that this run was asked to write. Lower ones are from earlier runs.
    pub planned: CheckpointNumber,
}

impl<'a> Evidence<'a> {
    /// The latest review, if its checkpoint is from this run.
    fn fresh(&self) -> Option<&'a Review> {
        self.reviews
            .latest()
            .filter(|review| CheckpointNumber::of(&review.checkpoint_id) >= self.planned)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
struct Coverage {
    planned_checkpoints: usize,
    produced_checkpoints: usize,
    reviews: usize,
    historical_reviews: usize,
    effective_review_ids: Vec<String>,
    #[serde(flatten)]
    tally: Tally,
    deferred_gates: usize,
}

/// The file `final_judgement.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judgement {
    version: u32,
    task_id: TaskId,
    /// The verdict.
    pub outcome: Outcome,
    /// Whose word it rests on. Other programs' judgements do not say.
    pub proved_by: Option<ProvedBy>,
    /// Whether a person must approve even good work.
    pub requires_human_gate: bool,
    /// How far the run got.
    pub dispatch_status: Attempt,
    /// Why this is the verdict.
    pub reasons: Vec<String>,
    /// What to do about it.
    pub next_actions: Vec<String>,
    #[serde(skip_deserializing)]
    coverage: Coverage,
    #[serde(skip_deserializing)]
    residual_risks: Vec<Opaque>,
    /// The worker's diagnosis of this run, if it gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    /// The task that replaced this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement_task_id: Option<TaskId>,
    /// When it was made.
    pub created_at: Timestamp,
}

/// Weighs the evidence of one run.
pub fn judge(evidence: Evidence<'_>, policy: Policy, now: Timestamp) -> Judgement {
    let latest = evidence.reviews.latest();
    let diagnosis = evidence.fresh().and_then(|review| review.report.diagnosis.clone());
    let (outcome, reasons) = diagnosed(decide(evidence, policy), diagnosis.as_ref(), policy);
    let refuted = evidence.engine.unwrap_or_default().iter().any(Finding::is_failure);
    Judgement {
        version: FORMAT,
        task_id: evidence.task.clone(),
        outcome,
        proved_by: Some(evidence.engine.map_or(ProvedBy::Worker, |_| ProvedBy::Engine)),
        requires_human_gate: policy.human_gate,
        dispatch_status: match evidence.attempt {
            Attempt::Finished if refuted => Attempt::VerifyFailed,
            attempt => attempt,
        },
        reasons,
        next_actions: vec![next_action(outcome).to_owned()],
        coverage: Coverage {
            planned_checkpoints: 1,
            produced_checkpoints: evidence.reviews.iter().len(),
            reviews: latest.iter().len(),
            historical_reviews: evidence.reviews.iter().len(),
            effective_review_ids: Vec::from_iter(latest.map(|review| review.checkpoint_id.clone())),
            tally: Tally::of(latest),
            deferred_gates: latest.map_or(0, |review| review.report.deferred_gates.len()),
        },
        residual_risks: latest.and_then(|review| review.report.risks.clone()).unwrap_or_default(),
        diagnosis,
        replacement_task_id: None,
        created_at: now,
    }
}

type Verdict = (Outcome, Vec<String>);

fn because(outcome: Outcome, reason: impl Into<String>) -> Verdict {
    (outcome, vec![reason.into()])
}

fn decide(evidence: Evidence<'_>, policy: Policy) -> Verdict {
    if let Some((outcome, reason)) = cut_short(evidence.attempt) {
        return because(outcome, evidence.cause.unwrap_or(reason));
    }
    let findings = evidence.engine.unwrap_or_default();
    let stated = || findings.iter().map(Finding::to_string).collect();
    let latest = evidence.reviews.latest();
    if findings.iter().any(Finding::is_failure) {
        // A worker that stops to ask has seldom got as far as passing its checks.
        let is_stuck = |review: &&Review| review.status == ReviewStatus::Blocked;
        return evidence
            .fresh()
            .filter(is_stuck)
            .map_or_else(|| (Outcome::NeedsRevision, stated()), blocked);
    }
    let shortfall = match (policy.basis, evidence.engine) {
        (Basis::Checkpoint, _) => checkpoint_shortfall(latest, policy),
        (Basis::Checks, None) => Some(because(Outcome::Blocked, "No check was run.")),
        (Basis::Checks, Some(_)) => None,
    };
    match (shortfall, evidence.engine) {
        (Some(verdict), _) => verdict,
        (None, Some([_, ..])) => (Outcome::ReadyForHumanReview, stated()),
        (None, _) if policy.human_gate => because(
            Outcome::ReadyForHumanReview,
            "The work is accepted, and this task needs a person's approval.",
        ),
        (None, Some([])) => {
            because(Outcome::ReadyToApply, "The engine ran every check, and all passed.")
        }
        (None, None) => because(
            Outcome::ReadyToApply,
            "The checkpoint is accepted on the worker's word; no check was run.",
        ),
    }
}

/// A diagnosis can stop or delay work that is not proved. It can never prove any.
fn diagnosed(verdict: Verdict, diagnosis: Option<&Diagnosis>, policy: Policy) -> Verdict {
    let is_open = match verdict.0 {
        Outcome::NeedsRevision => true,
        Outcome::ReadyToApply | Outcome::ReadyForHumanReview | Outcome::ProjectInProgress => {
            policy.basis == Basis::Checkpoint
        }
        _ => false,
    };
    let Some(diagnosis) = diagnosis.filter(|_| is_open) else { return verdict };
    match diagnosis.decision() {
        Decision::GoalAchieved => verdict,
        Decision::GoalUnreachable => because(
            Outcome::GoalUnreachable,
            format!("The worker says that it cannot be done: {}", diagnosis.unreachable_reason),
        ),
        Decision::WaitingForHuman => {
            because(Outcome::Blocked, format!("The worker asks: {}", diagnosis.human_question))
        }
        _ if verdict.0 == Outcome::NeedsRevision => verdict,
        decision => because(
            Outcome::NeedsRevision,
            format!("The worker's diagnosis is {decision}. {}", diagnosis.summary).trim_end(),
        ),
    }
}

fn cut_short(attempt: Attempt) -> Option<(Outcome, &'static str)> {
    Some(match attempt {
        Attempt::Finished => return None,
        Attempt::Superseded => (Outcome::Superseded, "A newer request replaced this task."),
        Attempt::Interrupted => (Outcome::RuntimeInterrupted, "The worker was cut off."),
        Attempt::RuntimeBlocked => (Outcome::RuntimeBlocked, "The worker was cut off too often."),
        Attempt::PreflightBlocked => (Outcome::Blocked, "The preflight checks failed."),
        Attempt::NeedsHumanInput => (Outcome::Blocked, "The worker needs a person to act."),
        Attempt::WorktreeFailed => (Outcome::Blocked, "The worktree could not be made ready."),
        Attempt::Exhausted => (Outcome::Blocked, "The budget is spent."),
        Attempt::Error => (Outcome::Blocked, "The run could not be carried out."),
        Attempt::Failed => (Outcome::NeedsRevision, "The worker exited with an error."),
        Attempt::VerifyFailed => (Outcome::NeedsRevision, "A check failed."),
    })
}

fn blocked(review: &Review) -> Verdict {
    let by = match review.blocked.as_slice() {
        [] => String::new(),
        blockers => format!(": {}", listed(blockers.iter().map(Opaque::to_text))),
    };
    because(Outcome::Blocked, format!("The checkpoint {} is blocked{by}", review.checkpoint_id))
}

fn checkpoint_shortfall(latest: Option<&Review>, policy: Policy) -> Option<Verdict> {
    let Some(review) = latest else {
        let reason = "The worker left no checkpoint in LOOP_CHECKPOINTS_DIR.";
        return Some(because(Outcome::NeedsRevision, reason));
    };
    match review.status {
        ReviewStatus::Blocked => Some(blocked(review)),
        ReviewStatus::Revise => {
            if let Some(damage) = review.damage() {
                return Some(because(Outcome::NeedsRevision, format!("The checkpoint {damage}.")));
            }
            let gaps = listed(review.failed.iter().map(|gap| &gap.check));
            let reason = format!("The checkpoint {} falls short on {gaps}.", review.checkpoint_id);
            Some(because(Outcome::NeedsRevision, reason))
        }
        ReviewStatus::Accepted => {
            let report = &review.report;
            let said = report.project_completion.as_ref().map(|it| it.status.trim().to_lowercase());
            let goes_on = match said.as_deref() {
                Some("accepted") => false,
                Some("in_progress") => true,
                _ => policy.project || report.deferred_gates.iter().any(|gate| gate.is_concrete()),
            };
            goes_on.then(|| {
                because(
                    Outcome::ProjectInProgress,
                    "This step is accepted, and the project has more.",
                )
            })
        }
    }
}

fn next_action(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Superseded => "Run the task that replaced it.",
        Outcome::RuntimeInterrupted | Outcome::ProjectInProgress => "Run the queue again.",
        Outcome::RuntimeBlocked | Outcome::Blocked => "Remove the cause, and requeue the task.",
        Outcome::GoalUnreachable => "Weigh the reason, and change or drop the task.",
        Outcome::NeedsRevision => "Give the worker the revision request.",
        Outcome::ReadyForHumanReview => "Have a person review the work.",
        Outcome::ReadyToApply => "Use the result.",
    }
}
