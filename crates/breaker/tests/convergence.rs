//! When repairs go on, and that they cannot go round in circles.

use loopgate_breaker::convergence::{Round, judge};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// `ids/fingerprint/scope`, where each letter is an id and a part may be missing.
fn round(text: &str) -> Round {
    let mut parts = text.split('/').map(str::to_owned);
    let ids = parts.next().unwrap_or_default().chars().map(String::from).collect();
    Round { ids, fingerprint: parts.next(), scope_hash: parts.next() }
}

#[test]
fn each_row_of_the_table() {
    let legacy = [""; 7];
    for (earlier, current, limit, is_continuous, expected) in [
        (&["a/1/x"][..], "a/1/x", 2, false, (true, "below_limit")),
        (&["a/1/x", "b/2/y"], "c/3/z", 2, false, (false, "limit_reached")),
        (&["a/1/x", "b/2/y"], "c/3/z", 2, true, (true, "findings_changed")),
        (&["a/1/x", "b/2/y"], "a/3/z", 2, true, (false, "findings_repeated")),
        (&["a/1/x", "a/2/y"], "a/2/z", 2, true, (false, "findings_unchanged")),
        (&["a/1/x", "a/2/y"], "a/1/z", 2, true, (false, "findings_repeated")),
        (&["a/1/x", "a/2/y"], "a/3/y", 2, true, (false, "reviewed_target_unchanged")),
        (&["a/1/x", "a/2/y"], "a/3/z", 2, true, (true, "findings_refined")),
        (&["a/1", "a/2"], "a/3/z", 2, true, (false, "legacy_context_unavailable")),
        (&legacy, "a/1/x", 2, true, (true, "legacy_context_unavailable")),
        (&legacy, "", 2, true, (false, "legacy_context_unavailable")),
        (&legacy, "a/1/x", 2, false, (false, "limit_reached")),
        (&legacy, "a/1/x", 9, false, (true, "below_limit")),
    ] {
        let rounds: Vec<_> = earlier.iter().copied().map(round).collect();
        let verdict = judge(&rounds, &round(current), limit, is_continuous);
        assert_eq!((verdict.goes_on, verdict.reason), expected, "{earlier:?}, then {current}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn past_the_limit_no_findings_are_repaired_twice(
        reviews in prop::collection::vec("a?b?/[123]/[xy]", 0..40),
        limit in 1..4u32,
        is_continuous: bool,
    ) {
        let mut earlier: Vec<Round> = Vec::new();
        for current in reviews.iter().map(|text| round(text)) {
            if judge(&earlier, &current, limit, is_continuous).goes_on {
                let is_new = earlier.iter().all(|it| it.ids != current.ids || it.fingerprint != current.fingerprint);
                prop_assert!(earlier.len() < limit as usize || is_continuous && is_new);
                earlier.push(current);
            }
        }
    }
}
