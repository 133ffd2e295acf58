//! The cadence's promises, over random policies, outcomes and clocks.

use loopgate_core::{Millis, Timestamp, json};
use loopgate_queue::Status;
use loopgate_runner::TickStatus;
use loopgate_runner::cadence::{Policy, SchedulerConfig};
use loopgate_schedule::cadence::{Cadence, Facts, Group};
use proptest::prelude::*;

const DAY: u64 = 86_400_000;
const START: i64 = 1_750_000_000_000;

fn policy(config: &str) -> Policy {
    let config: SchedulerConfig = json::parse(config.as_bytes()).expect("the config is valid");
    config.policy().expect("its bounds are in order")
}

prop_compose! {
    fn policies()(
        min in 1..DAY, width in 0..DAY, initial in 1..3 * DAY,
        jitter in prop_oneof![Just(0), 0..DAY, Just(u64::MAX)],
        speedup in 0.001..2.0, backoff in prop_oneof![0.1..10.0, Just(1e300)],
    ) -> Policy {
        policy(&format!(
            r#"{{"minInterval": {min}, "maxIntervalMs": {}, "initialInterval": {initial},
                "jitter": {jitter}, "speedupFactor": {speedup:?}, "backoffFactor": {backoff:?}}}"#,
            min + width,
        ))
    }
}

prop_compose! {
    fn facts()(
        group in proptest::sample::select(Group::ALL), has_backlog: bool, is_busy: bool,
        run_length in proptest::option::of((0..DAY).prop_map(Millis)),
    ) -> Facts {
        Facts { group, has_backlog, is_busy, run_length }
    }
}

proptest! {
    #[test]
    fn no_history_and_no_clock_leads_outside_the_bounds(
        policy in policies(),
        wakeups in proptest::collection::vec((facts(), -30 * DAY as i64..30 * DAY as i64, any::<u64>()), 1..40),
    ) {
        let (mut clock, mut stored) = (START, None::<Cadence>);
        for (facts, jump, seed) in wakeups {
            clock += jump;
            let now = Timestamp::from_millis(clock);
            let cadence = stored.and_then(|stored| stored.pending(&policy, now)).unwrap_or_else(|| {
                Cadence::after(stored.map(|stored| stored.interval), facts, &policy, now, seed).0
            });
            prop_assert!((policy.min..=policy.max).contains(&cadence.interval));
            prop_assert!(cadence.next_run_at > now);
            prop_assert_eq!(cadence.pending(&policy, now + policy.max), None);
            stored = Some(cadence);
        }
    }

    #[test]
    fn an_early_wakeup_changes_nothing(policy in policies(), facts in facts(), seed: u64, wait: u64) {
        let now = Timestamp::from_millis(START);
        let (cadence, _) = Cadence::after(None, facts, &policy, now, seed);
        let early = now + Millis(wait % cadence.interval.0);
        prop_assert_eq!(cadence.pending(&policy, early), Some(cadence));
    }

    #[test]
    fn jitter_moves_an_interval_by_no_more_than_its_size(facts in facts(), seed: u64) {
        let now = Timestamp::from_millis(START);
        let interval = |config| Cadence::after(None, facts, &policy(config), now, seed).0.interval.0;
        let shift = interval("{}").abs_diff(interval(r#"{"jitter": "30s"}"#));
        prop_assert!(shift <= 30_000);
    }
}

#[test]
fn each_status_has_its_group() {
    for (status, group) in [
        (Status::Completed, Group::Success),
        (Status::NeedsReview, Group::HumanGate),
        (Status::RuntimeInterrupted, Group::Failure),
        (Status::RuntimeBlocked, Group::Failure),
        (Status::ExplorationExhausted, Group::Failure),
        (Status::ProjectInProgress, Group::Neutral),
        (Status::Superseded, Group::Neutral),
    ] {
        assert_eq!(Group::from(TickStatus::Ran(status)), group, "{status}");
    }
}
