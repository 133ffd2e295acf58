//! The rules of graphs and waves.

use loopgate_taskgraph::{Flaw, Hold, MAX_TASKS, flaws, wave};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn flaws_of(needs: &[Vec<usize>]) -> Vec<Flaw> {
    let names = |tasks: &Vec<usize>| tasks.iter().map(usize::to_string).collect::<Vec<_>>();
    let (ids, needs) =
        (names(&(0..needs.len()).collect()), Vec::from_iter(needs.iter().map(names)));
    flaws(ids.iter().zip(&needs).map(|(id, needs)| (id.as_str(), &needs[..])))
}

#[test]
fn every_flaw_is_listed() {
    let [a, b, c, x] = ["a", "b", "c", "x"].map(|id| [id.to_owned()]);
    let tasks = [("a", &b[..]), ("b", &a), ("c", &c), ("c", &x), ("c", &[])];
    let expected = [
        Flaw::Duplicate("c".into()),
        Flaw::UnknownDependency { task: "c".into(), dependency: "x".into() },
        Flaw::Cycle(vec!["a".into(), "b".into(), "a".into()]),
        Flaw::Cycle(vec!["c".into(), "c".into()]),
    ];
    assert_eq!(flaws(tasks), expected);
}

#[test]
fn the_longest_chain_works_and_a_longer_one_is_refused() {
    let mut needs: Vec<_> = (1..MAX_TASKS).map(|next| vec![next]).chain([vec![]]).collect();
    assert!(flaws_of(&needs).is_empty());
    needs.iter_mut().for_each(|needs| needs.push(0));
    assert_eq!(flaws_of(&needs).len(), 1);
    needs.push(vec![]);
    assert_eq!(flaws_of(&needs), [Flaw::TooMany]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn tasks_have_an_order_or_a_real_cycle(needs in vec(vec(0..6usize, 0..3), 6)) {
        let mut done: Vec<usize> = Vec::new();
        while let Some(task) =
            (0..6usize).find(|t| !done.contains(t) && needs[*t].iter().all(|n| done.contains(n)))
        {
            done.push(task);
        }
        let found = flaws_of(&needs);
        prop_assert_eq!(found.is_empty(), done.len() == 6);
        for flaw in found {
            let Flaw::Cycle(path) = flaw else { panic!("{flaw}") };
            let path: Vec<usize> = path.iter().flat_map(|id| id.parse()).collect();
            prop_assert!(path.len() > 1 && path.first() == path.last());
            prop_assert!(path.windows(2).all(|pair| needs[pair[0]].contains(&pair[1])));
        }
    }

    #[test]
    fn no_wave_holds_a_conflict(
        candidates in vec(0..10usize, 0..12),
        running in btree_set(0..10usize, 0..3),
        pairs in btree_set((0..10usize, 0..10usize), 0..20),
        limit in 0..8usize,
    ) {
        let conflict = |a, b| pairs.contains(&(a, b)) || pairs.contains(&(b, a));
        let mut active = Vec::from_iter(running);
        let wave = wave(candidates.clone(), &active, limit, conflict);
        for task in wave.ready {
            prop_assert!(active.len() < limit);
            prop_assert!(active.iter().all(|other| *other != task && !conflict(task, *other)));
            active.push(task);
        }
        for &(task, hold) in &wave.held {
            prop_assert!(match hold {
                Hold::Conflict(other) => active.contains(&other) && conflict(task, other),
                Hold::Full => active.len() >= limit,
            }, "{task} is held for no reason");
        }
        active.extend(wave.held.iter().map(|(task, _)| task));
        prop_assert!(candidates.iter().all(|task| active.contains(task)));
    }
}
