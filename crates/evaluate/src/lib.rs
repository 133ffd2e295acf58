//! taskplane's Evaluate-Loop: the gated way from a goal to its retro.
//!
//! A [`Run`] is the state, and its methods are the pure rules. A [`Loop`] is the engine around
//! them. Each of its commands reads the run, does its slow looking (git, tests, the graph) with no
//! lock held, and then commits the transition, the contract and the trace row together.
//!
//! Invariant: the engine starts no agent, and no worker's word moves a run by itself.

mod briefs;
mod claims;
mod decisions;
mod design;
mod engine;
mod error;
mod event;
mod files;
mod gates;
mod ledger;
mod links;
mod marks;
mod merges;
mod question;
mod reports;
mod retro;
mod rules;
mod scene;
mod start;
mod state;
mod stop;
mod submit;
mod tracks;

pub use briefs::{Brief, Next, OwedEvidence, Pause};
pub use claims::{Claimed, Wave};
pub use decisions::Moved;
pub use engine::{Loop, Options};
pub use error::{LoopError, Refusal, Result};
pub use gates::Gated;
pub use links::{link_files, link_relations};
pub use merges::Replayed;
pub use question::{Question, QuestionKind};
pub use reports::{Status, Summary};
pub use rules::plan::PlanFile;
pub use rules::{Approval, Choice, Examined, Held, Proof, Resolution, Subject};
pub use start::{NewRun, Prepared, Started};
pub use state::*;
pub use submit::{Checklist, Submitted};
pub use tracks::{Closed, Opened, Switched, Track, TrackList};
