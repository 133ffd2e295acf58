//! The run records of tasks that had a worktree, whichever program wrote them.

use std::collections::HashSet;

use loopgate_check::CommandResult;
use loopgate_core::json::Opaque;
use loopgate_core::text::counted;
use loopgate_core::{Name, RelPath, RunId, TaskId, Timestamp};
use loopgate_proof::Site;
use loopgate_worktree::{CommitId, Inspection, TreeId};
use serde::{Deserialize, Serialize};

use crate::{Landing, LandingError, Outline, Report, Result, Which};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    run_id: RunId,
    task_id: TaskId,
    #[serde(default)]
    title: String,
    status: String,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    task_path: Option<String>,
    worktree: Option<RecordedWorktree>,
    verification: Option<Vec<Verification>>,
}

#[derive(Deserialize)]
struct RecordedWorktree {
    path: Option<String>,
    branch: Option<String>,
    head: Option<String>,
    setup: Option<CommandResult>,
    inspection: Option<Inspection>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Verification {
    pub(crate) cmd: String,
    pub(crate) result: CommandResult,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Run {
    pub(crate) file: RelPath,
    pub(crate) run_id: RunId,
    pub(crate) queue: Name,
    pub(crate) task_id: TaskId,
    pub(crate) title: String,
    pub(crate) status: String,
    started_at: Option<Timestamp>,
    pub(crate) finished_at: Option<Timestamp>,
    task_path: Option<String>,
    pub(crate) worktree: RunWorktree,
    verification: Vec<Check>,
    pub(crate) verify_ok: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunWorktree {
    pub(crate) path: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) head: Option<CommitId>,
    pub(crate) dirty: bool,
    setup_exit_code: Option<i32>,
    status_short: String,
    #[serde(flatten)]
    changes: Changes,
}

/// What git lists of a change.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Changes {
    pub(crate) diff_stat: String,
    pub(crate) diff_name_status: String,
    pub(crate) untracked: String,
}

impl From<&Inspection> for Changes {
    fn from(seen: &Inspection) -> Self {
        Self {
            diff_stat: seen.diff_stat.clone(),
            diff_name_status: seen.diff_name_status.clone(),
            untracked: seen.untracked.clone(),
        }
    }
}

impl Changes {
    pub(crate) fn describe(&self, outline: Outline) -> Outline {
        outline.fact("changes", &self.diff_stat).fact("new files", &self.untracked)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    cmd: String,
    exit_code: i32,
    timed_out: bool,
}

/// The members with which every file about a run begins.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct About {
    version: u32,
    source_run_file: RelPath,
    #[serde(flatten)]
    pub(crate) run: Run,
}

impl Run {
    pub(crate) fn about(&self) -> About {
        About { version: 1, source_run_file: self.file.clone(), run: self.clone() }
    }

    pub(crate) fn describe(&self, state: impl std::fmt::Display) -> Outline {
        let check = |check: &Check| format!("{} (exit {})", check.cmd, check.exit_code);
        Outline::new(&self.task_id, state, true)
            .fact("title", &self.title)
            .fact("run", format_args!("{} ({})", self.file, self.status))
            .each("worktree", &self.worktree.path)
            .each("branch", &self.worktree.branch)
            .each("check", self.verification.iter().map(check))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    queue: Name,
    inspected_runs: usize,
    worktrees: Vec<Run>,
}

impl Report for Listing {
    fn outline(&self) -> Outline {
        let line = |run: &Run| {
            format!(
                "{} ({}) {}",
                run.task_id,
                run.status,
                run.worktree.path.as_deref().unwrap_or("")
            )
        };
        Outline::new(&self.queue, counted(self.inspected_runs, "run"), true)
            .each("task", self.worktrees.iter().map(line))
    }
}

#[derive(Serialize)]
struct Inspected {
    #[serde(flatten)]
    run: Run,
    raw: Option<Opaque>,
}

impl Report for Inspected {
    fn outline(&self) -> Outline {
        self.run.worktree.changes.describe(self.run.describe(&self.run.status))
    }
}

impl Landing<'_> {
    /// The latest runs that had a worktree, as they were recorded.
    pub fn list(&self, limit: usize) -> Result<impl Report + use<>> {
        let worktrees: Vec<_> = self.runs(&Which::default())?.take(limit).collect();
        Ok(Listing { queue: self.name(), inspected_runs: worktrees.len(), worktrees })
    }

    /// One such run, with its whole record.
    pub fn inspect(&self, which: &Which) -> Result<impl Report + use<>> {
        let run = self.find(which)?;
        Ok(Inspected { raw: self.queue.view()?.get(&run.file)?, run })
    }

    /// The runs that fit, newest first. Each is read only when it is asked for.
    pub(crate) fn runs(&self, which: &Which) -> Result<impl Iterator<Item = Run>> {
        let (view, folder) = (self.queue.view()?, self.queue.layout().runs());
        let mut names = view.names(&folder)?;
        // A run is named after its task, which spares reading the others.
        let ids = [which.run.as_ref().map(RunId::as_str), which.task.as_ref().map(TaskId::as_str)];
        let is_named = |name: &String| ids.iter().flatten().all(|id| name.contains(id));
        if names.iter().any(is_named) {
            names.retain(is_named);
        }
        let read = move |name: String| {
            let file = folder.json(name);
            let record = view.get(&file).inspect_err(|error| tracing::warn!("{error}")).ok()??;
            self.summarize(file, record)
        };
        let Which { task, run: id } = which.clone();
        Ok(names.into_iter().rev().filter_map(read).filter(move |run| {
            task.as_ref().is_none_or(|task| *task == run.task_id)
                && id.as_ref().is_none_or(|id| *id == run.run_id)
        }))
    }

    /// The newest fitting run of each task, since a task's runs share one worktree.
    pub(crate) fn latest(&self, which: &Which, limit: usize) -> Result<Vec<Run>> {
        let mut seen = HashSet::new();
        Ok(self.runs(which)?.filter(|run| seen.insert(run.task_id.clone())).take(limit).collect())
    }

    pub(crate) fn find(&self, which: &Which) -> Result<Run> {
        let run = self.runs(which)?.next().ok_or_else(|| {
            let run = which.run.iter().map(|id| format!(" with the id {id}"));
            let task = which.task.iter().map(|id| format!(" for the task {id}"));
            LandingError::NoRun { queue: self.name(), wanted: run.chain(task).collect() }
        })?;
        self.fetch(&run).map(|()| run)
    }

    fn summarize(&self, file: RelPath, record: Record) -> Option<Run> {
        let RecordedWorktree { path, branch, head, setup, inspection } = record.worktree?;
        let head = head.and_then(|head| head.trim().parse().ok());
        let seen = inspection
            .or_else(|| self.recorded_changes(head?, &record.task_id))
            .unwrap_or_default();
        let checks = record.verification.unwrap_or_default();
        let check = |Verification { cmd, result }| Check {
            cmd,
            exit_code: result.exit_code,
            timed_out: result.timed_out,
        };
        Some(Run {
            file,
            run_id: record.run_id,
            queue: self.name(),
            task_id: record.task_id,
            title: record.title,
            status: record.status,
            started_at: record.started_at,
            finished_at: record.finished_at,
            task_path: record.task_path,
            worktree: RunWorktree {
                path,
                branch,
                head,
                dirty: seen.dirty,
                setup_exit_code: setup.map(|setup| setup.exit_code),
                status_short: seen.status().to_owned(),
                changes: Changes::from(&seen),
            },
            verify_ok: checks.iter().all(|check| check.result.succeeded()),
            verification: checks.into_iter().map(check).collect(),
        })
    }

    /// A run of `do` does not list its changes, but its refs have them.
    fn recorded_changes(&self, base: CommitId, task: &TaskId) -> Option<Inspection> {
        let (base, work) = self.recorded_trees(base, task).ok()?;
        self.repo().ok()?.inspect(base, work).ok()
    }

    /// The trees of a task's base and of its work, as its refs keep them.
    pub(crate) fn recorded_trees(&self, base: CommitId, task: &TaskId) -> Result<(TreeId, TreeId)> {
        let repo = self.repo()?;
        let work = Site::found(repo.top(), None, base, Some(task)).recorded_work(repo)?;
        Ok((repo.tree_of(base)?, work))
    }
}
