//! Acts on a worker's diagnosis, for a task that has no rounds of its own.

use loopgate_breaker::{AfterFailure, Rounds};
use loopgate_planning::{Decision, Diagnosis, GoalStatus};
use loopgate_queue::{Status, Task};
use serde::{Deserialize, Serialize};

/// The member `exploration` of a task file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exploration {
    rounds: Rounds,
    /// What the next attempt is told.
    pub(crate) advice: Option<String>,
}

impl Exploration {
    pub(crate) const MEMBER: &str = "exploration";

    pub(crate) fn of(task: &Task) -> Option<Self> {
        task.member(Self::MEMBER)
    }

    /// Spends a round on a run that ended in `status`, if its diagnosis asks for another.
    pub(crate) fn after(
        earlier: Option<Self>,
        fresh: Rounds,
        status: Status,
        diagnosis: Option<&Diagnosis>,
    ) -> (Option<Self>, Status) {
        let fell_short =
            matches!(status, Status::NeedsRevision | Status::VerifyFailed | Status::Failed);
        let Some(diagnosis) =
            diagnosis.filter(|diagnosis| fell_short && diagnosis.decision().goes_on())
        else {
            return (earlier, status);
        };
        // A task that is run again after its search had ended was sent back by a person.
        let mut rounds = earlier
            .map(|earlier| earlier.rounds)
            .filter(|rounds| !rounds.is_exhausted())
            .unwrap_or(fresh);
        let decision: Decision = diagnosis.decision();
        diagnosis.new_strategy().inspect(|strategy| rounds.propose(strategy));
        let goal = match rounds.fail(decision.to_string()) {
            AfterFailure::Exhausted => GoalStatus::ExplorationExhausted,
            AfterFailure::Retry | AfterFailure::ChangeStrategy => {
                decision.after(rounds.spent(), rounds.limit())
            }
        };
        let status = match goal {
            GoalStatus::RetryPending => Status::RetryPending,
            GoalStatus::InvestigationPending => Status::InvestigationPending,
            GoalStatus::ReplanPending => Status::ReplanPending,
            _ => Status::ExplorationExhausted,
        };
        (Some(Self { rounds, advice: diagnosis.advice() }), status)
    }
}
