//! How a loop stands, asked without ticking.

use camino::Utf8PathBuf;
use loopgate_change::Result;
use loopgate_harness::Config;
use loopgate_papers::Decision;
use serde::Serialize;

use crate::{Goal, LoopState, Scope};

/// A loop's settings and state.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoopStatus {
    status_envelope_version: u8,
    change_path: Utf8PathBuf,
    /// Its settings.
    pub config: Config,
    /// Its state.
    pub state: LoopState,
    /// What the planning review amounts to.
    pub planning_decision: Decision,
}

impl Goal {
    /// The loop's settings and state.
    pub fn loop_status(&self) -> Result<LoopStatus> {
        Ok(LoopStatus {
            status_envelope_version: 1,
            change_path: self.desk.change.path(),
            config: self.config()?,
            state: self.loop_state()?,
            planning_decision: self
                .standing(&Scope::Planning)
                .map_or(Decision::Pending, |it| it.decision),
        })
    }
}

impl LoopStatus {
    /// All of it on one line.
    pub fn brief(&self) -> String {
        let (state, limits) = (&self.state, &self.config.efficiency);
        let or_none =
            |words: Vec<String>| if words.is_empty() { "none".to_owned() } else { words.join(",") };
        let batch = state.last_batch_diagnostics.clone().unwrap_or_default();
        let items =
            state.pending_controller_action.as_ref().map_or(&[][..], |batch| &batch.item_states);
        let due = items
            .iter()
            .filter(|it| !it.status.has_ended())
            .filter_map(|it| it.heartbeat_due_at)
            .min();
        format!(
            "Loop {}: workflow=fast-quality step={} iteration={} parallel={} reason={} emitted={}/{} deferred={} planning={} pending={} heartbeat-due={}",
            state.status,
            state.current_step,
            state.iteration,
            limits.max_parallel,
            limits
                .max_parallel_reason
                .as_deref()
                .map_or("not-recorded", loopgate_core::text::first_line),
            batch.effective_emitted,
            batch.graph_safe_candidates,
            or_none(batch.deferred_reasons),
            self.planning_decision,
            items.len(),
            or_none(due.iter().map(ToString::to_string).collect()),
        )
    }
}
