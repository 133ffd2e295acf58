//! What a path pattern covers, and what a shell line runs and writes.
//!
//! Paths are `/`-separated and relative to the top of the repository, which is `""`.
//!
//! Invariant: nothing here does I/O, so no path is looked up and no environment is read.

mod fnmatch;
mod globs;
mod path;
mod patterns;
pub mod shell;

pub use globs::{GlobError, Globs};
pub use path::resolve;
pub use patterns::Patterns;
