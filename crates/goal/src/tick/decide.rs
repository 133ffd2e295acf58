//! Which work comes next. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_papers::{Decision, TaskGraph};

use crate::repair::RepairContext;
use crate::work::{Candidates, Trigger, conflict_free};
use crate::{Schedule, Scope};

/// What a tick is to do.
pub(super) enum Plan {
    Issue(Work),
    Gate(String),
    Done,
}

/// One batch, before it is cut to size.
pub(super) enum Work {
    /// With the reasons why others must wait.
    Reviews(Vec<Scope>, Vec<&'static str>),
    PlanningRepair,
    Attempts {
        attempts: Vec<Attempt>,
        held_back: Vec<&'static str>,
    },
    Wave(Box<RepairContext>),
    /// With the checks that fail.
    Verification(String),
}

/// A task to build, and why again if it is not the first time.
pub(super) struct Attempt {
    pub(super) task: usize,
    pub(super) retry: Option<(Trigger, String, Option<RepairContext>)>,
}

/// Why a task that has started is not simply waiting for its review.
pub(super) enum Stuck {
    /// Its executor failed, in these words.
    Retryable(String),
    /// Its review wants this repaired.
    Repairable(Box<RepairContext>),
    /// Nobody can still be working on it.
    Orphaned,
    /// Its repair has stopped making progress, in these words.
    Stalled(String),
    /// The loop cannot help it, for this reason.
    Gate(String),
}

/// The tasks, as far as choosing work goes.
pub(super) struct Snapshot<'a> {
    pub(super) graph: &'a TaskGraph,
    pub(super) schedule: Schedule,
    pub(super) stuck: BTreeMap<usize, Stuck>,
    /// The tasks whose review has a decision that does not count.
    pub(super) lapsed: &'a BTreeSet<usize>,
    /// The tasks in whose files another task's repair was allowed to write.
    pub(super) owners: BTreeSet<usize>,
}

impl Snapshot<'_> {
    /// The first work that there is, or else the gate. With neither, every task is approved.
    pub(super) fn decide(&self) -> Option<Plan> {
        let steps: [fn(&Self) -> Option<Work>; 7] = [
            Self::ready_tasks,
            Self::urgent_reviews,
            |it| it.again(|stuck| matches!(stuck, Stuck::Retryable(_))),
            |it| {
                it.again(|stuck| matches!(stuck, Stuck::Repairable(repair) if repair.repair_strategy.is_none()))
            },
            |it| it.again(|stuck| matches!(stuck, Stuck::Repairable(_))),
            |it| it.reviews(&Vec::from_iter(it.unreviewed())),
            |it| it.again(|stuck| matches!(stuck, Stuck::Orphaned)),
        ];
        steps.iter().find_map(|step| step(self)).map(Plan::Issue).or_else(|| self.gate())
    }

    fn is_approved(&self, at: usize) -> bool {
        self.graph.tasks()[at].is_accepted()
    }

    /// While an owner is unapproved, only it and what it needs may be worked on.
    fn barrier(&self) -> Option<BTreeSet<usize>> {
        let unsettled = self.owners.iter().copied().filter(|at| !self.is_approved(*at));
        let allowed: BTreeSet<_> =
            unsettled.flat_map(|at| self.graph.prerequisites(at).into_iter().chain([at])).collect();
        (!allowed.is_empty()).then_some(allowed)
    }

    fn behind_barrier(&self, tasks: impl Iterator<Item = usize>) -> Vec<usize> {
        let barrier = self.barrier();
        tasks.filter(|at| barrier.as_ref().is_none_or(|allowed| allowed.contains(at))).collect()
    }

    fn attempts(&self, tasks: &[usize], running: &[usize]) -> Option<Work> {
        let repair = |at: usize| match self.stuck.get(&at) {
            Some(Stuck::Repairable(repair)) => Some(&**repair),
            _ => None,
        };
        // A repair that reaches into other tasks' files conflicts with more than its own targets show.
        let is_solitary = |at: usize| {
            !self.graph.tasks()[at].parallelizable
                || repair(at).is_some_and(|it| !it.cross_task_scope_owner_ids.is_empty())
                || self.reaches_over(at)
        };
        let chosen = conflict_free(self.graph, Candidates { tasks, running }, is_solitary);
        let retry = |at: usize| {
            Some(match self.stuck.get(&at)? {
                Stuck::Retryable(why) => (
                    Trigger::WorkerStatus,
                    format!("Tried again after an executor failed: {why}"),
                    None,
                ),
                Stuck::Repairable(repair) => {
                    let trigger = if repair.repair_strategy.is_some() {
                        Trigger::RepairStrategy
                    } else {
                        Trigger::TaskReview
                    };
                    (
                        trigger,
                        format!("Loop retry after task review {}", Decision::NeedsChanges),
                        Some((**repair).clone()),
                    )
                }
                Stuck::Orphaned | Stuck::Stalled(_) | Stuck::Gate(_) => (
                    Trigger::WorkerStatus,
                    "Tried again after its worker's time ran out.".to_owned(),
                    None,
                ),
            })
        };
        let reasons = [
            (
                chosen.len() < tasks.len(),
                if tasks.iter().any(|at| matches!(self.stuck.get(at), Some(Stuck::Orphaned))) {
                    "orphaned_running_graph_conflict"
                } else if tasks.iter().any(|at| is_solitary(*at)) {
                    "graph_conflict_or_serial_task"
                } else {
                    "graph_conflict"
                },
            ),
            (self.barrier().is_some(), "cross_task_owner_serial_recovery"),
            (
                chosen.iter().any(|at| repair(*at).is_some_and(|it| it.repair_strategy.is_some())),
                "task_review_strategy_escalation",
            ),
        ];
        let held_back = self.held_back(reasons);
        let attempts: Vec<_> =
            chosen.iter().map(|&task| Attempt { task, retry: retry(task) }).collect();
        (!attempts.is_empty()).then_some(Work::Attempts { attempts, held_back })
    }

    /// Those of `reasons` that apply, and whether any task is left out because it has stalled.
    fn held_back(
        &self,
        reasons: impl IntoIterator<Item = (bool, &'static str)>,
    ) -> Vec<&'static str> {
        let has_stalled = self.stuck.values().any(|it| matches!(it, Stuck::Stalled(_)));
        let all = reasons.into_iter().chain([(has_stalled, "task_review_no_progress")]);
        all.filter_map(|(applies, reason)| applies.then_some(reason)).collect()
    }

    /// Once any repair has crossed tasks, a retry may be the rest of one.
    fn reaches_over(&self, at: usize) -> bool {
        !self.owners.is_empty()
            && matches!(self.stuck.get(&at), Some(Stuck::Retryable(_) | Stuck::Orphaned))
    }

    fn ready_tasks(&self) -> Option<Work> {
        self.attempts(
            &self.behind_barrier(self.schedule.ready.iter().copied()),
            &self.schedule.running,
        )
    }

    fn again(&self, is_due: fn(&Stuck) -> bool) -> Option<Work> {
        let due = self.stuck.iter().filter(|(_, stuck)| is_due(stuck)).map(|(at, _)| *at);
        // The prerequisite's own repair, retry or gate comes first.
        let due = due.filter(|at| !self.schedule.builds_on_unsettled(self.graph, *at));
        let live = self
            .schedule
            .running
            .iter()
            .copied()
            .filter(|at| matches!(self.stuck.get(at), Some(Stuck::Gate(_))));
        let running: Vec<_> = live.collect();
        let is_alone = running.iter().any(|at| !self.graph.tasks()[*at].parallelizable);
        self.attempts(&self.behind_barrier(due.filter(|_| !is_alone)), &running)
    }

    fn unreviewed(&self) -> impl Iterator<Item = usize> {
        let is_pending =
            |at: &usize| self.graph.tasks()[*at].review.is_none_or(|it| it == Decision::Pending);
        self.schedule.completed.iter().copied().filter(is_pending)
    }

    /// Reviews of owners, and of what a repair or retry builds on, go first. Others may share the batch.
    fn urgent_reviews(&self) -> Option<Work> {
        let again = self
            .stuck
            .iter()
            .filter(|(_, stuck)| matches!(stuck, Stuck::Retryable(_) | Stuck::Repairable(_)));
        let mut urgent = self.barrier().unwrap_or_default();
        urgent.extend(again.flat_map(|(at, _)| self.graph.prerequisites(*at)));
        let (first, others): (Vec<_>, Vec<_>) =
            self.unreviewed().partition(|at| urgent.contains(at));
        if first.is_empty() { None } else { self.reviews(&[first, others].concat()) }
    }

    fn reviews(&self, tasks: &[usize]) -> Option<Work> {
        let chosen = conflict_free(
            self.graph,
            Candidates { tasks, running: &self.schedule.running },
            |_| false,
        );
        let held_back = self.held_back([
            (chosen.len() < tasks.len(), "graph_conflict"),
            (chosen.iter().any(|at| self.lapsed.contains(at)), "task_review_evidence_refresh"),
        ]);
        (!chosen.is_empty())
            .then(|| Work::Reviews(chosen.into_iter().map(Scope::Task).collect(), held_back))
    }

    fn gate(&self) -> Option<Plan> {
        let reasons = self.stuck.values().filter_map(|stuck| match stuck {
            Stuck::Stalled(reason) | Stuck::Gate(reason) => Some(reason.as_str()),
            _ => None,
        });
        let reasons: Vec<_> = reasons.take(5).collect();
        if !reasons.is_empty() {
            return Some(Plan::Gate(reasons.join(" ")));
        }
        let open = (0..self.graph.tasks().len()).find(|at| !self.is_approved(*at))?;
        let why =
            self.schedule.waiting.iter().find(|(at, _)| *at == open).map_or("", |(_, why)| why);
        Some(Plan::Gate(format!(
            "{} cannot go on ({why}). See `ospec execute status`.",
            self.graph.tasks()[open].id
        )))
    }
}
