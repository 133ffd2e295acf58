//! What a tick answers, in full and in brief.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use loopgate_change::Result;
use loopgate_core::{Timestamp, json::Unknown, text};
use loopgate_papers::{Decision, GraphStatus, Mark};
use serde::Serialize;

use super::{Diagnostics, End};
use crate::{Goal, Item, ItemState, ItemStatus, Kind, LoopState, Pending, Phase, Status, files};

/// So many failures in the same words are worth a person's look.
const NOTABLE_REPEATS: u32 = 3;

/// What one tick did.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tick {
    change_path: Utf8PathBuf,
    /// How many batches have been issued.
    pub iteration: u64,
    /// How the loop stands.
    pub status: Status,
    /// Where the tick ended.
    pub current_step: Phase,
    /// Whether the goal's checks pass, if the tick came that far.
    pub verify_passed: Option<bool>,
    /// The batch that is out.
    pub pending: Option<Pending>,
    /// The items to start now. No other tick returns them.
    pub actions: Vec<Item>,
    /// Whether ticking again is of no use until something changes.
    pub stopped: bool,
    /// Why.
    pub stop_reason: Option<String>,
    /// What the controller does now.
    pub next_instruction: String,
    /// What last went wrong.
    pub feedback: Option<String>,
    metrics: Metrics,
    batch_diagnostics: Option<Diagnostics>,
    repeated_failure_advisory: Option<String>,
    #[serde(skip)]
    graph: Option<GraphLine>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    tokens_used: u64,
    elapsed_minutes: u64,
    no_progress_count: u32,
    comprehension_debt_counter: u32,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct GraphLine {
    graph_status: GraphStatus,
    tasks: usize,
    status_counts: BTreeMap<&'static str, usize>,
    reviews_pending: usize,
}

/// A tick in as few tokens as a controller needs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactTick {
    tick_envelope_version: u8,
    change_path: Utf8PathBuf,
    iteration: u64,
    status: Status,
    current_step: Phase,
    verify_passed: Option<bool>,
    stopped: bool,
    stop_reason: Option<String>,
    feedback: Option<String>,
    next_instruction: String,
    metrics: Metrics,
    graph: Option<GraphLine>,
    pending: Option<PendingLine>,
    actions: Vec<Item>,
    batch_diagnostics: Option<Diagnostics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeated_failure: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PendingLine {
    action_id: String,
    kind: Kind,
    status: String,
    issued_at: Timestamp,
    executor_completed_at: Option<Timestamp>,
    executor_succeeded: Option<bool>,
    item_states: Vec<ItemLine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ItemLine {
    action_item_id: String,
    status: ItemStatus,
    executor_id: Option<String>,
    heartbeat_due_at: Option<Timestamp>,
    lease_expires_at: Timestamp,
    absolute_expires_at: Option<Timestamp>,
    evidence_ready: bool,
    tokens_used: Option<u64>,
    summary: Option<String>,
}

fn cut(whole: &str, chars: usize) -> String {
    let head = text::head(whole, chars);
    if head.len() < whole.len() { format!("{head}…") } else { whole.to_owned() }
}

impl From<Vec<Mark>> for GraphLine {
    fn from(marks: Vec<Mark>) -> Self {
        let mut status_counts = BTreeMap::new();
        marks.iter().for_each(|it| *status_counts.entry(it.status.as_str()).or_default() += 1);
        let is_pending = |it: &&Mark| !it.review.is_some_and(Decision::is_approved);
        Self {
            graph_status: Mark::overall(marks.iter().copied()),
            tasks: marks.len(),
            status_counts,
            reviews_pending: marks.iter().filter(is_pending).count(),
        }
    }
}

impl From<ItemState> for ItemLine {
    fn from(state: ItemState) -> Self {
        Self {
            action_item_id: state.action_item_id,
            status: state.status,
            executor_id: state.executor_id,
            heartbeat_due_at: state.heartbeat_due_at,
            lease_expires_at: state.lease_expires_at,
            absolute_expires_at: state.absolute_expires_at,
            evidence_ready: state.evidence_ready_at.is_some(),
            tokens_used: state.tokens_used,
            summary: state.summary.map(|summary| cut(&summary, 200)),
        }
    }
}

impl From<Tick> for CompactTick {
    fn from(tick: Tick) -> Self {
        let lean = |item: Item| {
            let adapter: Option<Unknown> = item.details.get("runtimeAdapter").ok().flatten();
            let mut details = Unknown::default();
            details.set(
                "runtimeAdapterId",
                &adapter.and_then(|it| it.get::<String>("selectedAdapterId").ok().flatten()),
            );
            Item { details, native_session_reported_at: None, verification_command: None, ..item }
        };
        Self {
            tick_envelope_version: 1,
            change_path: tick.change_path,
            iteration: tick.iteration,
            status: tick.status,
            current_step: tick.current_step,
            verify_passed: tick.verify_passed,
            stopped: tick.stopped,
            stop_reason: tick.stop_reason,
            feedback: tick.feedback.map(|feedback| cut(&feedback, 600)),
            next_instruction: cut(&tick.next_instruction, 900),
            metrics: tick.metrics,
            graph: tick.graph,
            pending: tick.pending.map(|batch| PendingLine {
                action_id: batch.action_id,
                kind: batch.kind,
                status: batch.status,
                issued_at: batch.issued_at,
                executor_completed_at: batch.executor_completed_at,
                executor_succeeded: batch.executor_succeeded,
                item_states: batch.item_states.into_iter().map(ItemLine::from).collect(),
            }),
            actions: tick.actions.into_iter().map(lean).collect(),
            batch_diagnostics: tick.batch_diagnostics,
            repeated_failure: tick.repeated_failure_advisory,
        }
    }
}

impl Tick {
    pub(super) fn summary(&self) -> &str {
        self.stop_reason.as_deref().unwrap_or(if self.actions.is_empty() {
            "Waiting for the batch."
        } else {
            "Issued a batch."
        })
    }
}

impl Goal {
    /// Stores how the tick ended, and says what the controller does now.
    pub(super) fn conclude(&self, end: End, state: &mut LoopState) -> Result<Tick> {
        let (run, resume) = (
            format!("{} --once --compact-json", self.command("loop run")),
            self.command("loop resume"),
        );
        let watch = format!(
            "Between waits of at most 60 seconds run `{} --json`. Record each result as it comes, and then run `{run}`.",
            self.command("loop poll")
        );
        let start = format!(
            "Start a fresh subagent on each action's prompt, and claim it at once with its heartbeatCommand. {watch}"
        );
        let (is_issued, is_gate) = (matches!(end, End::Issued(_)), matches!(end, End::Gate(_)));
        let is_stop_file = matches!(end, End::StopFile);
        let (status, phase, stop_reason, next_instruction, actions) = match end {
            End::Issued(items) => (Status::Running, state.current_step, None, start, items),
            End::Waiting(items) => (
                Status::Running,
                Phase::Observe,
                None,
                if items.is_empty() { watch } else { start },
                items,
            ),
            End::Gate(reason) => {
                (Status::Blocked, Phase::Gate, Some(reason.clone()), reason, Vec::new())
            }
            End::Limit(halt) => {
                let way_out = halt.flag.map_or(resume, |flag| {
                    format!("{} {flag} VALUE", self.command("loop configure"))
                });
                let next = format!(
                    "Tell the user, and show them {}. If they want to go on, run `{way_out}`.",
                    self.desk.absolute(files::LOG)
                );
                (Status::Stopped, Phase::Gate, Some(halt.reason.to_owned()), next, Vec::new())
            }
            End::StopFile => {
                let next = format!(
                    "Start nothing. The user lifts this with `rm {}`.",
                    loopgate_papers::quote(self.desk.absolute(files::STOP).as_str())
                );
                // The file must not undo a pause.
                let status =
                    if state.status == Status::Paused { Status::Paused } else { Status::Stopped };
                (status, Phase::Gate, Some("STOP file present".to_owned()), next, Vec::new())
            }
            End::Paused(reason) => (
                Status::Paused,
                Phase::Gate,
                Some(reason.to_owned()),
                format!("When the user is ready to go on, run `{resume}`."),
                Vec::new(),
            ),
            End::Done => {
                let next = self.closing_advice();
                (Status::Done, Phase::Log, Some("goal verified".to_owned()), next, Vec::new())
            }
        };
        (state.status, state.current_step) = (status, phase);
        match stop_reason.as_deref().filter(|_| is_gate) {
            Some(reason) => state.repeated_blocker.note(reason),
            None => state.repeated_blocker = Default::default(),
        }
        state.stop_reason.clone_from(&stop_reason);
        let repeats = &state.repeated_failure;
        Ok(Tick {
            change_path: self.desk.change.path(),
            iteration: state.iteration,
            status: if is_stop_file { Status::Stopped } else { status },
            current_step: phase,
            verify_passed: matches!(phase, Phase::Log | Phase::Verify)
                .then_some(status == Status::Done),
            pending: state.pending_controller_action.clone().filter(|_| !is_gate),
            actions,
            stopped: is_stop_file || !matches!(status, Status::Running | Status::Paused),
            stop_reason,
            next_instruction,
            feedback: state.last_feedback.clone(),
            metrics: Metrics {
                tokens_used: state.tokens_used,
                elapsed_minutes: state.elapsed(self.now()).0 / 60_000,
                no_progress_count: state.no_progress_count,
                comprehension_debt_counter: state.comprehension_debt_counter,
            },
            batch_diagnostics: state.last_batch_diagnostics.clone().filter(|_| is_issued),
            repeated_failure_advisory: (repeats.count >= NOTABLE_REPEATS).then(|| {
                format!(
                    "The same failure has come {} times in a row: {}",
                    repeats.count, repeats.what
                )
            }),
            graph: self.marks().map(GraphLine::from),
        })
    }
}
