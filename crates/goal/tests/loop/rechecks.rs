//! A large goal's approvals are proved in turn, and always before anything rests on them.

use loopgate_goal::{Item, Kind};

use crate::checks::tasks_of;
use crate::world::{World, task};

const APPROVED: usize = 18;

fn file(number: usize) -> String {
    format!("f{number}.txt")
}

/// The first tasks are approved, and the next tick would begin the `later` ones.
fn with_later(later: &[(usize, &[usize])]) -> World {
    let first = (1..=APPROVED).map(|number| task(number, &[&file(number)], &[]));
    let all = Vec::from_iter(1..=APPROVED);
    let gate = task(100, &[&file(100)], &all);
    let later = later.iter().map(|(number, after)| task(*number, &[&file(*number)], after));
    let world = World::planned(&Vec::from_iter(first.chain([gate]).chain(later)));
    loop {
        let batch = world.tick().actions;
        batch.iter().for_each(|item| world.succeed(item));
        if batch[0].kind == Kind::TaskReview && tasks_of(&batch) == ["task-100"] {
            return world;
        }
    }
}

fn is_review_of(item: &Item, number: usize) -> bool {
    item.kind == Kind::TaskReview && item.task_id == Some(format!("task-{number}"))
}

/// Neighbours are never proved in the same turn, so one of each pair is out of turn.
#[test]
fn no_task_starts_on_an_approval_that_has_lapsed() {
    for lapsed in [1, 2] {
        let world = with_later(&[(101, &[100, lapsed])]);
        world.write(&file(lapsed), "edited after its review");
        let tick = world.tick();
        assert!(is_review_of(&tick.actions[0], lapsed), "{:?}", tick.actions);
        let reasons = &world.json(crate::world::STATE)["lastBatchDiagnostics"]["deferredReasons"];
        assert_eq!(reasons[0], "task_review_evidence_refresh");
    }
}

#[test]
fn the_final_review_waits_for_every_approval() {
    for lapsed in [1, 2] {
        let world = with_later(&[]);
        world.write(&file(lapsed), "edited after its review");
        assert!(is_review_of(&world.tick().actions[0], lapsed));
    }
}

#[test]
fn an_approval_on_which_nothing_rests_is_still_proved_in_its_turn() {
    let world = with_later(&[(101, &[100]), (102, &[101]), (103, &[102])]);
    [1, 2].iter().for_each(|lapsed| world.write(&file(*lapsed), "edited after its review"));
    let is_approved = |id| world.task(id)["review"]["decision"] == "APPROVED";
    world.succeed(&world.one(Kind::Implementation));
    assert_ne!(is_approved("task-1"), is_approved("task-2"));
    world.tick();
    assert!(!is_approved("task-1") && !is_approved("task-2"));
}
