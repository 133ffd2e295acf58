//! What `artifacts/loop/state.json` holds, and the rules that need nothing else.

mod lease;
mod limits;
mod log;
mod pending;

use std::collections::{BTreeMap, BTreeSet};

use loopgate_change::Result;
use loopgate_core::{Timestamp, json::Unknown, words};
use serde::{Deserialize, Serialize};

pub use lease::Ending;
pub(crate) use lease::LEASE;
pub(crate) use limits::{Halt, TOKENS_PER_ACTION};
pub(crate) use log::{Entry, TickMetrics};
pub use pending::{Item, ItemState, ItemStatus, Kind, Pending};

use crate::{Goal, files};

pub(crate) const VERSION: &str = "3.0";

words! {
    /// How a loop stands after its last tick.
    #[derive(Default)]
    pub enum Status {
        /// It waits for a tick.
        #[default]
        Idle = "idle",
        /// A batch is out.
        Running = "running",
        /// A gate stands in its way.
        Blocked = "blocked",
        /// It waits for `resume`.
        Paused = "paused",
        /// It has met a limit, or the STOP file.
        Stopped = "stopped",
        /// The goal is verified.
        Done = "done",
    }
}

words! {
    /// The part of the cycle in which the last tick ended.
    #[derive(Default)]
    pub enum Phase {
        /// There has been none.
        #[default]
        Idle = "idle",
        /// Waiting for a batch.
        Observe = "observe",
        /// Having the plan reviewed.
        Plan = "plan",
        /// Having tasks built or reviewed.
        Act = "act",
        /// Having the goal verified.
        Verify = "verify",
        /// Having findings repaired.
        Repair = "repair",
        /// Stopped by a gate or a limit.
        Gate = "gate",
        /// Finished.
        Log = "log",
    }
}

/// The same words, so many times in a row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Repeats {
    pub(crate) what: String,
    pub(crate) count: u32,
}

impl Repeats {
    pub(crate) fn note(&mut self, what: &str) {
        let count = if self.what == what { self.count.saturating_add(1) } else { 1 };
        *self = Self { what: what.to_owned(), count };
    }
}

/// What a loop remembers between ticks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoopState {
    pub(crate) version: String,
    /// How many batches have been issued.
    pub iteration: u64,
    /// How it stands.
    pub status: Status,
    /// Where its last tick ended.
    pub current_step: Phase,
    /// When that was.
    pub last_tick_ts: Option<Timestamp>,
    /// When its first tick was.
    pub started_at: Option<Timestamp>,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
    pub(crate) comprehension_debt_counter: u32,
    /// How many failures there have been since any task moved.
    pub no_progress_count: u32,
    pub(crate) infra_failures: u32,
    pub(crate) executor_usage_by_key: BTreeMap<String, u64>,
    pub(crate) artifact_usage_by_key: BTreeMap<String, u64>,
    /// The tokens that are known to be spent.
    pub tokens_used: u64,
    pub(crate) executor_tokens_used: u64,
    pub(crate) artifact_tokens_used: u64,
    pub(crate) progress_fingerprint: Option<String>,
    /// Why its last tick could not go on.
    pub stop_reason: Option<String>,
    /// What last went wrong.
    pub last_feedback: Option<String>,
    pub(crate) last_batch_diagnostics: Option<crate::tick::Diagnostics>,
    /// The batch that is out.
    pub pending_controller_action: Option<Pending>,
    /// Who last worked on each task.
    pub(crate) builders: BTreeMap<String, String>,
    /// The review items that were claimed under the id of a worker whose work they judge.
    pub(crate) self_reviews: BTreeSet<String>,
    pub(crate) repeated_failure: Repeats,
    pub(crate) repeated_blocker: Repeats,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

impl Default for LoopState {
    fn default() -> Self {
        Self {
            version: VERSION.to_owned(),
            iteration: 0,
            status: Status::Idle,
            current_step: Phase::Idle,
            last_tick_ts: None,
            started_at: None,
            updated_at: None,
            comprehension_debt_counter: 0,
            no_progress_count: 0,
            infra_failures: 0,
            executor_usage_by_key: BTreeMap::new(),
            artifact_usage_by_key: BTreeMap::new(),
            tokens_used: 0,
            executor_tokens_used: 0,
            artifact_tokens_used: 0,
            progress_fingerprint: None,
            stop_reason: None,
            last_feedback: None,
            last_batch_diagnostics: None,
            pending_controller_action: None,
            builders: BTreeMap::new(),
            self_reviews: BTreeSet::new(),
            repeated_failure: Repeats::default(),
            repeated_blocker: Repeats::default(),
            other: Unknown::default(),
        }
    }
}

impl Goal {
    /// What the loop remembers. If that is lost, the log still says which item ids are used up.
    pub fn loop_state(&self) -> Result<LoopState> {
        match self.desk.read(files::STATE)? {
            Some(state) => Ok(state),
            None => {
                Ok(LoopState { iteration: self.last_logged_iteration()?, ..LoopState::default() })
            }
        }
    }

    pub(crate) fn save_state(&mut self, state: &mut LoopState) -> Result<()> {
        state.updated_at = Some(self.now());
        state.add_up_usage();
        self.desk.write(files::STATE, state)
    }
}
