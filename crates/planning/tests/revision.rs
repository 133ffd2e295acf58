//! Every chain of revisions ends, and its text does not grow from round to round.

use std::num::NonZeroU32;

use loopgate_core::TaskId;
use loopgate_planning::RiskLevel;
use loopgate_planning::revision::{Demand, Goal, RevisionPolicy, Round, Wishes, Wording};
use proptest::prelude::*;

fn policies() -> impl Strategy<Value = RevisionPolicy> {
    let threshold = || (1..4u32).prop_filter_map("not zero", NonZeroU32::new);
    (any::<[bool; 2]>(), 0..6u32, threshold(), threshold()).prop_map(
        |([enabled, require_strategy_change], max_revision_rounds, same, unchanged)| {
            RevisionPolicy {
                enabled,
                auto: true,
                max_revision_rounds,
                same_failure_threshold: same,
                require_strategy_change,
                strategy_change_failure_threshold: unchanged,
            }
        },
    )
}

fn chains() -> impl Strategy<Value = Vec<Round>> {
    let round = (prop::option::of("[ab]"), any::<bool>())
        .prop_map(|(failure, lacks_strategy)| Round { failure, lacks_strategy });
    prop::collection::vec(round, 1..8)
}

fn demand(checks: &[String]) -> Demand {
    let mut demand = Demand::by_person(None, 1);
    let goal = |check: &String| Goal { check: check.clone(), ..Goal::default() };
    demand.goals = checks.iter().map(goal).collect();
    demand
}

fn wording<'a>(
    source: &'a TaskId,
    body: &'a str,
    demand: &'a Demand,
    wishes: &'a Wishes,
) -> Wording<'a> {
    Wording { source, source_body: body, amendments: &[], demand, wishes }
}

proptest! {
    #[test]
    fn an_unattended_round_is_allowed_exactly_within_every_limit(
        policy in policies(),
        rounds in chains(),
    ) {
        let tail = |length: NonZeroU32| {
            rounds.len().checked_sub(length.get() as usize).map(|start| &rounds[start..])
        };
        let repeats = tail(policy.same_failure_threshold).is_some_and(|tail| {
            tail.iter().all(|round| round.failure.is_some() && round.failure == tail[0].failure)
        });
        let drifts = policy.require_strategy_change
            && tail(policy.strategy_change_failure_threshold)
                .is_some_and(|tail| tail.iter().all(|round| round.lacks_strategy));
        let too_long = rounds.len() > policy.max_revision_rounds as usize;

        let guard = policy.unattended().unwrap().guard(&rounds);
        prop_assert_eq!(guard.allowed, !(repeats || drifts || too_long));
        prop_assert_eq!(policy.guard(&rounds).allowed, guard.allowed || !policy.enabled);
        prop_assert!(guard.bypass().allowed);
    }

    #[test]
    fn order_and_case_do_not_make_a_failure_new(checks in prop::collection::vec("[a-z]{1,6}", 0..5)) {
        let other: Vec<_> = checks.iter().rev().map(|check| check.to_uppercase()).collect();
        prop_assert_eq!(demand(&checks).signature(), demand(&other).signature());
    }

    #[test]
    fn a_round_leaves_nothing_in_the_next_but_the_request(
        request in "[a-z][a-z \n]{0,30}[a-z]",
        amendments in prop::collection::vec("[a-z]{1,4}", 0..3),
        checks in prop::collection::vec("[a-z]{3,6}", 1..4),
        strategy in prop::option::of("[a-z ]{0,20}"),
    ) {
        let (source, demand) = ("first".parse().unwrap(), demand(&checks));
        let wishes = Wishes { strategy, ..Wishes::default() };
        let next = |body: &str, wishes: &Wishes| {
            Wording { amendments: &amendments, ..wording(&source, body, &demand, wishes) }.body()
        };
        let first = next(&request, &wishes);
        prop_assert!(first.starts_with(&request));
        prop_assert_eq!(&next(&first, &wishes), &first);
        // A saved plan hands the text back as a person's choice.
        prop_assert_eq!(next(&request, &Wishes { body: Some(first.clone()), ..wishes }), first);
    }

    #[test]
    fn only_a_person_raises_the_risk(level in prop::sample::select(RiskLevel::ALL), is_saved: bool) {
        let (source, demand) = ("first".parse().unwrap(), demand(&["delete_production".into()]));
        let generated = wording(&source, "Read.", &demand, &Wishes::default()).body();
        let mut wishes = Wishes { body: is_saved.then_some(generated), ..Wishes::default() };
        prop_assert_eq!(wording(&source, "Read.", &demand, &wishes).risk(level), level);
        wishes.strategy = Some("Deploy it.".into());
        let raised = wording(&source, "Read.", &demand, &wishes).risk(level);
        prop_assert_eq!(raised, level.max(RiskLevel::L3));
    }
}
