//! What an OSpec loop is configured to do, and what its agents hand in.
//!
//! Invariant: nothing here does I/O, and a refused change leaves a [`Config`] as it was.

mod adapter;
mod allowlist;
mod capability;
mod command;
mod config;
mod configure;
mod derivation;
pub mod findings;
mod metrics;
mod read;
mod report;
mod ruling;
mod usage;

pub use adapter::{HarnessMetadata, RuntimeAdapter};
pub use allowlist::Allowlist;
pub use capability::{Capability, Facts, NATIVE_GOAL_VARIABLE, Support, Target};
pub use command::{AllowedCommand, CommandPolicy};
pub use config::{Config, Efficiency, ExecutionModel, ReviewGating, Schedule, StopConditions};
pub use configure::{Configure, OrNone};
pub use derivation::{Approval, Derivation, Operation};
pub use findings::{Finding, Severity};
pub use metrics::Metrics;
pub use report::Report;
pub use ruling::Ruling;
pub use usage::Usage;
