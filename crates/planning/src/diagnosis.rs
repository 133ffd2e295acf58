//! A worker's own account of why an attempt failed, and what that calls for.
//!
//! A failed attempt is evidence, and no proof that the goal has failed.

use loopgate_core::json::Opaque;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnError, serde_as};

loopgate_core::words! {
    /// What a diagnosis concludes.
    pub enum Decision {
        /// The goal is reached. Checks and acceptance still have the last word.
        GoalAchieved = "goal_achieved",
        /// The approach is right, and was unlucky.
        RetrySameStrategy = "retry_same_strategy",
        /// The approach is wrong.
        ChangeStrategy = "change_strategy",
        /// More must be found out first.
        Investigate = "investigate",
        /// Only a person can go on from here.
        WaitingForHuman = "waiting_for_human",
        /// No approach can reach the goal.
        GoalUnreachable = "goal_unreachable",
    }
}

loopgate_core::words! {
    /// Where a decision leaves the search.
    pub enum GoalStatus {
        /// It has succeeded.
        Completed = "completed",
        /// It cannot succeed.
        GoalUnreachable = "goal_unreachable",
        /// It waits for an answer.
        WaitingForHuman = "waiting_for_human",
        /// It has no round left, and can be given more.
        ExplorationExhausted = "exploration_exhausted",
        /// It goes on as before.
        RetryPending = "retry_pending",
        /// It goes on by finding out more.
        InvestigationPending = "investigation_pending",
        /// It goes on in another way.
        ReplanPending = "replan_pending",
    }
}

impl Decision {
    /// Reads a decision or one of its other names. Any other word means a change of strategy.
    pub fn read(word: &str) -> Self {
        match word.trim().to_lowercase().as_str() {
            "pass" | "completed" => Self::GoalAchieved,
            "retry" => Self::RetrySameStrategy,
            "human_input" | "needs_human_input" => Self::WaitingForHuman,
            "unreachable" => Self::GoalUnreachable,
            word => word.parse().unwrap_or(Self::ChangeStrategy),
        }
    }

    /// Where the search stands after `round` of `max_rounds`.
    ///
    /// ```
    /// use loopgate_planning::{Decision, GoalStatus};
    ///
    /// assert_eq!(Decision::read("revise").after(1, 3), GoalStatus::ReplanPending);
    /// assert_eq!(Decision::read("retry").after(3, 3), GoalStatus::ExplorationExhausted);
    /// assert_eq!(Decision::read("pass").after(3, 3), GoalStatus::Completed);
    /// ```
    pub fn after(self, round: u32, max_rounds: u32) -> GoalStatus {
        match self {
            Self::GoalAchieved => GoalStatus::Completed,
            Self::GoalUnreachable => GoalStatus::GoalUnreachable,
            Self::WaitingForHuman => GoalStatus::WaitingForHuman,
            _ if round >= max_rounds => GoalStatus::ExplorationExhausted,
            Self::RetrySameStrategy => GoalStatus::RetryPending,
            Self::Investigate => GoalStatus::InvestigationPending,
            Self::ChangeStrategy => GoalStatus::ReplanPending,
        }
    }

    /// Whether it asks for another attempt.
    pub fn goes_on(self) -> bool {
        self.after(0, 1).goes_on()
    }
}

impl GoalStatus {
    /// Whether another attempt follows.
    pub fn goes_on(self) -> bool {
        matches!(self, Self::RetryPending | Self::InvestigationPending | Self::ReplanPending)
    }
}

/// The member `diagnosis` of a checkpoint.
#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Diagnosis {
    #[serde_as(deserialize_as = "DefaultOnError")]
    #[serde(alias = "verdict")]
    #[schemars(with = "Decision")]
    decision: String,
    /// What happened.
    #[serde_as(deserialize_as = "DefaultOnError")]
    pub summary: String,
    /// What shows it.
    evidence: Option<Opaque>,
    /// What to try next.
    #[serde_as(deserialize_as = "DefaultOnError")]
    #[serde(alias = "next_instruction")]
    pub next_strategy: String,
    /// What to ask a person.
    #[serde_as(deserialize_as = "DefaultOnError")]
    pub human_question: String,
    /// Why the goal cannot be reached.
    #[serde_as(deserialize_as = "DefaultOnError")]
    pub unreachable_reason: String,
}

impl Diagnosis {
    /// What it concludes. Giving up takes a reason and stopping takes a question; without them,
    /// the search goes on.
    pub fn decision(&self) -> Decision {
        match Decision::read(&self.decision) {
            Decision::GoalUnreachable if self.unreachable_reason.trim().is_empty() => {
                Decision::ChangeStrategy
            }
            Decision::WaitingForHuman if self.human_question.trim().is_empty() => {
                Decision::Investigate
            }
            decision => decision,
        }
    }

    /// The strategy that it claims is a new one.
    pub fn new_strategy(&self) -> Option<&str> {
        (self.decision() == Decision::ChangeStrategy).then_some(&self.next_strategy)
    }

    /// What the next attempt is told, if there is one.
    pub fn advice(&self) -> Option<String> {
        let step = match self.decision() {
            Decision::RetrySameStrategy => "Try the same approach again.",
            Decision::Investigate => "Find out more before you change anything.",
            Decision::ChangeStrategy => "Take another approach.",
            Decision::GoalAchieved | Decision::WaitingForHuman | Decision::GoalUnreachable => {
                return None;
            }
        };
        let advice = format!(
            "## The diagnosis of the last attempt\n{}\n{step} {}",
            self.summary, self.next_strategy
        );
        Some(loopgate_core::text::excerpt(advice.trim_end(), 4000).into_owned())
    }
}
