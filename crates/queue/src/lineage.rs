//! The graph of a task and its revisions.

use std::collections::BTreeMap;

use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::{Folder, Queue, QueueTransaction, Result, Selection, Task};

/// Every known attempt at one piece of work, seen from one of them.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lineage<A = Attempt> {
    queue: Name,
    requested_task_id: TaskId,
    /// The first attempt.
    pub root_task_id: TaskId,
    revision_round: usize,
    total_known_attempts: usize,
    /// The way from the first attempt to the one that was asked about.
    pub current_path: Vec<TaskId>,
    edges: Vec<Edge>,
    /// The attempts, in the order of their rounds.
    pub attempts: Vec<A>,
}

impl Lineage {
    /// The same graph, with more said about each attempt.
    pub fn map<A>(self, describe: impl FnMut(Attempt) -> A) -> Lineage<A> {
        Lineage {
            queue: self.queue,
            requested_task_id: self.requested_task_id,
            root_task_id: self.root_task_id,
            revision_round: self.revision_round,
            total_known_attempts: self.total_known_attempts,
            current_path: self.current_path,
            edges: self.edges,
            attempts: self.attempts.into_iter().map(describe).collect(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Edge {
    from: TaskId,
    to: TaskId,
    revision_round: u32,
    next_checkpoint: Option<String>,
}

/// One task of a lineage.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// Its id.
    pub task_id: TaskId,
    /// Its title.
    pub title: String,
    /// Its status.
    pub status: String,
    location: Folder,
    file: RelPath,
    revision_of: Option<TaskId>,
    /// Its round, which is 0 for the first attempt.
    pub revision_round: u32,
    /// What it was to do differently.
    pub revision_strategy: Option<String>,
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

const REVISIONS: Selection = Selection { name: "revisions-1", depends_on: Vec::new() };

fn is_revision(_: &View, _: Folder, task: &Task) -> bool {
    task.revision_of.is_some()
}

impl QueueTransaction<'_> {
    /// Keeps [`Queue::revisions`] quick, for readers, which cannot store what they work out.
    pub fn index_revisions(&mut self) -> Result<()> {
        self.refresh_selection(REVISIONS, is_revision)
    }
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

    /// The lineage of the task `id`, with every branch.
    pub fn lineage(&self, view: &View, id: &TaskId) -> Result<Lineage> {
        Ok(self.trace(view, self.find_in(view, id)?, self.revisions(view)?))
    }

    /// The lineage of the task `id` at the end of one of its runs, read from as few files as can be.
    pub fn lineage_after_run(&self, view: &View, id: &TaskId) -> Result<Lineage> {
        let (folder, task) = self.find_in(view, id)?;
        // A revision follows a finished run, so a task in its first run has none yet.
        let is_alone = task.revision_of.is_none()
            && task.fence.is_some_and(|fence| fence.0 == 1)
            && task.requeued_at.is_none();
        let revisions = if is_alone { Vec::new() } else { self.revisions(view)? };
        Ok(self.trace(view, (folder, task), revisions))
    }

    /// The tasks that revise another, oldest first.
    pub fn revisions(&self, view: &View) -> Result<Vec<(Folder, Task)>> {
        let at_rest = self.select(view, &REVISIONS, is_revision)?;
        let mut revisions: Vec<_> =
            at_rest.iter().filter_map(|id| self.find_in(view, id).ok()).collect();
        for folder in [Folder::Inbox, Folder::Active] {
            let tasks =
                self.each_task(view, folder)?.filter(|task| is_revision(view, folder, task));
            revisions.extend(tasks.map(|task| (folder, task)));
        }
        revisions.sort_by(|(_, a), (_, b)| a.id.cmp(&b.id));
        Ok(revisions)
    }

    fn trace(
        &self,
        view: &View,
        (folder, task): (Folder, Task),
        revisions: Vec<(Folder, Task)>,
    ) -> Lineage {
        let requested_task_id = task.id.clone();
        let line: Vec<_> =
            self.ancestors(view, &task).into_iter().rev().chain([(folder, task)]).collect();
        let current_path: Vec<_> = line.iter().map(|(_, task)| task.id.clone()).collect();
        let attempts = line
            .into_iter()
            .map(|(folder, task)| (task.id.clone(), self.attempt(view, folder, task)));
        let mut family: BTreeMap<_, _> = attempts.collect();
        // A revision is queued after its source, so one pass finds them all.
        for (folder, task) in revisions {
            if task.revision_of.as_ref().is_some_and(|of| family.contains_key(of)) {
                family.insert(task.id.clone(), self.attempt(view, folder, task));
            }
        }
        let mut attempts: Vec<_> = family.into_values().collect();
        attempts.sort_by_key(|attempt| attempt.revision_round);
        let edge = |attempt: &Attempt| {
            Some(Edge {
                from: attempt.revision_of.clone()?,
                to: attempt.task_id.clone(),
                revision_round: attempt.revision_round,
                next_checkpoint: attempt.revision_next_checkpoint.clone(),
            })
        };
        Lineage {
            queue: self.name.clone(),
            requested_task_id,
            root_task_id: current_path[0].clone(),
            revision_round: current_path.len() - 1,
            total_known_attempts: attempts.len(),
            current_path,
            edges: attempts.iter().filter_map(edge).collect(),
            attempts,
        }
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
            revision_strategy: task.member("revisionStrategy"),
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
