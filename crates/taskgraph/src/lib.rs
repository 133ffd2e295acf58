//! Flaws in dependencies, and conflict-free waves.
//!
//! Tasks are known by their index in the list that was given.
//!
//! Invariant: nothing here does I/O or recurses.

mod graph;
mod wave;

pub use graph::{Flaw, MAX_TASKS, flaws};
pub use wave::{Hold, Wave, wave};
