//! Taking a todo, keeping it and letting it go.

use loopgate_core::lease::Fence;
use loopgate_core::{Millis, Timestamp};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::event::{Happened, LetGo};
use super::{Board, Claim, Facts, Id, Obstacle, Refusal, Standing, Todo};

/// An agent's statement that it holds a todo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// The todo.
    pub todo: Id,
    /// The agent.
    pub agent: Id,
    /// The token that it was granted.
    pub token: Fence,
}

/// How a holder lets go.
#[derive(Clone, Debug, Default)]
pub struct Release {
    /// Whether the todo is done.
    pub completed: bool,
    /// What to add to its evidence.
    pub evidence: Option<String>,
    /// Why.
    pub reason: Option<String>,
}

/// What came of asking for a todo.
#[derive(Clone, Debug, PartialEq)]
pub enum Claimed {
    /// The agent holds this todo, with this token.
    Granted(Box<Todo>, Fence),
    /// It may take none of these, which are in the order in which they were tried.
    Nothing(Vec<Rejected>),
}

/// A todo that an agent may not take.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Rejected {
    /// The todo.
    pub todo_id: Id,
    /// Why not.
    pub reasons: Vec<Obstacle>,
}

impl Serialize for Claimed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("claimed", &matches!(self, Self::Granted(..)))?;
        match self {
            Self::Granted(todo, token) => {
                map.serialize_entry("todo", todo)?;
                map.serialize_entry("fencing_token", token)?;
            }
            Self::Nothing(rejected) => {
                match rejected.iter().flat_map(|todo| &todo.reasons).next() {
                    Some(first) => map.serialize_entry("reason", first)?,
                    None => map.serialize_entry("reason", "no_eligible_todo")?,
                }
                map.serialize_entry("rejected", rejected)?;
            }
        }
        map.end()
    }
}

impl Board {
    /// Gives `agent` the first todo that it may take, or `only` that one.
    pub fn claim(
        &mut self,
        agent: &Id,
        only: Option<&Id>,
        term: Millis,
        facts: Facts,
    ) -> Result<Claimed, Refusal> {
        let asking = self.agent(agent)?;
        let mut rejected = Vec::new();
        let candidates = only.map_or_else(|| self.todos(), |id| Vec::from_iter(self.todo(id)));
        let chosen = candidates.into_iter().find(|todo| {
            let mut reasons = match todo.standing {
                Standing::Runnable | Standing::Blocked => Vec::new(),
                Standing::Claimed(_) | Standing::HandoffPending(..) | Standing::Completed => {
                    vec![Obstacle::State(todo.standing.state())]
                }
            };
            reasons.extend(self.obstacles(todo, asking, facts));
            if reasons.is_empty() {
                return true;
            }
            rejected.push(Rejected { todo_id: todo.id.clone(), reasons });
            false
        });
        let Some(mut todo) = chosen.cloned() else { return Ok(Claimed::Nothing(rejected)) };
        let claim = self.grant(agent, facts.now, term);
        let token = claim.lease.fence;
        todo.standing = Standing::Claimed(claim);
        todo.blocked_reasons.clear();
        let todo = self.update(todo, &Happened::TodoClaimed { agent_id: agent }, facts.now);
        Ok(Claimed::Granted(Box::new(todo), token))
    }

    /// Moves the end of a live lease to `term` from now.
    pub fn renew(
        &mut self,
        holder: &Holder,
        term: Millis,
        now: Timestamp,
    ) -> Result<Todo, Refusal> {
        let (mut todo, mut claim) = self.held_by(holder, now)?;
        claim.lease.renew(now, term);
        todo.standing = Standing::Claimed(claim);
        Ok(self.update(todo, &Happened::TodoLeaseRenewed, now))
    }

    /// Completes a todo, or frees it for others.
    pub fn release(
        &mut self,
        holder: &Holder,
        release: &Release,
        now: Timestamp,
    ) -> Result<Todo, Refusal> {
        let (mut todo, claim) = self.held_by(holder, now)?;
        let evidence = release.evidence.as_deref().filter(|text| !text.is_empty());
        todo.evidence.extend(evidence.map(Into::into));
        let let_go = LetGo { previous: (&claim.lease).into(), reason: release.reason.as_deref() };
        let (standing, what) = if release.completed {
            (Standing::Completed, Happened::TodoCompleted(let_go))
        } else {
            (Standing::Runnable, Happened::TodoReleased(let_go))
        };
        todo.standing = standing;
        Ok(self.update(todo, &what, now))
    }

    /// The todo and its claim, if `holder` is right and in time.
    pub(super) fn held_by(
        &self,
        holder: &Holder,
        now: Timestamp,
    ) -> Result<(Todo, Claim), Refusal> {
        let Holder { todo: id, agent, token } = holder.clone();
        let Some(todo) = self.todo(&id) else { return Err(Refusal::NoTodo(id)) };
        let Standing::Claimed(claim @ Claim { lease, .. }) = &todo.standing else {
            return Err(Refusal::NotClaimed { todo: id, state: todo.standing.state() });
        };
        if lease.owner != agent || lease.fence != token {
            return Err(Refusal::Stale { todo: id, owner: lease.owner.clone(), agent, token });
        }
        if lease.is_expired(now) {
            return Err(Refusal::Expired { todo: id, at: lease.expires_at });
        }
        Ok((todo.clone(), claim.clone()))
    }
}
