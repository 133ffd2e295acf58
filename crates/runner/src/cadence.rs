//! The key `scheduler` of a queue's config.
//!
//! Each length of time has two spellings. The one that ends in `Ms` wins, and flags set that one.

use loopgate_core::{Millis, Period, RelPath};
use loopgate_queue::Layout;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_with::{DefaultOnNull, serde_as};

/// The file in which the scheduler keeps its cadence and its heartbeat.
pub fn state_path(layout: &Layout) -> RelPath {
    layout.home().join("scheduler").json("state")
}

/// A number above zero by which an interval is multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("exclusiveMinimum" = 0))]
pub struct Factor(f64);

impl Factor {
    /// `span` times this, or the longest span there is.
    pub fn scale(self, span: Millis) -> Millis {
        Millis((span.0 as f64 * self.0).round() as u64)
    }
}

impl TryFrom<f64> for Factor {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let is_usable = number.is_finite() && number > 0.0;
        is_usable.then_some(Self(number)).ok_or("a factor must be a number above zero")
    }
}

impl Serialize for Factor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::summary::whole_if_possible(&Some(self.0), serializer)
    }
}

/// How the scheduler runs a queue, as the config says it.
#[serde_as]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "a scheduler object")]
pub struct SchedulerConfig {
    /// The same as `initialIntervalMs`, which wins.
    initial_interval: Option<Period>,
    /// The interval before any is stored.
    pub initial_interval_ms: Option<Period>,
    /// The same as `minIntervalMs`, which wins.
    min_interval: Option<Period>,
    /// The shortest interval.
    pub min_interval_ms: Option<Period>,
    /// The same as `maxIntervalMs`, which wins.
    max_interval: Option<Period>,
    /// The longest interval.
    pub max_interval_ms: Option<Period>,
    /// The same as `jitterMs`, which wins.
    jitter: Option<Millis>,
    /// How far chance may move an interval either way.
    pub jitter_ms: Option<Millis>,
    /// Multiplies the interval after a success, while more work is queued.
    speedup_factor: Option<Factor>,
    /// Multiplies it after a failure.
    backoff_factor: Option<Factor>,
    /// Multiplies it when the inbox is empty.
    idle_backoff_factor: Option<Factor>,
    /// Multiplies it when a task needs a person.
    human_gate_backoff_factor: Option<Factor>,
    /// Multiplies a run's length, to give the least interval that may follow it.
    long_run_headroom_factor: Option<Factor>,
    /// Whether `doctor` fails when queued work goes without a tick.
    required: Option<bool>,
    /// The same as `heartbeatMaxAgeMs`, which wins.
    heartbeat_max_age: Option<Period>,
    /// How long queued work may go without a tick, if a scheduler is required.
    heartbeat_max_age_ms: Option<Period>,
    /// When a report is sent.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    pub progress_report: ReportConfig,
}

/// The bounds and factors of a cadence. The initial interval is always within the bounds.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Policy {
    /// The interval before any is stored.
    #[serde(rename = "initialIntervalMs")]
    pub initial: Millis,
    /// The shortest interval.
    #[serde(rename = "minIntervalMs")]
    pub min: Millis,
    /// The longest interval.
    #[serde(rename = "maxIntervalMs")]
    pub max: Millis,
    /// How far chance may move an interval either way.
    #[serde(rename = "jitterMs")]
    pub jitter: Millis,
    /// Applied after a success, while more work is queued.
    pub speedup_factor: Factor,
    /// Applied after a failure.
    pub backoff_factor: Factor,
    /// Applied when the queue was empty.
    pub idle_backoff_factor: Factor,
    /// Applied when a task needs a person.
    pub human_gate_backoff_factor: Factor,
    /// Applied to a run's length, to give the least that may follow it.
    pub long_run_headroom_factor: Factor,
}

fn length(in_ms: Option<Period>, plain: Option<Period>, default_minutes: u64) -> Millis {
    in_ms.or(plain).map_or(Millis::minutes(default_minutes), Period::get)
}

impl SchedulerConfig {
    /// The policy with its defaults filled in, or what is wrong with these values together.
    pub fn policy(&self) -> Result<Policy, &'static str> {
        let min = length(self.min_interval_ms, self.min_interval, 1);
        let max = length(self.max_interval_ms, self.max_interval, 240);
        if min > max {
            return Err("the scheduler's `minInterval` is above its `maxInterval`");
        }
        Ok(Policy {
            initial: length(self.initial_interval_ms, self.initial_interval, 10).clamp(min, max),
            min,
            max,
            jitter: self.jitter_ms.or(self.jitter).unwrap_or_default(),
            speedup_factor: self.speedup_factor.unwrap_or(Factor(0.5)),
            backoff_factor: self.backoff_factor.unwrap_or(Factor(2.0)),
            idle_backoff_factor: self.idle_backoff_factor.unwrap_or(Factor(2.0)),
            human_gate_backoff_factor: self.human_gate_backoff_factor.unwrap_or(Factor(3.0)),
            long_run_headroom_factor: self.long_run_headroom_factor.unwrap_or(Factor(1.25)),
        })
    }

    pub(crate) fn problem(&self) -> Option<&'static str> {
        self.policy().err()
    }

    /// How long queued work may go without a tick, if the queue requires a scheduler.
    pub fn heartbeat_limit(&self) -> Option<Millis> {
        let limit = length(self.heartbeat_max_age_ms, self.heartbeat_max_age, 5);
        self.required.unwrap_or(false).then_some(limit)
    }
}

/// When the scheduler sends a report.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "a progress report object")]
pub struct ReportConfig {
    /// Whether it ever does.
    pub enabled: bool,
    /// The same as `minIntervalMs`, which wins.
    min_interval: Option<Period>,
    /// The silence after which a routine tick is reported.
    pub min_interval_ms: Option<Period>,
    /// The same as `idleIntervalMs`, which wins.
    idle_interval: Option<Period>,
    /// The silence after which a tick that ran nothing is reported.
    pub idle_interval_ms: Option<Period>,
    /// At once after a failure.
    pub notify_on_failure: bool,
    /// At once when a task needs a person.
    pub notify_on_human_gate: bool,
    /// At once when the inbox has become empty.
    pub notify_on_completion: bool,
    /// At once when a tick ends differently from the one before.
    pub notify_on_status_change: bool,
    /// Also on ticks that run nothing.
    pub notify_when_not_due: bool,
}

impl Default for ReportConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            min_interval: None,
            min_interval_ms: None,
            idle_interval: None,
            idle_interval_ms: None,
            notify_on_failure: true,
            notify_on_human_gate: true,
            notify_on_completion: true,
            notify_on_status_change: true,
            notify_when_not_due: false,
        }
    }
}

impl ReportConfig {
    /// The silence after which a routine tick is reported.
    pub fn routine_interval(&self) -> Millis {
        length(self.min_interval_ms, self.min_interval, 30)
    }

    /// The silence after which a tick that ran nothing is reported.
    pub fn idle_interval(&self) -> Millis {
        length(self.idle_interval_ms, self.idle_interval, 240)
    }
}
