//! Every sequence of failures stops, and a repeat is recognised.
#![cfg(test)]

use std::num::NonZeroU32;

use loopgate_breaker::{AfterFailure, Limits, Rounds, Streak, signature};
use proptest::prelude::*;

fn limit() -> impl Strategy<Value = NonZeroU32> {
    (1..8_u32).prop_map(|limit| NonZeroU32::new(limit).unwrap())
}

proptest! {
    #[test]
    fn every_sequence_of_failures_trips_the_breaker(
        failures in prop::collection::vec("[ab]", 8),
        max_consecutive_failures in limit(),
        same_failure_threshold in limit(),
    ) {
        let limits = Limits { max_consecutive_failures, same_failure_threshold };
        let mut streak = Streak::default();
        let tripped = failures.into_iter().position(|failure| {
            streak.record(failure);
            streak.trip(limits).is_some()
        });
        prop_assert!(tripped.is_some_and(|at| at < max_consecutive_failures.get() as usize));
    }

    #[test]
    fn rounds_end_at_their_limit_and_flag_each_repeat(
        failures in prop::collection::vec("[ab]", 8),
        limit in limit(),
    ) {
        let mut rounds = Rounds::new(limit);
        for (at, failure) in failures.iter().enumerate().take(limit.get() as usize) {
            let expected = match at {
                _ if at + 1 == limit.get() as usize => AfterFailure::Exhausted,
                1.. if failures[at - 1] == *failure => AfterFailure::ChangeStrategy,
                _ => AfterFailure::Retry,
            };
            prop_assert_eq!(rounds.fail(failure.clone()), expected);
        }
    }

    #[test]
    fn timings_never_make_a_failure_new(a in 0..5000_u32, b in 0..5000_u32) {
        let output = |n: u32| format!(
            "thread 'leap' ({n}) panicked at src/lib.rs:{n}:5\nfinished in 0.{n}s\n\
             {bar} 1 failed in {n}.20s {bar}\n  x parses ({n} ms)\n  duration_ms: {n}.4\n\
             --- FAIL: TestLeap ({n}.00s)\nTime:        {n}.5 s\nStart at  10:{:02}:07\n\
             Finished `test` profile in 1m {n}s\ntook {n} milliseconds\n{}",
            n % 60,
            if n.is_multiple_of(2) { "   Compiling dates v0.1.0" } else { "" },
            bar = "=".repeat(3 + n as usize % 9),
        );
        prop_assert_eq!(signature::of_output(&output(a)), signature::of_output(&output(b)));
    }
}

#[test]
fn another_value_is_another_failure() {
    assert_ne!(signature::of_output("found 43 in 0.1s"), signature::of_output("found 44 in 0.1s"));
}

#[test]
fn stored_signatures_keep_their_form() {
    let line = " 2026-05-01T10:00:00Z feed.example:443  gave 0xFF after 12 ms, v2";
    assert_eq!(signature::without_numbers(line), "<ts> feed.example:# gave <addr> after # ms, v2");
}

#[test]
fn a_strategy_that_comes_round_again_ends_the_rounds() {
    let mut rounds = Rounds::new(NonZeroU32::MAX);
    let ends = ["Use a map.", "Сортировка", "Кэш", " use a  MAP! "].map(|strategy| {
        rounds.propose(strategy);
        rounds.fail(strategy.to_owned()) == AfterFailure::Exhausted
    });
    assert_eq!(ends, [false, false, false, true]);
}
