//! Stops a chain of revisions that is getting nowhere.

use std::num::NonZeroU32;

use loopgate_breaker::{Limits, Streak};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The key `revisionPolicy` of a queue's config.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RevisionPolicy {
    /// Whether the guards apply to rounds that a person asks for.
    pub enabled: bool,
    /// Whether the runner queues the next round by itself.
    pub auto: bool,
    /// How many revisions one piece of work may have.
    pub max_revision_rounds: u32,
    /// How many equal failures in a row end the chain.
    pub same_failure_threshold: NonZeroU32,
    /// Whether rounds need a strategy that speaks to their goals.
    pub require_strategy_change: bool,
    /// How many rounds in a row without one end the chain.
    pub strategy_change_failure_threshold: NonZeroU32,
}

impl Default for RevisionPolicy {
    fn default() -> Self {
        let twice = Limits::default().same_failure_threshold;
        Self {
            enabled: true,
            auto: false,
            max_revision_rounds: 3,
            same_failure_threshold: twice,
            require_strategy_change: true,
            strategy_change_failure_threshold: twice,
        }
    }
}

/// One revision, as the guards see it.
#[derive(Clone, Debug)]
pub struct Round {
    /// The signature of the demand that it answers, if that is still known.
    pub failure: Option<String>,
    /// Whether it came without a strategy for each goal.
    pub lacks_strategy: bool,
}

/// Whether a round may be queued, and why not.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Guard {
    #[serde(flatten)]
    policy: RevisionPolicy,
    /// The round's number, counted from 1.
    pub next_round: u32,
    /// Whether it may be queued.
    pub allowed: bool,
    bypassed: bool,
    repeated_failure_signature_count: u32,
    repeated_missing_strategy_count: u32,
    /// The limits that it has reached.
    pub reasons: Vec<String>,
}

impl Guard {
    /// Lets the round through on a person's word, and keeps the reasons against it.
    #[must_use]
    pub fn bypass(self) -> Self {
        Self { allowed: true, bypassed: true, ..self }
    }
}

impl RevisionPolicy {
    /// The policy for rounds that nobody asks for, if there are any. These are always guarded.
    pub fn unattended(self) -> Option<Self> {
        self.auto.then_some(Self { enabled: true, ..self })
    }

    /// Judges the last of `rounds`, which are all the revisions of one chain, oldest first.
    pub fn guard(self, rounds: &[Round]) -> Guard {
        let next_round = u32::try_from(rounds.len()).unwrap_or(u32::MAX);
        let repeats = streak(rounds.iter().map(|round| round.failure.clone()));
        let unchanged = streak(rounds.iter().map(|round| round.lacks_strategy.then(String::new)));
        let limit = self.max_revision_rounds;
        let rules = [
            (next_round > limit, format!("round {next_round} is over the limit of {limit}")),
            (
                repeats >= self.same_failure_threshold.get(),
                format!("the same failure has come {repeats} times in a row"),
            ),
            (
                self.require_strategy_change
                    && unchanged >= self.strategy_change_failure_threshold.get(),
                format!("{unchanged} rounds in a row have no strategy that speaks to each goal"),
            ),
        ];
        let broken = rules.into_iter().filter(|(broken, _)| self.enabled && *broken);
        let reasons: Vec<_> = broken.map(|(_, reason)| reason).collect();
        Guard {
            policy: self,
            next_round,
            allowed: reasons.is_empty(),
            bypassed: false,
            repeated_failure_signature_count: repeats,
            repeated_missing_strategy_count: unchanged,
            reasons,
        }
    }
}

/// How many equal signatures end the sequence.
fn streak(signatures: impl Iterator<Item = Option<String>>) -> u32 {
    let mut streak = Streak::default();
    for signature in signatures {
        match signature {
            Some(signature) => streak.record(signature),
            None => streak = Streak::default(),
        }
    }
    streak.same_failure_count
}
