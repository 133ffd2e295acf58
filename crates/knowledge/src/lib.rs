//! Requirements, decisions and review lenses.
//!
//! Each record is a row in `index.json` and a Markdown file beside it.
//!
//! Invariant: the row, the file and the trace change in one commit, which the caller makes; an id
//! is never given twice; and a rewrite leaves all other rows as they were.

mod debt;
mod decision;
mod error;
mod index;
pub mod lens;
mod page;
mod requirement;

pub use debt::{Debt, Mode, ModeAdvice, NewDebt, advise_mode, record_debt};
pub use decision::{
    Alternative, Decision, DecisionBrief, Links, NewDecision, Shown, accept_decision,
    record_decision, record_successor, show_decision, supersede_decision,
};
pub use error::{Error, Result};
pub use index::{Index, record_path};
pub use requirement::{
    Amendment, Assessment, Bar, Contract, Gap, NewRequirement, Nfr, Readiness, Requirement, Ruling,
    Score, SignedOff, Signoff, THRESHOLD, amend_requirement, record_requirement, sign_off,
};
