//! Applies the plans that a saved review lists.

use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_queue::Folder;
use loopgate_store::local;
use serde::{Deserialize, Serialize};

use super::output::Page;
use super::{Action, Report, Reviser, SavedPlan};
use crate::{Result, RunnerError, Workspace};

/// As much of a [`super::PlanReview`] as is read back.
#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "a review of revision plans")]
pub struct SavedReview {
    /// The queue that it was made for.
    pub queue: Name,
    plans: Vec<Listed>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    file: RelPath,
    recommended_action: Action,
}

impl SavedReview {
    /// Reads the review in `file`.
    pub fn read(workspace: &Workspace, file: &RelPath) -> Result<Self> {
        Ok(local::read_json(&workspace.path(file))?)
    }
}

/// What became of one plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mention {
    plan: RelPath,
    action: Option<Action>,
    #[serde(flatten)]
    fate: Fate,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Fate {
    Applied { source_task_id: TaskId, next_task_id: TaskId, file: RelPath },
    Skipped { reason: String },
}

impl Mention {
    pub(super) fn is_applied(&self) -> bool {
        matches!(self.fate, Fate::Applied { .. })
    }

    fn describe(&self) -> String {
        match &self.fate {
            Fate::Applied { next_task_id, .. } => {
                format!("{}: queued as {next_task_id}", self.plan)
            }
            Fate::Skipped { reason } => format!("{}: skipped: {reason}", self.plan),
        }
    }
}

/// The part of an [`ApplyReport`] that is read back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SavedReport {
    applied: Vec<Mention>,
    skipped: Vec<Mention>,
}

impl SavedReport {
    fn all(&self) -> impl Iterator<Item = &Mention> {
        self.applied.iter().chain(&self.skipped)
    }

    pub(super) fn mentions(&self, plan: &RelPath) -> Vec<Mention> {
        self.all().filter(|mention| mention.plan == *plan).cloned().collect()
    }
}

/// What became of each plan in a review.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplyReport {
    mode: &'static str,
    generated_at: Timestamp,
    review: RelPath,
    queue: Name,
    actions: Vec<Action>,
    reviewed_plans: usize,
    applied_count: usize,
    skipped_count: usize,
    #[serde(flatten)]
    plans: SavedReport,
}

impl ApplyReport {
    /// A line for each plan.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.plans.all().map(Mention::describe)
    }
}

impl Report for ApplyReport {
    fn markdown(&self) -> String {
        let mut page = Page::new(format_args!("Plans applied from {}", self.review));
        page.item("Applied", self.applied_count).item("Skipped", self.skipped_count);
        page.items("Plan", self.lines());
        page.0
    }
}

impl Reviser<'_> {
    /// Applies the plans for which `review` recommends one of `actions`.
    pub fn apply_review(
        &self,
        file: RelPath,
        review: SavedReview,
        actions: Vec<Action>,
    ) -> Result<ApplyReport> {
        self.require_own(&file, &review.queue)?;
        let applies =
            |action: &&_| matches!(action, Action::ApplyReady | Action::ApplyOrRefreshStale);
        if let Some(action) = actions.iter().find(|action| !applies(action)) {
            return Err(RunnerError::refused(format!("plans marked `{action}` cannot be applied")));
        }
        let mut change = self.queue.begin()?;
        let mut revisions = self.queue.revisions(&change.documents)?;
        let mut apply = |listed: &Listed| {
            if !actions.contains(&listed.recommended_action) {
                return Err(RunnerError::refused("its action was not chosen"));
            }
            let plan = SavedPlan::read(self.workspace, &listed.file)?;
            let revised =
                self.apply_in(&mut change, &revisions, listed.file.clone(), plan, false)?;
            let next_task_id = revised.next_task.id.clone();
            revisions.push((Folder::Inbox, revised.next_task));
            let source_task_id = revised.grounds.source_task_id;
            Ok(Fate::Applied { source_task_id, next_task_id, file: revised.file })
        };
        let mentions = review.plans.into_iter().map(|listed| Mention {
            fate: apply(&listed)
                .unwrap_or_else(|error| Fate::Skipped { reason: error.to_string() }),
            plan: listed.file,
            action: Some(listed.recommended_action),
        });
        let (applied, skipped): (Vec<_>, Vec<_>) = mentions.partition(Mention::is_applied);
        let generated_at = change.documents.now();
        change.commit()?;
        Ok(ApplyReport {
            mode: "from_review",
            generated_at,
            review: file,
            queue: review.queue,
            actions,
            reviewed_plans: applied.len() + skipped.len(),
            applied_count: applied.len(),
            skipped_count: skipped.len(),
            plans: SavedReport { applied, skipped },
        })
    }
}
