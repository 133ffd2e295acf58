//! Whether an agent may take a todo.

use std::fmt;

use loopgate_core::Timestamp;
use serde::{Serialize, Serializer};

use super::{Agent, Board, Standing, State, Text, Todo};

/// What is known of an action that a todo names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It has not begun, or its outcome is recorded.
    Known,
    /// Someone performs it now, under a live lease.
    InFlight,
    /// Nobody knows whether it happened.
    Unknown,
}

/// What the rules are told of the world.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// The time.
    pub now: Timestamp,
    /// What is known of the action with a given key.
    pub effect: &'a dyn Fn(&str) -> Effect,
}

/// What keeps a todo from an agent. It is shown and stored as a code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is held, or done.
    State(State),
    /// It waits for a person.
    Parked,
    /// These todos are not completed.
    Dependencies(Vec<Text>),
    /// The agent lacks a capability.
    Capability,
    /// The agent lacks the authority.
    Authority,
    /// It costs more than the agent may spend.
    Quota,
    /// The action with this key might be performed twice.
    Action(Text),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(state) => write!(f, "state:{state}"),
            Self::Parked => f.write_str("parked_human_gate"),
            Self::Dependencies(ids) => {
                let ids: Vec<_> = ids.iter().map(Text::as_str).collect();
                write!(f, "dependencies:{}", ids.join(","))
            }
            Self::Capability => f.write_str("capability_mismatch"),
            Self::Authority => f.write_str("authority_mismatch"),
            Self::Quota => f.write_str("quota_exhausted"),
            Self::Action(key) => write!(f, "action_reconciliation:{}", key.as_str()),
        }
    }
}

impl Serialize for Obstacle {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Board {
    /// All that keeps `agent` from `todo`, apart from who holds it.
    pub(super) fn obstacles(&self, todo: &Todo, agent: &Agent, facts: Facts) -> Vec<Obstacle> {
        let is_done = |id: &Text| {
            let dependency = id.as_str().parse().ok().and_then(|id| self.todo(&id));
            dependency.is_some_and(|todo| todo.standing == Standing::Completed)
        };
        let open: Vec<_> = todo.dependencies.iter().filter(|id| !is_done(id)).cloned().collect();
        let grants = |grant: &Text| grant.as_str() == "*" || *grant == todo.authority_class;
        let cost = &todo.cost_envelope;
        let limit = agent.quota_grants.get(&cost.quota).or(self.quotas.get(&cost.quota));
        let tests = [
            (todo.is_parked(), Obstacle::Parked),
            (!open.is_empty(), Obstacle::Dependencies(open)),
            (!todo.required_capabilities.is_subset(&agent.capabilities), Obstacle::Capability),
            (!agent.authority_grants.iter().any(grants), Obstacle::Authority),
            (cost.amount > limit.copied().unwrap_or_default(), Obstacle::Quota),
        ];
        let found = tests.into_iter().filter_map(|(applies, why)| applies.then_some(why));
        found.chain(todo.unsafe_actions(facts)).collect()
    }
}

impl Todo {
    /// A holder that lets go answers for an action in flight. One that vanished does not.
    pub(super) fn unsafe_actions(&self, facts: Facts) -> Vec<Obstacle> {
        let is_orphan = match &self.standing {
            Standing::Blocked => true,
            Standing::Claimed(claim) | Standing::HandoffPending(claim, _) => {
                claim.lease.is_expired(facts.now)
            }
            Standing::Runnable | Standing::Completed => false,
        };
        let is_unsafe = |key: &&Text| match (facts.effect)(key.as_str()) {
            Effect::Known => false,
            Effect::InFlight => is_orphan,
            Effect::Unknown => true,
        };
        self.idempotency_keys.iter().filter(is_unsafe).cloned().map(Obstacle::Action).collect()
    }
}
