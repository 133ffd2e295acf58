//! Effects on the outside world: reserved actions, and the steps of other programs' ledgers.

use loopgate_check::loops_folder;
use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::lease::Processes;
use loopgate_core::{RelPath, Timestamp};

use loopgate_reservation::action::{
    Action, Authorization, Key, Kind, Reconciliation, Release, Settlement, State as Stored,
};
use serde::{Deserialize, Serialize};

use crate::reading::Reading;
use crate::todos::LeaseRow;
use crate::{Need, NeedKind, Running, State, Subject};

/// An action without its request, which is private.
#[derive(Serialize)]
pub(crate) struct ActionRow {
    idempotency_key: Key,
    kind: Kind,
    pub(crate) state: State,
    reservation_state: Stored,
    request_fingerprint: String,
    authorization: Authorization,
    owner: Option<String>,
    lease: Option<LeaseRow>,
    reconciliation: Option<Reconciliation>,
    settlement: Option<Settlement>,
    release: Option<Release>,
    created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
}

pub(crate) fn survey(reading: &mut Reading<'_>) -> Vec<ActionRow> {
    let folder = loopgate_action::folder();
    let Some(view) = reading.view(&folder) else { return Vec::new() };
    let processes = reading.workspace.processes();
    let actions = reading.each(&view, &folder).into_iter();
    let mut rows: Vec<_> = actions.map(|action| row(action, reading.now, &*processes)).collect();
    rows.sort_by(|a, b| a.idempotency_key.as_str().cmp(b.idempotency_key.as_str()));
    rows.iter().for_each(|action| note(reading, action));
    rows
}

fn row(action: Action, now: Timestamp, processes: &dyn Processes) -> ActionRow {
    let claim = action.claim.as_ref();
    let is_under_way = action.is_in_flight(now) && !action.has_crashed(processes);
    ActionRow {
        state: match action.state {
            Stored::Reserved => State::Runnable,
            Stored::Claimed if is_under_way => State::Active,
            Stored::Claimed | Stored::Unknown => State::ReconciliationRequired,
            Stored::Settled | Stored::Released => State::Completed,
        },
        owner: claim.map(|claim| claim.owner.clone()),
        lease: claim.map(|claim| LeaseRow {
            fencing_token: claim.fencing_token,
            claimed_at: None,
            expires_at: claim.lease_expires_at,
            expired: claim.lease().is_expired(now),
        }),
        idempotency_key: action.idempotency_key,
        kind: action.kind,
        reservation_state: action.state,
        request_fingerprint: action.request_fingerprint,
        authorization: action.authorization,
        reconciliation: action.reconciliation,
        settlement: action.settlement,
        release: action.release,
        created_at: action.created_at,
        updated_at: action.updated_at,
    }
}

fn note(reading: &mut Reading<'_>, action: &ActionRow) {
    let (title, since) = (action.idempotency_key.to_string(), Some(action.updated_at));
    let subject = Subject::Action { id: title.clone() };
    if action.state == State::Active {
        let owner = action.owner.clone();
        reading.running.push(Running {
            subject,
            title,
            since,
            owner,
            last_event: None,
            last_event_at: None,
        });
    } else if action.state == State::ReconciliationRequired {
        let reconcile = |label, outcome| {
            reading.command(
                label,
                &[
                    "action-reconcile",
                    "--idempotency-key",
                    &title,
                    "--outcome",
                    outcome,
                    "--evidence",
                    "HOW_YOU_KNOW",
                ],
            )
        };
        let commands =
            vec![reconcile("It happened", "accepted"), reconcile("It did not", "not_accepted")];
        let detail =
            format!("Nobody knows whether this {} action happened. Ask its provider.", action.kind);
        reading.needs.push(Need {
            kind: NeedKind::UnknownAction,
            subject,
            title,
            detail,
            since,
            commands,
        });
    }
}

/// What programs that embed Taskforce Loop Engineering write, and we only show.
#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) steps: Vec<Step>,
    pub(crate) evidence: Option<Unknown>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Step {
    step_id: String,
    kind: Opaque,
    #[serde(skip_deserializing)]
    pub(crate) state: Option<State>,
    status: String,
    input_fingerprint: Opaque,
    attempt: Opaque,
    lineage: Opaque,
    lease: Opaque,
    #[serde(skip_serializing)]
    checkpoints: Vec<Opaque>,
    checkpoint_count: usize,
    outcome: Opaque,
    evidence: Opaque,
    reconciliation: Option<Unknown>,
    pub(crate) updated_at: Option<Timestamp>,
}

/// Whether `object` has the member `name`, and it is true.
pub(crate) fn affirms(object: &Unknown, name: &str) -> bool {
    matches!(object.get(name), Ok(Some(true)))
}

pub(crate) fn ledger(reading: &mut Reading<'_>) -> Ledger {
    let home = loops_folder().join("execution-ledger");
    let Some(view) = reading.view(&home) else { return Ledger::default() };
    let mut steps: Vec<Step> = reading.each(&view, &home.join("steps"));
    steps.sort_by(|a, b| a.step_id.cmp(&b.step_id));
    for step in &mut steps {
        let is_in_doubt = step.reconciliation.as_ref().is_some_and(|it| affirms(it, "required"));
        step.checkpoint_count = step.checkpoints.len();
        step.state = Some(match &*step.status {
            status if is_in_doubt || status == "unknown" => State::ReconciliationRequired,
            "claimed" | "running" | "active" => State::Active,
            "completed" | "succeeded" | "success" | "accepted" | "settled" | "released" => {
                State::Completed
            }
            "failed" | "error" | "cancelled" => State::Failed,
            "blocked" => State::Blocked,
            _ => State::Runnable,
        });
    }
    let summary = RelPath::default().join(".production-evidence/public-summary.json");
    Ledger { steps, evidence: reading.get(&view, &summary) }
}
