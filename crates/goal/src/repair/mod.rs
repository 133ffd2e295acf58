//! Repairs: of the plan, of one task, and of the whole change.

mod context;
mod planning;
mod rounds;
mod wave;

pub(crate) use context::{RepairContext, Strategy};
pub(crate) use planning::{PlanningRepair, PlanningStep};
pub(crate) use rounds::Course;
