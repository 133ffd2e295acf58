//! What a task made by `do` carries with it, so that any runner can take it up.

use camino::Utf8PathBuf;
use loopgate_breaker::Rounds;
use loopgate_core::TaskId;
use loopgate_planning::{Diagnosis, Finding};
use loopgate_proof::{Approval, CheckRecord, Origin, Rules, Site};
use loopgate_queue::{Status, Task};
use loopgate_worktree::{FileStat, Repo};
use serde::{Deserialize, Serialize};

use crate::{Result, RunnerError, WorkerConfig, disposition};

/// The member `job` of a task file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Job {
    pub(crate) version: u32,
    pub(crate) worker: WorkerConfig,
    pub(crate) origin: Origin,
    /// The folder of the worktree and of what goes with it.
    pub(crate) home: Utf8PathBuf,
    pub(crate) rules: Rules,
    pub(crate) rounds: Rounds,
    /// What a person has added to the task since it began.
    pub(crate) instructions: Vec<String>,
    /// Whether the next run judges the work as it is, without calling the worker.
    pub(crate) judge_only: bool,
    pub(crate) latest: Latest,
}

/// Where the work stood after the latest run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Latest {
    /// Why the last round that was judged did not pass.
    pub(crate) findings: Vec<Finding>,
    /// What the worker's own diagnosis of that round tells the next.
    pub(crate) advice: Option<String>,
    pub(crate) checks: Vec<CheckRecord>,
    pub(crate) edited_tests: Vec<String>,
    pub(crate) approval: Option<Approval>,
    pub(crate) diffstat: Vec<FileStat>,
    /// What the worker wrote that the patch cannot carry.
    pub(crate) ignored_files: Vec<String>,
}

impl Job {
    pub(crate) const MEMBER: &str = "job";

    pub(crate) fn of(task: &Task) -> Result<Option<Self>> {
        task.members.get(Self::MEMBER).map_err(RunnerError::DamagedJob)
    }

    pub(crate) fn required(task: &Task) -> Result<Self> {
        Self::of(task)?.ok_or_else(|| RunnerError::NoJob(task.id.clone()))
    }

    /// Tells the task's final status, unless it goes on to another round.
    pub(crate) fn spend_round(
        &mut self,
        status: Status,
        diagnosis: Option<&Diagnosis>,
    ) -> Option<Status> {
        if std::mem::take(&mut self.judge_only) {
            return Some(disposition::out_of_rounds(status));
        }
        self.latest.advice = diagnosis.and_then(Diagnosis::advice);
        diagnosis
            .and_then(Diagnosis::new_strategy)
            .inspect(|strategy| self.rounds.propose(strategy));
        disposition::after_round(status, &self.latest.findings, &mut self.rounds)
    }

    pub(crate) fn site(&self, repo: &Repo, task: &TaskId) -> Result<Site> {
        Ok(Site::apart(repo, self.origin.clone(), &self.rules, &self.home, Some(task))?)
    }
}
