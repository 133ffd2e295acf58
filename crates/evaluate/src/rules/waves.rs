//! Which tasks may be built at the same time.

use loopgate_core::{Name, text};
use loopgate_taskgraph::{Hold, wave};
use serde::Serialize;

use crate::{Refusal, Run, Step, Task, TaskStatus};

/// A pending task that is not in the wave.
#[derive(Clone, Debug, Serialize)]
pub struct Held {
    /// The task.
    pub task: Name,
    /// What it waits for.
    pub reason: String,
}

impl Task {
    /// Whether the two could write one file. Rival variants may, since only one is ever merged.
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let are_rivals = self.variant.as_ref().zip(other.variant.as_ref()).is_some_and(|(a, b)| a != b);
        !are_rivals && self.scope.overlaps(&other.scope)
    }
}

impl Run {
    /// Whether `task` has work in a worktree that is still to be merged.
    pub(crate) fn holds_scope(&self, task: &Task) -> bool {
        self.parallel && !task.status.is_settled() && task.status != TaskStatus::Pending
    }

    fn admit_wave(&self) -> Result<(), Refusal> {
        match self.step {
            _ if !self.parallel => Err(self.refuse(
                "this run is serial: use `tp loop next`, or begin one with `tp loop init --parallel`",
            )),
            Step::Execute | Step::Evaluate | Step::Fix => Ok(()),
            step => Err(self.refuse(format!("there is no wave at {step}"))),
        }
    }

    /// The tasks whose builders are at work.
    pub fn building(&self) -> Vec<Name> {
        let places = (0..self.tasks().len()).filter(|at| self.is_building_in_wave(*at));
        places.map(|at| self.tasks()[at].id.clone()).collect()
    }

    fn at_work(&self) -> Vec<usize> {
        (0..self.tasks().len()).filter(|at| self.holds_scope(&self.tasks()[*at])).collect()
    }

    /// The places of the tasks that can be claimed now, and the pending tasks that cannot.
    pub fn wave(&self) -> Result<(Vec<usize>, Vec<Held>), Refusal> {
        self.admit_wave()?;
        let tasks = self.tasks();
        let pending = (0..tasks.len()).filter(|at| tasks[*at].status == TaskStatus::Pending);
        Ok(self.wave_among(pending))
    }

    fn wave_among(&self, pending: impl Iterator<Item = usize>) -> (Vec<usize>, Vec<Held>) {
        let tasks = self.tasks();
        let (free, waiting): (Vec<_>, Vec<_>) =
            pending.partition(|at| self.unmet(&tasks[*at]).next().is_none());
        let conflict = |a: usize, b: usize| tasks[a].conflicts_with(&tasks[b]);
        let wave = wave(free, &self.at_work(), usize::MAX, conflict);
        let needs = |at: usize| format!("it needs {}", text::listed(self.unmet(&tasks[at])));
        let overlaps = wave.held.into_iter().map(|(at, hold)| match hold {
            Hold::Conflict(other) => (at, format!("its scope overlaps that of {}", tasks[other].id)),
            Hold::Full => (at, "the wave is full".to_owned()),
        });
        let mut held: Vec<_> = waiting.into_iter().map(|at| (at, needs(at))).chain(overlaps).collect();
        held.sort();
        let held = held.into_iter().map(|(at, reason)| Held { task: tasks[at].id.clone(), reason });
        (wave.ready, held.collect())
    }

    /// The place of the task `id`, if it can be claimed, or claimed again.
    pub fn claimable(&self, id: &str) -> Result<usize, Refusal> {
        self.admit_wave()?;
        let at = self.position(id).ok_or_else(|| self.refuse(format!("there is no task {id:?}")))?;
        let obstacle = match self.tasks()[at].status {
            _ if self.is_building_in_wave(at) => None,
            TaskStatus::Pending => self.wave_among([at].into_iter()).1.pop().map(|held| held.reason),
            status => Some(format!("it is {status}")),
        };
        obstacle.map_or(Ok(at), |why| Err(self.refuse(format!("{id} cannot be claimed: {why}"))))
    }

    /// In a wave, turns to the first task that is built. Tells whether there was one.
    pub fn take_up_built(&mut self) -> bool {
        let built = self.tasks().iter().position(|task| task.status == TaskStatus::Built);
        let Some(at) = built.filter(|_| self.step == Step::Execute) else { return false };
        self.current_task = at;
        self.enter(Step::Evaluate);
        true
    }
}
