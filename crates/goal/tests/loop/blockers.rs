//! Blockers, gates and limits.

use loopgate_core::Millis;
use loopgate_goal::{Goal, Kind, Status};
use loopgate_papers::TaskStatus;

use crate::checks::{names, one_task, tasks_of};
use crate::world::{GRAPH, World, capable, exit, finding, task};

/// task-1 is blocked, task-2 waits for it, and task-3 is free.
fn blocked() -> World {
    let world = World::planned(&[
        task(1, &["a.txt"], &[]),
        task(2, &["b.txt"], &[1]),
        task(3, &["c.txt"], &[]),
    ]);
    world.configure(|it| it.efficiency.max_parallel = 1);
    let worker = world.one(Kind::Implementation);
    world.serve(&worker, || world.complete(&worker, TaskStatus::Blocked).unwrap());
    world
}

fn attempts(world: &World, id: &str) -> usize {
    world.records("dispatches").iter().filter(|it| it["taskId"] == id).count()
}

#[test]
fn pitfall_06_a_durable_blocker_is_never_redispatched() {
    let world = blocked();
    world.run(None);
    assert!(world.is_ticked("task-3"));
    for _ in 0..2 {
        names(world.gate(), &["task-1", "It is BLOCKED", "execute retry"]);
        world.on(Goal::resume);
    }
    assert_eq!(attempts(&world, "task-1"), 1);

    // The worker of an automatic retry says BLOCKED too, and then its item expires.
    let world = one_task();
    let first = world.one(Kind::Implementation);
    world.claim(&first).unwrap();
    world.finalize(&first, &exit(1)).unwrap();
    let retry = world.one(Kind::Implementation);
    world.claim(&retry).unwrap();
    world.complete(&retry, TaskStatus::Blocked).unwrap();
    world.advance(Millis::minutes(10));
    world.on(|goal| goal.recover(true));
    names(world.gate(), &["It is BLOCKED"]);

    // An older release has retried the blocked task by itself, and that retry expires.
    let world = blocked();
    let blocker = world.records("blockers")[0]["recordPath"].as_str().unwrap().to_owned();
    world.edit_json(&blocker, |it| it["retryable"] = true.into());
    world.succeed(&world.one(Kind::Implementation));
    assert_eq!(tasks_of(&world.batch(Kind::Implementation)), ["task-1"]);
    world.edit_json(&blocker, |it| it["retryable"] = false.into());
    world.advance(Millis::minutes(7));
    world.run(None);
    names(world.gate(), &["It is BLOCKED"]);
}

#[test]
fn a_blocker_that_the_user_has_lifted_does_not_come_back() {
    let world = blocked();
    world.run(None);
    world.configure(|it| it.efficiency.implementation_max_runtime_minutes = 10);
    world.on(|goal| goal.retry("task-1", None, Some("The device is here"), false));
    world.advance(Millis::minutes(10));
    world.one(Kind::Implementation);
    world.advance(Millis::minutes(7));
    world.finish();
}

#[test]
fn pitfall_07_only_deferring_releases_the_dependents() {
    let world = blocked();
    world.run(None);
    names(world.gate(), &["defer-blocker"]);
    assert_eq!(attempts(&world, "task-2"), 0);
    world.on(|goal| goal.defer_blocker("task-1", "The user accepts it later"));
    let workers = world.batch(Kind::Implementation);
    assert_eq!(tasks_of(&workers), ["task-2"]);
    world.succeed(&workers[0]);
    assert!(world.run(Some(Kind::FinalReview)).actions.is_empty());
    names(world.gate(), &["task-1"]);
    assert_eq!(world.task("task-1")["status"], "BLOCKED");
    assert!(world.is_ticked("task-2") && !world.is_ticked("task-1"));
    names(world.obstacles(), &["task-graph", "tasks are done and approved"]);
}

#[test]
fn pitfall_08_every_gate_is_stored_and_outlasts_resume() {
    let causes: [fn(&World); 6] = [
        |world| world.advance(Millis::minutes(31)),
        |world| world.edit("design.md", |text| text + "\nMore.\n"),
        |world| world.write("stray.txt", "x"),
        |world| world.edit_json(GRAPH, |graph| graph["tasks"][0]["status"] = "ODD".into()),
        |world| world.configure(|it| it.version = "2.0".into()),
        |world| world.put("artifacts/agents/decisions/index.json", "{"),
    ];
    for cause in causes {
        let world = one_task();
        cause(&world);
        let reason = world.gate();
        assert_eq!(world.state().status, Status::Blocked);
        world.on(Goal::resume);
        assert_eq!(world.gate(), reason);
    }
}

#[test]
fn pitfall_21_a_lifted_limit_has_no_second_clock() {
    let world = one_task();
    world.configure(|it| {
        (it.efficiency.continue_while_progressing, it.efficiency.max_task_repair_rounds) =
            (false, 1);
    });
    world.configure(|it| it.efficiency.comprehension_review_every = 0);
    for _ in 0..2 {
        world.reject(&world.reach(Kind::TaskReview)[0], &[finding("F-1", &["a.txt"])]);
    }
    world.gate();
    world.advance(Millis::minutes(3 * 24 * 60));
    world.on(|goal| goal.configure(capable()));
    world.configure(|it| it.efficiency.max_task_repair_rounds = 2);

    world.put("artifacts/loop/STOP", "");
    assert_eq!(world.tick().stop_reason.unwrap(), "STOP file present");
    std::fs::remove_file(world.at("artifacts/loop/STOP")).unwrap();
    world.configure(|it| it.stop_conditions.budget_minutes = Some(60));
    assert_eq!(world.tick().stop_reason.unwrap(), "time budget reached");
    world.configure(|it| it.stop_conditions.budget_minutes = None);
    world.finish();
}

#[test]
fn pitfall_47_a_cycle_is_named_before_any_review() {
    let world = World::drafted(&[task(1, &["a.txt"], &[2]), task(2, &["b.txt"], &[1])]);
    names(world.gate(), &["cycle", "task-1", "task-2"]);
    assert!(world.records("review-dispatches").is_empty());
}
