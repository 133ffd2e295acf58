//! `run-log.jsonl`, which is only ever added to.

use loopgate_change::Result;
use loopgate_core::{Timestamp, json};
use serde::{Deserialize, Serialize};

use crate::{Ending, Goal, LoopState, files};

/// What one line says beyond the loop's own counters.
#[derive(Default)]
pub(crate) struct Entry<'a> {
    pub(crate) trigger: &'a str,
    pub(crate) summary: &'a str,
    pub(crate) verify_passed: Option<bool>,
    /// For the line of a result.
    pub(crate) ending: Option<&'a Ending>,
    /// For the line that ends a tick.
    pub(crate) metrics: Option<TickMetrics>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TickMetrics {
    pub(crate) duration_ms: u128,
    pub(crate) gate_duration_ms: u128,
    pub(crate) dispatch_count: usize,
    pub(crate) repeated_blocker_count: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'a str>,
    ts: Timestamp,
    iteration: u64,
    trigger: &'a str,
    tokens_est: Option<u64>,
    exit_code: Option<i32>,
    verify_passed: Option<bool>,
    summary: &'a str,
    cost_to_date: (),
    action_id: Option<&'a str>,
    action_count: usize,
    no_progress_count: u32,
    #[serde(flatten)]
    cause: Option<Cause<'a>>,
    #[serde(flatten)]
    metrics: Option<TickMetrics>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cause<'a> {
    signal: Option<&'a str>,
    infra_failure: bool,
}

impl Goal {
    pub(crate) fn log(&mut self, state: &LoopState, entry: &Entry) -> Result<()> {
        let Entry { trigger, summary, verify_passed, ending, metrics } = *entry;
        let pending = state.pending_controller_action.as_ref();
        let line = Line {
            event: ending.is_none().then_some(if metrics.is_some() {
                "tick_metrics"
            } else {
                "state"
            }),
            ts: self.now(),
            iteration: state.iteration,
            trigger,
            tokens_est: ending.and_then(|it| it.tokens_used),
            exit_code: ending.and_then(|it| it.exit_code),
            verify_passed,
            summary,
            cost_to_date: (),
            action_id: pending.map(|it| it.action_id.as_str()),
            action_count: pending.map_or(0, |it| it.items.len()),
            no_progress_count: state.no_progress_count,
            cause: ending
                .map(|it| Cause { signal: it.signal.as_deref(), infra_failure: it.infra_failure }),
            metrics,
        };
        let log = self.desk.path(files::LOG)?;
        self.desk.transaction.append(log, (json::line(&line) + "\n").as_bytes());
        Ok(())
    }

    pub(super) fn last_logged_iteration(&self) -> Result<u64> {
        #[derive(Deserialize)]
        struct Logged {
            iteration: u64,
        }
        let log = self.desk.transaction.log(&self.desk.path(files::LOG)?)?;
        let last =
            log.rsplit(|byte| *byte == b'\n').find_map(|line| json::parse::<Logged>(line).ok());
        Ok(last.map_or(0, |line| line.iteration))
    }
}
