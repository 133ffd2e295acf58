//! Todos that several agents share: who may take one, and who holds it now.
//!
//! Every rule is a method of [`Board`]. It is given the time, and what is known of the actions that
//! a todo names, and it leaves an [`Event`] for the audit log. A refusal changes nothing.
//!
//! Invariant: a todo has at most one holder, and each grant has a higher token than any before it.

mod board;
mod claims;
mod draft;
mod eligibility;
mod event;
mod handoff;
mod record;
mod recovery;
mod values;

use loopgate_core::Timestamp;
use loopgate_core::lease::Fence;

pub use board::Board;
pub use claims::{Claimed, Holder, Rejected, Release};
pub use draft::{NewAgent, NewTodo};
pub use eligibility::{Effect, Facts, Obstacle};
pub use event::Event;
pub use handoff::{Decided, Packet, PacketState};
pub use record::{Agent, Claim, Cost, Parked, Risk, Standing, State, Todo};
pub use recovery::{Outcome, Recovered, Recovery};
pub use values::{Id, Number, Text};

/// Why a request was turned down.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// A new todo or agent breaks a rule, which the text states.
    #[error("{0}")]
    Invalid(&'static str),
    /// The id of a new todo is taken.
    #[error("there is a todo {0} already")]
    TodoExists(Id),
    /// No todo has this id.
    #[error("there is no todo {0}")]
    NoTodo(Id),
    /// No agent has this id.
    #[error("the agent {0} is not registered")]
    NoAgent(Id),
    /// The todo is in a state in which nobody may act as its holder.
    #[error("the todo {todo} is {state}, not claimed")]
    NotClaimed {
        /// The todo.
        todo: Id,
        /// Its state.
        state: State,
    },
    /// The caller is not the holder, or shows the token of another grant.
    #[error("the todo {todo} is held by {owner}, but not by {agent} with fencing token {}", .token.0)]
    Stale {
        /// The todo.
        todo: Id,
        /// Who holds it.
        owner: Id,
        /// Who asked.
        agent: Id,
        /// The token that was shown.
        token: Fence,
    },
    /// The holder came too late.
    #[error("the lease on the todo {todo} expired at {at}")]
    Expired {
        /// The todo.
        todo: Id,
        /// When the lease ended.
        at: Timestamp,
    },
    /// The target of a hand-off may not take the todo.
    #[error("the agent {agent} may not take the todo: {}", loopgate_core::text::listed(.obstacles))]
    Ineligible {
        /// The target.
        agent: Id,
        /// What stands in its way.
        obstacles: Vec<Obstacle>,
    },
    /// The id of a new hand-off is taken.
    #[error("there is a hand-off {0} already")]
    HandoffExists(Id),
    /// No hand-off has this id.
    #[error("there is no hand-off {0}")]
    NoHandoff(Id),
    /// The hand-off was decided, or recovery overtook it.
    #[error("the hand-off {0} is no longer open: it is {1}")]
    HandoffClosed(Id, PacketState),
    /// The hand-off is addressed to another agent.
    #[error("only {target} can accept or reject the hand-off {handoff}")]
    NotTarget {
        /// The hand-off.
        handoff: Id,
        /// To whom it is addressed.
        target: Id,
    },
}
