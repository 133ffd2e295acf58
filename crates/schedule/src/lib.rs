//! Adaptive cadence and workflow metrics for loopgate queues.
//!
//! A timer wakes a [`Scheduler`] as often as it likes. The stored [`cadence`] decides whether a task
//! is run, and the way that run ends sets the next interval. [`Metrics`] and [`TuningPlan`] only read.
//!
//! Invariant: only a tick that tried the queue changes the interval, and a report is stored as owed
//! in the same transaction as the tick that it tells of.

pub mod cadence;
mod delivery;
mod metrics;
mod observed;
mod report;
mod scheduler;
mod state;
mod tuning;

pub use delivery::Delivery;
pub use metrics::{Durations, FailureCount, Gates, Metrics, Revisions, Verifications};
pub use observed::Outcome;
pub use report::Report;
pub use scheduler::{Options, Scheduled, Scheduler};
pub use tuning::{Action, Priority, TuningPlan};
