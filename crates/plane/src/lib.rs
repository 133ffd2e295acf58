//! Where a taskplane project keeps its state, and its one audit trace.
//!
//! A project's documents lie under two roots: the workspace, and the project's folder in the
//! user's home. A [`Plane`] puts both behind one store with one lock, so a transition, the contract
//! that it activates and its row in the trace land together or not at all.

mod audit;
mod home;
mod locate;
mod plane;
mod sharing;

pub use audit::{Audit, Seconds, read_trace};
pub use home::Home;
pub use plane::{
    Checkout, Plane, RUNTIME_FOLDER, Turn, WORKING_FOLDERS, WORKTREES_FOLDER, is_definition,
    is_working_file,
};
