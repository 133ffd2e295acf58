//! One read-only view of a workspace: its queues, todos, actions, OSpec goals and taskplane runs.
//!
//! A [`Dashboard`] takes a [`Survey`], from which come the board, the projection and the export.
//! The [`Server`] gives the same answers over HTTP.
//!
//! Invariant: it cannot write. Its store refuses transactions, and this crate's `clippy.toml`
//! forbids the calls that go round a store. Whatever leaves is a [`Shown`], which only the
//! redaction can make.

mod access;
mod actions;
mod board;
mod dashboard;
mod detail;
mod export;
mod goals;
mod ledger;
mod loops;
mod model;
mod needs;
mod page;
mod projection;
mod projects;
mod queues;
mod reading;
mod redact;
mod routes;
mod runs;
mod secrets;
mod server;
mod shelf;
mod task;
#[cfg(test)]
mod tests;
mod todos;

pub use board::TaskQuery;
pub use dashboard::{Dashboard, Options, Survey};
pub use model::*;
pub use projection::{DEFAULT_MAX_AGE_SECONDS, Filter, SCHEMA_VERSION};
pub use redact::Shown;
pub use server::{Listen, ServeError, Server};
