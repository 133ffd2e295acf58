//! When a loop must stop or change course.
//!
//! Invariant: nothing here does I/O, and every sequence of failures is stopped.

mod budget;
pub mod convergence;
mod rounds;
pub mod signature;
mod streak;

pub use budget::{Budget, Minutes, Spend};
pub use rounds::{AfterFailure, Rounds};
pub use streak::{Limits, Streak, Trip};
