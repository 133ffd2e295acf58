//! `task-graph.json`, which a controller writes by hand and the loop keeps up to date.

mod conflict;
mod flaws;
mod loose;
mod mark;
mod stored;
mod task;

use std::collections::HashSet;
use std::sync::OnceLock;

use foldhash::HashMap;
use loopgate_core::json::JsonError;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Map, Value, json};

use self::conflict::Footprint;
pub use self::flaws::Flaw;
pub use self::mark::Mark;
use self::stored::Stored;
pub use self::task::{GraphFile, NewTask, Task};
use self::task::{Slips, text, texts};
use crate::hash::Sorted;
use crate::{Decision, GraphStatus, TaskStatus, hash, paths, plain_order};

/// A goal's tasks, known by their index. A method panics if it is given an index of no task.
///
/// It serializes as it was read, with the edits and the present [`Self::status`].
#[derive(Clone, Debug)]
pub struct TaskGraph {
    /// The file's object. If `tasks` is a list, its members are in `stored`.
    top: Value,
    stored: Vec<Stored>,
    tasks: Vec<Task>,
    slips: Vec<Slips>,
    positions: HashMap<String, usize>,
    dependencies: Vec<Vec<usize>>,
    direct_dependents: Vec<Vec<usize>>,
    footprints: Vec<OnceLock<Footprint>>,
    /// No setter changes what enters it.
    planning_hash: OnceLock<String>,
}

impl TaskGraph {
    /// Reads any JSON object. What is wrong within it is left to [`Self::flaws`].
    pub fn parse(bytes: &[u8]) -> Result<Self, JsonError> {
        let (top, tasks) = stored::split(bytes)?;
        Self::link(top, tasks).map_err(|cause| stored::explain(bytes, cause))
    }

    fn link(top: Value, stored: Vec<Stored>) -> serde_json::Result<Self> {
        let (mut tasks, mut slips) =
            (Vec::with_capacity(stored.len()), Vec::with_capacity(stored.len()));
        for read in stored.iter().map(Task::read) {
            let (task, its_slips) = read?;
            tasks.push(task);
            slips.push(its_slips);
        }
        // Backwards, so that of tasks with one id the first counts.
        let positions: HashMap<_, _> =
            tasks.iter().enumerate().rev().map(|(index, task)| (task.id.clone(), index)).collect();
        let mut dependencies = vec![Vec::new(); tasks.len()];
        let mut direct_dependents = dependencies.clone();
        for (index, task) in tasks.iter().enumerate() {
            for &other in task.depends_on.iter().filter_map(|id| positions.get(id)) {
                if direct_dependents[other].last() != Some(&index) {
                    direct_dependents[other].push(index);
                    dependencies[index].push(other);
                }
            }
        }
        let footprints = vec![OnceLock::new(); tasks.len()];
        let planning_hash = OnceLock::new();
        Ok(Self {
            top,
            stored,
            tasks,
            slips,
            positions,
            dependencies,
            direct_dependents,
            footprints,
            planning_hash,
        })
    }

    /// The tasks, as ordered in the file.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The index of the task with this id.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// The task with this id.
    pub fn task(&self, id: &str) -> Option<&Task> {
        self.position(id).map(|index| &self.tasks[index])
    }

    /// The tasks on which `task` depends directly, each once, as written.
    pub fn dependencies(&self, task: usize) -> &[usize] {
        &self.dependencies[task]
    }

    /// The tasks on which `task` depends, directly or through others, lowest first.
    pub fn prerequisites(&self, task: usize) -> Vec<usize> {
        reach(&self.dependencies, task)
    }

    /// The tasks that depend on `task`, directly or through others, lowest first.
    pub fn dependents(&self, task: usize) -> Vec<usize> {
        reach(&self.direct_dependents, task)
    }

    /// Sets the status of a task. Its review stays as it is.
    pub fn set_status(&mut self, task: usize, status: TaskStatus) {
        self.tasks[task].status = status;
        self.slips[task].status = None;
        self.stored[task].edit(|it| drop(it.insert("status".to_owned(), status.as_str().into())));
    }

    /// Records the decision of a task's review, and the path of the review in the goal.
    pub fn set_review(&mut self, task: usize, decision: Decision, artifact: &str) {
        self.tasks[task].review = Some(decision);
        self.stored[task].edit(|members| {
            let review = members.entry("review").or_insert(Value::Null);
            if !review.is_object() {
                *review = Map::new().into();
            }
            review["decision"] = decision.as_str().into();
            review["review_artifact"] = artifact.into();
        });
    }

    /// Adds a task at the end.
    pub fn push(&mut self, task: NewTask) {
        let (mut top, mut stored) = (self.top.take(), std::mem::take(&mut self.stored));
        top["tasks"] = json!([]);
        stored.push(Stored::of(&task.into_stored()));
        *self = Self::link(top, stored).expect("each of these tasks has been read before");
    }

    /// The status that follows from the tasks, whatever the file said.
    pub fn status(&self) -> GraphStatus {
        Mark::overall(self.tasks.iter().map(Mark::from))
    }

    /// The `contract_version`, or else the `version`, or else nothing.
    pub fn contract(&self) -> &str {
        text(&self.top["contract_version"]).or_else(|| text(&self.top["version"])).unwrap_or("")
    }

    /// The optional steps that the graph allows for.
    pub fn optional_steps(&self) -> Vec<String> {
        texts(&self.top["optional_steps"]).map(str::to_owned).collect()
    }

    /// The rules that bind every task.
    pub fn global_constraints(&self) -> Vec<String> {
        texts(&self.top["global_constraints"]).map(str::to_owned).collect()
    }

    /// The targets of all tasks, as a `targetFiles` list.
    pub fn all_targets(&self) -> Vec<String> {
        paths::targets(self.tasks.iter().flat_map(|task| &task.target_files))
    }

    /// The hash of the plan, which no status, review or final repair task enters.
    pub fn planning_hash(&self) -> String {
        let plan = |(task, stored): (&Task, _)| {
            let is_planned = !task.id.starts_with("repair-final-");
            is_planned.then(|| Sorted::Unread(Stored::text(stored), &["status", "review"]))
        };
        let work_out = || {
            hash::compact(&Sorted::without(&self.top, &["status"], |key, member| {
                if key == "tasks" && member.is_array() {
                    Sorted::List(self.tasks.iter().zip(&self.stored).filter_map(plan).collect())
                } else {
                    Sorted::Whole(member)
                }
            }))
        };
        self.planning_hash.get_or_init(work_out).clone()
    }

    /// The [`Self::planning_hash`], if it has been worked out or recalled.
    pub fn known_planning_hash(&self) -> Option<&str> {
        self.planning_hash.get().map(String::as_str)
    }

    /// Takes `hash` for the [`Self::planning_hash`]. It must come from a graph with the same bytes.
    pub fn recall_planning_hash(&mut self, hash: String) {
        self.planning_hash = hash.into();
    }

    /// The bytes of its file, which has no final newline.
    pub fn render(&self) -> Vec<u8> {
        let tasks: usize = self.stored.iter().map(|it| it.text().len() + ",\n    ".len()).sum();
        let mut bytes = Vec::with_capacity(tasks + (4 << 10));
        serde_json::to_writer_pretty(&mut bytes, self).expect("a graph has a JSON form");
        bytes
    }

    /// The `reviewContextHash` of a task's review.
    pub fn task_context_hash(
        &self,
        task: usize,
        snapshot_hash: &str,
        regression_ids: &[String],
    ) -> String {
        let stored = self.stored[task].value();
        let documents = Vec::from_iter(texts(&stored["documentation_updates"]));
        let task = &self.tasks[task];
        let mut regression_ids = Vec::from_iter(regression_ids);
        regression_ids.sort_by(|a, b| plain_order(a, b));
        hash::compact(&json!({
            "contract": self.contract(),
            "task": {
                "id": task.id,
                "title": task.title,
                "targetFiles": task.target_files,
                "verificationCommands": task.verification_commands,
                "expectedResult": task.expected_result,
                "context": task.context,
                "interfaces": task.interfaces,
                "documentationUpdates": documents,
            },
            "targetSnapshotHash": snapshot_hash,
            "regressionTaskIds": regression_ids,
        }))
    }
}

impl Serialize for TaskGraph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut file = serializer.serialize_map(None)?;
        for (key, value) in self.top.as_object().into_iter().flatten() {
            match key.as_str() {
                "status" => file.serialize_entry(key, &self.status())?,
                "tasks" if value.is_array() => file.serialize_entry(key, &self.stored)?,
                _ => file.serialize_entry(key, value)?,
            }
        }
        if self.top.get("status").is_none() {
            file.serialize_entry("status", &self.status())?;
        }
        file.end()
    }
}

/// Whether `c` may be in a task's id.
pub(crate) fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | ':' | '-')
}

/// All that `edges` lead to from `start`, but for itself. A graph with flaws is walked too.
fn reach(edges: &[Vec<usize>], start: usize) -> Vec<usize> {
    let (mut seen, mut open) = (HashSet::new(), vec![start]);
    while let Some(next) = open.pop() {
        open.extend(edges[next].iter().filter(|other| **other != start && seen.insert(**other)));
    }
    let mut found = Vec::from_iter(seen);
    found.sort_unstable();
    found
}
