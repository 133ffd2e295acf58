//! How the latest runs of a loop or a queue went.

use std::collections::BTreeMap;

use loopgate_check::{CommandResult, LoopOutcome};
use loopgate_core::{Millis, Name, RelPath, Timestamp, loops_folder, text};
use loopgate_queue::Status;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Result, Workspace};

const MAX_FAILURES_SHOWN: usize = 5;
const SUCCESSES: [&str; 2] = [LoopOutcome::Success.as_str(), Status::Completed.as_str()];
const NO_FAILURES: [&str; 7] = [
    Status::ProjectInProgress.as_str(),
    Status::RetryPending.as_str(),
    Status::InvestigationPending.as_str(),
    Status::ReplanPending.as_str(),
    Status::ReadyForHumanReview.as_str(),
    Status::Superseded.as_str(),
    Status::Canceled.as_str(),
];

/// The latest runs of one loop or queue.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Its name.
    pub id: Name,
    /// How many records were looked at.
    pub inspected_runs: usize,
    readable_runs: usize,
    /// How many of them are damaged.
    pub unreadable_runs: usize,
    skipped_runs: usize,
    /// How many ended in each status.
    pub counts: BTreeMap<String, usize>,
    /// The percentage that succeeded.
    #[serde(serialize_with = "whole_if_possible")]
    pub success_rate: Option<f64>,
    /// Their mean length.
    pub average_duration_ms: Option<Millis>,
    latest_run: Option<RelPath>,
    /// How the latest ended.
    pub latest_status: Option<String>,
    pub(crate) recent_failures: Vec<Failure>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Failure {
    file: RelPath,
    run_id: Option<String>,
    status: String,
    reason: Option<String>,
    failed_checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    id: String,
    #[serde(skip_serializing)]
    ok: bool,
    exit_code: Option<i32>,
    missing: Option<Vec<String>>,
}

/// What the records of loops and of queues have to say, under their two sets of names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnyRun {
    run_id: Option<String>,
    #[serde(alias = "outcome")]
    status: String,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    failure_signature: Option<String>,
    final_judgement: Option<Reasons>,
    dispatch: Option<CommandResult>,
    #[serde(default)]
    checks: Vec<Check>,
}

#[derive(Deserialize)]
struct Reasons {
    reasons: Vec<String>,
}

pub(crate) fn whole_if_possible<S: Serializer>(
    rate: &Option<f64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match rate {
        Some(rate) if rate.fract() == 0.0 => serializer.serialize_u64(*rate as u64),
        other => other.serialize(serializer),
    }
}

impl Summary {
    /// The latest failures, newest first: the record of each, and why it failed.
    pub fn failures(&self) -> impl Iterator<Item = (&RelPath, &str)> {
        self.recent_failures
            .iter()
            .map(|failure| (&failure.file, failure.reason.as_deref().unwrap_or(&failure.status)))
    }
}

impl AnyRun {
    fn into_failure(self, file: RelPath) -> Failure {
        let complaint = self
            .dispatch
            .filter(|dispatch| dispatch.exit_code != 0)
            .map(|dispatch| text::first_line(&dispatch.stderr).to_owned());
        let judged = self.final_judgement.map(|judgement| judgement.reasons.join(" "));
        Failure {
            file,
            run_id: self.run_id,
            status: self.status,
            reason: self.failure_signature.or(complaint.filter(|line| !line.is_empty())).or(judged),
            failed_checks: self.checks.into_iter().filter(|check| !check.ok).collect(),
        }
    }
}

impl Workspace {
    /// Sums up the latest `limit` runs of `only`, or of each loop and queue.
    pub fn summarize(&self, only: Option<Name>, limit: usize) -> Result<Vec<Summary>> {
        let names = match only {
            Some(name) => vec![name],
            None => self.recorded_names()?,
        };
        names.into_iter().map(|name| self.summary(name, limit)).collect()
    }

    /// The loops and queues that have a folder for runs.
    pub(crate) fn recorded_names(&self) -> Result<Vec<Name>> {
        let view = self.store.view(&loops_folder())?;
        let mut names: Vec<Name> =
            view.entries(&loops_folder())?.iter().filter_map(|name| name.parse().ok()).collect();
        names.retain(|name| view.exists(&loops_folder().join(name).join("runs")).unwrap_or(false));
        names.sort();
        Ok(names)
    }

    fn summary(&self, id: Name, limit: usize) -> Result<Summary> {
        let home = loops_folder().join(&id);
        let (view, runs) = (self.store.view(&home)?, home.join("runs"));
        let names = view.names(&runs)?;
        let inspected_runs = names.len().min(limit);
        let (mut counts, mut durations, mut latest, mut recent_failures) =
            (BTreeMap::new(), Vec::new(), None, Vec::new());
        for file in names.iter().rev().take(limit).map(|name| runs.json(name)) {
            let Ok(Some(run)) = view.get::<AnyRun>(&file) else { continue };
            *counts.entry(run.status.clone()).or_default() += 1;
            durations
                .extend(run.finished_at.zip(run.started_at).map(|(end, start)| end.since(start).0));
            latest.get_or_insert_with(|| (file.clone(), run.status.clone()));
            let has_failed = !SUCCESSES.iter().chain(&NO_FAILURES).any(|word| *word == run.status);
            if has_failed && recent_failures.len() < MAX_FAILURES_SHOWN {
                recent_failures.push(run.into_failure(file));
            }
        }
        let readable_runs: usize = counts.values().sum();
        let successes: usize = SUCCESSES.iter().filter_map(|word| counts.get(*word)).sum();
        let (latest_run, latest_status) = latest.unzip();
        Ok(Summary {
            id,
            inspected_runs,
            readable_runs,
            unreadable_runs: inspected_runs - readable_runs,
            skipped_runs: 0,
            success_rate: (readable_runs > 0)
                .then(|| (successes as f64 / readable_runs as f64 * 1000.0).round() / 10.0),
            average_duration_ms: durations
                .iter()
                .sum::<u64>()
                .checked_div(durations.len() as u64)
                .map(Millis),
            counts,
            latest_run,
            latest_status,
            recent_failures,
        })
    }
}
