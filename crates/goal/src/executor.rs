//! What a controller tells the loop between ticks.

use camino::Utf8PathBuf;
use loopgate_change::{Error, Result, refuse};
use loopgate_core::{Millis, Timestamp, text};
use loopgate_harness::Config;
use serde::Serialize;

use crate::proofs::BindingEvent;
use crate::state::{Entry, LEASE};
use crate::{Ending, Goal, Item, ItemState, ItemStatus, Kind, LoopState, Status, files};

/// The name under which a controller does a task itself.
const INLINE: &str = "controller-inline";

/// A claim that was accepted.
pub struct Beat {
    /// When the lease lapses.
    pub lease_expires_at: Timestamp,
    /// How long after it was due the first claim came.
    pub late_by: Option<Millis>,
    /// Whether a reviewer has the id of a worker whose work it is to judge.
    pub is_own_work: bool,
}

/// Whether it is worth ticking.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Poll {
    change_path: Utf8PathBuf,
    status: Status,
    action_id: Option<String>,
    items: Vec<Polled>,
    settled: bool,
    /// Whether a tick would find news.
    pub tick_now: bool,
    /// Why, or why not.
    pub reason: &'static str,
    /// What the controller does now.
    pub next_instruction: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Polled {
    id: String,
    status: ItemStatus,
    evidence_ready: bool,
}

impl Goal {
    /// The pending item `id` with its action's id, if the session that it was issued under is still current.
    fn pending_item<'a>(
        &self,
        state: &'a mut LoopState,
        config: &Config,
        id: &str,
    ) -> Result<(String, Item, &'a mut ItemState)> {
        let run = self.command("loop run");
        let Some(batch) = &mut state.pending_controller_action else {
            refuse!("no action is pending, so {id} is settled or released; run `{run} --once`");
        };
        let (action, ids) =
            (batch.action_id.clone(), text::listed(batch.items.iter().map(|item| &item.id)));
        let Some((item, it)) = batch.each().find(|(item, _)| item.id == id) else {
            refuse!("{id} is not pending, so it is settled or released; the batch has {ids}");
        };
        if !config.has_current_session(self.now())
            || item.native_session_reported_at.is_some_and(|at| Some(at) != config.session())
        {
            let (configure, recover) =
                (self.capability_command(config), self.command("loop recover"));
            refuse!(
                "the session under which {id} was issued has ended; run `{configure}`, then `{recover} --force`, and tick"
            );
        }
        Ok((action, item.clone(), it))
    }

    /// Claims the item `id` for `executor`, or renews that claim.
    pub fn heartbeat(&mut self, id: &str, executor: &str, lease: Option<Millis>) -> Result<Beat> {
        let (mut config, mut state, now) = (self.config()?, self.loop_state()?, self.now());
        let (action, item, it) = self.pending_item(&mut state, &config, id)?;
        let executor = executor.trim();
        if executor.is_empty() || executor == "<child-id>" {
            refuse!("give --executor the id of the subagent that has {id}");
        }
        if executor == INLINE && item.kind.is_review() {
            refuse!("a review needs a subagent of its own, so {INLINE} cannot take {id}");
        }
        let is_new = it
            .beat(executor, lease.unwrap_or(LEASE), now)
            .map_err(|why| Error::refused(format!("{id} cannot be claimed: {why}")))?;
        let (lease_expires_at, late_by) =
            (it.lease_expires_at, it.claimed_late_by_ms.filter(|_| is_new));
        let is_own_work = state.builders.iter().any(|(task, builder)| {
            let is_judged = item.kind == Kind::FinalReview
                || (item.kind == Kind::TaskReview && item.task_id.as_ref() == Some(task));
            is_judged && builder == executor
        });
        let beat = Beat { lease_expires_at, late_by, is_own_work };
        if let Some(task) = item.task_id.filter(|_| item.kind == Kind::Implementation) {
            state.builders.insert(task, executor.to_owned());
        }
        if beat.is_own_work {
            state.self_reviews.insert(item.id);
        }
        if is_new && item.kind.is_review() {
            self.amend_review(&item.usage_key, |record| {
                (record.reviewer_executor_id, record.reviewer_claimed_at) =
                    (Some(executor.to_owned()), Some(now));
            })?;
        } else if is_new && item.kind == Kind::Verification {
            self.update_verification_binding(&action, BindingEvent::Claimed(executor))?;
        }
        config.extend_session(now);
        self.save_config(&config)?;
        self.save_state(&mut state).map(|()| beat)
    }

    /// Records how the executor of the item `id` ended. With `needs_evidence`, a success must have left it.
    pub fn record_result(
        &mut self,
        id: &str,
        executor: &str,
        ending: &Ending,
        needs_evidence: bool,
    ) -> Result<()> {
        let (config, mut state, now) = (self.config()?, self.loop_state()?, self.now());
        let (action, item, it) = self.pending_item(&mut state, &config, id)?;
        let refused = |why| {
            Error::refused(format!(
                "the result of {id} is refused: {why}; see `{}`",
                self.command("loop status")
            ))
        };
        if !it.admit(executor.trim(), ending, now).map_err(refused)? {
            return Ok(());
        }
        let gap = if ending.is_success() { self.evidence_gap(&action, &item)? } else { None };
        if let Some(gap) = gap.as_ref().filter(|_| needs_evidence) {
            refuse!(
                "{id} has not succeeded: {gap}. Have that put right, or record a failure with --exit-code 1"
            );
        }
        it.end(ending.clone(), now);
        let words = ending.summary.as_deref().unwrap_or("no summary");
        if !ending.is_success() {
            self.release(&action, &item, words)?;
            state.count_ending(ending);
            state.repeated_failure.note(words);
            state.last_feedback = Some(format!("{id} failed: {words}"));
        } else if gap.is_none() {
            self.seal_review(&item)?;
            state.infra_failures = 0;
        }
        if let Some(tokens) = ending.tokens_used {
            state.executor_usage_by_key.insert(item.usage_key, tokens);
        }
        state.pending_controller_action.iter_mut().for_each(|batch| batch.note_ending(now));
        self.log(
            &state,
            &Entry {
                trigger: "executor",
                summary: &format!("{id}: {words}"),
                ending: Some(ending),
                ..Entry::default()
            },
        )?;
        self.save_state(&mut state)
    }

    /// Makes a review count, as it is at this moment.
    fn seal_review(&mut self, item: &Item) -> Result<()> {
        let Some(scope) = self.scope_of(item)? else { return Ok(()) };
        let (review, now) = (self.written_standing(scope)?, self.now());
        self.amend_review(&item.usage_key, |record| {
            (record.reviewer_completed_at, record.reviewer_succeeded) = (Some(now), Some(true));
            record.recorded_decision = Some(review.decision);
        })?;
        review.dispatch.map_or(Ok(()), |record| self.cache_review(&record, review.decision))
    }

    /// Renews the claimed leases, and says whether to tick.
    pub fn poll(&mut self) -> Result<Poll> {
        let (mut config, mut state, now) = (self.config()?, self.loop_state()?, self.now());
        if let Some(batch) = &mut state.pending_controller_action {
            self.watch(&mut config, batch)?;
            self.save_state(&mut state)?;
        }
        let batch = state.pending_controller_action.as_ref();
        let states = batch.map_or(&[][..], |batch| &batch.item_states);
        let any = |holds: &dyn Fn(&ItemState) -> bool| states.iter().any(holds);
        let reasons = [
            (batch.is_none(), "nothing is pending"),
            (state.status == Status::Paused, "the loop is paused"),
            (self.desk.exists(files::STOP)?, "the STOP file is present"),
            (any(&|it| it.overdue(now).is_some()), "an item is overdue"),
            (any(&|it| it.evidence_ready_at.is_some()), "an item has its evidence"),
            (any(&|it| it.status.has_ended()), "an item has ended"),
            (any(&|it| it.undelivered), "an item has yet to be handed over"),
        ];
        let reason = reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason));
        Ok(Poll {
            change_path: self.desk.change.path(),
            status: state.status,
            action_id: batch.map(|batch| batch.action_id.clone()),
            items: (states.iter())
                .map(|it| Polled {
                    id: it.action_item_id.clone(),
                    status: it.status,
                    evidence_ready: it.evidence_ready_at.is_some(),
                })
                .collect(),
            settled: !any(&|it| !it.status.has_ended()),
            tick_now: reason.is_some(),
            reason: reason.unwrap_or("the executors are still at work"),
            next_instruction: match reason {
                Some(_) => format!(
                    "Record the result of each subagent that has returned, and run `{} --once --compact-json`.",
                    self.command("loop run")
                ),
                None => "Wait at most 60 seconds, and poll again.".to_owned(),
            },
        })
    }

    /// Releases the items that are overdue or, with `force`, every item and every task in progress.
    pub fn recover(&mut self, force: bool) -> Result<Vec<String>> {
        let mut state = self.loop_state()?;
        let released = self.recover_in(&mut state, force)?;
        self.save_state(&mut state).map(|()| released)
    }

    fn recover_in(&mut self, state: &mut LoopState, force: bool) -> Result<Vec<String>> {
        let grace = Millis::minutes(self.config()?.efficiency.evidence_result_grace_minutes.into());
        if let Some(batch) = &mut state.pending_controller_action {
            let action = batch.action_id.clone();
            for (item, it) in batch.each().filter(|(_, it)| it.overdue(self.now()).is_some()) {
                if self.evidence_gap(&action, item)?.is_none() {
                    it.watch(true, grace, self.now());
                }
            }
        }
        let mut released = self.sweep(state, force, "manual")?;
        let orphans = self.dispatches()?.iter().filter(|it| force && it.is_open());
        for (id, task) in orphans.map(|it| (it.id.clone(), it.task_id.clone())).collect::<Vec<_>>()
        {
            self.abandon(&id, "the controller said that its worker is gone")?;
            released.push(format!("{task} was released from {id}"));
        }
        Ok(released)
    }

    /// Holds every tick back until [`Self::resume`]. Executors that are at work can still report.
    pub fn pause(&mut self) -> Result<()> {
        self.config()?;
        let mut state = LoopState { status: Status::Paused, ..self.loop_state()? };
        self.log(&state, &Entry { trigger: "manual", summary: "loop paused", ..Entry::default() })?;
        self.save_state(&mut state)
    }

    /// Lets the next tick look at every gate afresh, with both counters at zero.
    pub fn resume(&mut self) -> Result<Status> {
        let mut state = self.loop_state()?;
        self.recover_in(&mut state, false)?;
        let reconciled = self.reconcile()?;
        if let Some(obstacle) = self.checklist_obstacle(&reconciled) {
            refuse!("{obstacle}");
        }
        if matches!(state.status, Status::Blocked | Status::Paused | Status::Stopped) {
            (state.status, state.stop_reason) = (Status::Idle, None);
        }
        (state.no_progress_count, state.comprehension_debt_counter, state.infra_failures) =
            (0, 0, 0);
        self.log(
            &state,
            &Entry { trigger: "manual", summary: "loop resumed", ..Entry::default() },
        )?;
        self.save_state(&mut state).map(|()| state.status)
    }
}
