use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The failures since the last success.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Streak {
    /// How many there were.
    pub consecutive_failures: u32,
    /// The signature of the latest.
    pub last_failure_signature: Option<String>,
    /// How many in a row had that signature.
    pub same_failure_count: u32,
}

impl Streak {
    /// Counts one more failure.
    pub fn record(&mut self, signature: String) {
        let repeated = self.last_failure_signature.as_ref() == Some(&signature);
        self.same_failure_count =
            if repeated { self.same_failure_count.saturating_add(1) } else { 1 };
        self.consecutive_failures = self.consecutive_failures.saturating_add(1);
        self.last_failure_signature = Some(signature);
    }

    /// The limit that this streak has reached, if any.
    pub fn trip(&self, limits: Limits) -> Option<Trip> {
        if self.consecutive_failures >= limits.max_consecutive_failures.get() {
            Some(Trip::Consecutive)
        } else {
            (self.same_failure_count >= limits.same_failure_threshold.get())
                .then_some(Trip::Repeated)
        }
    }
}

/// How long a [`Streak`] may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// The number of failures in a row that trips the breaker.
    pub max_consecutive_failures: NonZeroU32,
    /// The number of equal failures in a row that trips it.
    pub same_failure_threshold: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_consecutive_failures: const { NonZeroU32::new(3).unwrap() },
            same_failure_threshold: const { NonZeroU32::new(2).unwrap() },
        }
    }
}

/// Which of the [`Limits`] was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trip {
    /// Too many failures in a row.
    Consecutive,
    /// The same failure too often.
    Repeated,
}
