//! The only door to git: snapshots, patches, worktrees and their safe removal.
//!
//! Objects are read and edited with gix. Whatever touches refs, an index or files goes through
//! the `git` program, so that the user's hooks, filters and ref storage all apply.
//!
//! Invariant: the user's index is written only by [`Repo::merge`], and their files only by that,
//! [`Repo::apply`] and [`Repo::apply_file`].

mod applying;
mod capture;
mod changes;
mod converted;
mod doubt;
mod error;
mod exclude;
mod fidelity;
mod foreign;
mod forward;
mod git;
mod glance;
mod index;
mod linked;
mod merge;
mod objects;
mod overwrite;
mod patch;
mod remains;
mod remote;
mod repo;
mod sandbox;
mod stash;
mod tracked;
mod uncommitted;
mod wait;
mod worktree;

pub use capture::Capture;
pub use changes::Look;
pub use converted::Unlike;
pub use doubt::Doubt;
pub use error::{GitError, Result};
pub use foreign::PatchedFile;
pub use git::LOCATING_VARIABLES;
pub use glance::{Checkout, Glance, StatusEntry};
pub use index::Survey;
pub use merge::Obstacle;
pub use objects::{Change, CommitId, Edit, File, TreeId};
pub use patch::{FileStat, SavedPatch};
pub use remains::Registration;
pub use repo::Repo;
pub use sandbox::Sandbox;
pub use stash::Stash;
pub use uncommitted::{Standing, Uncommitted};
pub use wait::Cut;
pub use worktree::{Inspection, Removable, Worktree};
