//! What the audit log and a todo's own history are made of.

use loopgate_core::json::{self, Unknown};
use loopgate_core::lease::{Fence, Lease};
use loopgate_core::{Timestamp, sha256};
use serde::{Deserialize, Serialize};

use super::{Id, Outcome, Todo};

/// Once a todo has this many events, a renewal replaces one just before it. The log has them all.
const LONG_HISTORY: usize = 100;

/// Something that happened. No rule reads one, so those of other programs are kept as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Which kind it is, such as `todo_claimed`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its id, its time, and the members of its kind.
    #[serde(flatten)]
    pub members: Unknown,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Happened<'a> {
    AgentRegistered {
        agent_id: &'a Id,
    },
    AgentUpdated {
        agent_id: &'a Id,
    },
    TodoCreated,
    TodoClaimed {
        agent_id: &'a Id,
    },
    TodoLeaseRenewed,
    TodoReleased(LetGo<'a>),
    TodoCompleted(LetGo<'a>),
    TodoOrphanRecovered {
        #[serde(flatten)]
        previous: Previous<'a>,
        outcome: Outcome,
    },
    HandoffCreated(Parties<'a>),
    HandoffAccepted(Parties<'a>),
    HandoffRejected(Parties<'a>),
    RecoveryBatch {
        transitions: Vec<Event>,
    },
}

#[derive(Serialize)]
pub(super) struct Previous<'a> {
    previous_owner: &'a Id,
    previous_fencing_token: Fence,
}

impl<'a> From<&'a Lease<Id>> for Previous<'a> {
    fn from(lease: &'a Lease<Id>) -> Self {
        Self { previous_owner: &lease.owner, previous_fencing_token: lease.fence }
    }
}

#[derive(Serialize)]
pub(super) struct LetGo<'a> {
    #[serde(flatten)]
    pub(super) previous: Previous<'a>,
    pub(super) reason: Option<&'a str>,
}

#[derive(Serialize)]
pub(super) struct Parties<'a> {
    pub(super) handoff_id: &'a Id,
    pub(super) from_agent_id: &'a Id,
    pub(super) to_agent_id: &'a Id,
}

#[derive(Serialize)]
struct Subject<'a> {
    todo_id: &'a Id,
    owner: Option<&'a Id>,
    fencing_token: Option<Fence>,
}

#[derive(Serialize)]
struct Entry<'a> {
    version: u32,
    at: Timestamp,
    #[serde(flatten)]
    subject: Option<Subject<'a>>,
    #[serde(flatten)]
    what: &'a Happened<'a>,
}

impl Event {
    pub(super) fn new(what: &Happened, todo: Option<&Todo>, at: Timestamp) -> Self {
        let subject = todo.map(|todo| {
            let lease = todo.standing.claim().map(|claim| &claim.lease);
            let (owner, fencing_token) = lease.map(|lease| (&lease.owner, lease.fence)).unzip();
            Subject { todo_id: &todo.id, owner, fencing_token }
        });
        let mut members = Unknown::of(&Entry { version: 1, at, subject, what });
        // Rules draw no random numbers, so the id is a digest of this event and the one before.
        let before = todo.and_then(|todo| todo.ownership_events.last());
        members.set("event_id", &uuid(&json::line(&(&members, before))));
        let kind = members.get("type").ok().flatten().unwrap_or_default();
        members.set("type", &());
        Self { kind, members }
    }
}

fn uuid(seed: &str) -> String {
    let hex = sha256(seed);
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}

impl Todo {
    /// Adds a change that has just been made to its history.
    pub(super) fn note(&mut self, what: &Happened, now: Timestamp) -> Event {
        let event = Event::new(what, Some(self), now);
        if matches!(what, Happened::TodoLeaseRenewed) && self.ownership_events.len() >= LONG_HISTORY
        {
            self.ownership_events.pop_if(|last| last.kind == event.kind);
        }
        self.ownership_events.push(event.clone());
        self.updated_at = now;
        event
    }
}
