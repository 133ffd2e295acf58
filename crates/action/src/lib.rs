//! Exactly-once actions, kept in a loopgate store.
//!
//! The rules are in [`loopgate_reservation::action`]. [`Actions`] applies each in a transaction,
//! and [`Actions::run`] wraps a program in all of them.
//!
//! Invariants: an answer is given only once its record is durable, and a program starts only once
//! its claim is.

mod actions;
mod error;
mod mutex;
mod run;

pub use actions::{Actions, Claimed, Released, Reserved, Settled, folder};
pub use error::{ActionError, Result};
pub use loopgate_reservation::action::{
    Action, Claimant, Denial, Intent, Key, Kind, Outcome, Refusal, State,
};
pub use mutex::PathMutex;
pub use run::{Job, Ran, RunResult};
