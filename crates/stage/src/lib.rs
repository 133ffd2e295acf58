//! taskplane's stages, and the one-way migration that makes their manifest the authority.
//!
//! A [`Stage`] is an immutable object, and each change to it is a new one. A run's manifest names
//! the heads, and changes by one revision and one [`Receipt`] for each operation. People change it
//! through [`perform`], and the loop through [`Staged`] once [`migrate`] has committed.
//!
//! Invariant: a terminal head never changes, and a project that has been migrated is never read
//! from its legacy files again, whatever is damaged.

mod artifact;
mod authority;
mod book;
mod error;
mod handoff;
mod history;
mod manifest;
mod migration;
mod operation;
mod request;
mod seal;
mod stage;
mod staged;
mod standing;
mod verbs;
mod verify;

pub use artifact::Reference;
pub use error::{Result, StageError};
pub use history::{Page, history};
pub use manifest::{Effect, Projection, Receipt};
pub use migration::{Account, Conservation, Disposition, Sentinel, migrate, rehearse};
pub use request::{MAX_REQUEST_BYTES, Verb};
pub use stage::{Outcome, Stage};
pub use staged::{Listed, Staged, live_places};
pub use verbs::{Performed, bring_forward, perform};
pub use verify::{Verified, verify};
