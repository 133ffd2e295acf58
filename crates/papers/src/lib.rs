//! OSpec's documents, task graph and hashes.
//!
//! Invariant: nothing here does I/O, and an edit keeps all that it was not asked to change.

pub mod checklist;
mod document;
mod graph;
pub mod hash;
mod order;
pub mod paths;
mod progress;
mod snapshot;
mod status;
mod wording;

pub use document::{Document, InvalidDocument};
pub use graph::{Flaw, GraphFile, Mark, NewTask, Task, TaskGraph};
pub use order::{locale_order, plain_order};
pub use progress::{Projection, project_progress};
pub use snapshot::{Snapshot, snapshot_hash};
pub use status::{Decision, GraphStatus, TaskStatus};
pub use wording::{has_draft_marker, quote, safe};
