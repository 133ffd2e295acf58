//! Passing a todo from its holder to another agent, who may decline.

use std::collections::BTreeSet;

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::lease::Fence;
use loopgate_core::{Millis, Timestamp, text};
use serde::{Deserialize, Serialize};

use super::event::{Happened, Parties};
use super::{Board, Claim, Facts, Holder, Id, Refusal, Standing, Text, Todo};

loopgate_core::words! {
    /// What became of a hand-off.
    pub enum PacketState {
        /// Its target has not answered.
        Pending = "pending",
        /// Its target took the todo.
        Accepted = "accepted",
        /// Its target declined.
        Rejected = "rejected",
        /// Recovery freed the todo first.
        Expired = "expired",
    }
}

/// The offer of a todo, with all that its next holder needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packet {
    version: u32,
    /// Its id.
    pub id: Id,
    /// The todo.
    pub todo_id: Id,
    /// Who offers it.
    pub from_agent_id: Id,
    /// To whom.
    pub to_agent_id: Id,
    /// What became of it.
    pub state: PacketState,
    /// When it was made.
    pub created_at: Timestamp,
    #[serde(default)]
    lineage: Opaque,
    #[serde(default)]
    context: Opaque,
    #[serde(default)]
    evidence: Vec<Opaque>,
    #[serde(default)]
    authorization: Opaque,
    #[serde(default)]
    idempotency_keys: BTreeSet<Text>,
    /// The token of the agent that offers it.
    pub source_fencing_token: Fence,
    /// When it was closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<Timestamp>,
    /// The token that its target was granted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_fencing_token: Option<Fence>,
    /// Holds the `reason` of a rejection too, which no rule reads and which may be null.
    #[serde(flatten)]
    members: Unknown,
}

#[derive(Serialize)]
struct Rejection<'a> {
    reason: Option<&'a str>,
}

impl Packet {
    pub(super) fn close(&mut self, state: PacketState, now: Timestamp) {
        (self.state, self.decided_at) = (state, Some(now));
    }

    fn parties(&self) -> Parties<'_> {
        let Self { id, from_agent_id, to_agent_id, .. } = self;
        Parties { handoff_id: id, from_agent_id, to_agent_id }
    }
}

/// A hand-off that was answered, and its todo.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Decided {
    /// The hand-off.
    pub packet: Packet,
    /// The todo.
    pub todo: Todo,
}

impl Board {
    /// Offers a todo to `target`. Until the answer, its holder can neither renew nor release it.
    pub fn hand_off(
        &mut self,
        holder: &Holder,
        target: &Id,
        id: Option<Id>,
        facts: Facts,
    ) -> Result<Packet, Refusal> {
        let (mut todo, claim) = self.held_by(holder, facts.now)?;
        self.require_eligible(&todo, target, facts)?;
        let id = id.unwrap_or_else(|| self.unused_handoff_id(&todo.id));
        if self.handoffs.contains_key(&id) {
            return Err(Refusal::HandoffExists(id));
        }
        let packet = Packet {
            version: 1,
            id: id.clone(),
            todo_id: todo.id.clone(),
            from_agent_id: holder.agent.clone(),
            to_agent_id: target.clone(),
            state: PacketState::Pending,
            created_at: facts.now,
            lineage: todo.lineage.clone(),
            context: todo.context.clone(),
            evidence: todo.evidence.clone(),
            authorization: todo.authorization.clone(),
            idempotency_keys: todo.idempotency_keys.clone(),
            source_fencing_token: holder.token,
            decided_at: None,
            target_fencing_token: None,
            members: Unknown::default(),
        };
        todo.standing = Standing::HandoffPending(claim, id.clone());
        self.update(todo, &Happened::HandoffCreated(packet.parties()), facts.now);
        self.handoffs.insert(id, packet.clone());
        Ok(packet)
    }

    /// Gives the todo to the target of a hand-off, with a new token, if it may still take it.
    pub fn accept(
        &mut self,
        handoff: &Id,
        agent: &Id,
        term: Millis,
        facts: Facts,
    ) -> Result<Decided, Refusal> {
        let (mut packet, mut todo, _) = self.offered_to(handoff, agent)?;
        self.require_eligible(&todo, agent, facts)?;
        let claim = self.grant(agent, facts.now, term);
        packet.close(PacketState::Accepted, facts.now);
        packet.target_fencing_token = Some(claim.lease.fence);
        todo.standing = Standing::Claimed(claim);
        let todo = self.update(todo, &Happened::HandoffAccepted(packet.parties()), facts.now);
        self.handoffs.insert(handoff.clone(), packet.clone());
        Ok(Decided { packet, todo })
    }

    /// Gives the todo back to its holder, or frees it as recovery would if that lease is over.
    pub fn reject(
        &mut self,
        handoff: &Id,
        agent: &Id,
        reason: Option<&str>,
        facts: Facts,
    ) -> Result<Decided, Refusal> {
        let (mut packet, mut todo, claim) = self.offered_to(handoff, agent)?;
        packet.close(PacketState::Rejected, facts.now);
        packet.members.extend(Unknown::of(&Rejection { reason }));
        if claim.lease.is_expired(facts.now) {
            todo.free(facts);
        } else {
            todo.standing = Standing::Claimed(claim);
        }
        let todo = self.update(todo, &Happened::HandoffRejected(packet.parties()), facts.now);
        self.handoffs.insert(handoff.clone(), packet.clone());
        Ok(Decided { packet, todo })
    }

    fn offered_to(&self, id: &Id, agent: &Id) -> Result<(Packet, Todo, Claim), Refusal> {
        let packet = self.handoffs.get(id).ok_or_else(|| Refusal::NoHandoff(id.clone()))?;
        if packet.state != PacketState::Pending {
            return Err(Refusal::HandoffClosed(id.clone(), packet.state));
        }
        if packet.to_agent_id != *agent {
            let target = packet.to_agent_id.clone();
            return Err(Refusal::NotTarget { handoff: id.clone(), target });
        }
        // Other programs leave a packet pending when they recover its todo, so the todo decides.
        let todo = self.todo(&packet.todo_id).filter(|todo| todo.standing.handoff() == Some(id));
        todo.and_then(|todo| Some((packet.clone(), todo.clone(), todo.standing.claim()?.clone())))
            .ok_or_else(|| Refusal::HandoffClosed(id.clone(), PacketState::Expired))
    }

    fn require_eligible(&self, todo: &Todo, agent: &Id, facts: Facts) -> Result<(), Refusal> {
        let obstacles = self.obstacles(todo, self.agent(agent)?, facts);
        if obstacles.is_empty() {
            return Ok(());
        }
        Err(Refusal::Ineligible { agent: agent.clone(), obstacles })
    }

    /// A rejection draws no token, so a second offer needs a suffix to keep the first on record.
    fn unused_handoff_id(&self, todo: &Id) -> Id {
        let token = self.last_fence().0.saturating_add(1);
        let stem = format!("handoff:{}:{token}", text::head(todo.as_str(), 150));
        let suffixed = (2u64..).map(|offer| format!("{stem}:{offer}"));
        std::iter::once(stem.clone())
            .chain(suffixed)
            .map(|id| id.parse().expect("a short part of an id and two numbers make an id"))
            .find(|id| !self.handoffs.contains_key(id))
            .expect("there are more numbers than hand-offs")
    }
}
