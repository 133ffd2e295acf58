//! Which tasks may start, and which of them together.

use loopgate_change::Result;
use loopgate_harness::ReviewGating;
use loopgate_papers::{Decision, TaskGraph, TaskStatus};
use loopgate_taskgraph::wave;

use crate::Goal;

/// Each candidate is compared with each that is taken, so a huge graph is looked at only this far.
const WIDEST_BATCH: usize = 64;

/// Where each task stands, by its place in the graph.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Those that may start, each taken by itself.
    pub ready: Vec<usize>,
    /// Those of them that may start together.
    pub dispatchable: Vec<usize>,
    /// Those that a worker has.
    pub running: Vec<usize>,
    /// Those that are blocked or need context.
    pub blocked: Vec<usize>,
    /// Those that are done, reviewed or not.
    pub completed: Vec<usize>,
    /// The blocked ones that no longer hold up their dependents.
    pub deferred: Vec<usize>,
    /// The pending ones that may not start, each with a reason code.
    pub waiting: Vec<(usize, String)>,
}

/// Tasks that could be worked on, and those that are.
#[derive(Clone, Copy)]
pub(crate) struct Candidates<'a> {
    pub(crate) tasks: &'a [usize],
    pub(crate) running: &'a [usize],
}

/// As many of the candidates as share no file, in the order given.
///
/// Those that are `solitary` go alone, and only when nothing else can.
pub(crate) fn conflict_free(
    graph: &TaskGraph,
    candidates: Candidates,
    solitary: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let Candidates { tasks, running } = candidates;
    let together = tasks.iter().copied().filter(|at| !solitary(*at)).take(WIDEST_BATCH * 2);
    let batch =
        wave(together, running, WIDEST_BATCH + running.len(), |a, b| graph.conflicts(a, b)).ready;
    let alone = tasks.iter().copied().find(|at| solitary(*at) && running.is_empty());
    if batch.is_empty() { Vec::from_iter(alone) } else { batch }
}

impl Schedule {
    pub(crate) fn of(graph: &TaskGraph, deferred: Vec<usize>, gating: ReviewGating) -> Self {
        let tasks = graph.tasks();
        let having = |wanted: fn(TaskStatus) -> bool| {
            (0..tasks.len()).filter(|at| wanted(tasks[*at].status)).collect()
        };
        let mut schedule = Self {
            running: having(|status| status == TaskStatus::InProgress),
            blocked: having(|status| {
                matches!(status, TaskStatus::Blocked | TaskStatus::NeedsContext)
            }),
            completed: having(TaskStatus::is_done),
            deferred,
            ..Self::default()
        };
        for at in (0..tasks.len()).filter(|at| tasks[*at].status == TaskStatus::Pending) {
            match schedule.obstacle(graph, at, gating) {
                Some(reason) => schedule.waiting.push((at, reason)),
                None => schedule.ready.push(at),
            }
        }
        let candidates = Candidates { tasks: &schedule.ready, running: &schedule.running };
        schedule.dispatchable = conflict_free(graph, candidates, |at| !tasks[at].parallelizable);
        schedule
    }

    /// Why nothing may be built on the task at `needed` yet.
    fn hold(&self, graph: &TaskGraph, needed: usize, gating: ReviewGating) -> Option<String> {
        let task = &graph.tasks()[needed];
        let review = task.review.unwrap_or(Decision::Pending);
        let is_trusted = review.is_approved()
            || (gating == ReviewGating::Optimistic && review == Decision::Pending);
        match task.status.is_done() {
            _ if self.deferred.contains(&needed) => None,
            false => Some(format!("waiting_for:{}", task.id)),
            true => (!is_trusted).then(|| format!("waiting_for_task_review:{}", task.id)),
        }
    }

    fn obstacle(&self, graph: &TaskGraph, at: usize, gating: ReviewGating) -> Option<String> {
        let holds_up = |needed: &usize| self.hold(graph, *needed, gating);
        graph.dependencies(at).iter().find_map(holds_up).or_else(|| self.clash(graph, at))
    }

    /// Whether the task at `at` builds on one that is rejected or has been reopened.
    ///
    /// A missing review does not count, since it may be waiting for this very task to end.
    pub(crate) fn builds_on_unsettled(&self, graph: &TaskGraph, at: usize) -> bool {
        let holds_up = |needed: usize| self.hold(graph, needed, ReviewGating::Optimistic).is_some();
        graph.prerequisites(at).into_iter().any(holds_up)
    }

    pub(crate) fn clash(&self, graph: &TaskGraph, at: usize) -> Option<String> {
        let tasks = graph.tasks();
        let clashes = |other: usize| {
            graph.conflicts(at, other) || !(tasks[at].parallelizable && tasks[other].parallelizable)
        };
        let rival = self.running.iter().find(|other| **other != at && clashes(**other))?;
        Some(format!("conflicts_with_running:{}", tasks[*rival].id))
    }
}

impl Goal {
    /// Where each task stands. Reconcile first, so that the graph's reviews are true.
    pub fn schedule(&self) -> Result<Schedule> {
        let Some(graph) = self.graph()? else { return Ok(Schedule::default()) };
        let mut deferred = Vec::new();
        for (at, task) in
            graph.tasks().iter().enumerate().filter(|(_, task)| task.status == TaskStatus::Blocked)
        {
            let is_deferred = self
                .blocker_of(&task.id)?
                .is_some_and(|it| it.deferred_to_final_review == Some(true));
            deferred.extend(is_deferred.then_some(at));
        }
        let gating = if self.has_loop()? {
            self.config()?.efficiency.review_gating
        } else {
            ReviewGating::Strict
        };
        Ok(Schedule::of(&graph, deferred, gating))
    }

    pub(super) fn obstacle_to_retry(&self, at: usize) -> Result<Option<String>> {
        Ok(self.schedule()?.obstacle(&*self.tasks()?, at, ReviewGating::Optimistic))
    }
}
