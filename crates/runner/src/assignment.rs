//! Settles, from a queue's config and a task's own members, how that task is run and judged.

use loopgate_planning::{Basis, RiskLevel, feedback};
use loopgate_proof::{AfterFailedCheck, Rules, Site};
use loopgate_queue::{Queue, Task};
use loopgate_worktree::Repo;

use crate::exploration::Exploration;
use crate::job::Job;
use crate::{QueueConfig, Result, WorkerConfig, Workspace};

/// The member that settles a task's risk: a routed task leaves it to the worker, and a revision
/// inherits it, so that the words we add to its text do not count.
pub const RISK_ASSESSMENT: &str = "riskAssessment";
/// The size of the largest body that is passed in a variable.
pub(crate) const MAX_INLINE_BODY: usize = 32 << 10;
/// Feedback is never cut shorter than this. If the body then outgrows its variable, files carry it.
const MIN_FEEDBACK: usize = 1 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub(crate) worker: WorkerConfig,
    pub(crate) rules: Rules,
    pub(crate) basis: Basis,
    pub(crate) risk: Option<RiskLevel>,
    pub(crate) human_gate: Option<bool>,
    pub(crate) has_worktree: bool,
    pub(crate) job: Option<Job>,
}

impl Assignment {
    pub(crate) fn new(config: &QueueConfig, task: &Task, job: Option<Job>) -> Self {
        match job {
            Some(job) => Self {
                worker: job.worker.clone(),
                rules: job.rules.clone(),
                basis: Basis::Checks,
                risk: config.risk_level,
                // Nothing reaches the checkout unless a person applies the patch.
                human_gate: Some(false),
                has_worktree: true,
                job: Some(job),
            },
            None => {
                let mut rules =
                    Rules { after_failed_check: AfterFailedCheck::SkipTheRest, ..config.rules() };
                rules.checks.extend(task.checks.iter().cloned());
                let assessed = task.members.get(RISK_ASSESSMENT).ok().flatten();
                Self {
                    worker: config.worker.clone(),
                    rules,
                    basis: Basis::Checkpoint,
                    risk: config.risk_level.or(assessed),
                    human_gate: config.requires_human_gate,
                    has_worktree: config.worktree.enabled,
                    job: None,
                }
            }
        }
    }

    pub(crate) fn site(
        &self,
        workspace: &Workspace,
        queue: &Queue,
        config: &QueueConfig,
        repo: &Repo,
        task: &Task,
    ) -> Result<Site> {
        if let Some(job) = &self.job {
            return job.site(repo, &task.id);
        }
        let parent = config.worktrees_folder(queue.layout());
        let prefix = config
            .worktree
            .branch_prefix
            .clone()
            .unwrap_or_else(|| format!("loop/{}", queue.name()));
        Ok(Site::on_branch(repo, &workspace.path(&parent), prefix.trim_end_matches('/'), &task.id)?)
    }

    /// All that people have asked for.
    pub(crate) fn request(&self, task: &Task) -> String {
        let instructions = self.job.iter().flat_map(|job| &job.instructions);
        instructions.fold(task.body.clone(), |request, more| {
            format!("{request}\n\n## A further instruction\n{more}")
        })
    }

    /// What the worker is asked in this round.
    pub(crate) fn body(&self, task: &Task) -> String {
        let mut body = self.request(task);
        let advice = self
            .job
            .as_ref()
            .map_or_else(|| Exploration::of(task)?.advice, |job| job.latest.advice.clone());
        body.extend(advice.map(|advice| format!("\n\n{advice}")));
        if let Some(job) = self.job.as_ref().filter(|job| !job.latest.findings.is_empty()) {
            body += "\n\n";
            let room = MAX_INLINE_BODY.checked_sub(body.len()).filter(|room| *room >= MIN_FEEDBACK);
            body += &feedback(
                &job.latest.findings,
                job.rounds.is_repeating(),
                room.unwrap_or(MAX_INLINE_BODY),
            );
        }
        body
    }
}
