//! How far each task has come, and what it needs next.

use std::collections::BTreeMap;

use loopgate_core::text::counted;
use loopgate_core::{Name, RelPath, RunId, TaskId, Timestamp};
use loopgate_queue::Folder;
use serde::Serialize;

use crate::patches::Fit;
use crate::review::{CleanupAdvice, ReviewFiles};
use crate::rules::{Paper, Progress};
use crate::standing::Standing;
use crate::{Landing, Outline, Report, Result, Which};

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    task_id: TaskId,
    run_id: RunId,
    title: String,
    run_status: String,
    task_state: Option<Folder>,
    task_file: Option<RelPath>,
    source_run_file: RelPath,
    finished_at: Option<Timestamp>,
    verify_ok: bool,
    worktree: WorktreeEntry,
    patch: PatchEntry,
    review: ReviewFiles,
    closeout: CloseoutEntry,
    finish: FinishEntry,
    cleanup: CleanupAdvice,
    pub(crate) overall_status: Progress,
    next_actions: Vec<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct WorktreeEntry {
    path: Option<String>,
    branch: Option<String>,
    dirty: bool,
    exists: bool,
    keep_reasons: Vec<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct PatchEntry {
    patch_file: RelPath,
    exists: bool,
    current: bool,
    manifest_file: RelPath,
    manifest_exists: bool,
    verify_status: Option<Fit>,
    verify_ok: Option<bool>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct CloseoutEntry {
    closeout_file: RelPath,
    exists: bool,
    json_file: RelPath,
    json_exists: bool,
    status: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct FinishEntry {
    finish_file: RelPath,
    exists: bool,
    json_file: RelPath,
    json_exists: bool,
    status: Option<String>,
    ok: Option<bool>,
    finished_at: Option<Timestamp>,
    patch_applied: Option<bool>,
    worktree_cleaned: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tally {
    inspected_runs: usize,
    counts: BTreeMap<Progress, usize>,
}

impl Tally {
    pub(crate) fn of(entries: &[Entry]) -> Self {
        let mut counts = BTreeMap::new();
        entries.iter().for_each(|entry| *counts.entry(entry.overall_status).or_default() += 1);
        Self { inspected_runs: entries.len(), counts }
    }

    pub(crate) fn describe(&self, queue: &Name, entries: &[Entry]) -> Outline {
        let outline = Outline::new(queue, counted(self.inspected_runs, "task"), true).each(
            "count",
            self.counts.iter().map(|(progress, count)| format!("{count} {progress}")),
        );
        entries.iter().fold(outline, |outline, entry| {
            outline
                .fact("task", format_args!("{}: {}", entry.task_id, entry.overall_status))
                .each("next", &entry.next_actions)
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ledger {
    version: u32,
    queue: Name,
    generated_at: Timestamp,
    #[serde(flatten)]
    tally: Tally,
    tasks: Vec<Entry>,
}

impl Report for Ledger {
    fn outline(&self) -> Outline {
        self.tally.describe(&self.queue, &self.tasks)
    }
}

impl Landing<'_> {
    /// Where the latest tasks stand.
    pub fn status(&self, which: &Which, limit: usize) -> Result<impl Report + use<>> {
        let tasks: Vec<_> =
            self.standings(which, limit)?.into_iter().map(|task| self.entry(task)).collect();
        Ok(Ledger {
            version: 1,
            queue: self.name(),
            generated_at: self.now(),
            tally: Tally::of(&tasks),
            tasks,
        })
    }

    pub(crate) fn entry(&self, task: Standing) -> Entry {
        let next_actions =
            task.facts.actions().into_iter().map(|action| task.spell(action)).collect();
        let (cleanup, dirty, exists) = ((&task).into(), task.is_dirty(), task.has_worktree());
        let Standing { run, folder, holds, patch, verified, review, facts, .. } = task;
        let ((closeout, closed), (finish, finished)) = (task.closeout, task.finish);
        Entry {
            task_file: folder.map(|folder| self.queue.layout().task(folder, &run.task_id)),
            task_id: run.task_id,
            run_id: run.run_id,
            title: run.title,
            run_status: run.status,
            task_state: folder,
            source_run_file: run.file,
            finished_at: run.finished_at,
            verify_ok: run.verify_ok,
            worktree: WorktreeEntry {
                path: run.worktree.path,
                branch: run.worktree.branch,
                dirty,
                exists,
                keep_reasons: holds,
            },
            patch: PatchEntry {
                patch_file: patch.file,
                exists: patch.exists,
                current: facts.patch == Paper::Current,
                manifest_file: patch.json,
                manifest_exists: patch.json_exists,
                verify_status: verified.as_ref().map(|patch| patch.status),
                verify_ok: verified.map(|patch| patch.ok),
            },
            review: (&review).into(),
            closeout: CloseoutEntry {
                closeout_file: closeout.file,
                exists: closeout.exists,
                json_file: closeout.json,
                json_exists: closeout.json_exists,
                status: closed.closeout_status,
            },
            finish: FinishEntry {
                finish_file: finish.file,
                exists: finish.exists,
                json_file: finish.json,
                json_exists: finish.json_exists,
                status: finished.status,
                ok: finished.ok,
                finished_at: finished.finished_at,
                patch_applied: finished.safety.applied_patch,
                worktree_cleaned: finished.safety.cleaned_worktree,
            },
            cleanup,
            overall_status: facts.progress(),
            next_actions,
        }
    }
}
