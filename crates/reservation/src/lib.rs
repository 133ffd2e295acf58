//! The state machines of exactly-once actions and of todo claims. Pure rules.

pub mod action;
pub mod todo;
