//! What loopgate knows of Rust, Python, JavaScript, TypeScript and Go projects: which parts are
//! tests, which files are generated, where path dependencies lead and how tests are usually run.
//!
//! The knowledge is one table, in `table.rs`. The other modules interpret it.
//!
//! Paths are `/`-separated and relative to the top of the repository.
//!
//! Invariant: nothing here does I/O. Files come in as bytes, or through a [`Read`].

mod guard;
mod index;
mod inline;
mod manifest;
mod project;
mod row;
mod scripts;
mod table;

pub use guard::{Restore, TestGuard};
pub use project::{Generated, generated, is_manifest, path_dependencies, usual_test_command};

/// Reads a file of the base tree, or gives `None` if there is no such file.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;
