//! Imports, modules and the impact of a change.
//!
//! A scan lists the files, reads from each what its text alone says, and then resolves that
//! against the whole tree. Only the reading is ever cached.
//!
//! Invariant: a scan that reuses earlier work gives the same graph as one that does not, and no
//! scan loses a recorded edge.

mod compose;
mod edge;
mod graph;
mod impact;
mod language;
mod listing;
mod mentions;
mod naming;
mod policy;
mod reading;
mod record;
mod scan;
mod stored;
mod tree;

pub use edge::{Confidence, Edge, contract_node, requirement_node};
pub use graph::{Graph, Meta};
pub use impact::{BlockReason, Blocked, Impact, Reached};
pub use listing::changed_files;
pub use policy::{Boundary, Policy};
pub use record::{Link, LinkKind};
