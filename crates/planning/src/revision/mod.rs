//! The rules for a task's next round: its goals, its text, and whether it may happen.

mod demand;
mod guard;
mod request;
mod strategy;
mod text;

pub use demand::{Demand, Goal};
pub use guard::{Guard, RevisionPolicy, Round};
pub use request::RevisionRequest;
pub use strategy::{StrategyDiff, StrategySummary};
pub use text::{Wishes, Wording};
