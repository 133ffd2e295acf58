//! Proves a worker's change by running checks on exactly the tree that its patch produces.
//!
//! A [`Bench`] is one task's worktree. It starts from an [`Origin`], is handed to a worker, and
//! is then examined under the task's [`Rules`]. A change that holds up earns a [`Receipt`].
//!
//! Invariant: whatever the worker wrote is either in the patch, or kept and reported.

mod aside;
mod bench;
mod cache;
mod converted;
mod error;
mod examine;
mod exchange;
mod files;
mod glance;
mod isolation;
mod origin;
mod provide;
mod receipt;
mod removal;
mod replica;
mod rules;
mod shared;
mod site;
mod sorting;
mod state;
mod step;

pub use bench::{Bench, Context, Post};
pub use error::{ProofError, Result};
pub use examine::{Baseline, Examination};
pub use glance::Glance;
pub use origin::{Origin, usual_check};
pub use receipt::{Approval, CheckRecord, Claim, Receipt, ReceiptReport};
pub use rules::{AfterFailedCheck, Rules};
pub use site::Site;
pub use sorting::is_rebuildable;
pub use step::{Purpose, Step, run_checks};
