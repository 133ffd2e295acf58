//! A queue's code tasks, sorted by what they need.

use loopgate_core::{Name, Timestamp};
use loopgate_queue::QueueStatus;
use serde::Serialize;

use crate::rules::{Action, Advice, Progress};
use crate::status::{Entry, Tally};
use crate::steps::Safety;
use crate::{Landing, Outline, Report, Result, Which};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Dashboard {
    version: u32,
    queue: Name,
    generated_at: Timestamp,
    queue_summary: QueueStatus,
    task_summary: Tally,
    action_counts: ActionCounts,
    cleanup_summary: CleanupSummary,
    buckets: Buckets,
    priority: Vec<Entry>,
    recommended_commands: Vec<String>,
    safety: Safety,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ActionCounts {
    patch_export: usize,
    review_bundle: usize,
    closeout: usize,
    finish: usize,
    cleanup: usize,
    manual_review: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CleanupSummary {
    cleanup_candidates: usize,
    unexported_dirty: usize,
    rejected_patches: usize,
    missing_worktrees: usize,
    orphan_worktrees: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Buckets {
    needs_patch_export: Vec<Entry>,
    needs_review: Vec<Entry>,
    needs_closeout: Vec<Entry>,
    ready_to_finish: Vec<Entry>,
    needs_cleanup: Vec<Entry>,
    blocked: Vec<Entry>,
    /// Scripts expect it, but every state belongs in one of the others.
    ready: [(); 0],
    closed: Vec<Entry>,
    landed: Vec<Entry>,
}

impl Buckets {
    fn of(&mut self, progress: Progress) -> &mut Vec<Entry> {
        match progress {
            Progress::FinishRefused | Progress::PatchRejected | Progress::WorktreeKept => {
                &mut self.blocked
            }
            Progress::NeedsExport => &mut self.needs_patch_export,
            Progress::NeedsReview => &mut self.needs_review,
            Progress::NeedsCloseout => &mut self.needs_closeout,
            Progress::ReadyToFinish => &mut self.ready_to_finish,
            Progress::NeedsCleanup => &mut self.needs_cleanup,
            Progress::Closed => &mut self.closed,
            Progress::Landed => &mut self.landed,
        }
    }

    fn commands(&self, queue: &Name, has_orphans: bool) -> Vec<String> {
        let due = [
            (
                !self.needs_patch_export.is_empty() || !self.needs_review.is_empty(),
                "code-task-autoflow",
                " --all-actionable",
            ),
            (
                !self.needs_closeout.is_empty(),
                "code-task-autoflow",
                " --all-actionable --until closeout",
            ),
            (
                !self.ready_to_finish.is_empty(),
                "code-task-finish",
                " --task-id ID --confirm-apply --confirm-cleanup",
            ),
            (!self.needs_cleanup.is_empty() || has_orphans, "code-worktree-cleanup-plan", ""),
        ];
        let due = due.into_iter().filter(|(is_due, ..)| *is_due);
        due.map(|(_, command, flags)| format!("loop-engineering {command} --queue {queue}{flags}"))
            .collect()
    }
}

impl Report for Dashboard {
    fn outline(&self) -> Outline {
        self.task_summary
            .describe(&self.queue, &self.priority)
            .each("for all", &self.recommended_commands)
    }
}

impl Landing<'_> {
    /// The latest tasks in buckets, with the most pressing first.
    pub fn dashboard(&self, limit: usize) -> Result<impl Report + use<>> {
        let standings = self.standings(&Which::default(), limit)?;
        let due =
            |action| standings.iter().filter(|task| task.facts.actions().contains(&action)).count();
        let action_counts = ActionCounts {
            patch_export: due(Action::Export),
            review_bundle: due(Action::Review),
            closeout: due(Action::Closeout),
            finish: due(Action::Finish),
            cleanup: due(Action::Cleanup),
            manual_review: due(Action::Look),
        };
        let advised =
            |advice| standings.iter().filter(|task| task.facts.advice() == advice).count();
        let cleanup_summary = CleanupSummary {
            cleanup_candidates: advised(Advice::Remove) + advised(Advice::Review),
            unexported_dirty: advised(Advice::Export),
            rejected_patches: advised(Advice::Rejected),
            missing_worktrees: advised(Advice::Missing),
            orphan_worktrees: self.orphans()?.len(),
        };
        let mut entries: Vec<_> = standings.into_iter().map(|task| self.entry(task)).collect();
        let (task_summary, mut buckets) = (Tally::of(&entries), Buckets::default());
        entries.iter().for_each(|entry| buckets.of(entry.overall_status).push(entry.clone()));
        // The states are declared in the order of their urgency.
        entries.retain(|entry| entry.overall_status < Progress::Closed);
        entries.sort_by_key(|entry| entry.overall_status);
        Ok(Dashboard {
            version: 1,
            queue: self.name(),
            generated_at: self.now(),
            queue_summary: self.queue.status()?,
            task_summary,
            action_counts,
            recommended_commands: buckets
                .commands(self.queue.name(), cleanup_summary.orphan_worktrees > 0),
            cleanup_summary,
            buckets,
            priority: entries,
            safety: Safety { read_only: true, ..Safety::default() },
        })
    }
}
