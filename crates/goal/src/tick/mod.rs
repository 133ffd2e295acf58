//! One tick: observe, check the limits and the gates, decide, and issue.

mod decide;
mod gates;
mod issue;
mod observe;
mod output;
mod recheck;
mod size;
mod survey;
mod verifier;

use std::time::Instant;

use loopgate_change::{Change, Error, Result};
use loopgate_harness::{Config, Metrics};
use loopgate_store::StoreError;

pub use output::{CompactTick, Tick};
pub(crate) use size::Diagnostics;

use crate::reconcile::progress_fingerprint;
use crate::state::{Entry, Halt, TickMetrics, VERSION};
use crate::{Goal, Item, LoopState, Phase, Reconciled, Status, files};
use decide::Plan;

/// How a tick ends.
enum End {
    Issued(Vec<Item>),
    /// The batch is still out. These of its items have yet to be handed over.
    Waiting(Vec<Item>),
    Gate(String),
    Limit(Halt),
    StopFile,
    Paused(&'static str),
    Done,
}

/// Runs one tick of the loop of `change`.
pub fn tick(change: &Change) -> Result<Tick> {
    tick_and(change, "cli", |_, tick| Ok(tick))
}

/// Runs one tick, and lets `finish` add to the same commit.
pub(crate) fn tick_and<T>(
    change: &Change,
    trigger: &str,
    finish: impl Fn(&mut Goal, Tick) -> Result<T>,
) -> Result<T> {
    let attempt = |obstacle| {
        Goal::update(change, |goal| {
            goal.tick(trigger, obstacle).and_then(|tick| finish(goal, tick))
        })
    };
    match attempt(None) {
        // A file that cannot be used is a gate. Starting again drops whatever was half issued.
        Err(error @ (Error::Refused(_) | Error::Store(StoreError::Damaged { .. }))) => {
            attempt(Some(error.to_string()))
        }
        other => other,
    }
}

impl Goal {
    fn tick(&mut self, trigger: &str, obstacle: Option<String>) -> Result<Tick> {
        let began = Instant::now();
        let (mut config, mut state) = (self.config()?, self.loop_state()?);
        state.started_at.get_or_insert(self.now());
        state.last_tick_ts = Some(self.now());
        let mut gates_took = 0;
        let end = match (self.held(&config, &state)?, obstacle) {
            (Some(end), _) => end,
            (None, Some(obstacle)) => End::Gate(format!(
                "{obstacle}. Put that right, and run `{} --once`.",
                self.command("loop run")
            )),
            (None, None) => match self.observe_and_limit(&mut config, &mut state, trigger)? {
                Err(end) => end,
                Ok(reconciled) => {
                    let plan = self.plan(&config, &mut state, &reconciled, trigger)?;
                    gates_took = began.elapsed().as_millis();
                    self.carry_out(plan, &config, &mut state)?
                }
            },
        };
        let tick = self.conclude(end, &mut state)?;
        let metrics = TickMetrics {
            duration_ms: began.elapsed().as_millis(),
            gate_duration_ms: gates_took,
            dispatch_count: tick.actions.len(),
            repeated_blocker_count: state.repeated_blocker.count,
        };
        let entry = Entry {
            trigger,
            summary: tick.summary(),
            verify_passed: tick.verify_passed,
            ..Entry::default()
        };
        if tick.current_step != Phase::Observe {
            self.log(&state, &entry)?;
        }
        self.log(&state, &Entry { metrics: Some(metrics), ..entry })?;
        self.save_state(&mut state)?;
        Ok(tick)
    }

    /// What keeps a tick from even looking.
    fn held(&self, config: &Config, state: &LoopState) -> Result<Option<End>> {
        Ok(if config.version != VERSION {
            let file = self.desk.absolute(files::CONFIG);
            Some(End::Gate(format!(
                "{file} has version {:?}, and only {VERSION} is known. Move it aside, and run `{}`.",
                config.version,
                self.command("loop configure")
            )))
        } else if self.desk.exists(files::STOP)? {
            Some(End::StopFile)
        } else {
            (state.status == Status::Paused).then_some(End::Paused("loop paused"))
        })
    }

    fn observe_and_limit(
        &mut self,
        config: &mut Config,
        state: &mut LoopState,
        trigger: &str,
    ) -> Result<std::result::Result<Reconciled, End>> {
        let mut items = state.pending_controller_action.iter().flat_map(|batch| &batch.item_states);
        if items.all(|it| it.status.has_ended()) {
            self.ask_git_ahead();
            self.read_dispatches_ahead();
            // Read now, it hides the wait for those two. A fault comes up again where it is needed.
            let _ = self.graph();
        }
        let is_waiting = !self.observe(config, state, trigger)?;
        let reconciled = if is_waiting {
            self.ingest_usage()?;
            Reconciled::default()
        } else {
            let unproved = self.graph()?.map(|it| recheck::out_of_turn(&it, state.iteration));
            self.reconcile_but(unproved.unwrap_or_default())?
        };
        if !is_waiting && let Some(graph) = self.graph()? {
            state.note_progress(progress_fingerprint(&graph));
        }
        self.count_usage(state)?;
        if let Some(halt) = state.halt(config, self.now()) {
            return Ok(Err(End::Limit(halt)));
        }
        if let Some(batch) = &mut state.pending_controller_action {
            let owed = batch.each().filter_map(|(item, it)| {
                (std::mem::take(&mut it.undelivered) && !it.status.has_ended())
                    .then(|| item.clone())
            });
            return Ok(Err(End::Waiting(owed.collect())));
        }
        Ok(if state.owes_comprehension(config) {
            Err(End::Paused("comprehension review checkpoint"))
        } else {
            Ok(reconciled)
        })
    }

    fn count_usage(&mut self, state: &mut LoopState) -> Result<()> {
        let metrics: Metrics = self.desk.read(files::METRICS)?.unwrap_or_default();
        state.artifact_usage_by_key.extend(metrics.tokens_by_key());
        state.add_up_usage();
        Ok(())
    }

    fn carry_out(&mut self, plan: Plan, config: &Config, state: &mut LoopState) -> Result<End> {
        match plan {
            Plan::Gate(reason) => Ok(End::Gate(reason)),
            Plan::Done => Ok(End::Done),
            Plan::Issue(work) => {
                Ok(self.issue(work, config, state)?.map_or(End::Limit(Halt::TOKENS), End::Issued))
            }
        }
    }
}
