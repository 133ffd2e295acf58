//! The limits on which every loop ends.

use loopgate_core::{Millis, Timestamp};
use loopgate_harness::Config;

use crate::{Ending, LoopState};

const FREE_INFRA_FAILURES: u32 = 20;

/// No action is issued with a smaller share of the budget.
pub(crate) const TOKENS_PER_ACTION: u64 = 1000;

/// A limit that has been met, and the `configure` flag that moves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Halt {
    pub(crate) reason: &'static str,
    pub(crate) flag: Option<&'static str>,
}

impl LoopState {
    /// Counts each key once. A usage file outranks what its executor reported.
    pub(crate) fn add_up_usage(&mut self) {
        let sum = |tokens: &mut dyn Iterator<Item = &u64>| {
            tokens.fold(0, |sum: u64, more| sum.saturating_add(*more))
        };
        let reported = self.executor_usage_by_key.iter();
        let mut only_reported = reported
            .filter(|(key, _)| !self.artifact_usage_by_key.contains_key(*key))
            .map(|(_, tokens)| tokens);
        self.executor_tokens_used = sum(&mut only_reported);
        self.artifact_tokens_used = sum(&mut self.artifact_usage_by_key.values());
        self.tokens_used = self.executor_tokens_used.saturating_add(self.artifact_tokens_used);
    }

    pub(crate) fn elapsed(&self, now: Timestamp) -> Millis {
        now.since(self.started_at.unwrap_or(now))
    }

    /// Whether nobody has ticked, polled or reported for longer than a lease.
    pub fn has_lost_its_controller(&self, now: Timestamp) -> bool {
        self.updated_at.is_some_and(|at| now.since(at) > super::LEASE)
    }

    pub(crate) fn tokens_left(&self, config: &Config) -> Option<u64> {
        Some(config.stop_conditions.budget_tokens?.saturating_sub(self.tokens_used))
    }

    /// The first limit that has been met.
    pub(crate) fn halt(&self, config: &Config, now: Timestamp) -> Option<Halt> {
        let stops = &config.stop_conditions;
        let minutes = self.elapsed(now).0 / Millis::minutes(1).0;
        let limits = [
            (
                stops.max_iterations.is_some_and(|most| self.iteration >= most),
                "maxIterations reached",
                Some("--max-iterations"),
            ),
            (
                stops.expires_at.is_some_and(|end| end <= now),
                "expiresAt reached",
                Some("--expires-at"),
            ),
            (self.tokens_left(config) == Some(0), Halt::TOKENS.reason, Halt::TOKENS.flag),
            (
                stops.budget_minutes.is_some_and(|most| minutes >= most),
                "time budget reached",
                Some("--budget-minutes"),
            ),
            (
                self.no_progress_count >= config.efficiency.no_progress_limit,
                "no-progress circuit breaker",
                None,
            ),
        ];
        limits
            .into_iter()
            .find(|(is_met, ..)| *is_met)
            .map(|(_, reason, flag)| Halt { reason, flag })
    }

    /// Whether a person must now look over the work. Continuous mode only starts the count again.
    pub(crate) fn owes_comprehension(&mut self, config: &Config) -> bool {
        let every = config.efficiency.comprehension_review_every;
        let is_due = every > 0 && self.comprehension_debt_counter >= every;
        if is_due && config.efficiency.continue_while_progressing {
            self.comprehension_debt_counter = 0;
            return false;
        }
        is_due
    }

    pub(crate) fn count_failure(&mut self) {
        self.no_progress_count = self.no_progress_count.saturating_add(1);
    }

    /// Counts a failed executor. The host's failures are not the work's, until they seem endless.
    pub(crate) fn count_ending(&mut self, ending: &Ending) {
        self.infra_failures = self.infra_failures.saturating_add(ending.infra_failure.into());
        if !ending.infra_failure || self.infra_failures > FREE_INFRA_FAILURES {
            self.count_failure();
        }
    }

    /// Starts the count of failures again if any task has moved.
    pub(crate) fn note_progress(&mut self, fingerprint: String) {
        if self.progress_fingerprint.as_ref().is_some_and(|last| *last != fingerprint) {
            (self.no_progress_count, self.repeated_failure) = Default::default();
        }
        self.progress_fingerprint = Some(fingerprint);
    }
}

impl Halt {
    pub(crate) const TOKENS: Self =
        Self { reason: "token budget reached", flag: Some("--budget-tokens") };
}
