//! What `loop.json` holds.

mod records;
mod run;
mod task;

pub use records::{
    Ask, Cause, Escalation, Mark, Outage, Outcome, Replan, Request, Retro, Selection, Signoff,
    Submission, SuiteRun,
};
pub use run::{Checkpoint, Run, Step};
pub use task::{ContractRef, EdgeRef, Task, TaskStatus};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
