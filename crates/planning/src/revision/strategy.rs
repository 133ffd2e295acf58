//! Tells whether a strategy speaks to the goals of a round.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Goal;

const MIN_WORD_LETTERS: usize = 3;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Assessment {
    StrategyChanged,
    TargetCarriedForwardStrategyNeeded,
    TargetNotVisibleInNextBody,
}

#[derive(Clone, Debug, Serialize)]
struct Delta {
    target_index: usize,
    checkpoint_id: Option<String>,
    check: String,
    critic: Option<String>,
    carried_forward: bool,
    matched_keywords: Vec<String>,
    changed_strategy_detected: bool,
    assessment: Assessment,
}

/// How many goals a round's text mentions, and how many its strategy speaks to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StrategySummary {
    total_targets: usize,
    carried_forward_targets: usize,
    targets_with_changed_strategy: usize,
    targets_needing_strategy_detail: usize,
    uncovered_targets: usize,
}

impl StrategySummary {
    /// Whether some goal has no strategy.
    pub fn lacks_strategy(self) -> bool {
        self.targets_needing_strategy_detail > 0
    }
}

/// A round's text and strategy, held against each of its goals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StrategyDiff {
    #[serde(skip_deserializing)]
    target_deltas: Vec<Delta>,
    /// The totals.
    pub summary: StrategySummary,
}

impl StrategyDiff {
    /// A strategy speaks to a goal if it shares a word with that goal's check, critic or hints.
    pub fn new(goals: &[Goal], body: &str, strategy: &str) -> Self {
        let [in_body, in_strategy] = [body, strategy].map(|text| BTreeSet::from_iter(words(text)));
        let delta = |(target_index, goal): (usize, &Goal)| {
            let subjects: BTreeSet<_> = goal.subjects().flat_map(|text| words(text)).collect();
            let matched_keywords: Vec<_> = subjects.intersection(&in_strategy).cloned().collect();
            let changed_strategy_detected = !matched_keywords.is_empty();
            let carried_forward = !subjects.is_disjoint(&in_body);
            Delta {
                target_index,
                checkpoint_id: goal.checkpoint_id.clone(),
                check: goal.check.clone(),
                critic: goal.critic.clone(),
                carried_forward,
                matched_keywords,
                changed_strategy_detected,
                assessment: match (changed_strategy_detected, carried_forward) {
                    (true, _) => Assessment::StrategyChanged,
                    (false, true) => Assessment::TargetCarriedForwardStrategyNeeded,
                    (false, false) => Assessment::TargetNotVisibleInNextBody,
                },
            }
        };
        let target_deltas: Vec<_> = goals.iter().enumerate().map(delta).collect();
        let carried = target_deltas.iter().filter(|delta| delta.carried_forward).count();
        let changed = target_deltas.iter().filter(|delta| delta.changed_strategy_detected).count();
        let summary = StrategySummary {
            total_targets: goals.len(),
            carried_forward_targets: carried,
            targets_with_changed_strategy: changed,
            targets_needing_strategy_detail: goals.len() - changed,
            uncovered_targets: goals.len() - carried,
        };
        Self { target_deltas, summary }
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.chars().count() >= MIN_WORD_LETTERS).map(str::to_lowercase)
}
