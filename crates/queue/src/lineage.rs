//! The graph of a task and its revisions.

use std::collections::BTreeMap;

use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::{Folder, Queue, Result, Task};

/// Every known attempt at one piece of work, seen from one of them.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lineage {
    queue: Name,
    requested_task_id: TaskId,
    root_task_id: TaskId,
    revision_round: usize,
    total_known_attempts: usize,
    current_path: Vec<TaskId>,
    edges: Vec<Edge>,
    attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Edge {
    from: TaskId,
    to: TaskId,
    revision_round: u32,
    next_checkpoint: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Attempt {
    task_id: TaskId,
    title: String,
    status: String,
    location: Folder,
    file: RelPath,
    revision_of: Option<TaskId>,
    revision_round: u32,
    revision_source_run: Option<RelPath>,
    revision_request_path: Option<RelPath>,
    revision_next_checkpoint: Option<String>,
    revision_goals: u32,
    enqueued_at: Option<Timestamp>,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    attempts: u32,
    run: Option<Run>,
}

#[derive(Clone, Debug, Serialize)]
struct Run {
    path: RelPath,
    readable: bool,
    #[serde(flatten)]
    digest: Option<RunDigest>,
}

/// The members of a run record that a lineage repeats.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunDigest {
    run_id: String,
    status: String,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    checkpoints: Option<Files>,
    acceptance_reviews: Option<Reviews>,
    final_judgement: Option<Verdict>,
    revision_request: Option<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Files {
    count: usize,
    files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Reviews {
    count: usize,
    accepted: usize,
    revise: usize,
    blocked: usize,
    files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    outcome: String,
    requires_human_gate: bool,
    reasons: Vec<String>,
    next_actions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    path: String,
    status: String,
    goals: usize,
    next_checkpoint: Option<String>,
}

impl Queue {
    /// The tasks that `task` revises, nearest first, each with its folder.
    pub fn ancestors(&self, view: &View, task: &Task) -> Vec<(Folder, Task)> {
        let mut ancestors = Vec::<(Folder, Task)>::new();
        let mut parent = task.revision_of.clone();
        while let Some(id) =
            parent.filter(|id| *id != task.id && ancestors.iter().all(|(_, seen)| seen.id != *id))
        {
            let Ok(found) = self.find_in(view, &id) else { break };
            parent = found.1.revision_of.clone();
            ancestors.push(found);
        }
        ancestors
    }

    /// The lineage of the task `id` at the end of one of its runs, as `view` shows it.
    pub fn lineage_after_run(&self, view: &View, id: &TaskId) -> Result<Lineage> {
        let (folder, task) = self.find_in(view, id)?;
        // A revision follows a finished run, so a task in its first run has none yet.
        let is_alone = task.revision_of.is_none()
            && task.fence.is_some_and(|fence| fence.0 == 1)
            && task.requeued_at.is_none();
        let line: Vec<_> =
            self.ancestors(view, &task).into_iter().rev().chain([(folder, task)]).collect();
        let current_path: Vec<_> = line.iter().map(|(_, task)| task.id.clone()).collect();
        let attempts = line
            .into_iter()
            .map(|(folder, task)| (task.id.clone(), self.attempt(view, folder, task)));
        let mut family: BTreeMap<_, _> = attempts.collect();
        if !is_alone {
            self.add_descendants(view, &current_path[0], &mut family)?;
        }
        let edge = |attempt: &Attempt| {
            Some(Edge {
                from: attempt.revision_of.clone()?,
                to: attempt.task_id.clone(),
                revision_round: attempt.revision_round,
                next_checkpoint: attempt.revision_next_checkpoint.clone(),
            })
        };
        Ok(Lineage {
            queue: self.name.clone(),
            requested_task_id: id.clone(),
            root_task_id: current_path[0].clone(),
            revision_round: current_path.len() - 1,
            total_known_attempts: family.len(),
            current_path,
            edges: family.values().filter_map(edge).collect(),
            attempts: family.into_values().collect(),
        })
    }

    /// A revision is queued after its source, so one pass over the later tasks finds them all.
    fn add_descendants(
        &self,
        view: &View,
        root: &TaskId,
        family: &mut BTreeMap<TaskId, Attempt>,
    ) -> Result<()> {
        let mut later = BTreeMap::new();
        for &folder in Folder::ALL {
            let names = view.names(&self.layout.folder(folder))?;
            let ids = names
                .iter()
                .filter(|name| name.as_str() > root.as_str())
                .filter_map(|name| name.parse::<TaskId>().ok());
            later.extend(ids.map(|id| (id, folder)));
        }
        for (id, folder) in later {
            let task = self.read(view, folder, &id).ok().flatten();
            if let Some(task) = task
                .filter(|task| task.revision_of.as_ref().is_some_and(|of| family.contains_key(of)))
            {
                family.insert(id, self.attempt(view, folder, task));
            }
        }
        Ok(())
    }

    fn attempt(&self, view: &View, location: Folder, task: Task) -> Attempt {
        let run = |path: RelPath| {
            let digest = view.get(&path).ok().flatten();
            Run { path, readable: digest.is_some(), digest }
        };
        Attempt {
            location,
            file: self.layout.task(location, &task.id),
            revision_round: task.member("revisionRound").unwrap_or(0),
            revision_source_run: task.member("revisionSourceRun"),
            revision_request_path: task.member("revisionRequestPath"),
            revision_next_checkpoint: task.member("revisionNextCheckpoint"),
            revision_goals: task.member("revisionGoals").unwrap_or(0),
            enqueued_at: task.enqueued_at,
            started_at: task.started_at,
            finished_at: task.finished_at,
            attempts: task.attempts.unwrap_or(0),
            run: task.run_path.map(run),
            revision_of: task.revision_of,
            task_id: task.id,
            title: task.title,
            status: task.status,
        }
    }
}
