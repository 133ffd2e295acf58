//! Tells a task how earlier ones with similar titles went.

use std::collections::HashSet;

use loopgate_core::{RelPath, RunId, TaskId};
use serde::{Deserialize, Serialize};

use crate::Outcome;

const MAX_MATCHES: usize = 5;

/// What is remembered of one earlier run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastRun {
    /// Its task.
    pub task_id: TaskId,
    /// Its id.
    pub run_id: RunId,
    /// The task's title.
    pub title: String,
    /// How it ended.
    pub status: String,
    /// How it was judged.
    pub final_judgement: Outcome,
    /// Why.
    pub reasons: Vec<String>,
    /// Its revision request, if it has one.
    pub revision_request: Option<RelPath>,
    /// Its record.
    pub run_path: RelPath,
}

#[derive(Clone, Debug, Serialize)]
struct Match {
    score: f64,
    outcome: &'static str,
    #[serde(flatten)]
    run: PastRun,
}

/// The earlier failures and successes that are most like a task.
#[derive(Clone, Debug, Serialize)]
pub struct History {
    inspected_runs: usize,
    error_library_matches: Vec<Match>,
    success_pattern_matches: Vec<Match>,
}

impl History {
    /// How many of the latest runs are compared.
    pub const DEPTH: usize = 80;

    /// Scores each of `runs`, oldest first, by the share of its title's words that `text` has.
    pub(crate) fn like(text: &str, runs: &[PastRun]) -> Self {
        let text = text.to_lowercase();
        let wanted: HashSet<_> = words(&text).collect();
        let score = |run: &PastRun| {
            let title = run.title.to_lowercase();
            let shared = words(&title).filter(|word| wanted.contains(word)).count();
            (shared as f64 / words(&title).count().max(1) as f64 * 1000.0).round() / 1000.0
        };
        let mut scored: Vec<_> = runs.iter().rev().map(|run| (score(run), run)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let best = |outcome, outcomes: &[Outcome]| {
            (scored.iter())
                .filter(|(score, run)| *score > 0.0 && outcomes.contains(&run.final_judgement))
                .take(MAX_MATCHES)
                .map(|&(score, run)| Match { score, outcome, run: run.clone() })
                .collect()
        };
        Self {
            inspected_runs: runs.len(),
            error_library_matches: best("error", &[Outcome::NeedsRevision, Outcome::Blocked]),
            success_pattern_matches: best(
                "success",
                &[Outcome::ReadyToApply, Outcome::ReadyForHumanReview],
            ),
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2 && *word != "the")
}
