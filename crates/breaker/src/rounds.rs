use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::{Limits, Streak, Trip};

/// How many tries a worker has at one task, and how the tries so far went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rounds {
    limit: NonZeroU32,
    spent: u32,
    /// The fingerprints of the strategies that were announced as new.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    strategies: Vec<String>,
    #[serde(flatten)]
    streak: Streak,
}

/// What follows a failed round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterFailure {
    /// Another round.
    Retry,
    /// Another round, in which the worker must try something else.
    ChangeStrategy,
    /// No round is left.
    Exhausted,
}

impl Rounds {
    /// `limit` rounds, none of them spent.
    pub fn new(limit: NonZeroU32) -> Self {
        Self { limit, spent: 0, strategies: Vec::new(), streak: Streak::default() }
    }

    /// How many rounds there are in all.
    pub fn limit(&self) -> u32 {
        self.limit.get()
    }

    /// How many have been judged.
    pub fn spent(&self) -> u32 {
        self.spent
    }

    /// Whether none is left.
    pub fn is_exhausted(&self) -> bool {
        self.spent >= self.limit.get()
    }

    /// Whether the latest rounds failed in the same way.
    pub fn is_repeating(&self) -> bool {
        let limits = Limits { max_consecutive_failures: NonZeroU32::MAX, ..Limits::default() };
        self.streak.trip(limits) == Some(Trip::Repeated)
    }

    /// Leaves exactly `more` rounds from here.
    pub fn allow(&mut self, more: NonZeroU32) {
        self.limit = more.saturating_add(self.spent);
    }

    /// Notes the strategy for the next round. One that was already tried leaves no round after this.
    pub fn propose(&mut self, strategy: &str) {
        let fingerprint = crate::signature::of_strategy(strategy);
        if self.strategies.contains(&fingerprint) {
            self.allow(NonZeroU32::MIN);
        } else if !fingerprint.is_empty() {
            self.strategies.push(fingerprint);
        }
    }

    /// Spends a round that needs no other after it.
    pub fn finish(&mut self) {
        self.spent = self.spent.saturating_add(1);
        self.streak = Streak::default();
    }

    /// Spends a round that failed.
    pub fn fail(&mut self, signature: String) -> AfterFailure {
        self.spent = self.spent.saturating_add(1);
        self.streak.record(signature);
        match (self.is_exhausted(), self.is_repeating()) {
            (true, _) => AfterFailure::Exhausted,
            (false, true) => AfterFailure::ChangeStrategy,
            (false, false) => AfterFailure::Retry,
        }
    }
}
