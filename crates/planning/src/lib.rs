//! What a task must achieve, and whether a run achieved it.
//!
//! A [`Brief`] becomes [`Plans`]. Each [`Checkpoint`] that the worker leaves gets a [`Review`].
//! [`judge`] weighs that word against what the engine saw for itself.
//!
//! Invariant: nothing here does I/O, and no failed check is ever judged ready.

mod amendment;
mod checkpoint;
mod critic;
mod diagnosis;
mod finding;
mod history;
mod judge;
mod plans;
mod review;
pub mod revision;
mod risk;

pub use amendment::{Amendment, Supplement};
pub use checkpoint::{Checkpoint, CheckpointNumber, CheckpointStatus, RelayedCheckpoint};
pub use critic::{Critic, CriticConfig, CriticProfile};
pub use diagnosis::{Decision, Diagnosis, GoalStatus};
pub use finding::{Finding, feedback};
pub use history::{History, PastRun};
pub use judge::{Attempt, Basis, Evidence, Judgement, Outcome, Policy, ProvedBy, judge};
pub use plans::{AcceptancePlan, Brief, CheckCounts, Contract, DevPlan, Plans};
pub use review::{Review, ReviewStatus, Reviews, Tally};
pub use revision::RevisionRequest;
pub use risk::RiskLevel;

/// The version of every planning file.
const FORMAT: u32 = 1;
