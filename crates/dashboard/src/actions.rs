//! Effects on the outside world: the reserved actions.

use loopgate_core::Timestamp;
use loopgate_core::lease::Processes;
use loopgate_reservation::action::{
    Action, Authorization, Key, Kind, Reconciliation, Release, Settlement, State as Stored,
};
use serde::Serialize;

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
