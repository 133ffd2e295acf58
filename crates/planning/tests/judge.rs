//! No failed check is ever judged ready, whatever the worker says.
#![cfg(test)]

use loopgate_core::{Name, TaskId, Timestamp};
use loopgate_planning::*;
use proptest::prelude::*;

const GOOD: &str = r#""status": "ready_for_acceptance", "summary": "Done.", "risks": []"#;

fn task() -> TaskId {
    "t1".parse().unwrap()
}

fn reviews(checkpoints: &[String]) -> Reviews {
    let read = |(at, text): (usize, &String)| {
        Checkpoint::read(&format!("cp{}", at + 1), Ok(text.as_bytes()))
    };
    let checkpoints: Vec<_> = checkpoints.iter().enumerate().map(read).collect();
    Reviews::of(&task(), &checkpoints, &CriticProfile::new(&[]), Timestamp::default())
}

fn finding() -> impl Strategy<Value = Finding> {
    let paths = || vec!["a".to_owned()];
    prop_oneof![
        ".{0,300}".prop_map(|output| Finding::CheckFailed {
            command: "make".into(),
            ending: "exit 1".into(),
            output
        }),
        Just(Finding::NothingChanged),
        Just(Finding::OutOfScope { paths: paths() }),
        Just(Finding::Unsettled { paths: paths() }),
        Just(Finding::WeakenedTests { paths: paths(), output: String::new() }),
        Just(Finding::Flaky { command: "make".into() }),
    ]
}

fn checkpoint() -> impl Strategy<Value = String> {
    prop_oneof![
        3 => Just(format!(r#"{{{GOOD}, "verification": ["all pass"]}}"#)),
        1 => Just(r#"{"status": "blocked"}"#.to_owned()),
        1 => ".{0,20}",
    ]
}

proptest! {
    #[test]
    fn only_unchallenged_work_is_ready(
        attempt in prop_oneof![Just(Attempt::Finished), prop::sample::select(Attempt::ALL)],
        findings in prop::option::of(prop::collection::vec(finding(), 0..3)),
        checkpoints in prop::collection::vec(checkpoint(), 0..3),
        basis in prop::sample::select(Basis::ALL),
        human_gate: bool,
    ) {
        let reviews = reviews(&checkpoints);
        let engine = findings.as_deref();
        let evidence =
            Evidence { task: &task(), attempt, cause: None, engine, reviews: &reviews, planned: CheckpointNumber(1) };
        let judgement = judge(evidence, Policy { basis, human_gate, project: false }, Timestamp::default());

        let supported = match basis {
            Basis::Checks => engine.is_some(),
            Basis::Checkpoint => checkpoints.last().is_some_and(|last| last.contains("all pass")),
        };
        let found = engine.unwrap_or_default();
        let ready = attempt == Attempt::Finished && supported && found.is_empty() && !human_gate;
        prop_assert_eq!(judgement.outcome == Outcome::ReadyToApply, ready);
        if found.iter().any(Finding::is_failure) {
            prop_assert_ne!(judgement.outcome, Outcome::ReadyForHumanReview);
        }
        let goals = RevisionRequest::after(&judgement, evidence).map_or(0, |request| request.goal_count());
        prop_assert_eq!(goals > 0, judgement.outcome == Outcome::NeedsRevision);
    }

    #[test]
    fn feedback_keeps_to_its_size(findings in prop::collection::vec(finding(), 0..4), size in 0..2000_usize) {
        prop_assert!(feedback(&findings, true, size).len() <= size);
    }
}

#[test]
fn a_checkpoint_that_admits_trouble_is_not_accepted() {
    for (members, expected) in [
        (
            r#""verification": [{"cmd": "make", "exitCode": 0}, "no error seen"]"#,
            ReviewStatus::Accepted,
        ),
        (r#""verification": [{"exitCode": 3, "expectExitCode": 3}]"#, ReviewStatus::Accepted),
        (r#""verification": ["ok"], "blockers": null"#, ReviewStatus::Accepted),
        (r#""verification": ["ok"], "blockers": []"#, ReviewStatus::Accepted),
        (r#""verification": [{"cmd": "make", "exitCode": 1}]"#, ReviewStatus::Revise),
        (r#""verification": [{"result": {"exit_code": "2"}}]"#, ReviewStatus::Revise),
        (r#""verification": [{"passed": false}]"#, ReviewStatus::Revise),
        (r#""verification": [{"exitCode": 1, "exit_code": 1}]"#, ReviewStatus::Revise),
        (r#""verification": [{"ok": false, "ok": true}]"#, ReviewStatus::Revise),
        (r#""verification": [{"result": "FAILED"}]"#, ReviewStatus::Revise),
        (r#""verification": ["ok"], "task_id": "t2""#, ReviewStatus::Revise),
        (r#""verification": ["ok"], "blockers": "No access.""#, ReviewStatus::Blocked),
    ] {
        let reviews = reviews(&[format!("{{{GOOD}, {members}}}")]);
        assert_eq!(reviews.latest().unwrap().status, expected, "{members}");
    }
}

#[test]
fn the_reason_says_why_a_checkpoint_cannot_be_read() {
    for (text, cause) in [
        (format!(r#"{{{GOOD}, "status": "blocked"}}"#), "duplicate field `status`"),
        (format!(r#"{{{GOOD}, "summary": "Again."}}"#), "duplicate field `summary`"),
        (format!("{{{GOOD}"), "not valid JSON"),
    ] {
        let evidence = Evidence {
            task: &task(),
            attempt: Attempt::Finished,
            cause: None,
            engine: None,
            reviews: &reviews(&[text]),
            planned: CheckpointNumber(1),
        };
        let policy = Policy { basis: Basis::Checkpoint, human_gate: false, project: false };
        let judgement = judge(evidence, policy, Timestamp::default());
        let reason = judgement.reasons.join(" ");
        assert_eq!(judgement.outcome, Outcome::NeedsRevision);
        assert!(reason.contains("cp1.json") && reason.contains(cause), "{reason}");
    }
}

#[test]
fn a_checkpoint_id_cannot_name_another_file() {
    assert_eq!(Checkpoint::read("cp1", Ok(br#"{"checkpoint_id": "../x"}"#)).id(), "cp1");
}

#[test]
fn risk_words_count_only_as_words() {
    for (body, expected) in [
        ("Summarise the latest codec product skills", RiskLevel::L1),
        ("Fixing the tests", RiskLevel::L2),
        ("请修复登录", RiskLevel::L2),
        ("Deleting API_TOKENS", RiskLevel::L3),
        ("Redeploy it", RiskLevel::L3),
    ] {
        let brief = Brief {
            task: &task(),
            queue: &Name::literal("q"),
            title: "",
            body,
            workspace: "",
            basis: Basis::Checkpoint,
            risk: None,
            human_gate: None,
            checks: &[],
            critics: CriticProfile::new(&[]),
            checkpoint: CheckpointNumber(1),
            past_runs: &[],
        };
        assert_eq!(Plans::new(brief, Timestamp::default()).risk, expected, "{body}");
    }
}
