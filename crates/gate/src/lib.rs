//! The two ways in which a task waits: parked until a verified signal, or for an answer.
//!
//! Invariant: nothing here does I/O. A wait resumes once, and a notice stays due until it is
//! recorded as sent.

mod question;
mod wait;

pub use question::{Answer, GateId, GateStatus, InputKind, Question};
pub use wait::{Due, NoticeKind, Parked, WaitKind, WaitPolicy};
