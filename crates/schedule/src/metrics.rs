//! Figures on a queue's latest runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use loopgate_core::{Millis, Name, Timestamp};
use loopgate_runner::{Result, Workspace};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

const MAX_SIGNATURES: usize = 10;
const SLOW_RUN: Millis = Millis::minutes(10);
const HIGH_FAILURE_PERCENT: usize = 25;

/// What is read of a run record, of a queue or a loop, whichever program wrote it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    #[serde(alias = "outcome")]
    status: String,
    duration_ms: Option<Millis>,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    failure_signature: Option<String>,
    task_contract: Option<Assessment>,
    final_judgement: Option<Assessment>,
    revision_request: Option<IgnoredAny>,
    lineage: Option<Lineage>,
    verification: Option<Vec<Check>>,
    progress: Option<Vec<Event>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Assessment {
    outcome: Option<String>,
    requires_human_gate: Option<bool>,
    reasons: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lineage {
    revision_round: Option<u32>,
}

#[derive(Deserialize)]
struct Check {
    result: Option<Exit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exit {
    exit_code: Option<i32>,
}

#[derive(Deserialize)]
struct Event {
    phase: String,
}

impl Run {
    fn has_failed(&self) -> bool {
        !matches!(self.status.as_str(), "completed" | "success" | "empty")
    }

    fn length(&self) -> Option<Millis> {
        self.duration_ms.or_else(|| Some(self.finished_at?.since(self.started_at?)))
    }

    fn judgement(&self) -> Option<&str> {
        self.final_judgement.as_ref()?.outcome.as_deref()
    }

    fn signature(&self) -> &str {
        let judged = self.final_judgement.as_ref().and_then(|judgement| judgement.reasons.first());
        self.failure_signature.as_ref().or(judged).unwrap_or(&self.status)
    }

    fn is_gated(&self) -> bool {
        let mut assessments = self.task_contract.iter().chain(&self.final_judgement);
        assessments.any(|assessment| assessment.requires_human_gate == Some(true))
    }

    fn is_revision(&self) -> bool {
        self.lineage
            .as_ref()
            .and_then(|lineage| lineage.revision_round)
            .is_some_and(|round| round > 0)
    }
}

/// How a queue's latest runs went.
#[derive(Clone, Debug, Serialize)]
pub struct Metrics {
    version: u32,
    /// The queue.
    pub queue: Name,
    #[serde(rename = "generatedAt")]
    pub(crate) generated_at: Timestamp,
    /// How many records could be read.
    pub inspected_runs: usize,
    /// How many of those runs did not complete their task.
    pub failed_runs: usize,
    /// How many ended in each status.
    pub status_counts: BTreeMap<String, usize>,
    /// How many got each verdict.
    pub final_judgement_counts: BTreeMap<String, usize>,
    /// How long they took.
    pub duration_ms: Durations,
    /// Their checks.
    pub verification: Verifications,
    /// Their revisions.
    pub revision: Revisions,
    /// Their need of a person.
    pub human_gate: Gates,
    /// Why they failed, the commonest first.
    pub common_failure_signatures: Vec<FailureCount>,
    progress_phase_counts: BTreeMap<String, usize>,
    /// What the figures suggest.
    pub recommendations: Vec<&'static str>,
}

/// The lengths of runs. Each is `None` if there is no run.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Durations {
    /// The mean.
    pub average: Option<Millis>,
    /// The median.
    pub p50: Option<Millis>,
    /// The 95th percentile, by nearest rank.
    pub p95: Option<Millis>,
    /// The longest.
    pub max: Option<Millis>,
}

/// Counts of check commands.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Verifications {
    /// How many were run.
    pub commands: usize,
    /// How many failed.
    pub failures: usize,
}

/// Counts of runs that concern a revision.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Revisions {
    /// Those that asked for one.
    pub requests: usize,
    /// Those that were one.
    pub runs_with_revision_round: usize,
}

/// Counts of runs that concern a person.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gates {
    /// Those whose task has a human gate.
    pub required: usize,
    /// Those that stopped for a person.
    pub blocked_or_required: usize,
}

/// One cause of failure.
#[derive(Clone, Debug, Serialize)]
pub struct FailureCount {
    /// What it was.
    pub signature: String,
    /// How many runs it ended.
    pub count: usize,
}

/// Something in the figures that is worth acting on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pressure {
    Gates { runs: usize },
    Failures { percent: usize },
    Revisions { runs: usize },
    Slowness { p95: Millis },
}

pub(crate) const NO_ADVICE: &str = "These runs call for no change. Look again after more of them.";

impl Pressure {
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Gates { .. } => {
                "List the output that needs a person in `retry.requiresHumanActionPatterns`, so that it is not retried."
            }
            Self::Failures { .. } => {
                "Catch the commonest failures before the worker starts, with a preflight check."
            }
            Self::Revisions { .. } => {
                "Say what evidence is wanted, in the task's checks or in `acceptanceCritics`."
            }
            Self::Slowness { .. } => "Split the largest tasks, or narrow their checks.",
        }
    }
}

impl Durations {
    fn of(mut lengths: Vec<Millis>) -> Self {
        lengths.sort_unstable();
        let count = lengths.len();
        let rank =
            |percent: usize| lengths.get((count * percent).div_ceil(100).checked_sub(1)?).copied();
        let total: f64 = lengths.iter().map(|length| length.0 as f64).sum();
        let average = (count > 0).then(|| Millis((total / count as f64).round() as u64));
        Self { average, p50: rank(50), p95: rank(95), max: rank(100) }
    }
}

fn tally<'a>(words: impl Iterator<Item = &'a str>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    words.for_each(|word| *counts.entry(word.to_owned()).or_default() += 1);
    counts
}

fn commonest_failures(runs: &[Run]) -> Vec<FailureCount> {
    let counts = tally(runs.iter().filter(|run| run.has_failed()).map(Run::signature));
    let mut failures: Vec<_> =
        counts.into_iter().map(|(signature, count)| FailureCount { signature, count }).collect();
    failures.sort_by_key(|failure| Reverse(failure.count));
    failures.truncate(MAX_SIGNATURES);
    failures
}

impl Metrics {
    /// Reads the latest `limit` records of `queue`, and passes over damaged ones.
    pub fn read(workspace: &Workspace, queue: Name, limit: usize) -> Result<Self> {
        let queue = workspace.queue(queue);
        let (view, folder) = (queue.view()?, queue.layout().runs());
        let names = view.names(&folder)?;
        let latest = names.iter().rev().take(limit);
        let runs: Vec<Run> = latest.filter_map(|name| view.get(&folder.json(name)).ok()?).collect();
        Ok(Self::of(queue.name().clone(), &runs, workspace.store().now()))
    }

    fn of(queue: Name, runs: &[Run], now: Timestamp) -> Self {
        let count = |holds: fn(&Run) -> bool| runs.iter().filter(|run| holds(run)).count();
        let checks = runs.iter().flat_map(|run| run.verification.iter().flatten());
        let exit_codes = checks.map(|check| check.result.as_ref()?.exit_code);
        let events = runs.iter().flat_map(|run| run.progress.iter().flatten());
        let mut metrics = Self {
            version: 1,
            queue,
            generated_at: now,
            inspected_runs: runs.len(),
            failed_runs: count(Run::has_failed),
            status_counts: tally(runs.iter().map(|run| run.status.as_str())),
            final_judgement_counts: tally(runs.iter().filter_map(Run::judgement)),
            duration_ms: Durations::of(runs.iter().filter_map(Run::length).collect()),
            verification: Verifications {
                commands: exit_codes.clone().count(),
                failures: exit_codes.filter(|code| *code != Some(0)).count(),
            },
            revision: Revisions {
                requests: count(|run| run.revision_request.is_some()),
                runs_with_revision_round: count(Run::is_revision),
            },
            human_gate: Gates {
                required: count(Run::is_gated),
                blocked_or_required: count(|run| {
                    matches!(run.judgement(), Some("ready_for_human_review" | "blocked"))
                }),
            },
            common_failure_signatures: commonest_failures(runs),
            progress_phase_counts: tally(events.map(|event| event.phase.as_str())),
            recommendations: Vec::new(),
        };
        metrics.recommendations = metrics.pressures().map(Pressure::advice).collect();
        if metrics.recommendations.is_empty() {
            metrics.recommendations.push(NO_ADVICE);
        }
        metrics
    }

    /// The most pressing first.
    pub(crate) fn pressures(&self) -> impl Iterator<Item = Pressure> + use<> {
        let gated = self.human_gate.blocked_or_required;
        let percent = (self.failed_runs * 100).checked_div(self.inspected_runs).unwrap_or(0);
        let pressures = [
            (gated > 0).then_some(Pressure::Gates { runs: gated }),
            (percent >= HIGH_FAILURE_PERCENT).then_some(Pressure::Failures { percent }),
            self.final_judgement_counts
                .get("needs_revision")
                .map(|&runs| Pressure::Revisions { runs }),
            self.duration_ms
                .p95
                .filter(|p95| *p95 > SLOW_RUN)
                .map(|p95| Pressure::Slowness { p95 }),
        ];
        pressures.into_iter().flatten()
    }
}
