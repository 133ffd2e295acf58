//! Queues a task's next round, at most once.

use loopgate_core::{RelPath, TaskId};
use loopgate_queue::{Folder, Queue, QueueTransaction, Status, Task};
use serde::Serialize;

use super::draft::{Draft, Grounds};
use super::{Decision, Reviser, Wishes, ledger};
use crate::{Result, Runner, RunnerError};

/// A revision that has just been queued.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revised {
    #[serde(flatten)]
    pub(super) grounds: Grounds,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision_plan: Option<RelPath>,
    /// The new task.
    pub next_task: Task,
    /// Its file.
    pub file: RelPath,
}

/// The tasks among `revisions` that revise `source`, and that nobody has withdrawn.
pub(super) fn successors<'a>(
    revisions: &'a [(Folder, Task)],
    source: &'a TaskId,
) -> impl Iterator<Item = &'a (Folder, Task)> {
    revisions.iter().filter(move |(folder, task)| {
        *folder != Folder::Canceled && task.revision_of.as_ref() == Some(source)
    })
}

/// Why the work of `task` is no longer wanted as it is, if that is so.
pub fn objection(queue: &Queue, task: &Task) -> Result<Option<String>> {
    let view = queue.view()?;
    let next =
        successors(&queue.revisions(&view)?, &task.id).next().map(|(_, next)| next.id.clone());
    Ok(match (ledger::decision(&view, queue.layout(), task)?, next) {
        (Some(Decision::Approve), _) | (None, None) => None,
        (Some(Decision::Reject), _) => Some("a person rejected it".to_owned()),
        (_, Some(next)) => Some(format!("its work goes on in {next}")),
        (Some(Decision::RequestChanges), None) => Some("a person asked for changes".to_owned()),
    })
}

impl Reviser<'_> {
    /// Queues the next round of the task `id`. With `force`, the guards let it through.
    pub fn next(&self, id: &TaskId, wishes: &Wishes, force: bool) -> Result<Revised> {
        let mut change = self.queue.begin()?;
        let revised = self.revise(&mut change, id, wishes, force)?;
        change.commit()?;
        Ok(revised)
    }

    pub(super) fn revise(
        &self,
        change: &mut QueueTransaction<'_>,
        id: &TaskId,
        wishes: &Wishes,
        force: bool,
    ) -> Result<Revised> {
        let draft = self.draft(&change.documents, id, wishes, force)?;
        let revisions = self.queue.revisions(&change.documents)?;
        self.enqueue(change, draft, &revisions, None)
    }

    /// A refusal leaves `change` as it was, so the caller may still commit it.
    pub(super) fn enqueue(
        &self,
        change: &mut QueueTransaction<'_>,
        Draft { grounds, task }: Draft,
        revisions: &[(Folder, Task)],
        revision_plan: Option<RelPath>,
    ) -> Result<Revised> {
        let (id, guard) = (&grounds.source_task_id, &grounds.revision_policy_guard);
        if let Some((_, successor)) = successors(revisions, id).next() {
            return Err(RunnerError::refused_unless(
                format!("the task {id} already has its next round, {}", successor.id),
                "Go on from that round, or cancel it first.",
            ));
        }
        if !guard.allowed {
            return Err(RunnerError::refused_unless(
                format!("the revision policy stops the task {id}: {}", guard.reasons.join("; ")),
                "`queue-revision-plan` shows the goals that --strategy must speak to. --force overrides the policy.",
            ));
        }
        let mut task = task.into_new()?;
        if let Some(plan) = &revision_plan {
            task.members.set("revisionPlanPath", plan);
        }
        let next_task = change.enqueue(task)?;
        let file = self.queue.layout().task(Folder::Inbox, &next_task.id);
        Ok(Revised { grounds, revision_plan, next_task, file })
    }
}

impl Runner<'_> {
    /// Queues the next round of a task that was just filed, if the policy and its guards allow.
    pub(crate) fn revise_automatically(
        &self,
        change: &mut QueueTransaction<'_>,
        id: &TaskId,
    ) -> Result<()> {
        let Some(policy) = self.config.revision_policy.unattended() else { return Ok(()) };
        // A new task would get a new budget, which only a person may grant.
        if change
            .find(id)
            .is_ok_and(|(_, task)| task.status() == Some(Status::ExplorationExhausted))
        {
            return Ok(());
        }
        let reviser = Reviser { workspace: self.workspace, queue: &self.queue, policy };
        // The run must be recorded whatever becomes of its revision.
        if let Err(error) = reviser.revise(change, id, &Wishes::default(), false) {
            tracing::warn!("no revision was queued: {error}");
        }
        Ok(())
    }
}
