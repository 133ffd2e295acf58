//! The transitions that only a person makes.

use loopgate_core::{json::Unknown, text, words};
use loopgate_evidence::verdict::Failure;
use loopgate_plane::Seconds;

use crate::{
    Ask, Cause, Checkpoint, Refusal, Replan, Request, Run, Selection, Step, Task, TaskStatus,
};

words! {
    /// A person's answer to an escalation.
    pub enum Resolution {
        /// Try the task again, with all of its fix cycles.
        Retry = "retry",
        /// Drop the task, and those that need it.
        Skip = "skip",
        /// Go on as if the task were finished elsewhere.
        Defer = "defer",
        /// End the run.
        Abort = "abort",
    }
}

/// What a person approves, as the engine has just checked it.
#[derive(Clone, Debug)]
pub enum Approval {
    /// The design.
    Design,
    /// The requirement, the design and these tasks, together.
    Plan(Vec<Task>),
    /// The reviewed result.
    Result,
}

/// A person's answer at the selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The variant at this place in the plan.
    Winner(usize),
    /// A new plan that draws on them all.
    Hybrid,
    /// A new plan that draws on none.
    Neither,
}

impl Run {
    /// Passes a human checkpoint.
    pub fn approve(&mut self, approval: Approval, by: &str) -> Result<(), Refusal> {
        match (self.step, approval) {
            (Step::DesignApproval, Approval::Design) => {
                self.design_approved_by = Some(by.to_owned());
                self.enter(if self.design_only { Step::Done } else { Step::Plan });
            }
            (Step::PlanApproval, Approval::Plan(tasks)) => {
                self.design_approved_by = self.design_required.then(|| by.to_owned());
                self.ungated.clear();
                self.adopt(tasks);
                self.advance();
            }
            (Step::Signoff, Approval::Result) => self.enter(Step::Retro),
            (step, _) => return Err(self.refuse(format!("there is nothing to approve at {step}"))),
        }
        Ok(())
    }

    /// Turns down a request, or sends back what waits at a human checkpoint.
    pub fn decline(&mut self, by: &str, reason: &str, now: Seconds) -> Result<(), Refusal> {
        if let Some(request) = self.request.take() {
            let asking = self.tasks_mut().iter_mut().filter(|task| task.id == request.task);
            asking.for_each(|task| {
                task.declined
                    .push(format!("{by} declined its request to {}: {reason}", request.ask))
            });
            return Ok(());
        }
        match self.step {
            Step::DesignApproval => {
                self.archive_plan(by, reason, now);
                self.reopen_design();
            }
            Step::PlanApproval => self.archive_plan(by, reason, now),
            Step::Signoff => self.escalate(Cause::Review, reason.to_owned()),
            step => return Err(self.refuse(format!("there is nothing to decline at {step}"))),
        }
        Ok(())
    }

    fn reopen_design(&mut self) {
        (self.design_fingerprint, self.design_approved_by) = (None, None);
        self.design_graph_fingerprint = None;
        self.enter(Step::Design);
    }

    /// Holds a builder's task until a person has answered.
    pub fn ask(&mut self, named: Option<&str>, ask: Ask, reason: &str) -> Result<(), Refusal> {
        let subject = self.subject(named)?;
        let is_building = matches!(subject.step, Step::Execute | Step::Fix);
        let Some(task) = self.task_of(subject).filter(|_| is_building) else {
            return Err(self.refuse("only a task that is being built or fixed can ask for more"));
        };
        let request = Request { task: task.id.clone(), ask, reason: reason.to_owned() };
        if self.request.as_ref().is_some_and(|waiting| *waiting != request) {
            return Err(self.refuse("another request waits for a person; ask again after it"));
        }
        self.request = Some(request);
        Ok(())
    }

    /// Gives a task what it has asked for, and tells what that was.
    pub fn grant(&mut self) -> Result<Request, Refusal> {
        let request = self.request.clone().ok_or_else(|| self.refuse("nothing was asked for"))?;
        let at = self.position(request.task.as_str());
        let at = at.ok_or_else(|| self.refuse("the task that asked is no longer in the plan"))?;
        let mut task = self.tasks()[at].clone();
        match &request.ask {
            Ask::Action(command) => task.granted_actions.push(command.clone()),
            Ask::Scope(more) => task.scope = task.scope.as_slice().iter().chain(more).collect(),
        }
        let is_rival = |other: &&Task| {
            other.id != task.id && self.holds_scope(other) && other.conflicts_with(&task)
        };
        if let Some(rival) = self.tasks().iter().find(is_rival) {
            let id = &rival.id;
            return Err(
                self.refuse(format!("{id} may write those paths; approve once it is merged"))
            );
        }
        self.tasks_mut()[at] = task;
        self.request = None;
        Ok(request)
    }

    /// Answers an escalation. A run can be aborted at any step.
    pub fn resolve(&mut self, resolution: Resolution, named: Option<&str>) -> Result<(), Refusal> {
        if resolution == Resolution::Abort && !self.step.is_terminal() && self.step != Step::Retro {
            self.request = None;
            self.enter(Step::Failed);
            return Ok(());
        }
        if self.step != Step::Escalated {
            return Err(self.refuse(format!("nothing is escalated; the run is at {}", self.step)));
        }
        let after_review = self.escalation.take_if(|found| found.cause == Cause::Review);
        let at = named.map_or(Some(self.current_task), |id| self.position(id));
        let is_open_to = |at: &usize| *at == self.current_task || after_review.is_some();
        let Some(at) = at.filter(is_open_to).filter(|at| *at < self.tasks().len()) else {
            self.escalation = self.escalation.take().or(after_review);
            return Err(self.refuse("--task names no task that can be resolved here"));
        };
        let is_blocked = self.unmet(&self.tasks()[at]).next().is_some();
        if resolution == Resolution::Retry && is_blocked && after_review.is_none() {
            return Err(self.refuse("a task that it needs cannot pass; skip it, or replan"));
        }
        (self.current_task, self.signoff_evidence) = (at, None);
        match resolution {
            Resolution::Retry => self.retry(after_review.map(|escalation| escalation.detail)),
            Resolution::Skip => self.skip(),
            Resolution::Defer | Resolution::Abort => {
                self.in_hand().status = TaskStatus::External;
                self.advance();
            }
        }
        Ok(())
    }

    fn retry(&mut self, review: Option<String>) {
        let task = self.in_hand();
        let was_unjudged = task.status == TaskStatus::Unavailable && review.is_none();
        (task.status, task.fix_cycles, task.rounds) = (TaskStatus::Running, 0, None);
        task.failures.extend(review.map(|what| Failure {
            what,
            repro: "as the reviewer, or the person who declined, has said".to_owned(),
            r#where: "the whole change".to_owned(),
        }));
        self.enter(if was_unjudged { Step::Evaluate } else { Step::Fix });
    }

    fn skip(&mut self) {
        let mut dropped = vec![self.current_task];
        while let Some(at) = dropped.pop() {
            self.tasks_mut()[at].status = TaskStatus::Skipped;
            let id = self.tasks()[at].id.to_string();
            let needs_it =
                |task: &Task| task.status == TaskStatus::Pending && task.deps.contains(&id);
            dropped.extend((0..self.tasks().len()).filter(|at| needs_it(&self.tasks()[*at])));
        }
        self.advance();
    }

    /// Gives up the plan. The next one needs a person's authorization, whatever was waived.
    pub fn replan(
        &mut self,
        by: &str,
        reason: &str,
        design_is_stale: bool,
        now: Seconds,
    ) -> Result<(), Refusal> {
        use Step::{Escalated, Evaluate, Execute, Fix, Plan, PlanApproval};
        let is_frozen = matches!(self.step, PlanApproval | Execute | Evaluate | Fix | Escalated);
        if !(is_frozen || self.step == Plan && design_is_stale) {
            return Err(self.refuse(format!("there is no plan to give up at {}", self.step)));
        }
        self.archive_plan(by, reason, now);
        if design_is_stale {
            self.reopen_design();
        }
        Ok(())
    }

    fn archive_plan(&mut self, by: &str, reason: &str, ts: Seconds) {
        let mut other = Unknown::default();
        other.set("task_merges", &std::mem::take(&mut self.task_merges));
        other.set("worktree_cleanups", &std::mem::take(&mut self.worktree_cleanups));
        self.replan_history.push(Replan {
            from_step: self.step,
            by: by.to_owned(),
            reason: reason.to_owned(),
            ts,
            baseline: self.baseline.take(),
            baseline_mark: self.baseline_mark.take(),
            tasks: self.tasks.take().unwrap_or_default(),
            other,
        });
        if !self.stops_at(Checkpoint::Plan) {
            self.checkpoints.push(Checkpoint::Plan.to_string());
        }
        (self.current_task, self.build_failed) = (0, false);
        (self.request, self.signoff_evidence) = (None, None);
        self.suites.clear();
        self.authorized_requirements.clear();
        self.enter(Step::Plan);
    }

    /// What `word` means at the selection.
    pub fn choice(&self, word: &str) -> Result<Choice, Refusal> {
        if self.step != Step::Selection {
            return Err(self.refuse(format!("there is nothing to select at {}", self.step)));
        }
        let is_named = |task: &Task| {
            task.id.as_str() == word
                || task.variant.as_ref().is_some_and(|label| label.eq_ignore_ascii_case(word))
        };
        let candidates = || self.variants().filter(|task| task.status.is_delivered());
        let winner = candidates().find(|task| is_named(task));
        match (winner.and_then(|task| self.position(task.id.as_str())), &*word.to_lowercase()) {
            (Some(at), _) => Ok(Choice::Winner(at)),
            (None, "hybrid") => Ok(Choice::Hybrid),
            (None, "neither" | "none" | "reject" | "reject-both") => Ok(Choice::Neither),
            (None, _) => {
                let ids = text::listed(candidates().map(|task| &task.id));
                Err(self
                    .refuse(format!("choose `hybrid`, `neither` or a variant that passed: {ids}")))
            }
        }
    }

    /// Makes a choice that [`Self::choice`] has given.
    pub fn select(&mut self, choice: Choice, by: &str, note: &str, now: Seconds) {
        let (word, variant) = match choice {
            Choice::Winner(at) => {
                (self.tasks()[at].id.to_string(), self.tasks()[at].variant.clone())
            }
            Choice::Hybrid => ("hybrid".to_owned(), None),
            Choice::Neither => ("neither".to_owned(), None),
        };
        let lost =
            if choice == Choice::Hybrid { TaskStatus::Reference } else { TaskStatus::NotSelected };
        for (at, task) in self.tasks_mut().iter_mut().enumerate() {
            if task.variant.is_some() && choice != Choice::Winner(at) {
                task.status = lost;
            }
        }
        match choice {
            Choice::Winner(at) => {
                self.current_task = at;
                self.enter(Step::Review);
            }
            Choice::Hybrid | Choice::Neither => {
                self.archive_plan(by, &format!("{word}: {note}"), now)
            }
        }
        let note = note.to_owned();
        self.selection = Some(Selection { choice: word, variant, note, ..Selection::default() });
    }
}
