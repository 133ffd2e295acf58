//! Judges a finished run again, because a checkpoint arrived after its verdict.

use loopgate_core::json::Unknown;
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_planning::{
    Amendment, Attempt, Basis, CheckpointNumber, CriticProfile, Evidence, Judgement, Policy,
    Reviews, RevisionRequest, judge,
};
use loopgate_queue::{Folder, Queue, QueueError, Status};
use serde::{Deserialize, Serialize};

use crate::artifacts::TaskFiles;
use crate::job::Job;
use crate::record::{StoredRun, VerdictSummary};
use crate::{Result, RunnerError, Workspace, disposition, revision};

/// What a refresh did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Refreshed {
    queue: Name,
    /// The task.
    pub task_id: TaskId,
    /// `refreshed`, `already_current` or `no_checkpoints`.
    pub outcome: &'static str,
    /// The task's status now.
    pub status: Option<Status>,
    checkpoint_count: usize,
    accepted: Option<usize>,
    judgement: RelPath,
    task: RelPath,
}

#[derive(Default, Deserialize)]
struct StoredContract {
    task_scope: Option<String>,
}

#[derive(Deserialize)]
struct StoredAcceptancePlan {
    critic_profile: CriticProfile,
}

/// A new checkpoint changes what the worker says, and never what happened in the run.
fn attempt_of(run: &StoredRun, earlier: Option<&Judgement>) -> Attempt {
    // A diagnosis names the status, so only the judgement tells how far such a run got.
    let diagnosed = [
        Status::GoalUnreachable,
        Status::RetryPending,
        Status::InvestigationPending,
        Status::ReplanPending,
    ];
    if run.status.parse().is_ok_and(|status| diagnosed.contains(&status)) {
        return earlier.map_or(Attempt::Error, |judgement| judgement.dispatch_status);
    }
    let judged = [
        Status::NeedsRevision,
        Status::ReadyForHumanReview,
        Status::NeedsReview,
        Status::Blocked,
        Status::ProjectInProgress,
    ];
    let was_judged = run.status.parse().is_ok_and(|status| judged.contains(&status));
    if was_judged { Attempt::Finished } else { run.status.parse().unwrap_or(Attempt::Error) }
}

impl Workspace {
    /// Judges a task's latest run again if a checkpoint is newer than its verdict, and moves it to match.
    pub fn refresh_acceptance(&self, queue: &Queue, id: &TaskId) -> Result<Refreshed> {
        let mut change = queue.begin()?;
        let (folder, mut task) = change.find(id)?;
        let files = TaskFiles::new(queue.layout(), id);
        let documents = &mut change.documents;
        let names = documents.names(&files.checkpoints())?;
        let mut report = Refreshed {
            queue: queue.name().clone(),
            task_id: id.clone(),
            outcome: if names.is_empty() { "no_checkpoints" } else { "already_current" },
            status: task.status(),
            checkpoint_count: names.len(),
            accepted: None,
            judgement: files.judgement(),
            task: queue.layout().task(folder, id),
        };
        let judged_at = documents.modified(&files.judgement())?;
        let is_newer = |name| {
            documents.modified(&files.checkpoints().json(name)).is_ok_and(|at| at > judged_at)
        };
        // Where checks alone decide, or a person has decided, a checkpoint has no say.
        let is_decided = revision::is_settled(documents, queue.layout(), &task)?;
        if !names.iter().any(is_newer) || Job::of(&task)?.is_some() || is_decided {
            return Ok(report);
        }
        if matches!(folder, Folder::Active | Folder::Waiting | Folder::Canceled) {
            return Err(
                QueueError::WrongFolder { task: task.id, folder, action: "judged again" }.into()
            );
        }
        let never_run = || RunnerError::NeverRun(id.clone());
        let run_path = task.run_path.clone().ok_or_else(never_run)?;
        let run: StoredRun = documents.get(&run_path)?.ok_or_else(never_run)?;
        let plan: StoredAcceptancePlan =
            documents.get(&files.acceptance_plan())?.ok_or_else(never_run)?;
        let contract: StoredContract = documents.get(&files.contract())?.unwrap_or_default();

        let now = documents.now();
        let reviews =
            Reviews::of(id, &files.read_checkpoints(documents)?, &plan.critic_profile, now)
                .requiring(Amendment::version(&files.read_amendments(documents)?));
        let engine = run.findings.as_deref().or((!run.verification.is_empty()).then_some(&[]));
        let earlier: Option<Judgement> = documents.get(&files.judgement()).ok().flatten();
        let evidence = Evidence {
            task: id,
            attempt: attempt_of(&run, earlier.as_ref()),
            cause: None,
            engine,
            reviews: &reviews,
            planned: CheckpointNumber(1),
        };
        let policy = Policy {
            basis: Basis::Checkpoint,
            human_gate: run.final_judgement.requires_human_gate,
            project: contract.task_scope.as_deref() == Some("project"),
        };
        let judgement = judge(evidence, policy, now);
        let request = RevisionRequest::after(&judgement, evidence);
        files.store_verdict(documents, &reviews, &judgement, request.as_ref())?;
        let status = disposition::status(&judgement, engine.unwrap_or_default());

        task.members.set("acceptanceRefreshedAt", &now);
        // A task that a person has sent back still gets the run that they asked for.
        let stays_queued =
            folder == Folder::Inbox && run.status != Status::ProjectInProgress.as_str();
        report.task =
            change.refile(folder, &mut task, if stays_queued { Status::Queued } else { status });

        let mut record: Unknown = change.documents.get(&run_path)?.unwrap_or_default();
        let verdict = VerdictSummary::new(&files, &reviews, &judgement, request.as_ref());
        record.extend(Unknown::of(&verdict));
        record.set("status", &status);
        record.set("taskPath", &report.task);
        record.set("acceptanceRefreshedAt", &now);
        change.documents.put(run_path, &record);
        change.commit()?;
        Ok(Refreshed {
            outcome: "refreshed",
            status: task.status(),
            accepted: Some(reviews.tally().accepted),
            ..report
        })
    }
}
