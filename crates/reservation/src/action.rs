//! Actions that must take effect at most once: a payment, a deployment, a message.
//!
//! ```text
//! reserved ── claim ──▶ claimed ── settle ──▶ settled
//!    ▲                     │ the lease ends      ▲
//!    └── not accepted ── unknown ── accepted ────┘
//! ```
//!
//! A reserved or claimed action can also be released for good.
//!
//! The caller keeps each [`Action`], applies one transition at a time to it, and makes the result
//! durable *before* it performs the effect. `examples/embed_actions.rs` shows how.
//!
//! Invariants: an action is settled at most once; between two granted claims lies a reconciliation
//! that found no effect; and a [`Refusal`] changes nothing.

mod intent;
mod key;
mod machine;
mod record;

pub use intent::{Intent, MAX_REQUEST_BYTES};
pub use key::{InvalidKey, Key};
pub use machine::{Claimant, Denial, Refusal};
pub use record::{
    Action, Authorization, Claim, Event, Grant, Kind, Outcome, Reconciliation, Release, Settlement,
    State,
};
