use std::fmt;

use camino::Utf8PathBuf;
use loopgate_agent::Host;
use loopgate_core::TaskId;
use loopgate_planning::Finding;
use loopgate_proof::{Approval, CheckRecord, Claim};
use loopgate_queue::{QueueError, Status};
use loopgate_worktree::FileStat;
use serde::{Serialize, Serializer};

use crate::artifacts::TaskFiles;
use crate::job::Job;
use crate::meter::Account;
use crate::tick::Cleanup;
use crate::{Direct, Result, Spend};

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The engine's own checks prove the patch.
    Verified,
    /// They do not, and the queue has this status for it.
    Unproved(Status),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verified => "verified",
            Self::Unproved(status) => status.as_str(),
        })
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Where one task stands. Files are named from the top of the checkout.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DirectReport {
    /// How it ended.
    pub status: Verdict,
    /// Its id.
    pub task_id: TaskId,
    /// How many rounds were judged.
    pub rounds: u32,
    /// The agent that worked on it, unless a dispatcher did.
    pub agent: Option<Host>,
    /// What it has consumed in all.
    pub usage: Spend,
    /// How often it waited for an agent's limit to lift.
    pub limit_waits: u32,
    /// The reviewer's approval.
    pub review: Option<Approval>,
    /// What the checks show, if it is verified.
    pub proves: Option<Claim>,
    /// Why it ended so, in sentences.
    pub reasons: Vec<String>,
    /// The files that the patch changes.
    pub changed_files: Vec<String>,
    /// The same, with their lines.
    pub diffstat: Vec<FileStat>,
    /// Those outside the scope.
    pub out_of_scope: Vec<String>,
    /// Those in which tests or their configuration were changed.
    pub edited_tests: Vec<String>,
    /// Each check, before the work and on it.
    pub checks: Vec<CheckRecord>,
    /// The checks that both passed and failed on one tree.
    pub flaky_checks: Vec<String>,
    /// What the worker wrote that a patch cannot carry.
    pub ignored_files: Vec<String>,
    /// Where those files are, if the worktree has been removed.
    pub ignored_files_kept_in: Option<Utf8PathBuf>,
    /// Where the worktree is or was.
    pub worktree: Utf8PathBuf,
    /// Whether it is still there.
    pub worktree_kept: bool,
    /// Whether its records were deleted while it ran, so that it cannot be continued.
    pub records_lost: bool,
    /// Why a verified task's worktree was not removed.
    pub kept_because: Option<String>,
    /// The top of the checkout, where the patch applies.
    pub checkout: Utf8PathBuf,
    /// The patch, once there is a worktree to make it from.
    pub patch: Option<Utf8PathBuf>,
    /// The receipt, if it is verified.
    pub receipt: Option<Utf8PathBuf>,
    /// Whether the patch was applied to the checkout.
    pub applied: bool,
    /// Why not, if that was asked for.
    pub apply_error: Option<String>,
    /// The files in which the checkout had moved on from the tree that the proof started from.
    pub checkout_changed: Vec<String>,
}

impl Direct<'_> {
    pub(super) fn report(
        &self,
        id: &TaskId,
        status: Status,
        job: Job,
        account: Account,
        reasons: Vec<String>,
        cleanup: &Cleanup,
    ) -> Result<DirectReport> {
        let workspace = self.runner.workspace;
        let files = TaskFiles::new(self.runner.queue.layout(), id);
        let worktree = job.site(&self.repo, id)?.worktree;
        let latest = job.latest;
        let proves = (status == Status::Completed).then(|| Claim::of(&latest.checks));
        let (mut out_of_scope, mut flaky_checks) = (Vec::new(), Vec::new());
        for finding in latest.findings {
            match finding {
                Finding::OutOfScope { paths } => out_of_scope = paths,
                Finding::Flaky { command } => flaky_checks.push(command),
                _ => {}
            }
        }
        Ok(DirectReport {
            status: proves.map_or(Verdict::Unproved(status), |_| Verdict::Verified),
            task_id: id.clone(),
            rounds: job.rounds.spent(),
            agent: job.worker.agent,
            usage: account.usage,
            limit_waits: account.limit_waits,
            review: latest.approval,
            proves,
            reasons: proves.map_or(reasons, |claim| vec![claim.meaning().to_owned()]),
            changed_files: latest.diffstat.iter().map(|file| file.path.clone()).collect(),
            diffstat: latest.diffstat,
            out_of_scope,
            edited_tests: latest.edited_tests,
            checks: latest.checks,
            flaky_checks,
            ignored_files: latest.ignored_files,
            ignored_files_kept_in: if let Cleanup::Removed(folder) = cleanup {
                folder.clone()
            } else {
                None
            },
            records_lost: status == Status::LeaseLost
                && matches!(self.runner.queue.find(id), Err(QueueError::NotFound { .. })),
            worktree_kept: worktree.exists(),
            worktree,
            kept_because: if let Cleanup::Refused(error) = cleanup {
                Some(error.to_string())
            } else {
                None
            },
            checkout: self.repo.top().to_owned(),
            patch: Some(workspace.path(&files.patch())).filter(|patch| patch.exists()),
            receipt: proves.map(|_| workspace.path(&files.receipt())),
            applied: false,
            apply_error: None,
            checkout_changed: Vec::new(),
        })
    }
}
