//! A whole lineage on one page, for the person who must judge it.

use loopgate_core::json::Opaque;
use loopgate_core::{RelPath, TaskId, Timestamp};
use loopgate_planning::CheckpointNumber;
use loopgate_planning::revision::Goal;
use loopgate_queue::Lineage;
use loopgate_queue::lineage::Attempt;
use loopgate_store::View;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::draft::{Request, last_run};
use super::output::{Format, OutputFile, Page};
use super::{Decision, Report, Reviser, ledger};
use crate::Result;
use crate::artifacts::TaskFiles;

/// A checkpoint as the worker wrote it, whatever shape it gave each member.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all(serialize = "camelCase"))]
struct Checkpoint {
    checkpoint_id: Option<Opaque>,
    status: Option<Opaque>,
    summary: Option<Opaque>,
    files_changed: Option<Opaque>,
    verification: Option<Opaque>,
    blockers: Option<Opaque>,
    risks: Option<Opaque>,
    next_action: Option<Opaque>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all(serialize = "camelCase"))]
struct Review {
    checkpoint_id: Option<String>,
    status: Option<String>,
    next_action: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Filed<T> {
    file: RelPath,
    readable: bool,
    #[serde(flatten)]
    contents: Option<T>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownGoal {
    checkpoint_id: Option<String>,
    check: String,
    critic: Option<String>,
    evidence: Option<String>,
    suggested_fix: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct ShownRequest {
    path: RelPath,
    goals: Vec<ShownGoal>,
}

impl From<Request> for ShownRequest {
    fn from(request: Request) -> Self {
        let show = |Goal { checkpoint_id, check, critic, evidence, suggested_fix, .. }| ShownGoal {
            checkpoint_id,
            check,
            critic,
            evidence,
            suggested_fix,
        };
        Self { path: request.path, goals: request.demand.goals.into_iter().map(show).collect() }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    checkpoints: Vec<Filed<Checkpoint>>,
    reviews: Vec<Filed<Review>>,
    reasons: Vec<String>,
    human_decision: Option<Decision>,
    revision_request: Option<ShownRequest>,
}

#[derive(Clone, Debug, Serialize)]
struct Round {
    #[serde(flatten)]
    attempt: Attempt,
    details: Option<Details>,
}

/// What each round of a lineage did, why it fell short, and where the work stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    version: u32,
    generated_at: Timestamp,
    #[serde(flatten)]
    lineage: Lineage<Round>,
    /// Where the work stands.
    pub verdict: String,
    /// The page.
    pub bundle_file: RelPath,
    /// The same facts as JSON.
    pub json_file: RelPath,
}

impl Report for Bundle {
    fn markdown(&self) -> String {
        let mut page = Page::new(format_args!("Lineage of {}", self.lineage.root_task_id));
        page.item("Verdict", &self.verdict);
        for Round { attempt, details } in &self.lineage.attempts {
            page.section(format_args!("Round {}: {}", attempt.revision_round, attempt.title))
                .item("Task", &attempt.task_id)
                .item("Status", &attempt.status)
                .items("Strategy", &attempt.revision_strategy);
            match details {
                Some(details) => details.describe(&mut page),
                None => _ = page.item("Evidence", "cannot be read"),
            }
        }
        page.0
    }
}

impl Details {
    fn describe(&self, page: &mut Page) {
        let text = |member: &Option<Opaque>| member.as_ref().map(Opaque::to_text);
        for Filed { file, contents, .. } in &self.checkpoints {
            page.item("Checkpoint", file);
            let Some(checkpoint) = contents else { continue };
            page.items("Summary", text(&checkpoint.summary))
                .items("Files changed", text(&checkpoint.files_changed))
                .items("Verification", text(&checkpoint.verification))
                .items("Blockers", text(&checkpoint.blockers))
                .items("Risks", text(&checkpoint.risks));
        }
        page.items("Judge", &self.reasons).items("A person decided", self.human_decision);
        for goal in self.revision_request.iter().flat_map(|request| &request.goals) {
            page.item("Goal for the next round", &goal.check);
            page.items("Seen", &goal.evidence).items("Asked", &goal.suggested_fix);
        }
    }
}

impl Reviser<'_> {
    /// Writes the lineage of the task `id` as Markdown, with a JSON file beside it.
    pub fn bundle(&self, id: &TaskId, output: Option<RelPath>, force: bool) -> Result<Bundle> {
        let view = self.queue.view()?;
        let lineage = self.queue.lineage(&view, id)?.map(|attempt| {
            let details = self.details(&view, &attempt.task_id);
            Round { details: details.inspect_err(|error| tracing::warn!("{error}")).ok(), attempt }
        });
        let latest = lineage.attempts.last().map(|round| &round.attempt);
        let verdict =
            latest.map(|it| format!("The latest round, {}, is {}.", it.task_id, it.status));
        let bundle_file = output.unwrap_or_else(|| {
            self.queue.layout().home().join(format!("lineage-bundles/{}.md", lineage.root_task_id))
        });
        let json_file = bundle_file.parent().unwrap_or_default().json(bundle_file.file_name());
        let files = [
            OutputFile { file: bundle_file.clone(), format: Format::Markdown },
            OutputFile { file: json_file.clone(), format: Format::Json },
        ];
        let bundle = Bundle {
            version: 1,
            generated_at: self.workspace.store().now(),
            lineage,
            verdict: verdict.unwrap_or_default(),
            bundle_file,
            json_file,
        };
        self.workspace.write_report(&files, force, || Ok(bundle))
    }

    fn details(&self, view: &View, id: &TaskId) -> Result<Details> {
        let (_, task) = self.queue.find_in(view, id)?;
        let files = TaskFiles::new(self.queue.layout(), id);
        let verdict = last_run(view, &task)?.and_then(|run| run.final_judgement);
        Ok(Details {
            checkpoints: read_all(view, &files.checkpoints())?,
            reviews: read_all(view, &files.reviews())?,
            reasons: verdict.map(|verdict| verdict.reasons).unwrap_or_default(),
            human_decision: ledger::decision(view, self.queue.layout(), &task)?,
            revision_request: self.request(view, &task)?.map(ShownRequest::from),
        })
    }
}

fn read_all<T: DeserializeOwned>(view: &View, folder: &RelPath) -> Result<Vec<Filed<T>>> {
    let mut names = view.names(folder)?;
    names.sort_by_key(|name| CheckpointNumber::of(name));
    let read = |file| {
        let contents = view.get(&file).ok().flatten();
        Filed { file, readable: contents.is_some(), contents }
    };
    Ok(names.iter().map(|name| folder.json(name)).map(read).collect())
}
