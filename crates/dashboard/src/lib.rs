//! One read-only view of a workspace.

mod goals;
mod model;
mod runs;

pub use model::*;
