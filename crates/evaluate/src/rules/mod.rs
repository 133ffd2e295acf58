//! The loop's transitions. Nothing here does I/O: what a gate saw arrives as a value.

mod advance;
mod authority;
mod gate;
mod human;
pub(crate) mod plan;
pub(crate) mod spec;
mod waves;

pub use gate::{Examined, Proof, Subject};
pub use human::{Approval, Choice, Resolution};
pub use waves::Held;
