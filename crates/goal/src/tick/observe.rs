//! Looking at the batch that is out. An executor's word settles nothing without its evidence.

use loopgate_change::Result;
use loopgate_core::{Millis, text};
use loopgate_harness::Config;
use loopgate_papers::Decision;

use crate::proofs::{BindingEvent, Verification, VerificationStatus};
use crate::state::Entry;
use crate::{Dispatch, Ending, Goal, Item, ItemStatus, Kind, LoopState, Pending, Scope, files};

impl Goal {
    pub(crate) fn scope_of(&self, item: &Item) -> Result<Option<Scope>> {
        Ok(match item.kind {
            Kind::PlanningReview => Some(Scope::Planning),
            Kind::FinalReview => Some(Scope::Final),
            Kind::TaskReview => self
                .graph()?
                .zip(item.task_id.as_ref())
                .and_then(|(graph, id)| graph.position(id))
                .map(Scope::Task),
            Kind::PlanningRepair | Kind::Implementation | Kind::Verification => None,
        })
    }

    /// What is missing of the evidence that `item` must leave.
    pub(crate) fn evidence_gap(&self, action: &str, item: &Item) -> Result<Option<String>> {
        let unless = |is_there: bool, gap: &str| (!is_there).then(|| gap.to_owned());
        Ok(match item.kind {
            Kind::Implementation => {
                let record = self
                    .desk
                    .read::<Dispatch>(&files::pair(files::DISPATCHES, &item.usage_key).0)?;
                unless(
                    record.is_some_and(|it| !it.is_open()),
                    "its worker has not run `ospec execute complete`",
                )
            }
            Kind::PlanningRepair => self.planning_repair_gap()?,
            Kind::Verification => {
                let Verification { last, is_fresh_pass, .. } = self.verification()?;
                let own = last.filter(|it| it.loop_action_id.as_deref() == Some(action));
                match own.map(|it| it.status) {
                    None => unless(false, "its verifier has not run `ospec execute verify`"),
                    Some(VerificationStatus::Skipped) => {
                        unless(false, "its verifier has recorded no PASSED, FAILED or BLOCKED")
                    }
                    Some(VerificationStatus::Passed) => {
                        unless(is_fresh_pass, "its pass is not of the present files and commit")
                    }
                    Some(VerificationStatus::Failed | VerificationStatus::Blocked) => None,
                }
            }
            Kind::PlanningReview | Kind::TaskReview | Kind::FinalReview => {
                let Some(scope) = self.scope_of(item)? else {
                    return Ok(unless(false, "its task has left the graph"));
                };
                let review = self.written_standing(scope)?;
                let is_own = review.dispatch.is_some_and(|it| it.id == item.usage_key);
                review.void_because.or(unless(
                    is_own && review.decision != Decision::Pending,
                    "its reviewer has not run `ospec execute review-decision`",
                ))
            }
        })
    }

    /// Notes which items have their evidence, and renews the claimed ones.
    ///
    /// A controller that watches a live child shows that its session is alive too.
    pub(crate) fn watch(&mut self, config: &mut Config, batch: &mut Pending) -> Result<()> {
        let (action, now) = (batch.action_id.clone(), self.now());
        let grace = Millis::minutes(config.efficiency.evidence_result_grace_minutes.into());
        let mut has_live_child = false;
        for (item, state) in batch.each().filter(|(_, state)| !state.status.has_ended()) {
            let has_evidence = self.evidence_gap(&action, item)?.is_none();
            has_live_child |= state.watch(has_evidence, grace, now);
        }
        if has_live_child && config.has_current_session(now) {
            config.extend_session(now);
            self.save_config(config)?;
        }
        Ok(())
    }

    /// Gives back what an item held, when its executor has failed or is gone.
    pub(crate) fn release(&mut self, action: &str, item: &Item, why: &str) -> Result<()> {
        let now = self.now();
        match item.kind {
            Kind::Implementation => self.abandon(&item.usage_key, why),
            Kind::Verification => self.update_verification_binding(action, BindingEvent::Cancelled),
            Kind::PlanningRepair => Ok(()),
            Kind::PlanningReview | Kind::TaskReview | Kind::FinalReview => {
                self.amend_review(&item.usage_key, |record| {
                    // A recorded review stays true of what it saw, even if that has changed since.
                    if record.reviewer_succeeded.is_none() {
                        (record.reviewer_completed_at, record.reviewer_succeeded) =
                            (Some(now), Some(false));
                    }
                })
            }
        }
    }

    /// Releases the items that are overdue or, with `force`, all that have not ended. Tells which.
    pub(crate) fn sweep(
        &mut self,
        state: &mut LoopState,
        force: bool,
        trigger: &str,
    ) -> Result<Vec<String>> {
        let Some(batch) = &mut state.pending_controller_action else { return Ok(Vec::new()) };
        let (action, now, mut released) = (batch.action_id.clone(), self.now(), Vec::new());
        for (item, it) in batch.each().filter(|(_, it)| !it.status.has_ended()) {
            let Some(why) = it
                .overdue(now)
                .or(force.then_some("the controller said that its executor is gone"))
            else {
                continue;
            };
            it.expire(why, now);
            let summary = format!("{} expired: {why}", item.id);
            self.release(&action, item, &summary)?;
            released.push(summary);
        }
        batch.note_ending(now);
        if !released.is_empty() {
            let summary = released.join("; ");
            state.count_failure();
            self.log(state, &Entry { trigger, summary: &summary, ..Entry::default() })?;
            state.last_feedback = Some(summary);
        }
        Ok(released)
    }

    /// Settles the batch if it can, and tells whether none is left.
    pub(super) fn observe(
        &mut self,
        config: &mut Config,
        state: &mut LoopState,
        trigger: &str,
    ) -> Result<bool> {
        // Only another program leaves this. Whatever it had bound is simply issued again.
        self.desk.remove(files::BINDING_INTENT)?;
        let Some(batch) = &mut state.pending_controller_action else { return Ok(true) };
        self.watch(config, batch)?;
        let is_proved = |it: &crate::ItemState| {
            it.status == ItemStatus::Running && it.evidence_ready_at.is_some()
        };
        if !batch.kind.is_review()
            && batch.item_states.iter().all(|it| it.status.has_ended() || is_proved(it))
        {
            let by_evidence = Ending {
                exit_code: Some(0),
                summary: Some("Settled by its evidence.".to_owned()),
                ..Ending::default()
            };
            batch
                .item_states
                .iter_mut()
                .filter(|it| is_proved(it))
                .for_each(|it| it.end(by_evidence.clone(), self.now()));
        }
        self.sweep(state, false, trigger)?;
        let ended = state
            .pending_controller_action
            .take_if(|batch| batch.item_states.iter().all(|it| it.status.has_ended()));
        ended.map_or(Ok(false), |batch| self.settle(batch, state).map(|()| true))
    }

    /// What the evidence of `item` holds against the work.
    fn objection(&self, item: &Item) -> Result<Option<String>> {
        Ok(match item.kind {
            Kind::Implementation => {
                let record = self.dispatches()?.iter().find(|it| it.id == item.usage_key);
                record.filter(|it| !it.is_done()).map(|it| {
                    let why = it.summary.as_deref().unwrap_or("no reason was given");
                    format!("{} is {}: {why}", it.task_id, it.status)
                })
            }
            Kind::PlanningRepair => None,
            Kind::Verification => {
                let failed = self.verification()?.last.filter(|it| it.status.is_failure());
                failed.map(|it| {
                    format!(
                        "{} recorded {} for `{}`{}",
                        item.id,
                        it.status,
                        it.command,
                        it.reported_cause()
                    )
                })
            }
            Kind::PlanningReview | Kind::TaskReview | Kind::FinalReview => {
                let Some(scope) = self.scope_of(item)? else { return Ok(None) };
                let review = self.standing(&scope)?;
                let ids = text::listed(review.findings.iter().map(|it| &it.id));
                let ids = if ids.is_empty() { "no findings" } else { ids.as_str() };
                matches!(review.decision, Decision::NeedsChanges | Decision::Blocked)
                    .then(|| format!("{} decided {}: {ids}", item.id, review.decision))
            }
        })
    }

    /// Takes in a batch that has ended. All that went wrong in it becomes the feedback.
    fn settle(&mut self, mut batch: Pending, state: &mut LoopState) -> Result<()> {
        let (action, kind, mut notes) = (batch.action_id.clone(), batch.kind, Vec::new());
        let (mut has_failure, mut has_gap) = (false, false);
        for (item, it) in batch.each() {
            if it.status != ItemStatus::Completed {
                let words = it.summary.as_deref().unwrap_or("no summary");
                notes.push(format!("{} {}: {words}", item.id, it.status));
                has_failure = true;
                continue;
            }
            match self.evidence_gap(&action, item)? {
                None if kind == Kind::PlanningRepair => self.finish_planning_repair()?,
                None => notes.extend(self.objection(item)?),
                Some(gap) => {
                    let summary = format!("{} ended without its evidence: {gap}", item.id);
                    self.release(&action, item, &summary)?;
                    notes.push(summary);
                    has_gap = true;
                }
            }
        }
        // No task moves when a verifier runs, so only this count ends a verification that keeps failing.
        if has_gap
            || (kind == Kind::Verification && !has_failure && self.failing_checks()?.is_some())
        {
            state.count_failure();
        }
        state.last_feedback = (!notes.is_empty()).then(|| notes.join("; "));
        Ok(())
    }
}
