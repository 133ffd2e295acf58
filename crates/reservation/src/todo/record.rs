//! Agents and todos, as the state file holds them.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::Timestamp;
use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::lease::{Fence, Lease};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, Id, Number, Text};

/// Someone who may claim todos.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    /// Its id.
    pub id: Id,
    /// What it can do.
    #[serde(default)]
    pub capabilities: BTreeSet<Text>,
    /// The authority classes that it may act in; `*` stands for all.
    #[serde(default)]
    pub authority_grants: BTreeSet<Text>,
    /// The most that one todo may cost it, by quota.
    #[serde(default)]
    pub quota_grants: BTreeMap<String, Number>,
    /// When it was first registered.
    pub registered_at: Timestamp,
    /// When it was last registered.
    pub updated_at: Option<Timestamp>,
    #[serde(flatten)]
    pub(super) unknown: Unknown,
}

loopgate_core::words! {
    /// How much harm a todo could do.
    pub enum Risk {
        /// Little.
        Low = "low",
        /// Some.
        Medium = "medium",
        /// Much.
        High = "high",
        /// The most.
        Critical = "critical",
    }
}

loopgate_core::words! {
    /// The name of a [`Standing`].
    pub enum State {
        /// See [`Standing::Runnable`].
        Runnable = "runnable",
        /// See [`Standing::Blocked`].
        Blocked = "blocked",
        /// See [`Standing::Claimed`].
        Claimed = "claimed",
        /// See [`Standing::HandoffPending`].
        HandoffPending = "handoff_pending",
        /// See [`Standing::Completed`].
        Completed = "completed",
    }
}

/// A piece of work for one agent at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    /// The version of its format.
    pub version: u32,
    /// Its id.
    pub id: Id,
    /// What is to be done.
    pub title: Text,
    /// The project that it belongs to.
    #[serde(default)]
    pub project_id: Opaque,
    /// The todos that must be completed first.
    #[serde(default)]
    pub dependencies: BTreeSet<Text>,
    /// Higher ones are handed out first.
    pub priority: Number,
    /// How much harm it could do.
    pub risk: Risk,
    /// The grant that an agent needs for it.
    pub authority_class: Text,
    /// What an agent must be able to do.
    pub required_capabilities: BTreeSet<Text>,
    /// When it counts as done.
    pub acceptance_contract: Opaque,
    /// What its holder should hand in.
    pub evidence_requirements: BTreeSet<Text>,
    /// What it costs.
    pub cost_envelope: Cost,
    /// Its state, and who holds it.
    #[serde(flatten)]
    pub standing: Standing,
    /// Why recovery blocked it.
    #[serde(default)]
    pub blocked_reasons: Vec<String>,
    /// The human gate that it waits at.
    pub parked: Option<Parked>,
    /// Who allowed it.
    #[serde(default)]
    pub authorization: Opaque,
    /// The keys of the actions that it performs.
    #[serde(default)]
    pub idempotency_keys: BTreeSet<Text>,
    /// The todos that it came from.
    #[serde(default)]
    pub lineage: Opaque,
    /// What its holder needs to know.
    #[serde(default)]
    pub context: Opaque,
    /// What its holders have handed in.
    #[serde(default)]
    pub evidence: Vec<Opaque>,
    /// When it was created.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// Each change of hands, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ownership_events: Vec<Event>,
    #[serde(flatten)]
    pub(super) unknown: Unknown,
}

impl Todo {
    /// Whether it is set aside, and so not handed out.
    pub fn is_parked(&self) -> bool {
        match &self.parked {
            None => false,
            Some(Parked::Gate { state, .. }) => !matches!(state.as_str(), "runnable" | "resumed"),
            Some(Parked::Other(value)) => value.compact() != "false",
        }
    }
}

/// What a todo costs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// The quota that it is measured against.
    pub quota: String,
    /// How much.
    pub amount: Number,
    #[serde(flatten)]
    pub(super) unknown: Unknown,
}

/// A human gate, which other programs write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Parked {
    /// One that tells its state.
    Gate {
        /// It is open when this is `runnable` or `resumed`.
        state: String,
        /// Whatever else it holds.
        #[serde(flatten)]
        unknown: Unknown,
    },
    /// Anything else, which is taken to be shut unless it is `false`.
    Other(Opaque),
}

/// Where a todo stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredStanding", into = "StoredStanding")]
pub enum Standing {
    /// Nobody holds it.
    Runnable,
    /// Its holder vanished in the middle of an action.
    Blocked,
    /// An agent holds it.
    Claimed(Claim),
    /// Its holder has offered it to another agent, in the hand-off with this id.
    HandoffPending(Claim, Id),
    /// It is done.
    Completed,
}

impl Standing {
    /// Its name.
    pub fn state(&self) -> State {
        match self {
            Self::Runnable => State::Runnable,
            Self::Blocked => State::Blocked,
            Self::Claimed(_) => State::Claimed,
            Self::HandoffPending(..) => State::HandoffPending,
            Self::Completed => State::Completed,
        }
    }

    /// The claim on the todo, live or not.
    pub fn claim(&self) -> Option<&Claim> {
        match self {
            Self::Claimed(claim) | Self::HandoffPending(claim, _) => Some(claim),
            Self::Runnable | Self::Blocked | Self::Completed => None,
        }
    }

    /// The hand-off that the todo waits for.
    pub fn handoff(&self) -> Option<&Id> {
        if let Self::HandoffPending(_, id) = self { Some(id) } else { None }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredStanding {
    state: State,
    claim: Option<Claim>,
    handoff_id: Option<Id>,
}

impl From<Standing> for StoredStanding {
    fn from(standing: Standing) -> Self {
        let (claim, handoff_id) = (standing.claim().cloned(), standing.handoff().cloned());
        Self { state: standing.state(), claim, handoff_id }
    }
}

impl TryFrom<StoredStanding> for Standing {
    type Error = String;

    fn try_from(
        StoredStanding { state, claim, handoff_id }: StoredStanding,
    ) -> Result<Self, String> {
        let lacks = |member| format!("a todo that is {state} needs a `{member}`");
        let claim = claim.ok_or_else(|| lacks("claim"));
        Ok(match state {
            State::Runnable => Self::Runnable,
            State::Blocked => Self::Blocked,
            State::Claimed => Self::Claimed(claim?),
            State::HandoffPending => {
                Self::HandoffPending(claim?, handoff_id.ok_or_else(|| lacks("handoff_id"))?)
            }
            State::Completed => Self::Completed,
        })
    }
}

/// An agent's hold on a todo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredClaim", into = "StoredClaim")]
pub struct Claim {
    /// Who holds it, with which token and until when.
    pub lease: Lease<Id>,
    /// When it was granted.
    pub claimed_at: Timestamp,
    pub(super) unknown: Unknown,
}

#[derive(Serialize, Deserialize)]
struct StoredClaim {
    owner: Id,
    fencing_token: Fence,
    claimed_at: Timestamp,
    lease_expires_at: Timestamp,
    #[serde(flatten)]
    unknown: Unknown,
}

impl From<StoredClaim> for Claim {
    fn from(stored: StoredClaim) -> Self {
        let StoredClaim { owner, fencing_token, claimed_at, lease_expires_at, unknown } = stored;
        let lease = Lease { owner, fence: fencing_token, expires_at: lease_expires_at };
        Self { lease, claimed_at, unknown }
    }
}

impl From<Claim> for StoredClaim {
    fn from(Claim { lease, claimed_at, unknown }: Claim) -> Self {
        let Lease { owner, fence, expires_at } = lease;
        Self { owner, fencing_token: fence, claimed_at, lease_expires_at: expires_at, unknown }
    }
}
