//! Lists the saved plans with what to do about each.

use loopgate_core::{Millis, Name, RelPath, TaskId, Timestamp};
use loopgate_queue::{Folder, Task};
use loopgate_store::local;
use serde::Serialize;

use super::batch::{Mention, SavedReport};
use super::next::successors;
use super::output::Page;
use super::{Report, Reviser, SavedPlan};
use crate::Result;

loopgate_core::words! {
    /// What to do about a saved plan.
    pub enum Action {
        /// It can be applied.
        ApplyReady = "apply_ready",
        /// It can be applied, but is old.
        ApplyOrRefreshStale = "apply_or_refresh_stale",
        /// The guards stop it.
        ReviewBlocked = "review_blocked",
        /// It is for another queue.
        QueueMismatch = "review_queue_mismatch",
        /// The file is not a plan.
        Unreadable = "review_unreadable",
        /// Its task has its next round.
        IgnoreApplied = "ignore_applied",
    }
}

/// Which plans to list.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewFilters {
    /// Only those that are not applied.
    pub needs_action: bool,
    /// The age from which a plan is stale.
    pub stale_after_ms: Option<Millis>,
    /// A report of applied plans, whose entries are shown with each plan.
    pub applied_report: Option<RelPath>,
    /// How many at most.
    pub limit: usize,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct AppliedTask {
    task_id: TaskId,
    location: Folder,
    file: RelPath,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Contents {
    queue: Name,
    queue_matches: bool,
    generated_at: Option<Timestamp>,
    plan_age_ms: Option<Millis>,
    source_task_id: TaskId,
    title: String,
    can_enqueue: bool,
    guard_allowed: bool,
    guard_reasons: Vec<String>,
    revision_round: u32,
    applied: bool,
    applied_count: usize,
    applied_tasks: Vec<AppliedTask>,
    stale: bool,
}

impl Contents {
    fn action(&self) -> Action {
        match self {
            Self { queue_matches: false, .. } => Action::QueueMismatch,
            Self { applied: true, .. } => Action::IgnoreApplied,
            Self { can_enqueue: false, .. } => Action::ReviewBlocked,
            Self { stale: true, .. } => Action::ApplyOrRefreshStale,
            Self { .. } => Action::ApplyReady,
        }
    }
}

/// One saved plan.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedPlan {
    /// Its file.
    pub file: RelPath,
    readable: bool,
    error: Option<String>,
    #[serde(flatten)]
    contents: Option<Contents>,
    apply_report_entries: Vec<Mention>,
    /// What to do about it.
    pub recommended_action: Action,
    needs_action: bool,
}

/// The saved plans of a queue, newest first. The counts are of those that are shown.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanReview {
    queue: Name,
    generated_at: Timestamp,
    plans_dir: RelPath,
    filters: ReviewFilters,
    total_plan_files: usize,
    matched_plans: usize,
    shown_plans: usize,
    applied_plans: usize,
    unapplied_plans: usize,
    blocked_plans: usize,
    stale_plans: usize,
    needs_action_plans: usize,
    unreadable_plans: usize,
    apply_report_matched_plans: usize,
    apply_report_applied_plans: usize,
    apply_report_skipped_plans: usize,
    /// The plans.
    pub plans: Vec<ListedPlan>,
}

impl Report for PlanReview {
    fn markdown(&self) -> String {
        let mut page = Page::new(format_args!("Revision plans of {}", self.queue));
        page.item("Plans", self.total_plan_files).item("Needing action", self.needs_action_plans);
        for plan in &self.plans {
            page.section(&plan.file).item("Action", plan.recommended_action);
            page.items("Error", &plan.error);
            if let Some(contents) = &plan.contents {
                page.item("Title", &contents.title).items("Obstacle", &contents.guard_reasons);
            }
        }
        page.0
    }
}

impl Reviser<'_> {
    /// Lists the plans in `folder`.
    pub fn review(&self, folder: RelPath, filters: ReviewFilters) -> Result<PlanReview> {
        let now = self.workspace.store().now();
        let revisions = self.queue.revisions(&self.queue.view()?)?;
        let read = |file| local::read_json::<SavedReport>(&self.workspace.path(file));
        let report = filters.applied_report.as_ref().map(read).transpose()?.unwrap_or_default();
        let list = |file: RelPath| {
            let plan = SavedPlan::read(self.workspace, &file);
            let error = plan.as_ref().err().map(ToString::to_string);
            let contents = plan.ok().map(|plan| self.contents(plan, &revisions, &filters, now));
            let action = contents.as_ref().map_or(Action::Unreadable, Contents::action);
            ListedPlan {
                readable: contents.is_some(),
                error,
                contents,
                apply_report_entries: report.mentions(&file),
                recommended_action: action,
                needs_action: action != Action::IgnoreApplied,
                file,
            }
        };
        let mut plans: Vec<_> = self.workspace.configs(&folder)?.into_iter().map(list).collect();
        let total_plan_files = plans.len();
        plans.retain(|plan| plan.needs_action || !filters.needs_action);
        let matched_plans = plans.len();
        plans.sort_by_key(|plan| plan.contents.as_ref().map(|contents| contents.plan_age_ms));
        plans.truncate(filters.limit);

        let count = |test: fn(&ListedPlan) -> bool| plans.iter().filter(|plan| test(plan)).count();
        let readable = || plans.iter().filter_map(|plan| plan.contents.as_ref());
        Ok(PlanReview {
            queue: self.queue.name().clone(),
            generated_at: now,
            plans_dir: folder,
            filters,
            total_plan_files,
            matched_plans,
            shown_plans: plans.len(),
            applied_plans: readable().filter(|plan| plan.applied).count(),
            unapplied_plans: readable().filter(|plan| !plan.applied).count(),
            blocked_plans: readable().filter(|plan| !plan.can_enqueue).count(),
            stale_plans: readable().filter(|plan| plan.stale).count(),
            needs_action_plans: count(|plan| plan.needs_action),
            unreadable_plans: count(|plan| !plan.readable),
            apply_report_matched_plans: count(|plan| !plan.apply_report_entries.is_empty()),
            apply_report_applied_plans: count(|plan| {
                plan.apply_report_entries.iter().any(Mention::is_applied)
            }),
            apply_report_skipped_plans: count(|plan| {
                !plan.apply_report_entries.iter().all(Mention::is_applied)
            }),
            plans,
        })
    }

    fn contents(
        &self,
        plan: SavedPlan,
        revisions: &[(Folder, Task)],
        filters: &ReviewFilters,
        now: Timestamp,
    ) -> Contents {
        let applied_tasks: Vec<_> = successors(revisions, &plan.source_task_id)
            .map(|(folder, task)| AppliedTask {
                task_id: task.id.clone(),
                location: *folder,
                file: self.queue.layout().task(*folder, &task.id),
            })
            .collect();
        let applied = !applied_tasks.is_empty();
        let age = plan.generated_at.map(|at| now.since(at));
        Contents {
            queue_matches: plan.queue == *self.queue.name(),
            queue: plan.queue,
            generated_at: plan.generated_at,
            plan_age_ms: age,
            source_task_id: plan.source_task_id,
            title: plan.planned_task.title,
            can_enqueue: plan.can_enqueue,
            guard_allowed: plan.revision_policy_guard.allowed,
            guard_reasons: plan.revision_policy_guard.reasons,
            revision_round: plan.planned_task.revision_round,
            applied,
            applied_count: applied_tasks.len(),
            applied_tasks,
            stale: !applied && age.zip(filters.stale_after_ms).is_some_and(|(age, max)| age >= max),
        }
    }
}
