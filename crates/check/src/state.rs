//! What a loop remembers between runs.

use loopgate_breaker::{Limits, Streak, Trip};
use loopgate_core::json::Unknown;
use loopgate_core::{Name, RelPath, RunId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Spec;

loopgate_core::words! {
    /// How a run of a loop went.
    pub enum LoopOutcome {
        /// Every check passed.
        Success = "success",
        /// A check failed, or time ran out.
        Failure = "failure",
    }
}

loopgate_core::words! {
    /// What the breaker saw.
    pub enum Trigger {
        /// A success.
        Ok = "ok",
        /// A failure within the limits.
        FailureObserved = "failure-observed",
        /// Too many failures in a row.
        ConsecutiveFailures = "consecutive-failures",
        /// The same failure too often.
        SameFailure = "same-failure",
    }
}

/// The breaker's view of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BreakerReport {
    /// Whether a person should look.
    pub escalated: bool,
    /// What the breaker saw.
    pub trigger: Trigger,
    /// The same in words.
    pub reason: String,
}

impl BreakerReport {
    fn on(streak: &Streak, limits: Limits) -> Self {
        let (failures, trip) = (streak.consecutive_failures, streak.trip(limits));
        let (trigger, reason) = match trip {
            Some(Trip::Consecutive) => {
                (Trigger::ConsecutiveFailures, format!("{failures} runs in a row have failed."))
            }
            Some(Trip::Repeated) => (
                Trigger::SameFailure,
                format!("{} runs in a row failed in the same way.", streak.same_failure_count),
            ),
            None if failures == 0 => (Trigger::Ok, "Every check passed.".to_owned()),
            None => (
                Trigger::FailureObserved,
                format!(
                    "This is failure {failures} in a row; the breaker trips at {}.",
                    limits.max_consecutive_failures
                ),
            ),
        };
        Self { escalated: trip.is_some(), trigger, reason }
    }
}

/// The file `state.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct State {
    version: u32,
    loop_id: Option<Name>,
    goal: String,
    pub(crate) paused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pause_reason: Option<String>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    pub(crate) runs: u64,
    #[serde(flatten)]
    pub(crate) streak: Streak,
    pub(crate) last_outcome: Option<LoopOutcome>,
    pub(crate) last_run_id: Option<RunId>,
    pub(crate) last_run_path: Option<RelPath>,
    last_breaker: Option<BreakerReport>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl State {
    /// Takes in one run, which failed if it has a signature.
    pub(crate) fn record(
        &mut self,
        spec: &Spec,
        (id, path): (&RunId, &RelPath),
        signature: Option<String>,
        now: Timestamp,
    ) -> (LoopOutcome, BreakerReport) {
        let outcome = signature.as_ref().map_or(LoopOutcome::Success, |_| LoopOutcome::Failure);
        match signature {
            Some(signature) => self.streak.record(signature),
            None => self.streak = Streak::default(),
        }
        let breaker = BreakerReport::on(&self.streak, spec.breaker);
        *self = Self {
            version: 1,
            loop_id: Some(spec.id.clone()),
            goal: spec.goal.clone(),
            created_at: self.created_at.or(Some(now)),
            updated_at: Some(now),
            runs: self.runs.saturating_add(1),
            last_outcome: Some(outcome),
            last_run_id: Some(id.clone()),
            last_run_path: Some(path.clone()),
            last_breaker: Some(breaker.clone()),
            ..std::mem::take(self)
        };
        (outcome, breaker)
    }
}
