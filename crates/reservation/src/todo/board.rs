//! All agents, todos and hand-offs of a workspace, and how new ones enter.

use std::collections::BTreeMap;

use loopgate_core::json::Unknown;
use loopgate_core::lease::{Fence, Lease};
use loopgate_core::{Millis, Timestamp};
use serde::{Deserialize, Serialize};

use super::event::Happened;
use super::{Agent, Claim, Event, Id, NewAgent, NewTodo, Number, Packet, Refusal, Todo};

/// The state that the rules act on, in the shape of its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with agents, todos and hand-offs")]
pub struct Board {
    version: u32,
    fencing_counter: Fence,
    pub(super) agents: BTreeMap<Id, Agent>,
    pub(super) todos: BTreeMap<Id, Todo>,
    #[serde(default)]
    pub(super) handoffs: BTreeMap<Id, Packet>,
    /// The limits of agents that have no grant of their own.
    #[serde(default)]
    pub quotas: BTreeMap<String, Number>,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
    #[serde(skip)]
    unlogged: Vec<Event>,
}

impl Default for Board {
    fn default() -> Self {
        Self {
            version: 2,
            fencing_counter: Fence::default(),
            agents: BTreeMap::new(),
            todos: BTreeMap::new(),
            handoffs: BTreeMap::new(),
            quotas: BTreeMap::new(),
            updated_at: None,
            unknown: Unknown::default(),
            unlogged: Vec::new(),
        }
    }
}

impl Board {
    /// The agents, by id.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.values()
    }

    /// The hand-offs, open or not, by id.
    pub fn handoffs(&self) -> impl Iterator<Item = &Packet> {
        self.handoffs.values()
    }

    /// One todo.
    pub fn todo(&self, id: &Id) -> Option<&Todo> {
        self.todos.get(id)
    }

    /// The todos in the order in which they are handed out: by priority, then age, then id.
    pub fn todos(&self) -> Vec<&Todo> {
        let mut todos: Vec<_> = self.todos.values().collect();
        todos.sort_by(|a, b| {
            b.priority.get().total_cmp(&a.priority.get()).then(a.created_at.cmp(&b.created_at))
        });
        todos
    }

    /// Takes the events since the last call. There are none if and only if nothing has changed.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.unlogged)
    }

    /// Adds an agent, or replaces what a known one can and may do.
    pub fn register(&mut self, new: NewAgent, now: Timestamp) -> Result<Agent, Refusal> {
        let mut agent = new.into_agent(now)?;
        let what = match self.agents.remove(&agent.id) {
            Some(mut known) => {
                known.unknown.extend(agent.unknown);
                (agent.registered_at, agent.unknown) = (known.registered_at, known.unknown);
                Happened::AgentUpdated { agent_id: &agent.id }
            }
            None => Happened::AgentRegistered { agent_id: &agent.id },
        };
        self.log(Event::new(&what, None, now), now);
        self.agents.insert(agent.id.clone(), agent.clone());
        Ok(agent)
    }

    /// Adds a todo. Its dependencies need not exist yet.
    pub fn create(&mut self, new: NewTodo, now: Timestamp) -> Result<Todo, Refusal> {
        let todo = new.into_todo(now)?;
        if self.todos.contains_key(&todo.id) {
            return Err(Refusal::TodoExists(todo.id));
        }
        self.log(Event::new(&Happened::TodoCreated, Some(&todo), now), now);
        self.todos.insert(todo.id.clone(), todo.clone());
        Ok(todo)
    }

    pub(super) fn agent(&self, id: &Id) -> Result<&Agent, Refusal> {
        self.agents.get(id).ok_or_else(|| Refusal::NoAgent(id.clone()))
    }

    /// The highest token so far, even if someone has edited the counter down.
    pub(super) fn last_fence(&self) -> Fence {
        let claims = self.todos.values().filter_map(|todo| todo.standing.claim());
        claims.map(|claim| claim.lease.fence).fold(self.fencing_counter, Fence::max)
    }

    pub(super) fn grant(&mut self, agent: &Id, now: Timestamp, term: Millis) -> Claim {
        let lease = Lease::grant(agent.clone(), self.last_fence(), now, term);
        self.fencing_counter = lease.fence;
        Claim { lease, claimed_at: now, unknown: Unknown::default() }
    }

    /// Puts a changed todo back, with the event that tells of the change.
    pub(super) fn update(&mut self, mut todo: Todo, what: &Happened, now: Timestamp) -> Todo {
        self.log(todo.note(what, now), now);
        self.todos.insert(todo.id.clone(), todo.clone());
        todo
    }

    pub(super) fn log(&mut self, event: Event, now: Timestamp) {
        self.unlogged.push(event);
        self.updated_at = Some(now);
    }
}
