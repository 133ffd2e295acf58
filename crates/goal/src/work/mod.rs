//! A task's way from its dispatch to its completion, its blocker or its retry.

mod blocker;
mod complete;
mod dispatch;
mod retry;
mod schedule;


pub use complete::Completion;
pub(crate) use dispatch::Session;
pub use dispatch::{Dispatch, DocumentState};
pub(crate) use retry::Trigger;
pub use schedule::Schedule;
pub(crate) use schedule::{Candidates, conflict_free};
