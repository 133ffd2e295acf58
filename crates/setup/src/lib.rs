//! Installs skills and hooks into an agent host's settings, and removes them.
//!
//! A [`Kit`] is what a tool wants installed, and a [`Site`] is one host's folders in a project or
//! in the user's home. A receipt beside the settings lists what an install added, and only that is
//! ever replaced or removed.
//!
//! Invariant: nothing that a person has written or edited is lost.

mod disk;
mod error;
mod exclude;
mod hooks;
mod install;
mod kit;
mod receipt;
mod report;
mod settings;
mod site;
mod standing;
mod switches;
mod trial;
mod worktree;

pub use disk::write_user_file;
pub use error::{Result, SetupError};
pub use install::{Action, Change};
pub use kit::{Hook, Kit};
pub use loopgate_agent::layout::Moment;
pub use loopgate_agent::rehearsal::Means;
pub use report::Report;
pub use site::{Site, hosts};
pub use standing::Standing;
pub use trial::{Answer, Trial};
pub use worktree::extend_to_worktree;
