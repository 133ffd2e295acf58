//! Works out a task's next round, and writes nothing.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_planning::revision::{Demand, Guard, Round, StrategyDiff, Wishes, Wording};
use loopgate_planning::{Outcome, RiskLevel};
use loopgate_queue::{Folder, NewTask, QueueError, Source, Task};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use super::Reviser;
use super::ledger::{self, Decision, Entry};
use crate::artifacts::TaskFiles;
use crate::assignment::RISK_ASSESSMENT;
use crate::job::Job;
use crate::record::JudgementSummary;
use crate::{Result, RunnerError};

/// Who asks for a revision.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Origin {
    Acceptance,
    Human,
}

/// The request that a revision answers.
pub(super) struct Request {
    origin: Origin,
    pub(super) path: RelPath,
    pub(super) demand: Demand,
}

/// What every report of a revision tells.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Grounds {
    queue: Name,
    pub(super) source_task_id: TaskId,
    source_task_file: RelPath,
    pub(super) source_run: Option<RelPath>,
    revision_request: RelPath,
    revision_source: Origin,
    pub(super) revision_policy_guard: Guard,
    revision_strategy_diff: StrategyDiff,
}

/// The members that make a task a revision.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Members {
    #[serde(skip_serializing_if = "Option::is_none")]
    project_id: Option<Opaque>,
    revision_source_run: Option<RelPath>,
    revision_request_path: RelPath,
    revision_next_checkpoint: String,
    revision_goals: usize,
    revision_round: u32,
    revision_strategy: Option<String>,
    revision_strategy_diff: StrategyDiff,
    revision_policy_guard: Guard,
    risk_assessment: RiskLevel,
}

/// A revision that is not queued yet.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlannedTask {
    pub(super) title: String,
    pub(super) body: String,
    source: Option<Source>,
    checks: Vec<String>,
    revision_of: TaskId,
    #[serde(flatten)]
    members: Members,
}

impl PlannedTask {
    pub(super) fn into_new(self) -> Result<NewTask> {
        let mut task = NewTask::new(&self.title, &self.body)?.checked_by(self.checks)?;
        task.source = self.source;
        task.revision_of = Some(self.revision_of);
        task.members = Unknown::of(&self.members);
        Ok(task)
    }
}

/// A round and the grounds for it.
pub(super) struct Draft {
    pub(super) grounds: Grounds,
    pub(super) task: PlannedTask,
}

/// What a run's record says of the work. Unlike the plans, it is not in a worker's folder.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LastRun {
    pub(super) final_judgement: Option<JudgementSummary>,
    task_contract: Option<Contract>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Contract {
    risk_level: RiskLevel,
}

pub(super) fn last_run(view: &View, task: &Task) -> Result<Option<LastRun>> {
    Ok(task.run_path.as_ref().map(|path| view.get(path)).transpose()?.flatten())
}

/// A task that has rounds of its own cannot also have revisions.
pub(super) fn refuse_job(task: &Task) -> Result<()> {
    Job::of(task)?.map_or(Ok(()), |_| {
        Err(RunnerError::refused_unless(
            format!("the task {} was started by `do`, and has no revisions", task.id),
            "Give it another round with `loop-engineering do --continue ID \"what to change\"`.",
        ))
    })
}

impl Reviser<'_> {
    /// The next round of the task `id`. With `force`, the guards let it through.
    pub(super) fn draft(
        &self,
        view: &View,
        id: &TaskId,
        wishes: &Wishes,
        force: bool,
    ) -> Result<Draft> {
        let (folder, source) = self.queue.find_in(view, id)?;
        let Request { origin, path, demand } = self.open_request(view, folder, &source)?;
        let ancestors = self.queue.ancestors(view, &source);
        let chain: Vec<_> = ancestors.iter().rev().map(|(_, task)| task).chain([&source]).collect();
        let wording = Wording {
            source: id,
            source_body: &source.body,
            amendments: &self.amendments(view, &chain)?,
            demand: &demand,
            wishes,
        };
        let diff = wording.diff();
        let mut rounds = self.past_rounds(view, &chain);
        rounds.push(Round {
            failure: Some(demand.signature()),
            lacks_strategy: diff.summary.lacks_strategy(),
        });
        let guard = self.policy.guard(&rounds);
        let guard = if force { guard.bypass() } else { guard };
        let usual_title = || format!("{} (revision {})", chain[0].title, guard.next_round);
        let task = PlannedTask {
            title: wishes.title.clone().unwrap_or_else(usual_title),
            body: wording.body(),
            source: source.source.clone(),
            checks: source.checks.clone(),
            revision_of: id.clone(),
            members: Members {
                project_id: source.member("projectId"),
                revision_source_run: source.run_path.clone(),
                revision_request_path: path.clone(),
                revision_next_checkpoint: demand.next_checkpoint().to_owned(),
                revision_goals: demand.goals.len(),
                revision_round: guard.next_round,
                revision_strategy: wording.strategy().map(Into::into),
                revision_strategy_diff: diff.clone(),
                revision_policy_guard: guard.clone(),
                risk_assessment: wording.risk(risk_of(view, &source)?),
            },
        };
        let grounds = Grounds {
            queue: self.queue.name().clone(),
            source_task_id: id.clone(),
            source_task_file: self.queue.layout().task(folder, id),
            source_run: source.run_path,
            revision_request: path,
            revision_source: origin,
            revision_policy_guard: guard,
            revision_strategy_diff: diff,
        };
        Ok(Draft { grounds, task })
    }

    /// What is demanded of the round after `task`. A person's request wins over the judge's.
    pub(super) fn request(&self, view: &View, task: &Task) -> Result<Option<Request>> {
        let layout = self.queue.layout();
        if let Some(demand) = ledger::request(view, layout, task)? {
            let path = Entry::request(layout, &task.id).copy;
            return Ok(Some(Request { origin: Origin::Human, path, demand }));
        }
        let verdict = last_run(view, task)?.and_then(|run| run.final_judgement);
        if verdict.is_none_or(|verdict| verdict.outcome != Outcome::NeedsRevision) {
            return Ok(None);
        }
        let path = TaskFiles::new(layout, &task.id).revision_request();
        Ok(view.get(&path)?.map(|demand| Request { origin: Origin::Acceptance, path, demand }))
    }

    /// The request of a task that may be revised now.
    fn open_request(&self, view: &View, folder: Folder, task: &Task) -> Result<Request> {
        refuse_job(task)?;
        let id = &task.id;
        if !matches!(folder, Folder::Failed | Folder::Done) {
            return Err(
                QueueError::WrongFolder { task: id.clone(), folder, action: "revised" }.into()
            );
        }
        let reason = match ledger::decision(view, self.queue.layout(), task)? {
            Some(Decision::Approve) => "a person approved it",
            Some(Decision::Reject) => "a person rejected it",
            Some(Decision::RequestChanges) | None => match self.request(view, task)? {
                Some(request) => return Ok(request),
                None => "neither the judge nor a person has asked for changes",
            },
        };
        Err(RunnerError::refused_unless(
            format!("the task {id} cannot be revised: {reason}"),
            "Ask for changes with `queue-human-decision --decision request_changes --comment TEXT`.",
        ))
    }

    /// The revisions among `chain`. One whose files are gone still counts as a round.
    fn past_rounds(&self, view: &View, chain: &[&Task]) -> Vec<Round> {
        let forgotten = chain.first().and_then(|oldest| oldest.member::<u8>("revisionRound"));
        let unknown = Round { failure: None, lacks_strategy: false };
        let known = chain.iter().zip(chain.iter().skip(1)).map(|(source, revision)| Round {
            failure: self.request(view, source).ok().flatten().map(|it| it.demand.signature()),
            lacks_strategy: revision
                .member::<StrategyDiff>("revisionStrategyDiff")
                .is_some_and(|diff| diff.summary.lacks_strategy()),
        });
        std::iter::repeat_n(unknown, forgotten.unwrap_or(0).into()).chain(known).collect()
    }

    fn amendments(&self, view: &View, chain: &[&Task]) -> Result<Vec<String>> {
        let mut instructions = Vec::new();
        for task in chain {
            let amendments = TaskFiles::new(self.queue.layout(), &task.id).read_amendments(view)?;
            instructions.extend(amendments.into_iter().map(|amendment| amendment.instruction));
        }
        Ok(instructions)
    }
}

fn risk_of(view: &View, task: &Task) -> Result<RiskLevel> {
    let planned = last_run(view, task)?.and_then(|run| run.task_contract);
    let known =
        planned.map(|contract| contract.risk_level).or_else(|| task.member(RISK_ASSESSMENT));
    Ok(known.unwrap_or_else(|| RiskLevel::infer(&format!("{}\n{}", task.title, task.body)).0))
}
