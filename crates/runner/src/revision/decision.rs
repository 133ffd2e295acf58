//! Records a person's decision about a task, and acts on it.

use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_planning::revision::Demand;
use loopgate_planning::{Outcome, RevisionRequest};
use loopgate_queue::{Folder, QueueError, Status, Task};
use loopgate_store::{Transaction, View};
use serde::Serialize;

use super::draft::{last_run, refuse_job};
use super::ledger::{self, Decision, Entry};
use super::{Revised, Reviser, Wishes};
use crate::{Result, RunnerError};

/// A person's word on a task.
#[derive(Clone, Debug)]
pub struct Ruling {
    /// What they decided.
    pub decision: Decision,
    /// Why. In a request for changes, it is the goal of the next round.
    pub comment: Option<String>,
    /// Who they are.
    pub reviewer: String,
    /// Queues the next round at once, if this is a request for changes.
    pub revision: Option<Wishes>,
    /// Overrides an earlier decision, the judge and the guards.
    pub force: bool,
}

#[derive(Clone, Debug, Serialize)]
struct TaskState {
    location: Folder,
    status: Option<Status>,
    file: RelPath,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    root_task_id: TaskId,
    requested_task_id: TaskId,
    current_path: Vec<TaskId>,
    total_known_attempts: usize,
    latest_outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Serialize)]
struct Transition {
    from: Folder,
    to: Folder,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Effects {
    approved: bool,
    request_changes: bool,
    rejected: bool,
    external_write: bool,
    auto_apply: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue_transition: Option<Transition>,
}

/// The file `human_review_decision.json`.
#[derive(Clone, Debug, Serialize)]
struct Record {
    version: u32,
    task_id: TaskId,
    queue: Name,
    decision: Decision,
    comment: Option<String>,
    reviewer: String,
    task_state: TaskState,
    lineage: Place,
    effects: Effects,
    created_at: Timestamp,
}

/// The file `human_revision_request.json`.
#[derive(Serialize)]
struct RequestFile<'a> {
    version: u32,
    task_id: &'a TaskId,
    status: &'static str,
    #[serde(flatten)]
    demand: Demand,
    carry_forward: CarryForward<'a>,
    created_at: Timestamp,
}

#[derive(Serialize)]
struct CarryForward<'a> {
    root_task_id: &'a TaskId,
}

/// A decision that is now on record.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decided {
    queue: Name,
    /// The task.
    pub task_id: TaskId,
    /// What was decided.
    pub decision: Decision,
    /// The copy of the decision in the task's folder.
    pub decision_file: RelPath,
    revision_request_file: Option<RelPath>,
    /// The round that was queued.
    pub revision_next: Option<Revised>,
    transitioned_task: Option<Task>,
    artifact: Record,
}

/// The status that `ruling` gives a task, if it changes that.
fn status_after(ruling: &Ruling, folder: Folder, task: &Task) -> Result<Option<Status>> {
    let awaits_review = folder == Folder::Failed
        && matches!(task.status(), Some(Status::ReadyForHumanReview | Status::NeedsReview));
    let id = task.id.clone();
    match ruling.decision {
        Decision::Approve if folder == Folder::Active => {
            Err(QueueError::WrongFolder { task: id, folder, action: "approved" }.into())
        }
        Decision::Approve if awaits_review || folder == Folder::Done || ruling.force => {
            Ok(Some(Status::Completed))
        }
        Decision::Approve => Err(RunnerError::refused_unless(
            format!("the work of the task {id} has not been accepted"),
            "Name the round that was accepted, or add --force to approve this one as it is.",
        )),
        Decision::Reject => Ok(awaits_review.then_some(Status::Rejected)),
        Decision::RequestChanges => refuse_job(task).map(|()| None),
    }
}

impl Reviser<'_> {
    /// Records a decision about the task `id`. It stays on record even if its revision is refused.
    pub fn decide(&self, id: &TaskId, ruling: &Ruling) -> Result<Decided> {
        let layout = self.queue.layout();
        let mut change = self.queue.begin()?;
        let (folder, mut task) = change.find(id)?;
        if !ruling.force
            && let Some(earlier) = ledger::decision(&change.documents, layout, &task)?
        {
            return Err(RunnerError::refused_unless(
                format!("the task {id} already has the decision `{earlier}`"),
                "Add --force to replace it.",
            ));
        }
        let status = status_after(ruling, folder, &task)?;
        let now = change.documents.now();
        let artifact = self.record(&change.documents, folder, &task, ruling, now)?;
        let entry = Entry::decision(layout, id);
        entry.write(&mut change.documents, &artifact);
        let revision_request_file = self.store_request(&mut change.documents, &task, &artifact)?;
        if let Some(status) = status {
            task.members.set("humanReviewDecision", &entry.copy);
            task.members.set("humanApprovedAt", &artifact.effects.approved.then_some(now));
            change.refile(folder, &mut task, status);
        }
        let wishes = ruling.revision.as_ref().filter(|_| artifact.effects.request_changes);
        let revised = wishes.map(|wishes| self.revise(&mut change, id, wishes, ruling.force));
        change.commit()?;
        let revision_next = revised.transpose().map_err(|error| {
            RunnerError::refused_unless(
                format!("the decision is recorded, but {error}"),
                "`queue-revision-next` queues the round later, and takes --strategy and --force.",
            )
        })?;
        Ok(Decided {
            queue: self.queue.name().clone(),
            task_id: task.id.clone(),
            decision: ruling.decision,
            decision_file: entry.copy,
            revision_request_file,
            revision_next,
            transitioned_task: status.map(|_| task),
            artifact,
        })
    }

    fn record(
        &self,
        view: &View,
        location: Folder,
        task: &Task,
        ruling: &Ruling,
        now: Timestamp,
    ) -> Result<Record> {
        let lineage = self.queue.lineage(view, &task.id)?;
        let verdict = last_run(view, task)?.and_then(|run| run.final_judgement);
        let approved = ruling.decision == Decision::Approve;
        let file = self.queue.layout().task(location, &task.id);
        Ok(Record {
            version: 1,
            task_id: task.id.clone(),
            queue: self.queue.name().clone(),
            decision: ruling.decision,
            comment: ruling.comment.clone().filter(|comment| !comment.trim().is_empty()),
            reviewer: ruling.reviewer.clone(),
            task_state: TaskState { location, status: task.status(), file },
            lineage: Place {
                root_task_id: lineage.root_task_id,
                requested_task_id: task.id.clone(),
                current_path: lineage.current_path,
                total_known_attempts: lineage.attempts.len(),
                latest_outcome: verdict.map(|verdict| verdict.outcome),
            },
            effects: Effects {
                approved,
                request_changes: ruling.decision == Decision::RequestChanges,
                rejected: ruling.decision == Decision::Reject,
                external_write: false,
                auto_apply: false,
                queue_transition: (approved && location != Folder::Done)
                    .then_some(Transition { from: location, to: Folder::Done }),
            },
            created_at: now,
        })
    }

    /// Writes the request that `record` makes, or withdraws that of an earlier decision.
    fn store_request(
        &self,
        documents: &mut Transaction,
        task: &Task,
        record: &Record,
    ) -> Result<Option<RelPath>> {
        let entry = Entry::request(self.queue.layout(), &task.id);
        if !record.effects.request_changes {
            entry.erase(documents)?;
            return Ok(None);
        }
        let round = task.member::<u32>("revisionRound").unwrap_or(0).saturating_add(1);
        let request = RequestFile {
            version: 1,
            task_id: &task.id,
            status: RevisionRequest::STATUS,
            demand: Demand::by_person(record.comment.as_deref(), round),
            carry_forward: CarryForward { root_task_id: &record.lineage.root_task_id },
            created_at: record.created_at,
        };
        entry.write(documents, &request);
        Ok(Some(entry.copy))
    }
}
