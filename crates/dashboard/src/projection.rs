//! The projection, with the keys that scripts written for Taskforce Loop Engineering read.

use std::collections::BTreeMap;

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_queue::Folder;
use loopgate_todo::{Agent, Id, Number, Packet, Parked};
use serde::{Deserialize, Serialize};

use crate::actions::ActionRow;
use crate::ledger::{Step, affirms};
use crate::projects::Project;
use crate::queues::{QueueSurvey, Scheduler};
use crate::reading::Warning;
use crate::todos::TodoRow;
use crate::{Goal, Run, Shown, State, Survey};

/// The version of the projection's format.
pub const SCHEMA_VERSION: &str = "1.0.0";
/// How long a workspace may be quiet before it is stale.
pub const DEFAULT_MAX_AGE_SECONDS: u64 = 3600;

/// Narrows the todos, tasks and actions. Totals stay whole.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// Only what mentions this, in any case. A secret mentions nothing.
    #[serde(rename = "q")]
    pub query: String,
    /// Only what is in this state, unless it is empty.
    pub state: String,
}

impl Filter {
    pub(crate) fn admits(&self, state: State) -> bool {
        self.state.is_empty() || self.state == state.as_str()
    }
}

#[derive(Serialize)]
struct Projection<'a> {
    schema_version: &'static str,
    generated_at: Timestamp,
    source: Source<'a>,
    health: Soundness<'a>,
    overview: Overview,
    projects: &'a [Project],
    queues: Vec<QueueEntry<'a>>,
    todos: Vec<&'a TodoRow>,
    agents: Vec<&'a Agent>,
    handoffs: Vec<&'a Packet>,
    gates: Vec<Gate<'a>>,
    actions: Vec<&'a ActionRow>,
    execution_steps: &'a [Step],
    production_evidence: Option<&'a Unknown>,
    cost: Cost<'a>,
    board: Shown,
    ospec_goals: &'a [Goal],
    taskplane_runs: &'a [Run],
}

#[derive(Serialize)]
struct Source<'a> {
    root: &'a str,
    read_only: bool,
    newest_artifact_at: Option<Timestamp>,
    freshness_seconds: Option<u64>,
}

#[derive(Serialize)]
struct Soundness<'a> {
    status: &'static str,
    warnings: &'a [Warning],
}

#[derive(Serialize)]
struct Health<'a> {
    schema_version: &'static str,
    read_only: bool,
    stale: bool,
    freshness_seconds: Option<u64>,
    #[serde(flatten)]
    soundness: Soundness<'a>,
}

#[derive(Serialize)]
struct Overview {
    counts: BTreeMap<State, usize>,
    queue_count: usize,
    project_count: usize,
    todo_count: usize,
    action_count: usize,
    step_count: usize,
    reconciliation_required_steps: usize,
    production_trust: &'static str,
}

#[derive(Serialize)]
struct QueueEntry<'a> {
    id: &'a Name,
    counts: BTreeMap<State, usize>,
    tasks: Vec<TaskEntry<'a>>,
    scheduler: Option<&'a Scheduler>,
    source_version: u32,
}

#[derive(Serialize)]
struct TaskEntry<'a> {
    id: &'a TaskId,
    title: &'a str,
    state: State,
    queue: &'a Name,
    location: Folder,
    project_id: Option<&'a Opaque>,
    owner: Option<String>,
    gate: Option<&'a Opaque>,
    next_wake: (),
    next_action: (),
    risk: Option<&'a Opaque>,
    evidence_links: [RelPath; 1],
    updated_at: Option<Timestamp>,
}

#[derive(Serialize)]
struct Gate<'a> {
    todo_id: &'a Id,
    state: State,
    gate: Option<&'a Parked>,
    next_action: Option<&'static str>,
}

#[derive(Serialize)]
struct Cost<'a> {
    quotas: &'a BTreeMap<String, Number>,
    requested_total: Opaque,
}

fn counts(states: impl Iterator<Item = State>) -> BTreeMap<State, usize> {
    let mut counts: BTreeMap<_, _> = State::ALL.iter().map(|state| (*state, 0)).collect();
    states.for_each(|state| *counts.entry(state).or_default() += 1);
    counts
}

impl QueueSurvey<'_> {
    fn states(&self) -> impl Iterator<Item = State> {
        self.tasks
            .iter()
            .filter(|(task, _)| task.folder != Folder::Canceled)
            .map(|(_, state)| *state)
    }

    fn entries(&self) -> impl Iterator<Item = TaskEntry<'_>> {
        let tasks = self.tasks.iter().filter(|(task, _)| task.folder != Folder::Canceled);
        tasks.map(|&(task, state)| TaskEntry {
            id: &task.id,
            title: &task.title,
            state,
            queue: self.queue.name(),
            location: task.folder,
            project_id: task.project_id.as_ref(),
            owner: task.lease.as_ref().map(|lease| format!("process {}", lease.owner.pid)),
            gate: task.gate.as_ref(),
            next_wake: (),
            next_action: (),
            risk: task.risk.as_ref(),
            evidence_links: [self.queue.layout().task(task.folder, &task.id)],
            updated_at: task.updated_at,
        })
    }
}

impl Survey<'_> {
    /// Everything, narrowed by `filter`.
    pub fn projection(&self, filter: &Filter) -> Shown {
        let (plane, ledger) = (&self.plane, &self.ledger);
        let mut handoffs: Vec<_> = plane.stored.handoffs().collect();
        handoffs.sort_by_key(|packet| packet.created_at);
        let waits = [
            State::Parked,
            State::WaitingForHuman,
            State::WaitingForExternalCondition,
            State::TimedOutOrEscalated,
        ];
        let gates = plane.todos.iter().filter(|todo| waits.contains(&todo.state));
        let requested = plane.todos.iter().fold(0.0, |sum, todo| sum + todo.cost.amount.get());
        self.redactor.show(&Projection {
            schema_version: SCHEMA_VERSION,
            generated_at: self.now,
            source: self.source(),
            health: self.soundness(false),
            overview: self.overview(),
            projects: &self.projects,
            queues: self.queues.iter().map(|queue| self.queue_entry(queue, filter)).collect(),
            todos: self.todo_rows(filter).collect(),
            agents: plane.stored.agents().collect(),
            handoffs,
            gates: gates
                .map(|todo| Gate {
                    todo_id: &todo.id,
                    state: todo.state,
                    gate: todo.gate.as_ref(),
                    next_action: todo.next_action,
                })
                .collect(),
            actions: self
                .actions
                .iter()
                .filter(|row| self.passes(filter, row.state, row))
                .collect(),
            execution_steps: &ledger.steps,
            production_evidence: ledger.evidence.as_ref(),
            // Through its text, so that a whole sum has no decimal point.
            cost: Cost {
                quotas: &plane.stored.quotas,
                requested_total: serde_json::from_str(&requested.to_string()).unwrap_or_default(),
            },
            board: self.board(),
            ospec_goals: &self.goals,
            taskplane_runs: &self.runs,
        })
    }

    /// The todo, or else the task, with this id.
    pub fn item(&self, id: &str, filter: &Filter) -> Option<Shown> {
        self.todo(id, filter).or_else(|| {
            let mut tasks = self.queues.iter().flat_map(QueueSurvey::entries);
            let task =
                tasks.find(|task| task.id.as_str() == id && self.passes(filter, task.state, task));
            task.map(|task| self.redactor.show(&task))
        })
    }

    /// Whether all is readable and something has changed within `max_age_seconds`, and the report.
    pub fn health(&self, max_age_seconds: u64) -> (bool, Shown) {
        let freshness_seconds = self.source().freshness_seconds;
        let stale = freshness_seconds.is_some_and(|age| age > max_age_seconds);
        let soundness = self.soundness(stale);
        let health = Health {
            schema_version: SCHEMA_VERSION,
            read_only: true,
            stale,
            freshness_seconds,
            soundness,
        };
        (!stale && self.warnings.is_empty(), self.redactor.show(&health))
    }

    pub(crate) fn todo(&self, id: &str, filter: &Filter) -> Option<Shown> {
        self.todo_rows(filter)
            .find(|todo| todo.id.as_str() == id)
            .map(|todo| self.redactor.show(todo))
    }

    pub(crate) fn todo_rows(&self, filter: &Filter) -> impl Iterator<Item = &TodoRow> {
        self.plane.todos.iter().filter(|todo| self.passes(filter, todo.state, todo))
    }

    fn passes(&self, filter: &Filter, state: State, item: &impl Serialize) -> bool {
        filter.admits(state)
            && (filter.query.is_empty()
                || self.redactor.show(item).mentions(&filter.query.to_lowercase()))
    }

    fn queue_entry<'a>(&self, queue: &'a QueueSurvey<'_>, filter: &Filter) -> QueueEntry<'a> {
        let mut tasks: Vec<_> =
            queue.entries().filter(|task| self.passes(filter, task.state, task)).collect();
        tasks.sort_by_key(|task| task.id);
        QueueEntry {
            id: queue.queue.name(),
            counts: counts(queue.states()),
            tasks,
            scheduler: queue.scheduler.as_ref(),
            source_version: 1,
        }
    }

    fn soundness(&self, is_stale: bool) -> Soundness<'_> {
        let status = if is_stale || !self.warnings.is_empty() { "degraded" } else { "ok" };
        Soundness { status, warnings: &self.warnings }
    }

    fn source(&self) -> Source<'_> {
        let tasks = self.queues.iter().flat_map(|queue| &queue.tasks);
        let newest = (tasks.map(|(task, _)| task.updated_at))
            .chain([self.plane.stored.updated_at])
            .chain(self.plane.todos.iter().map(|todo| Some(todo.updated_at)))
            .chain(self.actions.iter().map(|action| Some(action.updated_at)))
            .chain(self.ledger.steps.iter().map(|step| step.updated_at))
            .chain(self.goals.iter().map(|goal| goal.updated_at))
            .chain(self.runs.iter().map(|run| run.updated_at))
            .max()
            .flatten();
        Source {
            root: self.workspace.root().as_str(),
            read_only: true,
            newest_artifact_at: newest,
            freshness_seconds: newest.map(|at| self.now.since(at).0 / 1000),
        }
    }

    fn overview(&self) -> Overview {
        let todos = self.plane.todos.iter().map(|todo| todo.state);
        let steps = &self.ledger.steps;
        Overview {
            counts: counts(todos.chain(self.queues.iter().flat_map(QueueSurvey::states))),
            queue_count: self.queues.len(),
            project_count: self.projects.len(),
            todo_count: self.plane.todos.len(),
            action_count: self.actions.len(),
            step_count: steps.len(),
            reconciliation_required_steps: steps
                .iter()
                .filter(|step| step.state == Some(State::ReconciliationRequired))
                .count(),
            production_trust: match &self.ledger.evidence {
                Some(evidence) if affirms(evidence, "passed") => "passed",
                Some(_) => "failed",
                None => "not_generated",
            },
        }
    }
}
