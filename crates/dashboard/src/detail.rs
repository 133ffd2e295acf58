//! One task in full: its rounds, their checks, its change and its receipt.

use loopgate_check::CommandResult;
use loopgate_core::{Millis, RelPath, Timestamp};
use loopgate_proof::{Approval, Claim};
use loopgate_queue::Task;
use loopgate_runner::TaskFiles;
use loopgate_store::{Result, View};
use serde::{Deserialize, Serialize};

use crate::board::Listed;
use crate::reading::command;
use crate::task::Judged;
use crate::{Shown, Spend, Survey, TaskRow};

const MOST_ROUNDS: usize = 100;
const MOST_FILES: usize = 500;

#[derive(Serialize)]
struct TaskDetail {
    #[serde(flatten)]
    row: TaskRow,
    body: String,
    enqueued_at: Option<Timestamp>,
    timeline: Vec<Round>,
    diffstat: Vec<Change>,
    receipt: Option<ReceiptSummary>,
}

#[derive(Default, Serialize)]
struct Round {
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    outcome: String,
    summary: Option<String>,
    checks: Vec<Check>,
    #[serde(flatten)]
    spend: Spend,
}

#[derive(Serialize)]
struct Check {
    command: String,
    passed: bool,
    exit_code: i32,
    duration_ms: Option<Millis>,
    tail: Option<String>,
}

/// One file of a patch. A binary one has no counts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) path: String,
    added: Option<u64>,
    pub(crate) removed: Option<u64>,
}

#[derive(Serialize)]
struct ReceiptSummary {
    verdict: String,
    facts: Vec<Fact>,
    verify_command: String,
}

#[derive(Serialize)]
struct Fact {
    label: &'static str,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredRun {
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    status: String,
    final_judgement: Option<Judged>,
    verification: Vec<StoredCheck>,
    usage: loopgate_runner::Spend,
    progress: Vec<StoredEvent>,
    worktree: Option<StoredWorktree>,
}

#[derive(Deserialize)]
struct StoredCheck {
    cmd: String,
    result: CommandResult,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredEvent {
    at: Option<Timestamp>,
    phase: String,
    status: String,
    message: String,
}

#[derive(Deserialize)]
struct StoredWorktree {
    inspection: Option<StoredInspection>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredInspection {
    diff_name_status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredReceipt {
    proves: Claim,
    base: String,
    tree: String,
    patch_digest: String,
    #[serde(default)]
    edited_tests: Vec<String>,
    review: Option<Approval>,
}

impl StoredRun {
    /// From the event that began a check to the next one.
    fn duration_of(&self, command: &str) -> Option<Millis> {
        let pair = self.progress.windows(2).find(|pair| {
            pair[0].phase == "verification"
                && pair[0].status == "running"
                && pair[0].message.ends_with(command)
        })?;
        Some(pair[1].at?.since(pair[0].at?))
    }

    /// A queue's run names the files that changed, and does not count their lines.
    fn changes(&self) -> Option<Vec<Change>> {
        let listing = self.worktree.as_ref()?.inspection.as_ref()?.diff_name_status.as_ref()?;
        let paths = listing.lines().filter_map(|line| Some(line.rsplit_once('\t')?.1));
        Some(
            paths
                .map(|path| Change { path: path.to_owned(), added: None, removed: None })
                .collect(),
        )
    }

    fn round(&self) -> Round {
        let check = |StoredCheck { cmd, result }: &StoredCheck| {
            let output = [result.stdout.trim_end(), result.stderr.trim_end()].join("\n");
            Check {
                command: cmd.clone(),
                passed: result.succeeded(),
                exit_code: result.exit_code,
                duration_ms: self.duration_of(cmd),
                tail: Some(output.trim_matches('\n').to_owned()).filter(|tail| !tail.is_empty()),
            }
        };
        Round {
            started_at: self.started_at,
            finished_at: self.finished_at,
            outcome: self.status.clone(),
            summary: self.final_judgement.as_ref().map(|judged| judged.reasons.join(" ")),
            checks: self.verification.iter().map(check).collect(),
            spend: self.usage.into(),
        }
    }
}

impl Survey<'_> {
    /// The task `id` of `queue`, with its rounds.
    pub fn task(&self, queue: &str, id: &str) -> Result<Option<Shown>> {
        self.find_task(queue, id).map_or(Ok(None), |it| self.detail(it, &self.run_names(it)?))
    }

    /// The names of all run records in the task's queue, oldest first.
    pub(crate) fn run_names(&self, it: Listed<'_>) -> Result<Vec<String>> {
        let layout = it.queue.layout();
        self.workspace.store().view(layout.home())?.names(&layout.runs())
    }

    pub(crate) fn detail(&self, it: Listed<'_>, run_names: &[String]) -> Result<Option<Shown>> {
        let (layout, id) = (it.queue.layout(), &it.task.id);
        let view = self.workspace.store().view(layout.home())?;
        let Some(task) = view.get::<Task>(&layout.task(it.task.folder, id))? else {
            return Ok(None);
        };
        let is_ours =
            |name: &&String| name.split_once('_').is_some_and(|(_, task)| task == id.as_str());
        let latest = run_names.iter().rev().filter(is_ours).take(MOST_ROUNDS);
        let runs: Vec<_> = latest
            .filter_map(|name| view.get::<StoredRun>(&layout.runs().json(name)).transpose())
            .collect();
        let round = |run: &Result<StoredRun>| match run {
            Ok(run) => run.round(),
            Err(error) => Round {
                outcome: "unreadable".into(),
                summary: Some(error.to_string()),
                ..Round::default()
            },
        };
        let counted =
            it.task.job.as_ref().and_then(|job| Some(job.latest.as_ref()?.diffstat.clone()));
        let mut diffstat =
            counted.or_else(|| runs.first()?.as_ref().ok()?.changes()).unwrap_or_default();
        diffstat.truncate(MOST_FILES);
        let detail = TaskDetail {
            row: it.row(),
            body: task.body,
            enqueued_at: task.enqueued_at,
            timeline: runs.iter().rev().map(round).collect(),
            diffstat,
            receipt: self.receipt(&view, &TaskFiles::new(layout, id).receipt()),
        };
        Ok(Some(self.redactor.show(&detail).clipped()))
    }

    /// What a receipt says. Whether it still holds is for `receipt-verify` to find out.
    fn receipt(&self, view: &View, file: &RelPath) -> Option<ReceiptSummary> {
        let (verdict, facts) = match view.get::<StoredReceipt>(file).transpose()? {
            Ok(receipt) => (
                receipt.proves.meaning().to_owned(),
                vec![
                    ("Proves", receipt.proves.to_string()),
                    ("Base", receipt.base),
                    ("Tree", receipt.tree),
                    ("Patch digest", receipt.patch_digest),
                    ("Edited tests", receipt.edited_tests.join(", ")),
                    (
                        "Approved by",
                        receipt.review.map(|review| review.reviewer).unwrap_or_default(),
                    ),
                ],
            ),
            Err(error) => (error.to_string(), Vec::new()),
        };
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        let path = self.workspace.path(file);
        Some(ReceiptSummary {
            verdict,
            facts: facts.map(|(label, value)| Fact { label, value }).collect(),
            verify_command: command(
                self.workspace.root(),
                "",
                &["receipt-verify", "--receipt", path.as_str()],
            )
            .line,
        })
    }
}
