//! An OSpec project and its changes, from set-up to the archive.
//!
//! A [`Project`] is the folder that holds `.skillrc`. A [`Desk`] is one of its changes, open in a
//! transaction: whatever a command writes there lands whole or not at all.

mod desk;
mod error;
mod project;

pub use desk::Desk;
pub use error::{Error, Result};
pub use project::{Change, Project};
