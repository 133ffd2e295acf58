//! Which step follows, and from where its changes count.

use loopgate_core::text;

use crate::{Cause, Escalation, Mark, Retro, Run, Step, Task, TaskStatus};

impl Run {
    pub(crate) fn enter(&mut self, step: Step) {
        self.step = step;
        self.transitions += 1;
        self.submission = None;
        self.escalation = None;
    }

    pub(crate) fn escalate(&mut self, cause: Cause, detail: String) {
        self.enter(Step::Escalated);
        self.escalation = Some(Escalation { cause, detail });
    }

    /// The dependencies of `task` that do not yet let it start.
    pub(crate) fn unmet<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a str> {
        let is_met =
            |id| self.position(id).is_some_and(|at| self.tasks()[at].status.satisfies_dependents());
        task.deps.iter().map(String::as_str).filter(move |id| !is_met(id))
    }

    pub(crate) fn variants(&self) -> impl Iterator<Item = &Task> {
        self.tasks().iter().filter(|task| task.variant.is_some())
    }

    /// Goes on to the next task that can start, or to what follows the last.
    pub(crate) fn advance(&mut self) {
        let open = || self.tasks().iter().enumerate().filter(|(_, task)| !task.status.is_settled());
        if let Some((next, _)) = open().find(|(_, task)| self.unmet(task).next().is_none()) {
            self.current_task = next;
            return self.enter(Step::Execute);
        }
        let Some((stuck, _)) = open().next() else {
            let must_choose = self.variants().next().is_some() && self.selection.is_none();
            return self.enter(if must_choose { Step::Selection } else { Step::Review });
        };
        let waiting = text::listed(open().map(|(_, task)| &task.id));
        let unjudged = (open().flat_map(|(_, task)| self.unmet(task)))
            .filter_map(|id| self.position(id))
            .find(|at| self.tasks()[*at].status == TaskStatus::Unavailable);
        self.current_task = unjudged.unwrap_or(stuck);
        let id = &self.tasks()[self.current_task].id;
        match unjudged {
            Some(_) => self.escalate(
                Cause::Outage,
                format!("no evaluator could judge {id}, which must pass before {waiting}"),
            ),
            None => self.escalate(
                Cause::Deadlock,
                format!("{waiting} cannot start, since a task that is needed cannot pass"),
            ),
        }
    }

    /// Takes `mark` as the workspace from which the next step's changes count.
    pub(crate) fn accept(&mut self, mark: Mark, at: Step) {
        // No gate stops a product worker or planner, so what they changed stays in sight of the person who authorizes.
        if matches!(at, Step::Product | Step::Plan | Step::Selection)
            && matches!(self.step, Step::Plan | Step::PlanApproval)
        {
            return;
        }
        if self.step == Step::Execute && self.baseline.is_none() {
            (self.baseline, self.baseline_mark) = (mark.head, Some(mark.clone()));
        }
        if self.step == Step::Execute && !self.parallel {
            self.in_hand().base = mark.head;
        }
        self.mark = Some(mark);
    }

    /// Where the building began, if that was under a plan that has been given up.
    pub(crate) fn earlier_baseline(&self) -> Option<Mark> {
        let first = self.replan_history.iter().find(|plan| plan.baseline.is_some())?;
        let bare = Mark { head: first.baseline, uncommitted: None };
        Some(first.baseline_mark.clone().unwrap_or(bare))
    }

    /// Files the retro. Only a run that was signed off becomes done.
    pub fn close(&mut self, retro: Retro) {
        self.retro = Some(retro);
        self.enter(if self.step == Step::Retro { Step::Done } else { self.step });
    }

    /// What a person must know before accepting the result.
    pub fn notices(&self) -> Vec<String> {
        let notice = |task: &Task| {
            let what = match task.status {
                TaskStatus::Unavailable => "passed its tests, but no evaluator judged it",
                TaskStatus::Skipped => "was skipped",
                TaskStatus::External => "was left to be finished elsewhere",
                _ => return None,
            };
            Some(format!("task {} {what}", task.id))
        };
        self.tasks().iter().filter_map(notice).collect()
    }
}
