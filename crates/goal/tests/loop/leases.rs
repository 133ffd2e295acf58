//! Leases, recovery and the handing over of batches.

use loopgate_core::Millis;
use loopgate_goal::{
    Batch, Ending, Goal, Item, ItemStatus, Kind, Scope, Status, StepOptions, step,
};
use loopgate_papers::{Decision, TaskStatus};

use crate::checks::{names, one_task, two_tasks};
use crate::world::{LOG, STATE, World, executor, exit};

fn claimed_worker() -> (World, Item) {
    let world = one_task();
    let worker = world.one(Kind::Implementation);
    world.claim(&worker).unwrap();
    (world, worker)
}

#[test]
fn pitfall_01_a_long_child_stays_leased_until_its_deadline() {
    let (world, worker) = claimed_worker();
    for turn in 0..29 {
        world.advance(Millis::minutes(4));
        match turn % 2 {
            0 => assert!(world.tick().actions.is_empty()),
            _ => assert!(!world.on(Goal::poll).tick_now),
        }
        let lease = world.lease(&worker);
        assert_eq!(lease.status, ItemStatus::Running);
        assert!(lease.lease_expires_at > world.dials.now());
        assert_eq!(lease.absolute_expires_at, worker.absolute_expires_at);
    }
    world.advance(Millis::minutes(4));
    assert_ne!(world.one(Kind::Implementation).id, worker.id);
    names(world.read(LOG), &[&format!("{} expired", worker.id)]);
}

/// The second of two reviewers, whose lease ended `seconds` ago.
fn late_reviewer(seconds: u64) -> (World, Item) {
    let world = two_tasks();
    let reviews = world.reach(Kind::TaskReview);
    world.succeed(&reviews[0]);
    world.claim(&reviews[1]).unwrap();
    world.advance(Millis::seconds(300 + seconds));
    (world, reviews[1].clone())
}

#[test]
fn pitfall_02_a_tick_revives_a_lease_for_one_minute() {
    let (world, late) = late_reviewer(30);
    let tick = world.tick();
    assert!(tick.actions.is_empty());
    assert_eq!(tick.pending.unwrap().items.len(), 2);
    world.work(&late);
    world.finalize(&late, &exit(0)).unwrap();
    world.one(Kind::FinalReview);

    let (world, late) = late_reviewer(61);
    assert_eq!(world.one(Kind::TaskReview).task_id, late.task_id);
    assert_eq!(world.decision(Scope::Task(0)), Decision::Approved);

    let (world, late) = late_reviewer(30);
    world.work(&late);
    assert!(world.finalize(&late, &exit(0)).is_err());
}

#[test]
fn pitfall_03_late_evidence_counts_until_the_item_is_reissued() {
    let (world, late) = late_reviewer(200);
    world.work(&late);
    assert!(world.tick().actions.is_empty());
    assert!(world.lease(&late).evidence_ready_at.is_some());
    world.advance(Millis::minutes(4));
    world.finalize(&late, &exit(0)).unwrap();
    world.one(Kind::FinalReview);

    let (world, worker) = claimed_worker();
    world.advance(Millis::minutes(8));
    world.work(&worker);
    world.one(Kind::TaskReview);

    let (world, worker) = claimed_worker();
    world.advance(Millis::minutes(8));
    world.one(Kind::Implementation);
    assert!(world.claim(&worker).is_err());
    assert!(world.complete(&worker, TaskStatus::Done).is_err());
    assert!(world.finalize(&worker, &exit(0)).is_err());
    names(world.read(LOG), &[&format!("{} expired: ", worker.id), "lease"]);
}

#[test]
fn pitfall_04_a_late_first_claim_is_accepted_and_shown() {
    let world = one_task();
    let worker = world.one(Kind::Implementation);
    world.advance(Millis::seconds(270));
    let beat = world.on(|goal| goal.heartbeat(&worker.id, &executor(&worker), None));
    assert_eq!(beat.late_by.map(|late| late.0 / 1000), Some(30));
    world.advance(Millis::minutes(2));
    assert!(world.tick().actions.is_empty());
    assert_eq!(world.records("dispatches").len(), 1);
}

#[test]
fn pitfall_05_an_orphan_is_superseded_only_after_its_window() {
    let (world, worker) = claimed_worker();
    std::fs::remove_file(world.at(STATE)).unwrap();
    world.configure(|it| it.efficiency.implementation_max_runtime_minutes = 20);
    names(world.gate(), &["task-1", "IN_PROGRESS"]);
    world.advance(Millis::minutes(19));
    world.gate();
    world.advance(Millis::minutes(1));
    let second = world.one(Kind::Implementation);
    assert_ne!(second.id, worker.id);
    assert!(world.complete(&worker, TaskStatus::Done).is_err());
    world.succeed(&second);
    world.finish();
}

#[test]
fn pitfall_30_a_crash_while_issuing_loses_nothing() {
    let world = one_task();
    let before = {
        world.succeed(&world.one(Kind::Implementation));
        world.read(STATE)
    };
    let lost = world.one(Kind::TaskReview);
    let action = world.state().pending_controller_action.unwrap().action_id;
    let intent = serde_json::json!({"version": "1.0", "actionId": action, "kind": "task-review"});
    world.put("artifacts/agents/loop-binding-intent.json", &intent.to_string());
    world.put(STATE, &before);
    let again = world.one(Kind::TaskReview);
    assert_ne!(again.usage_key, lost.usage_key);
    assert!(!world.at("artifacts/agents/loop-binding-intent.json").exists());
    world.succeed(&again);

    // Ticks that die ever later leave exactly one batch.
    for writes in 0.. {
        world.dials.fail_after(writes);
        let outcome = world.try_tick();
        if !world.dials.mend() {
            world.succeed(&outcome.unwrap().pending.unwrap().items[0]);
            break;
        }
    }
    world.finish();
}

#[test]
fn pitfall_31_a_lock_is_held_for_as_long_as_its_holder_lives() {
    let world = one_task();
    let holder = Goal::open(&world.change).unwrap();
    std::thread::scope(|scope| {
        let second = scope.spawn(|| world.tick().actions.len());
        world.advance(Millis::minutes(10));
        holder.head().unwrap();
        assert!(!second.is_finished());
        drop(holder);
        assert_eq!(second.join().unwrap(), 1);
    });

    let lock = |pid: u32| {
        let owner = serde_json::json!({"version": 2, "pid": pid, "acquiredAt": world.dials.now(), "nonce": "n", "heartbeat": true});
        world.put("artifacts/loop/controller.lock", &owner.to_string());
    };
    let mut child =
        std::process::Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    lock(child.id());
    names(world.try_tick().err().unwrap(), &["controller.lock"]);
    child.wait().unwrap();
    world.tick();
}

#[test]
fn pitfall_36_a_harness_failure_costs_no_progress() {
    let world = one_task();
    for _ in 0..5 {
        let worker = world.one(Kind::Implementation);
        world.claim(&worker).unwrap();
        world.finalize(&worker, &Ending { infra_failure: true, ..exit(-1) }).unwrap();
        assert_eq!(world.state().no_progress_count, 0);
    }
    world.finish();

    use loopgate_goal::proofs::{Attempt, Outcome, VerificationStatus};
    let clean = Outcome { exit_code: Some(0), ..Outcome::default() };
    let pass = |outcome| {
        let attempt = Attempt { command: "true".into(), ..Attempt::default() };
        world.attempt(|goal| goal.report_verification(attempt, VerificationStatus::Passed, outcome))
    };
    assert!(pass(Outcome { timed_out: Some(true), ..clean.clone() }).is_err());
    assert!(pass(Outcome { signal: Some("SIGKILL".into()), ..clean.clone() }).is_err());
    pass(clean).unwrap();
}

#[test]
fn pitfall_44_polls_keep_the_session_of_a_live_child() {
    let (world, worker) = claimed_worker();
    for _ in 0..40 {
        world.advance(Millis::minutes(1));
        world.on(Goal::poll);
    }
    world.work(&worker);
    world.finalize(&worker, &exit(0)).unwrap();
    world.one(Kind::TaskReview);
}

#[test]
fn pitfall_46_a_cut_batch_is_handed_over_piece_by_piece() {
    let tasks = [1, 2, 3].map(|n| crate::world::task(n, &[&format!("{n}.txt")], &[]));
    let world = World::planned(&tasks);
    let (mut handed, mut sizes) = (Vec::new(), Vec::new());
    for _ in 0..4 {
        let options = StepOptions { ticks: true, is_full: false, max_chars: 3000 };
        let stepped = step(&world.change, Batch::parse(b"[]").unwrap(), options);
        let answer = serde_json::to_value(stepped).unwrap();
        let actions = answer["tick"]["actions"].as_array().unwrap();
        sizes.push(actions.len());
        handed.extend(actions.iter().map(|it| it["taskId"].clone()));
    }
    assert!(sizes[0] < 3, "{sizes:?}");
    assert_eq!(handed, ["task-1", "task-2", "task-3"]);
    assert_eq!(world.state().status, Status::Running);
    assert_eq!(world.records("dispatches").len(), 3);
}
