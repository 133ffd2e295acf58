//! A revision that is saved for a person to read, and queued later.

use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_queue::{Folder, QueueTransaction, Task};
use loopgate_store::local;
use serde::{Deserialize, Serialize};

use super::draft::{Draft, Grounds, PlannedTask};
use super::next::successors;
use super::output::Page;
use super::{Report, Revised, Reviser, Wishes};
use crate::{Result, RunnerError, Workspace};

/// The round that would be queued.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    #[serde(flatten)]
    grounds: Grounds,
    generated_at: Timestamp,
    /// Whether nothing stands in its way.
    pub can_enqueue: bool,
    /// What does.
    pub obstacles: Vec<String>,
    planned_task: PlannedTask,
}

impl Plan {
    /// The text that the worker would get.
    pub fn body(&self) -> &str {
        &self.planned_task.body
    }
}

impl Report for Plan {
    fn markdown(&self) -> String {
        let mut page = Page::new(format_args!("Revision plan: {}", self.planned_task.title));
        page.item("Revises", &self.grounds.source_task_id)
            .item("Round", self.grounds.revision_policy_guard.next_round)
            .item("Can be queued", if self.can_enqueue { "yes" } else { "no" })
            .items("Obstacle", &self.obstacles)
            .section("Text")
            .verbatim(self.body());
        page.0
    }
}

/// As much of a [`Plan`] as is read back. The rest is worked out afresh when it is applied.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a revision plan")]
pub struct SavedPlan {
    /// The queue that it was made for.
    pub queue: Name,
    pub(super) generated_at: Option<Timestamp>,
    pub(super) source_task_id: TaskId,
    source_run: Option<RelPath>,
    pub(super) can_enqueue: bool,
    pub(super) revision_policy_guard: SavedGuard,
    pub(super) planned_task: SavedTask,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct SavedGuard {
    pub(super) allowed: bool,
    #[serde(default)]
    bypassed: bool,
    pub(super) reasons: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SavedTask {
    pub(super) title: String,
    body: String,
    pub(super) revision_round: u32,
    revision_strategy: Option<String>,
}

impl SavedPlan {
    /// Reads the plan in `file`.
    pub fn read(workspace: &Workspace, file: &RelPath) -> Result<Self> {
        Ok(local::read_json(&workspace.path(file))?)
    }
}

impl Reviser<'_> {
    /// Where the queue's plans are kept, unless a person says otherwise.
    pub fn plans_folder(&self) -> RelPath {
        self.queue.layout().home().join("revision-plans")
    }

    /// Works out the next round of the task `id`, and queues nothing. With `force`, the guards
    /// let it through, both now and when it is applied.
    pub fn plan(&self, id: &TaskId, wishes: &Wishes, force: bool) -> Result<Plan> {
        let view = self.queue.view()?;
        let Draft { grounds, task } = self.draft(&view, id, wishes, force)?;
        let revisions = self.queue.revisions(&view)?;
        let guard = &grounds.revision_policy_guard;
        let mut obstacles = if guard.allowed { Vec::new() } else { guard.reasons.clone() };
        obstacles.extend(
            successors(&revisions, id).map(|(_, next)| format!("{} is its next round", next.id)),
        );
        Ok(Plan {
            grounds,
            generated_at: self.workspace.store().now(),
            can_enqueue: obstacles.is_empty(),
            obstacles,
            planned_task: task,
        })
    }

    /// Queues the `plan` that was read from `file`, if the guards still allow it.
    pub fn apply(&self, file: RelPath, plan: SavedPlan, force: bool) -> Result<Revised> {
        let mut change = self.queue.begin()?;
        let revisions = self.queue.revisions(&change.documents)?;
        let revised = self.apply_in(&mut change, &revisions, file, plan, force)?;
        change.commit()?;
        Ok(revised)
    }

    pub(super) fn apply_in(
        &self,
        change: &mut QueueTransaction<'_>,
        revisions: &[(Folder, Task)],
        file: RelPath,
        plan: SavedPlan,
        force: bool,
    ) -> Result<Revised> {
        self.require_own(&file, &plan.queue)?;
        let SavedTask { title, body, revision_strategy: strategy, .. } = plan.planned_task;
        let wishes = Wishes { title: Some(title), body: Some(body), strategy };
        let bypass = force || plan.revision_policy_guard.bypassed;
        let draft = self.draft(&change.documents, &plan.source_task_id, &wishes, bypass)?;
        let objection = if plan.can_enqueue {
            (plan.source_run != draft.grounds.source_run)
                .then_some("is older than its task's last run")
        } else {
            Some("was blocked when it was made")
        };
        match objection.filter(|_| !force) {
            Some(objection) => Err(RunnerError::refused_unless(
                format!("the plan {file} {objection}"),
                "Make a new plan, or add --force to queue this one.",
            )),
            None => self.enqueue(change, draft, revisions, Some(file)),
        }
    }

    pub(super) fn require_own(&self, file: &RelPath, queue: &Name) -> Result<()> {
        let own = self.queue.name();
        if queue == own {
            return Ok(());
        }
        Err(RunnerError::refused(format!("{file} is for the queue {queue}, and not for {own}")))
    }
}
