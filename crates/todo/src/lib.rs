//! Todos that several agents share, kept in a loopgate store.
//!
//! The rules are the methods of [`Board`]. [`Todos::change`] applies one in a transaction.
//!
//! ```
//! use loopgate_core::Millis;
//! use loopgate_store::{Store, files::MemoryDisk};
//! use loopgate_todo::{Claimed, Todos, read_draft};
//!
//! let todos = Todos::new(Store::on_disk(MemoryDisk::default()));
//! let ada = todos.register(read_draft(r#"{"id": "ada", "authority_grants": ["local"]}"#)?)?;
//! todos.create(read_draft(
//!     r#"{"id": "t", "title": "Test", "acceptance_contract": {}, "evidence_requirements": ["log"]}"#,
//! )?)?;
//! let answer = todos.change(|board, facts| board.claim(&ada.id, None, Millis::minutes(5), facts))?;
//! assert!(matches!(answer, Claimed::Granted(..)));
//! # Ok::<(), loopgate_todo::TodoError>(())
//! ```
//!
//! Invariants: the state and its audit log change together, and no state is written that could not
//! be read again.

mod error;
mod import;
mod input;
mod todos;

pub use error::{Result, TodoError};
pub use import::{Imported, Skipped};
pub use input::read_draft;
pub use loopgate_reservation::todo::*;
pub use todos::Todos;
