//! What a repair is given, and how many there may be.

use loopgate_core::Millis;
use loopgate_goal::{Item, Kind};
use serde_json::json;

use crate::checks::{names, one_task};
use crate::world::{STATE, World, exit, finding, task};

/// Runs up to the next review of `kind`, which finds `id`.
#[track_caller]
fn find(world: &World, kind: Kind, id: &str) {
    world.reject(&world.reach(kind)[0], &[finding(id, &["a.txt"])]);
}

fn strategies(world: &World, folder: &str) -> usize {
    let records = world.records(folder);
    records.iter().filter(|it| it.to_string().contains("stalled_findings")).count()
}

#[test]
fn pitfall_09_a_repair_carries_its_findings_and_is_reissued_for_free() {
    let files = ["a.txt", "b.txt", "c.txt", "d.txt"];
    let world = World::planned(&[task(1, &files, &[])]);
    let findings = [0, 1, 2, 3].map(|n| finding(&format!("F-{n}"), &[files[n]]));
    world.reject(&world.reach(Kind::TaskReview)[0], &findings);
    let issue = || -> Item {
        let repair = world.one(Kind::Implementation);
        let stored = |folder| world.records(folder).last().unwrap()["repairContext"].to_string();
        for text in [world.read(&repair.packet_path), stored("retries"), stored("dispatches")] {
            names(&text, &["proof of F-0", "proof of F-1", "proof of F-2", "proof of F-3"]);
            names(&text, &files);
        }
        assert_eq!(world.rounds(), 1);
        repair
    };
    issue();
    world.advance(Millis::minutes(7));
    let second = issue();
    world.claim(&second).unwrap();
    world.on(|goal| {
        goal.record_result(&second.id, &crate::world::executor(&second), &exit(0), false)
    });
    world.succeed(&issue());
    world.finish();
}

#[test]
fn pitfall_10_repair_goes_on_while_the_findings_change() {
    for is_continuous in [true, false] {
        let world = one_task();
        world.configure(|it| it.efficiency.continue_while_progressing = is_continuous);
        ["F-002", "F-003", "F-004"].iter().for_each(|id| find(&world, Kind::TaskReview, id));
        if !is_continuous {
            names(world.gate(), &["F-004", "--max-task-repair-rounds"]);
            continue;
        }
        find(&world, Kind::TaskReview, "F-002");
        assert_eq!((world.rounds(), strategies(&world, "retries")), (3, 0));
        world.one(Kind::Implementation);
        let last = world.records("retries").pop().unwrap();
        assert_eq!(last["repairContext"]["repairStrategy"]["reason"], "findings_repeated");
    }
}

#[test]
fn pitfall_11_a_stall_gets_one_new_strategy() {
    let cases = [
        (Kind::TaskReview, "retries", "--max-task-repair-rounds 4"),
        (Kind::FinalReview, "repair-waves", "--max-final-repair-rounds 4"),
    ];
    for (kind, folder, way_out) in cases {
        let world = one_task();
        (0..4).for_each(|_| find(&world, kind, "F-1"));
        names(world.gate(), &["F-1", "ospec loop configure", way_out]);
        std::fs::remove_file(world.at(STATE)).unwrap();
        world.gate();
        assert_eq!((world.records(folder).len(), strategies(&world, folder)), (3, 1));
        world.configure(|it| {
            (it.efficiency.max_task_repair_rounds, it.efficiency.max_final_repair_rounds) = (4, 4);
        });
        world.finish();
    }
}

fn after_seven_old_rounds(is_continuous: bool) -> World {
    let world = one_task();
    world.configure(|it| {
        (it.efficiency.continue_while_progressing, it.efficiency.comprehension_review_every) =
            (is_continuous, 0);
    });
    for n in 1..=7 {
        let record = json!({
            "id": n.to_string(), "taskId": "task-1", "createdAt": format!("2025-01-0{n}T00:00:00.000Z"),
            "summary": "Loop retry after task review NEEDS_CHANGES",
        });
        world.put(
            &format!("artifacts/agents/retries/retry-2025-01-0{n}-task-1.json"),
            &record.to_string(),
        );
    }
    find(&world, Kind::TaskReview, "F-1");
    world
}

#[test]
fn pitfall_12_rounds_are_counted_over_the_goals_lifetime() {
    let world = after_seven_old_rounds(true);
    find(&world, Kind::TaskReview, "F-1");
    assert_eq!((world.rounds(), strategies(&world, "retries")), (1, 0));
    world.one(Kind::Implementation);
    assert_eq!(strategies(&world, "retries"), 1);

    let world = after_seven_old_rounds(false);
    names(world.gate(), &["7 rounds"]);
    world.configure(|it| it.efficiency.max_task_repair_rounds = 9);
    ["F-2", "F-3"].iter().for_each(|id| find(&world, Kind::TaskReview, id));
    names(world.gate(), &["9 rounds"]);

    let world = after_seven_old_rounds(true);
    world.put("artifacts/agents/retries/retry-torn.json", "{");
    names(world.gate(), &["retry-torn.json"]);
}

#[test]
fn pitfall_43_a_final_repair_may_be_wide() {
    let world = World::planned(&[
        task(1, &["a.txt", "b", "c", "d"], &[]),
        task(2, &["e", "f", "g", "h"], &[]),
    ]);
    world.reject(&world.reach(Kind::FinalReview)[0], &[finding("F-1", &[])]);
    let repair = world.one(Kind::Implementation);
    assert_eq!(repair.task_id.as_deref(), Some("repair-final-1"));
    world.succeed(&repair);
    world.finish();
}
