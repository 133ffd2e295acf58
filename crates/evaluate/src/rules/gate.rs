//! Submissions and gates: the only transitions that need no person.

use std::num::NonZeroU32;

use loopgate_breaker::{AfterFailure, Rounds};
use loopgate_core::{Digest, Name, text};
use loopgate_evidence::verdict::Failure;

use crate::{
    Cause, Checkpoint, Outage, Outcome, Refusal, Run, Signoff, Step, Submission, SuiteRun, Task,
    TaskStatus,
};

/// The piece of work that a submission or a gate is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    /// Its step. A wave's builders stay at `execute` while other tasks are judged.
    pub step: Step,
    /// The place of its task in the plan.
    pub task: Option<usize>,
    /// Whether it is one build among those of a wave.
    pub in_wave: bool,
}

/// What the engine saw when it looked at a step's work.
#[derive(Clone, Debug)]
pub struct Examined {
    /// The fingerprint of the checkout and the evidence, for a step that needs a submission.
    pub fingerprint: Option<String>,
    /// What it proved, or everything that is wrong.
    pub proof: Result<Proof, Vec<String>>,
}

/// What a step's work was found to be.
#[derive(Clone, Debug)]
pub enum Proof {
    /// There is a spec, or a complete requirement.
    Defined,
    /// The design, with this fingerprint, is complete.
    Designed(String),
    /// These tasks can be built.
    Planned(Vec<Task>),
    /// The change is in scope, and the tests passed.
    Built(SuiteRun),
    /// The builder gave up.
    NotBuilt,
    /// The verdict has evidence for all that was owed.
    Accepted,
    /// As `Accepted` or, with an outage, `Unjudged`, but the branch did not merge, for this reason.
    Unmerged(String, Option<Outage>),
    /// The verdict names these failures.
    Rejected(Vec<Failure>),
    /// The tests passed, and an outage kept the evaluator from judging.
    Unjudged(Outage),
    /// The review is complete, and all tests pass on what it reviewed.
    Reviewed(Signoff),
    /// The reviewer wants changes, for this reason.
    ChangesRequested(String),
}

impl Run {
    /// The work that a command means, given the task that it names.
    pub fn subject(&self, named: Option<&str>) -> Result<Subject, Refusal> {
        let unknown = |id| {
            let tasks = text::listed(self.tasks().iter().map(|task| &task.id));
            self.refuse(format!("there is no task {id:?}; the plan has: {tasks}"))
        };
        let named = named.map(|id| self.position(id).ok_or_else(|| unknown(id))).transpose()?;
        if let Some(task) = named.filter(|task| self.is_building_in_wave(*task)) {
            return Ok(Subject { step: Step::Execute, task: Some(task), in_wave: true });
        }
        if self.parallel && self.step == Step::Execute {
            return Err(self.refuse(
                "in a wave, name a task that is claimed and not yet built, with --task ID",
            ));
        }
        let has_task = matches!(self.step, Step::Execute | Step::Evaluate | Step::Fix);
        if has_task && self.current().is_none() {
            return Err(self.refuse("the run has no such task; `tp loop replan` starts a new plan"));
        }
        if let Some((_, current)) =
            named.zip(self.current()).filter(|(at, _)| *at != self.current_task)
        {
            return Err(self.refuse(format!("the task in hand is {}", current.id)));
        }
        Ok(Subject { step: self.step, task: has_task.then_some(self.current_task), in_wave: false })
    }

    pub(crate) fn is_building_in_wave(&self, task: usize) -> bool {
        let is_free = match self.step {
            Step::Execute => true,
            Step::Evaluate | Step::Fix | Step::Escalated => task != self.current_task,
            _ => false,
        };
        self.parallel && is_free && self.tasks()[task].status == TaskStatus::Running
    }

    /// The task of `subject`.
    pub fn task_of(&self, subject: Subject) -> Option<&Task> {
        self.tasks().get(subject.task?)
    }

    /// What the worker of `subject` has submitted.
    pub fn submission_of(&self, subject: Subject) -> Option<&Submission> {
        let stored = match self.task_of(subject) {
            Some(task) if subject.in_wave => &task.submission,
            _ => &self.submission,
        };
        stored.as_ref().filter(|submission| submission.step == subject.step)
    }

    /// Whether `subject` can be submitted with `outcome`.
    pub fn admit_submission(&self, subject: Subject, outcome: Outcome) -> Result<(), Refusal> {
        if !subject.step.needs_submission() {
            let step = subject.step;
            return Err(self.refuse(format!("nothing is submitted at {step}; see `tp loop next`")));
        }
        if outcome == Outcome::Unavailable && subject.step != Step::Evaluate {
            return Err(self.refuse("only an evaluator can be unavailable; submit pass or fail"));
        }
        Ok(())
    }

    /// Notes a worker's claim, which moves nothing.
    pub fn submit(&mut self, subject: Subject, submission: Submission) -> Result<(), Refusal> {
        self.admit_submission(subject, submission.outcome)?;
        match subject.task.filter(|_| subject.in_wave) {
            Some(task) => self.tasks_mut()[task].submission = Some(submission),
            None => self.submission = Some(submission),
        }
        Ok(())
    }

    /// Whether it is worth examining `subject` for `outcome`, with the checkout as it is now.
    pub fn admit_gate(
        &self,
        subject: Subject,
        outcome: Outcome,
        fingerprint: Option<&str>,
    ) -> Result<(), Refusal> {
        let step = subject.step;
        let asked = self.request.as_ref().map(|request| &request.task);
        if asked.is_some()
            && (!subject.in_wave || asked == self.task_of(subject).map(|task| &task.id))
        {
            return Err(self.refuse("a request waits for a person; see `tp loop next`"));
        }
        if matches!(step, Step::Product | Step::Design | Step::Plan) {
            let again =
                || self.refuse(format!("the run stays at {step}; rework it and gate again"));
            return (outcome == Outcome::Pass).then_some(()).ok_or_else(again);
        }
        if !step.needs_submission() {
            return Err(self.refuse(format!("{step} has no gate; see `tp loop next`")));
        }
        match self.submission_of(subject) {
            None => Err(self.refuse("the worker has not run `tp loop submit` for this step")),
            Some(Submission { outcome: claimed, .. }) if *claimed != outcome => {
                Err(self.refuse(format!("the worker submitted {claimed}, so gate {claimed}")))
            }
            Some(submission) if Some(&*submission.fingerprint) != fingerprint => Err(self.refuse(
                "files or evidence have changed since the submission; the worker must submit again",
            )),
            Some(_) => Ok(()),
        }
    }

    /// Moves the run on by what was proved, or refuses and changes nothing.
    pub fn gate(
        &mut self,
        subject: Subject,
        outcome: Outcome,
        examined: Examined,
    ) -> Result<(), Refusal> {
        use {Outcome as O, Proof as P, Step as S};

        self.admit_gate(subject, outcome, examined.fingerprint.as_deref())?;
        let proof = examined.proof.map_err(|problems| self.not_done(subject.step, problems))?;
        match (subject.step, outcome, proof) {
            (S::Product, _, P::Defined) => {
                self.enter(if self.design_required { S::Design } else { S::Plan });
            }
            (S::Design, _, P::Designed(fingerprint)) => {
                self.design_fingerprint = Some(fingerprint);
                self.enter(if self.design_only { S::DesignApproval } else { S::Plan });
            }
            (S::Plan, _, P::Planned(tasks)) => {
                self.adopt(tasks);
                if self.stops_at(Checkpoint::Plan) {
                    self.enter(S::PlanApproval)
                } else {
                    self.advance()
                }
            }
            (S::Execute | S::Fix, O::Pass, P::Built(suite)) => self.built(subject, Some(suite)),
            (S::Execute | S::Fix, O::Fail, P::NotBuilt) => self.built(subject, None),
            (S::Evaluate, O::Pass, P::Accepted) if self.has_failed_build() => {
                self.rejected(Vec::new());
            }
            (S::Evaluate, O::Pass, P::Accepted) => self.settle(None),
            (S::Evaluate, O::Unavailable, P::Unjudged(outage)) if !self.has_failed_build() => {
                self.unjudged(outage);
            }
            (S::Evaluate, O::Fail, P::Rejected(failures)) => self.rejected(failures),
            (S::Evaluate, O::Pass | O::Unavailable, P::Unmerged(cause, outage))
                if !self.has_failed_build() =>
            {
                let task = self.in_hand();
                task.evaluation = outage;
                task.failures.clear();
                (task.status, task.merge_error) = (TaskStatus::Failed, Some(cause.clone()));
                self.escalate(Cause::Merge, cause);
            }
            (S::Review, O::Pass, P::Reviewed(evidence)) => {
                // What nobody has judged is never accepted in silence, whatever was waived.
                let must_ask = self.stops_at(Checkpoint::Review) || !evidence.notices.is_empty();
                self.signoff_evidence = Some(evidence);
                self.enter(if must_ask { S::Signoff } else { S::Retro });
            }
            (S::Review, O::Fail, P::ChangesRequested(why)) => self.escalate(Cause::Review, why),
            (step, ..) => {
                return Err(self.refuse(format!("that does not prove {outcome} at {step}")));
            }
        }
        Ok(())
    }

    /// Whether the builder of the task in hand gave up, so that no verdict can pass it.
    pub fn has_failed_build(&self) -> bool {
        self.build_failed || self.current().is_some_and(|task| task.build_failed)
    }

    pub(crate) fn adopt(&mut self, tasks: Vec<Task>) {
        // Variants write the same paths, so each needs a worktree.
        self.parallel |= tasks.iter().any(|task| task.variant.is_some());
        self.selection.take_if(|_| tasks.iter().any(|task| task.variant.is_some()));
        (self.tasks, self.current_task) = (Some(tasks), 0);
    }

    /// Only for a step that has a task, which [`Self::subject`] has checked.
    pub(crate) fn in_hand(&mut self) -> &mut Task {
        let at = self.current_task;
        &mut self.tasks_mut()[at]
    }

    fn built(&mut self, subject: Subject, suite: Option<SuiteRun>) {
        let at = subject.task.unwrap_or(self.current_task);
        let changed = self.submission_of(subject).map(|it| it.changed_files.clone());
        let task = &mut self.tasks_mut()[at];
        task.last_changed = changed.unwrap_or_default();
        (task.submission, task.build_failed) = (None, suite.is_none());
        if subject.in_wave {
            task.status = TaskStatus::Built;
        }
        let id: Name = task.id.clone();
        self.suites.remove(&id);
        self.suites.extend(suite.map(|suite| (id, suite)));
        if !subject.in_wave {
            self.enter(Step::Evaluate);
        }
    }

    /// The task that has passed, and is escalated only because it did not merge.
    pub(crate) fn unmerged(&self) -> Option<&Task> {
        self.current()
            .filter(|_| self.escalation.as_ref().is_some_and(|it| it.cause == Cause::Merge))
    }

    /// Settles that task, now that it has merged.
    pub(crate) fn settle_merged(&mut self) {
        let outage = self.in_hand().evaluation.take();
        self.settle(outage);
    }

    /// Whether the task in hand has failed, and no evaluator has passed it since.
    pub(crate) fn has_open_failure(&self) -> bool {
        // A run begun elsewhere has only the count.
        self.current().is_some_and(|task| !task.failures.is_empty() || task.fix_cycles > 0)
    }

    fn unjudged(&mut self, outage: Outage) {
        if !self.has_open_failure() {
            return self.settle(Some(outage));
        }
        self.record_evaluation(Some(outage));
        let detail =
            format!("{} has failed, and no evaluator could judge its fix", self.in_hand().id);
        self.escalate(Cause::Outage, detail);
    }

    fn settle(&mut self, outage: Option<Outage>) {
        self.record_evaluation(outage);
        self.in_hand().failures.clear();
        self.advance();
    }

    fn record_evaluation(&mut self, outage: Option<Outage>) {
        let task = self.in_hand();
        task.status = if outage.is_some() { TaskStatus::Unavailable } else { TaskStatus::Passed };
        (task.evaluation, task.merge_error) = (outage.clone(), None);
        let id = task.id.clone();
        self.evaluation_warnings.retain(|warning| warning.task != id.as_str());
        self.evaluation_warnings.extend(outage);
    }

    fn rejected(&mut self, failures: Vec<Failure>) {
        self.build_failed = false;
        let limit = NonZeroU32::MIN.saturating_add(self.max_fix_cycles);
        let task = self.in_hand();
        // A run begun elsewhere has only the count.
        let left = NonZeroU32::new(limit.get().saturating_sub(task.fix_cycles));
        let rounds =
            task.rounds.get_or_insert_with(|| Rounds::new(left.unwrap_or(NonZeroU32::MIN)));
        let after = rounds.fail(Digest::of_parts(failures.iter().map(|row| &row.what)).short());
        task.fix_cycles = task.fix_cycles.saturating_add(1);
        (task.failures, task.build_failed) = (failures, false);
        if after != AfterFailure::Exhausted {
            return self.enter(Step::Fix);
        }
        task.status = TaskStatus::Failed;
        let failed = text::counted(task.fix_cycles as usize, "evaluation");
        let detail = format!("{} has failed {failed}, and has no fix cycle left", task.id);
        self.escalate(Cause::FixCycles, detail);
    }
}
