//! tasks.md and the graph, kept in step with the reviews.

use loopgate_goal::{Goal, Kind};
use loopgate_papers::TaskStatus;

use crate::checks::{names, one_task, two_tasks};
use crate::world::{GRAPH, World, task};

fn drift(world: &World) {
    world.edit("tasks.md", |text| text.replace("- [x]", "- [ ]"));
    world.edit_json(GRAPH, |graph| graph["tasks"][0]["review"]["decision"] = "PENDING".into());
}

#[test]
fn pitfall_22_drift_is_corrected_once_and_dispatches_nothing() {
    let world = World::planned(&[task(1, &["a.txt"], &[]), task(10, &["b.txt"], &[])]);
    let reviews = world.reach(Kind::TaskReview);
    world.succeed(&reviews[0]);
    world.on(Goal::sync);
    assert!(world.is_ticked("task-1") && !world.is_ticked("task-10"));
    world.succeed(&reviews[1]);
    world.finish();

    let commands: [fn(&World); 4] = [
        |world| drop(world.on(Goal::sync)),
        |world| assert!(world.tick().actions.is_empty()),
        |world| _ = world.on(Goal::resume),
        |world| drop(world.obstacles()),
    ];
    let papers = || {
        ["tasks.md", GRAPH, "artifacts/agents/progress-projection.json"].map(|it| world.read(it))
    };
    for command in commands {
        drift(&world);
        command(&world);
        assert!(world.is_ticked("task-1") && world.is_ticked("task-10"));
        assert_eq!(world.task("task-1")["review"]["decision"], "APPROVED");
        let once = papers();
        command(&world);
        assert_eq!(papers(), once);
    }
    assert_eq!(world.records("dispatches").len(), 2);
    world.write("a.txt", "changed");
    world.on(Goal::sync);
    assert!(!world.is_ticked("task-1") && world.is_ticked("task-10"));
}

#[test]
fn pitfall_23_an_ambiguous_checklist_blocks_and_is_left_alone() {
    let world = two_tasks();
    world.finish();
    let cases = [
        ("- [ ] task-1 A\n- [ ] task-1 B\n- [ ] task-2 C\n", "task-1"),
        ("- [ ] task-1 A\n- [ ] task-2 B\n- [ ] task-9 C\n", "task-9"),
        ("- [ ] task-1 A\n", "task-2"),
        ("- [ ] task-1, task-2 A\n", "task-2"),
    ];
    for (lines, culprit) in cases {
        world.put("tasks.md", lines);
        names(world.gate(), &[culprit, "tasks.md"]);
        assert!(world.attempt(Goal::resume).is_err());
        assert_eq!(world.read("tasks.md"), lines);
    }
}

#[test]
fn pitfall_33_every_real_box_counts_and_no_other() {
    let world = one_task();
    world.close();
    let text = world.read("verification.md");
    let cases = [
        ("- [ ] a\r\n", true),
        ("* [ ] a\n", true),
        ("+ [ ] a\n", true),
        ("- [ ]\n", true),
        ("- [ ]\r\n", true),
        ("```\n- [ ] a\n```\n", false),
        ("Write - [ ] for a box.\n", false),
    ];
    for (lines, is_open) in cases {
        world.put("verification.md", &format!("{text}\n{lines}"));
        assert_eq!(!world.dry_obstacles().is_empty(), is_open, "{lines:?}");
    }
}

#[test]
fn pitfall_37_a_dry_run_writes_nothing_and_agrees_with_the_real_one() {
    let world = one_task();
    world.close();
    let causes: [fn(&World); 2] =
        [drift, |world| world.edit("tasks.md", |it| it + "- [ ] task-9 X\n")];
    for (cause, is_ready) in causes.into_iter().zip([true, false]) {
        cause(&world);
        let before = world.files();
        let verdict = world.dry_obstacles();
        let status = Goal::rehearse(&world.change).unwrap().overview().unwrap().brief();
        assert_eq!(world.files(), before);
        assert_eq!(verdict.is_empty(), is_ready, "{verdict}");
        assert_eq!(world.on(Goal::overview).brief(), status);
        assert_eq!(world.obstacles(), verdict);
    }
}

#[test]
fn pitfall_40_a_task_with_concerns_is_counted_once() {
    let world = one_task();
    let worker = world.one(Kind::Implementation);
    world.serve(&worker, || world.complete(&worker, TaskStatus::DoneWithConcerns).unwrap());
    world.succeed(&world.one(Kind::TaskReview));
    world.finish();
    names(world.on(Goal::overview).brief(), &["tasks=1 ", "completed=1\n", "accepted=1/1"]);
    assert_eq!(
        world.json(crate::world::STATE)["progressFingerprint"],
        "task-1:DONE_WITH_CONCERNS:APPROVED"
    );
}
