//! The execution ledger, whose steps other programs write.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{RelPath, Timestamp, loops_folder};
use serde::{Deserialize, Serialize};

use crate::State;
use crate::reading::Reading;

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

pub(crate) fn survey(reading: &mut Reading<'_>) -> Ledger {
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
