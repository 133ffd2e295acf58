//! An OSpec project and its changes, from set-up to the archive.
//!
//! A [`Project`] is the folder that holds `.skillrc`. A [`Desk`] is one of its changes, open in a
//! transaction: whatever a command writes there lands whole or not at all.

mod archive;
mod brief;
mod checks;
mod create;
mod desk;
mod error;
mod links;
mod project;
mod provenance;
mod settings;
mod snapshots;
mod state;
mod upkeep;

pub use archive::Forced;
pub use brief::{Brief, Recommendation, Summary};
pub use checks::{Check, Level};
pub use create::NewChange;
pub use desk::Desk;
pub use error::{Error, Result};
pub use project::{Change, Project};
pub use provenance::Provenance;
pub use settings::{ArchiveGate, Settings};
pub use snapshots::is_scratch;
pub use state::ChangeState;
pub use upkeep::NewProject;
