//! Task contracts, and the hook that screens tool calls against them.
//!
//! A [`Contract`] says what one step may write and run. [`screen`] refuses a tool call that would
//! break it. No hook sees every write, so [`Contract::strays`] also judges the real diff.
//!
//! Invariant: the hook starts no process and never reads the trace.

mod checks;
mod contract;
mod enforcement;
mod error;
mod event;
mod fingerprint;
mod hook;
mod meter;
mod report;
mod slots;
mod suite;

pub use checks::{Done, Readiness, done, ready};
pub use contract::{Contract, Owed, Terms};
pub use enforcement::{Enforcement, Strictness, require_screen};
pub use error::{ContractError, Result};
pub use fingerprint::fingerprint;
pub use hook::{Surroundings, is_governed, screen};
pub use meter::{grant, is_spent, spend};
pub use report::{Listing, Status, list, status};
pub use slots::{Active, activate, active, clear, declare, has_contract, release};
pub use suite::{Reuse, Suite, SuiteOptions, run_suite};
