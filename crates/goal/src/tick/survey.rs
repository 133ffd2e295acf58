//! Taking the snapshot that a tick decides on, one gate after another.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_change::{Level, Result};
use loopgate_core::{Millis, text};
use loopgate_harness::Config;
use loopgate_papers::{Decision, TaskGraph, quote};

use super::decide::{Plan, Snapshot, Stuck, Work};
use crate::repair::{Course, PlanningStep};
use crate::state::Entry;
use crate::{Goal, LoopState, Reconciled, Scope};

impl Goal {
    pub(super) fn plan(
        &mut self,
        config: &Config,
        state: &mut LoopState,
        reconciled: &Reconciled,
        trigger: &str,
    ) -> Result<Plan> {
        if let Some(obstacle) = self.first_obstacle(config, reconciled)? {
            return Ok(Plan::Gate(obstacle));
        }
        match self.planning_step()? {
            PlanningStep::Nothing => {}
            PlanningStep::Review => {
                return Ok(Plan::Issue(Work::Reviews(vec![Scope::Planning], Vec::new())));
            }
            PlanningStep::Repair => return Ok(Plan::Issue(Work::PlanningRepair)),
            PlanningStep::Gate(reason) => return Ok(Plan::Gate(reason)),
        }
        if let Some(obstacle) = self.workspace_obstacle()? {
            return Ok(Plan::Gate(obstacle));
        }
        self.restore_reviews(state, trigger)?;
        let graph = self.tasks()?;
        let snapshot = self.snapshot(&graph, &reconciled.lapsed, config)?;
        let plan = snapshot.decide();
        let grounds = snapshot.grounds(plan.as_ref(), config.efficiency.max_parallel as usize);
        if self.must_prove_all(grounds, &reconciled.unproved)? {
            let reconciled = self.reconcile()?;
            return self.plan(config, state, &reconciled, trigger);
        }
        plan.map_or_else(|| self.plan_closeout(config), Ok)
    }

    /// Whether a plan rests on every approval, or on one that no longer counts.
    fn must_prove_all(
        &self,
        grounds: Option<BTreeSet<usize>>,
        unproved: &BTreeSet<usize>,
    ) -> Result<bool> {
        let Some(grounds) = grounds else { return Ok(!unproved.is_empty()) };
        for at in grounds.intersection(unproved) {
            if !self.standing(&Scope::Task(*at))?.decision.is_approved() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn restore_reviews(&mut self, state: &LoopState, trigger: &str) -> Result<()> {
        let graph = self.tasks()?;
        let mut has_restored = false;
        for (at, task) in graph.tasks().iter().enumerate() {
            if task.status.is_done()
                && task.review == Some(Decision::Pending)
                && self.restore_review(at)?
            {
                let summary = format!(
                    "Restored the cached approval of {}, whose context is exactly the same.",
                    task.id
                );
                self.log(state, &Entry { trigger, summary: &summary, ..Entry::default() })?;
                has_restored = true;
            }
        }
        if has_restored { self.reconcile().map(drop) } else { Ok(()) }
    }

    fn snapshot<'a>(
        &self,
        graph: &'a TaskGraph,
        lapsed: &'a BTreeSet<usize>,
        config: &Config,
    ) -> Result<Snapshot<'a>> {
        let (schedule, tasks) = (self.schedule()?, graph.tasks());
        let mut stuck = BTreeMap::new();
        for &at in &schedule.blocked {
            stuck.insert(at, self.why_blocked(graph, at, schedule.deferred.contains(&at))?);
        }
        for &at in &schedule.running {
            stuck.insert(at, self.why_orphaned(&tasks[at].id, config)?);
        }
        for &at in &schedule.completed {
            stuck.extend(match tasks[at].review {
                Some(Decision::NeedsChanges) => Some((at, match self.course_of_task(at, config)? {
                    Course::Repair(context) => Stuck::Repairable(context),
                    Course::Stalled(reason) => Stuck::Stalled(reason),
                })),
                Some(Decision::Blocked) => {
                    let (id, review) = (&tasks[at].id, self.desk.absolute(&Scope::Task(at).artifact(graph)));
                    let retry = self.retry_command(id);
                    Some((at, Stuck::Gate(format!("The review of {id} is BLOCKED. Deal with what {review} names, and run `{retry} --force`."))))
                }
                _ => None,
            });
        }
        let contexts = self.dispatches()?.iter().filter_map(|it| it.repair_context.as_ref());
        let owners = contexts
            .flat_map(|it| &it.cross_task_scope_owner_ids)
            .filter_map(|id| graph.position(id));

        Ok(Snapshot { graph, schedule, stuck, lapsed, owners: owners.collect() })
    }

    fn why_blocked(&self, graph: &TaskGraph, at: usize, is_deferred: bool) -> Result<Stuck> {
        let task = &graph.tasks()[at];
        let blocker = self.blocker_of(&task.id)?;
        let summary = blocker
            .as_ref()
            .and_then(|it| it.summary.clone())
            .unwrap_or_else(|| "no reason is on record".to_owned());
        if blocker.is_some_and(|it| it.retryable) {
            return Ok(Stuck::Retryable(summary));
        }
        let defer = self.command(&format!("execute defer-blocker {}", quote(&task.id)));
        let can_defer = !is_deferred
            && task.status == loopgate_papers::TaskStatus::Blocked
            && !graph.dependents(at).is_empty();
        let besides = if can_defer {
            format!(" With the user's consent, `{defer} --reason WHY` lets its dependents start.")
        } else {
            String::new()
        };
        let (id, status, retry) = (&task.id, task.status, self.retry_command(&task.id));
        let deferred = if is_deferred { ", and deferred only until the final review" } else { "" };
        let summary = text::excerpt(summary.trim_end_matches('.'), 400).into_owned();
        Ok(Stuck::Gate(format!(
            "{id} is {status}{deferred}: {summary}. When that has changed, run `{retry}`.{besides}"
        )))
    }

    /// A task in progress that no batch holds may still have a worker, until its time is up.
    fn why_orphaned(&self, id: &str, config: &Config) -> Result<Stuck> {
        let window = Millis::minutes(config.efficiency.implementation_max_runtime_minutes.into());
        let open = self
            .last_dispatch(id)?
            .filter(|it| it.is_open() && self.now() < it.assigned_at + window);
        Ok(open.map_or(Stuck::Orphaned, |it| Stuck::Gate(format!(
            "{id} is IN_PROGRESS outside the loop, and its worker has until {} to finish {}. If no worker has it, run `{} --force`.",
            it.assigned_at + window,
            self.desk.absolute(&it.packet_path),
            self.command("loop recover"),
        ))))
    }

    /// Every task is approved, so what is left is the final review and the verification.
    fn plan_closeout(&mut self, config: &Config) -> Result<Plan> {
        let review = self.standing(&Scope::Final)?;
        Ok(match review.decision {
            Decision::NeedsChanges => match self.course_of_change(&review, config)? {
                Course::Repair(context) => Plan::Issue(Work::Wave(context)),
                Course::Stalled(reason) => Plan::Gate(reason),
            },
            Decision::Blocked => {
                let (file, run) = (
                    self.desk.absolute(&Scope::Final.artifact(&*self.tasks()?)),
                    self.command("loop run"),
                );
                Plan::Gate(format!(
                    "The final review is BLOCKED. Deal with what {file} names, set its `decision` to PENDING, and run `{run} --once`."
                ))
            }
            Decision::Pending => Plan::Issue(Work::Reviews(vec![Scope::Final], Vec::new())),
            _ => self
                .failing_checks()?
                .map_or(Plan::Done, |failing| Plan::Issue(Work::Verification(failing))),
        })
    }

    /// What `ospec verify` holds against the goal.
    pub(super) fn failing_checks(&mut self) -> Result<Option<String>> {
        let failing = self.checks()?.into_iter().filter(|check| check.level == Level::Fail);
        let failing: Vec<_> =
            failing.map(|check| format!("{}: {}", check.name, check.message)).collect();
        Ok((!failing.is_empty()).then(|| failing.join("; ")))
    }
}
