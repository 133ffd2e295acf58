//! What a design, a verdict and a review must show.
//!
//! Workers write these three files, so any member may be missing or of the wrong type. Parsing fails only
//! on bytes that are not a JSON object. Everything else is a *problem*: a sentence that says what to
//! write, returned together with all the others.
//!
//! Invariants: nothing here does I/O, and no template is accepted as it is handed out.

pub mod design;
mod form;
mod member;
mod problems;
pub mod review;
pub mod verdict;
