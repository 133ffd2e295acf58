//! Which reviews count, and whose files a repair may touch.

use loopgate_goal::{Goal, Item, Kind, Scope};
use loopgate_harness::ReviewGating;
use loopgate_papers::{Decision, Snapshot, TaskStatus, snapshot_hash};
use serde_json::Value;

use crate::checks::{names, one_task, tasks_of, two_tasks};
use crate::world::{LOG, World, finding, task};

const REVIEW: &str = "artifacts/reviews/tasks/task-1/review.md";

/// task-1 is approved, and the review of task-2 wants a repair in `scope`. task-3 waits for task-2.
fn wanting(scope: &str) -> World {
    let world = World::planned(&[
        task(1, &["a.txt"], &[]),
        task(2, &["b.txt"], &[]),
        task(3, &["c.txt"], &[2]),
    ]);
    let reviews = world.reach(Kind::TaskReview);
    world.succeed(&reviews[0]);
    world.reject(&reviews[1], &[finding("F-1", &[scope])]);
    world
}

fn change_only(world: &World, worker: &Item, file: &str, text: &str) {
    world.serve(worker, || {
        world.write(file, text);
        world.complete(worker, TaskStatus::Done).unwrap();
    });
}

#[test]
fn pitfall_13_a_review_without_an_executor_does_not_count() {
    let world = one_task();
    world.succeed(&world.one(Kind::Implementation));
    let before = world.files();
    assert!(world.attempt(|goal| goal.request_review_by_hand(Some("task-1"))).is_err());
    assert_eq!(world.files(), before);

    world.put(REVIEW, "---\ntask_id: task-1\ndecision: APPROVED\n---\n- [x] Fine\n");
    world.put(&REVIEW.replace(".md", ".findings.json"), r#"{"version": "1.0", "findings": []}"#);
    names(world.on(Goal::sync), &[REVIEW, "says APPROVED, but"]);
    assert_eq!(world.task("task-1")["review"]["decision"], "PENDING");
    world.succeed(&world.one(Kind::TaskReview));
    world.finish();
    assert_eq!(world.rounds(), 0);
}

#[test]
fn pitfall_14_a_repair_may_reach_into_a_done_tasks_file() {
    for (file, reviewed) in [("a.txt", &["task-1", "task-2"][..]), ("b.txt", &["task-2"])] {
        let world = wanting("a.txt");
        let repair = world.one(Kind::Implementation);
        let owners = &world.records("retries")[0]["repairContext"]["crossTaskScopeOwnerIds"];
        assert_eq!(owners[0], "task-1");
        change_only(&world, &repair, file, "mended");
        assert_eq!(tasks_of(&world.batch(Kind::TaskReview)), reviewed);
    }
    names(wanting("nobody.txt").gate(), &["nobody.txt"]);
    names(wanting("c.txt").gate(), &["c.txt", "task-3"]);
}

#[test]
fn pitfall_15_an_owner_is_settled_before_new_work() {
    let world = wanting("a.txt");
    change_only(&world, &world.one(Kind::Implementation), "a.txt", "mended");
    world.configure(|it| it.efficiency.review_gating = ReviewGating::Optimistic);
    let reviews = world.batch(Kind::TaskReview);
    assert_eq!(tasks_of(&reviews), ["task-1", "task-2"]);
    world.reject(&reviews[0], &[finding("F-2", &["a.txt"])]);
    world.succeed(&reviews[1]);
    for (kind, id) in [
        (Kind::Implementation, "task-1"),
        (Kind::TaskReview, "task-1"),
        (Kind::Implementation, "task-3"),
    ] {
        let item = world.one(kind);
        assert_eq!(item.task_id.as_deref(), Some(id));
        world.succeed(&item);
    }
}

#[test]
fn pitfall_16_a_task_may_repair_its_own_report_only() {
    let reports = ".ospec/changes/active/g/artifacts/agents/worker-reports";
    let own = format!("{reports}/task-2.md");
    names(wanting(reports).gate(), &[reports]);
    names(wanting(&format!("{reports}/task-1.md")).gate(), &["task-1.md"]);

    let world = wanting(&own);
    let repair = world.one(Kind::Implementation);
    names(world.read(&repair.packet_path), &[&own]);
    change_only(&world, &repair, &own, "Corrected");
    world.succeed(&world.one(Kind::TaskReview));
    assert_eq!(world.decision(Scope::Task(1)), Decision::Approved);
    world.write(&own, "Edited");
    assert_eq!(world.decision(Scope::Task(1)), Decision::Pending);

    // Older reviews took no snapshot of the report.
    let world = wanting(&own);
    let is_second = |it: &Value| it["taskId"] == "task-2";
    let record = world.records("review-dispatches").into_iter().find(is_second).unwrap();
    let snapshots: Vec<Snapshot> =
        serde_json::from_value(record["targetSnapshots"].clone()).unwrap();
    let kept = Vec::from_iter(snapshots.into_iter().filter(|it| it.path != own));
    let (old, new) = (record["targetSnapshotHash"].as_str().unwrap(), snapshot_hash(&kept));
    world.edit_json(record["recordPath"].as_str().unwrap(), |it| {
        it["targetSnapshots"] = serde_json::to_value(&kept).unwrap();
        it["targetSnapshotHash"] = new.clone().into();
    });
    world.edit("artifacts/reviews/tasks/task-2/review.md", |text| text.replace(old, &new));
    assert_eq!(tasks_of(&world.batch(Kind::TaskReview)), ["task-2"]);
    assert_eq!(world.rounds(), 0);
}

#[test]
fn pitfall_17_an_old_finding_does_not_undo_a_dependents_work() {
    let chain = [task(1, &["a.txt"], &[]), task(2, &["b.txt"], &[1]), task(3, &["a.txt"], &[2])];
    let world = World::planned(&chain);
    world.finish();
    let reviews = world.records("review-dispatches");
    assert_eq!(reviews.iter().filter(|it| it["taskId"] == "task-1").count(), 1);

    let world = World::planned(&chain);
    world.reject(&world.reach(Kind::TaskReview)[0], &[finding("F-1", &["a.txt"])]);
    world.edit_json(crate::world::GRAPH, |graph| {
        [1, 2].iter().for_each(|&at| graph["tasks"][at]["status"] = "DONE".into());
    });
    world.write("a.txt", "advanced by task-3");
    assert_eq!(tasks_of(&world.batch(Kind::TaskReview))[0], "task-1");
    assert_eq!(world.rounds(), 0);

    let world = one_task();
    world.finish();
    let approved = std::fs::read_to_string(world.root().join("a.txt")).unwrap();
    world.write("a.txt", "almost the same");
    world.reject(&world.one(Kind::TaskReview), &[finding("F-1", &["a.txt"])]);
    assert!(!world.read(LOG).contains("cached"));
    change_only(&world, &world.one(Kind::Implementation), "a.txt", &approved);
    assert!(world.tick().actions.iter().all(|it| it.kind != Kind::TaskReview));
    names(world.read(LOG), &["cached approval of task-1"]);
}

#[test]
fn pitfall_18_overlapping_builds_are_not_the_verification() {
    let mut second = task(2, &["b.txt"], &[]);
    second["conflicts_with"] = ["task-1"].into();
    World::planned(&[task(1, &["a.txt"], &[]), second]).one(Kind::Implementation);

    use loopgate_goal::proofs::{Attempt, Outcome, VerificationStatus};
    let world = two_tasks();
    let workers = world.batch(Kind::Implementation);
    workers.iter().for_each(|worker| world.build(worker));
    let attempt = Attempt { command: "true".into(), ..Attempt::default() };
    let outcome = Outcome { exit_code: Some(0), ..Outcome::default() };
    world.on(|goal| goal.report_verification(attempt, VerificationStatus::Passed, outcome));
    workers.iter().for_each(|worker| world.succeed(worker));
    world.reach(Kind::Verification);
}

#[test]
fn pitfall_19_a_rebuild_of_every_service_is_warned_of() {
    let packet = |command: &str| {
        let mut task = task(1, &["a.txt"], &[]);
        task["verification_commands"] = [command].into();
        let world = World::planned(&[task]);
        world.read(&world.one(Kind::Implementation).packet_path).to_lowercase()
    };
    names(packet("docker compose up -d --build"), &["service"]);
    assert!(!packet("docker compose up -d --build api").contains("service"));
}

#[test]
fn pitfall_34_neither_size_nor_time_hides_a_change() {
    let world = one_task();
    world.finish();
    world.git("commit -q --allow-empty -m other");
    assert_eq!(world.decision(Scope::Final), Decision::Pending);

    let path = world.root().join("a.txt");
    let before = path.metadata().unwrap();
    assert_eq!(world.decision(Scope::Task(0)), Decision::Approved);
    world.write("a.txt", &"x".repeat(before.len() as usize));
    std::fs::File::open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(world.decision(Scope::Task(0)), Decision::Pending);
}
