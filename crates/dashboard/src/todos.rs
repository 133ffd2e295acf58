//! The todos, agents and hand-offs, in the projection's words.

use std::collections::BTreeSet;

use loopgate_core::json::Opaque;
use loopgate_core::lease::Fence;
use loopgate_core::{Timestamp, loops_folder};
use loopgate_todo::{Board, Cost, Id, Number, Parked, Risk, Standing, Text, Todo, Todos};
use serde::Serialize;

use crate::reading::Reading;
use crate::{Need, NeedKind, Running, State, Subject};

pub(crate) struct ControlPlane {
    pub(crate) stored: Board,
    /// By priority, and then by id.
    pub(crate) todos: Vec<TodoRow>,
}

#[derive(Serialize)]
pub(crate) struct TodoRow {
    pub(crate) id: Id,
    title: Text,
    project_id: Opaque,
    pub(crate) state: State,
    source_version: u32,
    priority: Number,
    risk: Risk,
    authority: Text,
    required_capabilities: BTreeSet<Text>,
    owner: Option<Id>,
    lease: Option<LeaseRow>,
    pub(crate) gate: Option<Parked>,
    blocked_reasons: Vec<String>,
    lineage: Opaque,
    acceptance: Opaque,
    evidence: Vec<Opaque>,
    evidence_requirements: BTreeSet<Text>,
    pub(crate) cost: Cost,
    idempotency_keys: BTreeSet<Text>,
    pub(crate) next_action: Option<&'static str>,
    created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
}

#[derive(Serialize)]
pub(crate) struct LeaseRow {
    pub(crate) fencing_token: Fence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) claimed_at: Option<Timestamp>,
    pub(crate) expires_at: Timestamp,
    pub(crate) expired: bool,
}

pub(crate) fn survey(reading: &mut Reading<'_>) -> ControlPlane {
    let read = Todos::new(reading.workspace.store().clone()).read();
    let stored =
        reading.sound(&loops_folder().join("control-plane/state.json"), read).unwrap_or_default();
    let mut todos: Vec<_> = stored.todos().into_iter().map(|todo| row(todo, reading.now)).collect();
    todos.sort_by(|a, b| {
        b.priority.get().total_cmp(&a.priority.get()).then_with(|| a.id.cmp(&b.id))
    });
    todos.iter().for_each(|todo| note(reading, todo));
    ControlPlane { stored, todos }
}

/// One text member of a wait, whose shape is its author's choice.
fn told(parked: &Parked, name: &str) -> Option<String> {
    loopgate_core::json::Unknown::of(parked).get(name).ok().flatten()
}

fn state(todo: &Todo, now: Timestamp) -> State {
    match (&todo.standing, todo.parked.as_ref().filter(|_| todo.is_parked())) {
        (Standing::Completed, _) => State::Completed,
        (Standing::Claimed(claim) | Standing::HandoffPending(claim, _), _) => {
            if claim.lease.is_expired(now) { State::ReconciliationRequired } else { State::Active }
        }
        (Standing::Runnable | Standing::Blocked, Some(parked)) => State::of_wait(
            &told(parked, "state").or_else(|| told(parked, "kind")).unwrap_or_default(),
        ),
        (Standing::Runnable, None) if todo.blocked_reasons.is_empty() => State::Runnable,
        (Standing::Runnable | Standing::Blocked, None) => State::Blocked,
    }
}

fn row(todo: &Todo, now: Timestamp) -> TodoRow {
    let (state, claim, todo) = (state(todo, now), todo.standing.claim(), todo.clone());
    TodoRow {
        id: todo.id,
        title: todo.title,
        project_id: todo.project_id,
        state,
        source_version: todo.version,
        priority: todo.priority,
        risk: todo.risk,
        authority: todo.authority_class,
        required_capabilities: todo.required_capabilities,
        owner: claim.map(|claim| claim.lease.owner.clone()),
        lease: claim.map(|claim| LeaseRow {
            fencing_token: claim.lease.fence,
            claimed_at: Some(claim.claimed_at),
            expires_at: claim.lease.expires_at,
            expired: claim.lease.is_expired(now),
        }),
        gate: todo.parked,
        blocked_reasons: todo.blocked_reasons,
        lineage: todo.lineage,
        acceptance: todo.acceptance_contract,
        evidence: todo.evidence,
        evidence_requirements: todo.evidence_requirements,
        cost: todo.cost_envelope,
        idempotency_keys: todo.idempotency_keys,
        next_action: match state {
            State::ReconciliationRequired => Some("reconcile_unknown_action_or_expired_lease"),
            State::WaitingForHuman => Some("await_human_response"),
            State::WaitingForExternalCondition => Some("verify_external_condition"),
            State::Runnable => Some("claim_todo"),
            _ => None,
        },
        created_at: todo.created_at,
        updated_at: todo.updated_at,
    }
}

fn note(reading: &mut Reading<'_>, todo: &TodoRow) {
    let subject = Subject::Todo { id: todo.id.to_string() };
    let (title, owner) = (todo.title.as_str().to_owned(), todo.owner.as_ref().map(Id::to_string));
    let (kind, detail, since, command) = match (todo.state, &todo.lease) {
        (State::Active, Some(lease)) => {
            let (since, last_event_at) = (lease.claimed_at, Some(todo.updated_at));
            return reading.running.push(Running {
                subject,
                title,
                since,
                owner,
                last_event: None,
                last_event_at,
            });
        }
        (State::ReconciliationRequired, Some(lease)) => (
            NeedKind::Stalled,
            format!("The lease of {} has expired.", owner.unwrap_or_default()),
            lease.expires_at,
            reading.command("Free the expired todos", &["todo-recover"]),
        ),
        (State::WaitingForHuman | State::TimedOutOrEscalated, _) => (
            NeedKind::Gate,
            (todo.gate.as_ref().and_then(|gate| told(gate, "reason")))
                .unwrap_or_else(|| "It is parked until a person decides.".into()),
            todo.updated_at,
            reading.command("Look at it", &["todo-inspect", "--todo-id", todo.id.as_str()]),
        ),
        _ => return,
    };
    reading.needs.push(Need {
        kind,
        subject,
        title,
        detail,
        since: Some(since),
        commands: vec![command],
    });
}
