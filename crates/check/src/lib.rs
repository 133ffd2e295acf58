//! Checks that the engine runs itself, and the loop specs that repeat them under a breaker.
//!
//! A [`Shell`] runs one command as a check. A [`Spec`] lists checks of three kinds, and
//! [`Loops`] runs specs and keeps their state.

mod loops;
mod repair;
mod result;
mod shell;
mod spec;
mod state;

pub use loops::{LoopError, LoopRun, LoopStatus, Loops, Verified};
pub use repair::RepairPlan;
pub use result::CheckResult;
pub use shell::{CommandResult, Ran, Shell};
pub use spec::{Level, Mode, Spec};
pub use state::{BreakerReport, LoopOutcome, Trigger};
