//! OSpec's goal loop: a tick that says what is safe to do next, and the evidence that it rests on.
//!
//! A [`Goal`] is one goal's folder, open in a transaction. [`tick`] observes the pending batch,
//! takes a snapshot of the goal, decides on it with pure rules, and issues the next batch.
//!
//! Invariant: nothing here starts an agent, and an action is handed out once.

mod ahead;
mod brief;
mod closeout;
pub mod closing;
mod executor;
mod files;
mod goal;
mod graph;
mod packets;
pub mod proofs;
mod reconcile;
mod repair;
mod reviews;
mod settings;
mod state;
mod step;
mod tick;
mod work;

pub use brief::LoopStatus;
pub use closeout::{
    Advice, Launch, LaunchPlan, Outlook, Overview, Primitive, WorktreeAction, WorktreeRequest,
};
pub use executor::{Beat, Poll};
pub use goal::Goal;
pub use reconcile::Reconciled;
pub use reviews::{ReviewDispatch, Scope, Standing};
pub use state::{Ending, Item, ItemState, ItemStatus, Kind, LoopState, Pending, Phase, Status};
pub use step::{Batch, StepOptions, Stepped, step};
pub use tick::{CompactTick, Tick, tick};
pub use work::{Completion, Dispatch, DocumentState, Schedule};
