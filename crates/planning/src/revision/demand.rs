//! A request for a revision as it is read back, whoever made it.

use loopgate_breaker::signature::without_numbers;
use serde::{Deserialize, Serialize};

use crate::CheckpointNumber;

/// The source of the goals that come from the engine's own checks.
pub(super) const FROM_ENGINE: &str = "engine.finding";
const FROM_PERSON: &str = "human_review_decision";

/// One thing that the next round must put right.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Goal {
    /// The checkpoint that fell short.
    pub checkpoint_id: Option<String>,
    /// Who found fault.
    pub source: String,
    /// The name of the rule that was broken.
    pub check: String,
    /// What was seen.
    pub evidence: Option<String>,
    /// What to do about it.
    pub suggested_fix: Option<String>,
    /// The critic that objected.
    pub critic: Option<String>,
    /// What that critic looks at.
    pub critic_focus: Option<String>,
    /// The evidence that it missed.
    pub missing_evidence: Vec<String>,
    /// How to supply that evidence.
    pub next_development_goals: Vec<String>,
}

impl Goal {
    /// The names and hints that a strategy can speak to.
    pub(super) fn subjects(&self) -> impl Iterator<Item = &String> {
        let hints = self.missing_evidence.iter().chain(&self.next_development_goals);
        let optional = [&self.critic, &self.critic_focus, &self.suggested_fix];
        optional.into_iter().flatten().chain([&self.check]).chain(hints)
    }

    fn signature(&self) -> String {
        let [evidence, fix] =
            [&self.evidence, &self.suggested_fix].map(|text| text.as_deref().unwrap_or_default());
        let whole = format!("{}|{}|{evidence}|{fix}", self.source, self.check).to_lowercase();
        // A check's output holds timings, which would make each failure look new.
        if self.source == FROM_ENGINE { without_numbers(&whole) } else { whole }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct NextCheckpoint {
    suggested_id: String,
}

/// What is demanded of the next round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Demand {
    /// What it must put right.
    #[serde(rename = "revision_goals")]
    pub goals: Vec<Goal>,
    next_checkpoint: NextCheckpoint,
}

impl Demand {
    /// What a person demands of the round with this number.
    pub fn by_person(comment: Option<&str>, round: u32) -> Self {
        let goal = Goal {
            source: FROM_PERSON.into(),
            check: "human_requested_changes".into(),
            evidence: Some("A person reviewed the work, and wants it different.".into()),
            suggested_fix: comment.map(Into::into),
            ..Goal::default()
        };
        let suggested_id = CheckpointNumber(u64::from(round) + 1).to_string();
        Self { goals: vec![goal], next_checkpoint: NextCheckpoint { suggested_id } }
    }

    /// The checkpoint that should answer it.
    pub fn next_checkpoint(&self) -> &str {
        &self.next_checkpoint.suggested_id
    }

    /// Equal for two demands with the same goals, in any order and any case.
    pub fn signature(&self) -> String {
        let mut goals: Vec<_> = self.goals.iter().map(Goal::signature).collect();
        goals.sort_unstable();
        goals.join("\n")
    }

    /// The words in it that a person wrote.
    pub(super) fn comments(&self) -> impl Iterator<Item = &str> {
        let personal = self.goals.iter().filter(|goal| goal.source == FROM_PERSON);
        personal.filter_map(|goal| goal.suggested_fix.as_deref())
    }
}
