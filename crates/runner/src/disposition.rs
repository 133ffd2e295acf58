//! What follows a verdict. Pure rules.

use loopgate_breaker::{AfterFailure, Rounds, signature};
use loopgate_core::Digest;
use loopgate_planning::{Attempt, Finding, Judgement, Outcome};
use loopgate_queue::{Folder, Status};

/// The status of a run that was judged so. `findings` are the engine's.
pub(crate) fn status(judgement: &Judgement, findings: &[Finding]) -> Status {
    match (judgement.dispatch_status, judgement.outcome) {
        (_, Outcome::GoalUnreachable) => Status::GoalUnreachable,
        (Attempt::Failed, Outcome::NeedsRevision) => Status::Failed,
        (Attempt::PreflightBlocked, _) => Status::BlockedPreflight,
        (Attempt::NeedsHumanInput, _) => Status::NeedsHumanInput,
        (Attempt::WorktreeFailed, _) => Status::WorktreeFailed,
        (Attempt::Exhausted, _) => Status::ExplorationExhausted,
        (Attempt::Error, _) => Status::RuntimeError,
        (Attempt::VerifyFailed, Outcome::NeedsRevision) => Status::VerifyFailed,
        (_, Outcome::Superseded) => Status::Superseded,
        (_, Outcome::RuntimeInterrupted) => Status::RuntimeInterrupted,
        (_, Outcome::RuntimeBlocked) => Status::RuntimeBlocked,
        (_, Outcome::Blocked) => Status::Blocked,
        (_, Outcome::NeedsRevision) => Status::NeedsRevision,
        (_, Outcome::ProjectInProgress) => Status::ProjectInProgress,
        (_, Outcome::ReadyForHumanReview) if findings.is_empty() => Status::ReadyForHumanReview,
        (_, Outcome::ReadyForHumanReview) => Status::NeedsReview,
        (_, Outcome::ReadyToApply) => Status::Completed,
    }
}

/// Spends the round that ended in `status`. Tells the task's final status, unless it goes on.
pub(crate) fn after_round(
    status: Status,
    findings: &[Finding],
    rounds: &mut Rounds,
) -> Option<Status> {
    let is_for_worker = findings.iter().any(Finding::is_for_worker);
    match status {
        Status::VerifyFailed | Status::NeedsReview if is_for_worker => {
            match rounds.fail(failure_signature(findings)) {
                AfterFailure::Retry | AfterFailure::ChangeStrategy => None,
                AfterFailure::Exhausted => Some(out_of_rounds(status)),
            }
        }
        Status::Completed | Status::NeedsReview | Status::Blocked | Status::GoalUnreachable => {
            rounds.finish();
            Some(status)
        }
        // The work was not judged, so the round does not count.
        _ => Some(status),
    }
}

/// The same, for a task whose budget is spent: whatever would have gone on, or gave up, ends here.
pub(crate) fn out_of_budget(end: Option<Status>) -> Status {
    match end {
        Some(status) if status != Status::Failed && status.folder() != Folder::Inbox => status,
        _ => Status::ExplorationExhausted,
    }
}

/// The final status of a task that has no round left.
pub(crate) fn out_of_rounds(status: Status) -> Status {
    if status == Status::VerifyFailed { Status::ExplorationExhausted } else { status }
}

fn failure_signature(findings: &[Finding]) -> String {
    let part = |finding: &Finding| {
        format!("{finding} {}", signature::of_output(finding.output().unwrap_or_default()))
    };
    Digest::of_parts(findings.iter().map(part)).short()
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn rounds_end_within_their_limit_and_only_a_pass_completes(
            statuses in prop::collection::vec(
                prop_oneof![3 => Just(Status::VerifyFailed), 1 => prop::sample::select(Status::ALL)],
                6,
            ),
            limit in 1..=6_u32,
        ) {
            let mut rounds = Rounds::new(NonZeroU32::new(limit).unwrap());
            let mut ends = statuses.iter().map(|status| (*status, after_round(*status, &[Finding::NothingChanged], &mut rounds)));
            let (last, end) = ends.find(|(_, end)| end.is_some()).expect("the loop ends");
            prop_assert_eq!(end == Some(Status::Completed), last == Status::Completed);
            prop_assert!(rounds.spent() <= limit);
        }
    }
}
