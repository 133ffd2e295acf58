//! The key `scheduler` of a queue's config.

use loopgate_core::{Millis, Period};
use serde::Deserialize;

/// The bounds within which the scheduler chooses its intervals.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SchedulerConfig {
    #[serde(rename = "initialInterval")]
    _initial_interval: Option<Period>,
    min_interval: Option<Period>,
    min_interval_ms: Option<Period>,
    max_interval: Option<Period>,
    max_interval_ms: Option<Period>,
}

impl SchedulerConfig {
    /// What is wrong with these values together, if anything.
    pub fn problem(&self) -> Option<&'static str> {
        let min =
            self.min_interval_ms.or(self.min_interval).map_or(Millis::minutes(1), Period::get);
        let max =
            self.max_interval_ms.or(self.max_interval).map_or(Millis::minutes(240), Period::get);
        (min > max).then_some("the scheduler's `minInterval` is above its `maxInterval`")
    }
}
