//! The run record, as it is written and as much of it as is read back.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use loopgate_check::{CommandResult, Ran};
use loopgate_core::{Millis, Name, RelPath, RunId, TaskId, Timestamp};
use loopgate_planning::{
    CheckCounts, CheckpointNumber, Finding, History, Judgement, Outcome, PastRun, Plans, ProvedBy,
    ReviewStatus, Reviews, RevisionRequest, RiskLevel, Tally,
};
use loopgate_proof::Approval;
use loopgate_queue::{Layout, Lineage, Recovered, Status};
use loopgate_store::{Result, Transaction, View};
use loopgate_worktree::{CommitId, Inspection};
use serde::{Deserialize, Serialize};

use crate::artifacts::TaskFiles;
use crate::classify::Classification;
use crate::{Event, RetryConfig, Spend};

/// The file `runs/<run id>.json`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunRecord {
    pub(crate) version: u32,
    pub(crate) run_id: RunId,
    pub(crate) queue: Name,
    pub(crate) task_id: TaskId,
    pub(crate) title: String,
    pub(crate) started_at: Timestamp,
    pub(crate) finished_at: Timestamp,
    pub(crate) status: Status,
    pub(crate) retry: RetrySummary,
    #[serde(flatten)]
    pub(crate) plans: PlansSummary,
    #[serde(flatten)]
    pub(crate) verdict: VerdictSummary,
    #[serde(flatten)]
    pub(crate) activity: Activity,
    pub(crate) dispatch: Option<CommandResult>,
    pub(crate) dispatch_failure_classification: Option<Classification>,
    pub(crate) usage: Spend,
    pub(crate) stale_recovered: [(); 0],
    pub(crate) orphan_recovered: Vec<Recovered>,
    pub(crate) progress: Vec<Event>,
    pub(crate) task_path: RelPath,
    pub(crate) run_path: RelPath,
    pub(crate) lineage: Option<Lineage>,
}

/// What was run, and how that went.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Activity {
    pub(crate) preflight: Option<CommandResult>,
    pub(crate) worktree: Option<WorktreeSummary>,
    pub(crate) dispatch_attempts: Vec<Dispatch>,
    pub(crate) verification: Vec<Verification>,
    /// What the engine found, if it ran checks.
    pub(crate) findings: Option<Vec<Finding>>,
    pub(crate) edited_tests: Vec<String>,
    pub(crate) review: Option<Approval>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dispatch {
    pub(crate) attempt: u32,
    pub(crate) failure_classification: Classification,
    pub(crate) result: CommandResult,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verification {
    pub(crate) cmd: String,
    pub(crate) result: CommandResult,
}

impl From<&Ran> for Verification {
    fn from(ran: &Ran) -> Self {
        Self { cmd: ran.command.clone(), result: (&ran.finished).into() }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct WorktreeSummary {
    pub(crate) enabled: bool,
    pub(crate) path: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) head: Option<CommitId>,
    pub(crate) setup: CommandResult,
    pub(crate) inspection: Option<Inspection>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RetrySummary {
    max_attempts: NonZeroU32,
    retry_delay_ms: Millis,
    retry_exit_codes: Option<Vec<i32>>,
}

impl From<&RetryConfig> for RetrySummary {
    fn from(retry: &RetryConfig) -> Self {
        Self {
            max_attempts: retry.max_attempts,
            retry_delay_ms: retry.retry_delay_ms,
            retry_exit_codes: retry.retry_exit_codes.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlansSummary {
    task_contract: ContractSummary,
    acceptance_plan: AcceptanceSummary,
    dev_plan: DevSummary,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ContractSummary {
    path: RelPath,
    risk_level: RiskLevel,
    requires_human_gate: bool,
}

#[derive(Clone, Debug, Serialize)]
struct AcceptanceSummary {
    path: RelPath,
    checks: CheckCounts,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct DevSummary {
    path: RelPath,
    checkpoints_dir: RelPath,
    reviews_dir: RelPath,
    planned_checkpoints: usize,
}

impl PlansSummary {
    pub(crate) fn new(files: &TaskFiles, plans: &Plans) -> Self {
        Self {
            task_contract: ContractSummary {
                path: files.contract(),
                risk_level: plans.risk,
                requires_human_gate: plans.policy.human_gate,
            },
            acceptance_plan: AcceptanceSummary {
                path: files.acceptance_plan(),
                checks: plans.acceptance.counts(),
            },
            dev_plan: DevSummary {
                path: files.dev_plan(),
                checkpoints_dir: files.checkpoints(),
                reviews_dir: files.reviews(),
                planned_checkpoints: 1,
            },
        }
    }
}

/// The members that a later refresh of the acceptance replaces.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VerdictSummary {
    checkpoints: Listing,
    acceptance_reviews: ReviewsSummary,
    pub(crate) final_judgement: JudgementSummary,
    revision_request: Option<RequestSummary>,
}

#[derive(Clone, Debug, Serialize)]
struct Listing {
    dir: RelPath,
    count: usize,
    files: Vec<RelPath>,
}

#[derive(Clone, Debug, Serialize)]
struct ReviewsSummary {
    #[serde(flatten)]
    listing: Listing,
    #[serde(flatten)]
    tally: Tally,
    critic_summary: BTreeMap<Name, Tally>,
    reviews: Vec<ReviewLine>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewLine {
    checkpoint_id: String,
    status: ReviewStatus,
    file: RelPath,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JudgementSummary {
    path: RelPath,
    pub(crate) outcome: Outcome,
    proved_by: Option<ProvedBy>,
    pub(crate) requires_human_gate: bool,
    pub(crate) reasons: Vec<String>,
    next_actions: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct RequestSummary {
    path: RelPath,
    status: &'static str,
    goals: usize,
    next_checkpoint: CheckpointNumber,
}

impl VerdictSummary {
    pub(crate) fn new(
        files: &TaskFiles,
        reviews: &Reviews,
        judgement: &Judgement,
        request: Option<&RevisionRequest>,
    ) -> Self {
        let listing = |dir: RelPath| Listing {
            count: reviews.iter().len(),
            files: reviews.iter().map(|(file, _)| dir.json(file)).collect(),
            dir,
        };
        let lines = reviews.iter().map(|(file, review)| ReviewLine {
            checkpoint_id: review.checkpoint_id.clone(),
            status: review.status,
            file: files.reviews().json(file),
        });
        Self {
            checkpoints: listing(files.checkpoints()),
            acceptance_reviews: ReviewsSummary {
                listing: listing(files.reviews()),
                tally: reviews.tally(),
                critic_summary: reviews.tally_by_critic(),
                reviews: lines.collect(),
            },
            final_judgement: JudgementSummary {
                path: files.judgement(),
                outcome: judgement.outcome,
                proved_by: judgement.proved_by,
                requires_human_gate: judgement.requires_human_gate,
                reasons: judgement.reasons.clone(),
                next_actions: judgement.next_actions.clone(),
            },
            revision_request: request.map(|request| RequestSummary {
                path: files.revision_request(),
                status: RevisionRequest::STATUS,
                goals: request.goal_count(),
                next_checkpoint: request.next_checkpoint(),
            }),
        }
    }
}

/// What is read back of a queue's run record, whichever program wrote it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredRun {
    run_id: RunId,
    task_id: TaskId,
    title: String,
    pub(crate) status: String,
    pub(crate) final_judgement: JudgementSummary,
    #[serde(default)]
    pub(crate) verification: Vec<Verification>,
    pub(crate) findings: Option<Vec<Finding>>,
}

fn past_run(layout: &Layout, run: StoredRun) -> PastRun {
    let JudgementSummary { outcome, reasons, .. } = run.final_judgement;
    PastRun {
        revision_request: (outcome == Outcome::NeedsRevision)
            .then(|| TaskFiles::new(layout, &run.task_id).revision_request()),
        run_path: layout.run(&run.run_id),
        task_id: run.task_id,
        run_id: run.run_id,
        title: loopgate_core::text::head(&run.title, 200).to_owned(),
        status: run.status,
        final_judgement: outcome,
        reasons,
    }
}

/// The queue's latest runs, oldest first, from an index where that is fresh.
pub(crate) fn recent_runs(view: &View, layout: &Layout) -> Result<Vec<PastRun>> {
    if let Some(runs) = view.index(Layout::RECENT_RUNS, &[layout.runs()])? {
        return Ok(runs);
    }
    let names = view.names(&layout.runs())?;
    let latest = names[names.len().saturating_sub(History::DEPTH)..].iter();
    Ok(latest
        .filter_map(|name| view.get(&layout.runs().json(name)).ok()?)
        .map(|run| past_run(layout, run))
        .collect())
}

/// Keeps `runs` as the index, so that the next task need not read the records.
pub(crate) fn index_runs(documents: &mut Transaction, layout: &Layout, runs: &[PastRun]) {
    documents.put_index(
        Layout::RECENT_RUNS,
        vec![layout.runs()],
        &&runs[runs.len().saturating_sub(History::DEPTH)..],
    );
}

impl RunRecord {
    pub(crate) fn as_past(&self, layout: &Layout) -> PastRun {
        let run = StoredRun {
            run_id: self.run_id.clone(),
            task_id: self.task_id.clone(),
            title: self.title.clone(),
            status: self.status.to_string(),
            final_judgement: self.verdict.final_judgement.clone(),
            verification: Vec::new(),
            findings: None,
        };
        past_run(layout, run)
    }
}
