//! Preflights, the planning review and its one repair.

use loopgate_goal::proofs::{Attempt, Outcome, RequirementKind, VerificationStatus};
use loopgate_goal::{Goal, Kind, Scope};
use loopgate_papers::{Decision, hash};

use crate::checks::{names, one_task};
use crate::world::{STATE, World, exit, finding, task};

#[test]
fn pitfall_20_old_review_history_is_left_alone() {
    let world = one_task();
    let old = "artifacts/agents/review-dispatches/review-2025-design.json";
    let record = r#"{"id": "review-2025-design", "stage": "design", "decision": null}"#;
    world.put(old, record);
    let line = "{\"event\":\"document_review\",\"stage\":\"design\",\"decision\":\"\"}\n";
    world.edit(crate::world::LOG, |log| format!("{line}{log}"));
    world.put("artifacts/reviews/design-review.md", "---\nstatus: pending\ndecision:\n---\n");
    world.edit("design.md", |text| text + "\nRevised.\n");
    world.preflights();
    world.finish();
    assert_eq!(world.read(old), record);
    assert!(world.read(crate::world::LOG).starts_with(line));

    world.edit("artifacts/reviews/design-review.md", |text| text.replace("APPROVED", "MAYBE"));
    names(world.attempt(|goal| goal.preflight(None, false)).err().unwrap(), &["MAYBE"]);
}

#[test]
fn pitfall_26_a_running_goal_is_not_sent_back_to_design() {
    let world = World::drafted(&[task(1, &["a.txt"], &[])]);
    world.edit("design.md", |text| text + "\nIt writes <route>.json.\n");
    world.preflights();
    world.reach(Kind::Implementation);
    for addition in ["", "\nTODO: later.\n"] {
        world.edit("design.md", |text| text + addition);
        world.on(Goal::sync);
        assert_eq!(world.json("state.json")["status"], "implementing");
    }
}

#[test]
fn pitfall_35_a_planning_repair_that_changed_nothing_is_offered_again() {
    let world = World::drafted(&[task(1, &["a.txt"], &[])]);
    world.reject(&world.one(Kind::PlanningReview), &[finding("P-1", &["design.md"])]);
    let first = world.one(Kind::PlanningRepair);
    world.claim(&first).unwrap();
    world.finalize(&first, &exit(1)).unwrap();

    let second = world.one(Kind::PlanningRepair);
    world.claim(&second).unwrap();
    world.work(&second);
    std::fs::remove_file(world.at(STATE)).unwrap();
    world.succeed(&world.one(Kind::PlanningReview));
    world.one(Kind::Implementation);
    assert_eq!(world.json("artifacts/agents/planning-repair.json")["status"], "completed");
}

#[test]
fn pitfall_41_ticking_the_proposal_keeps_the_planning() {
    let world = World::drafted(&[task(1, &["a.txt"], &[])]);
    world.edit("proposal.md", |text| text + "- [ ] Seen [verify:e2e]\n- [x] Known\n");
    world.on(|goal| goal.require_verification("e2e", RequirementKind::Other, "See it", true));
    world.preflights();
    world.succeed(&world.one(Kind::PlanningReview));
    // The hash is the original's, in which ticks count.
    let stored = world.records("review-dispatches")[0]["targetSnapshots"].to_string();
    names(stored, &[&hash::text(&world.read("proposal.md"))]);

    world.edit("proposal.md", |text| text.replace("- [ ] Written", "- [x] Written"));
    let attempt =
        Attempt { command: "true".into(), satisfies: vec!["e2e".into()], ..Attempt::default() };
    let outcome = Outcome { exit_code: Some(0), ..Outcome::default() };
    world.on(|goal| goal.report_verification(attempt, VerificationStatus::Passed, outcome));
    world.on(Goal::sync);
    names(world.read("proposal.md"), &["- [x] Seen"]);
    assert_eq!(world.on(|goal| goal.preflight_obstacle()), None);
    assert_eq!(world.decision(Scope::Planning), Decision::Approved);
    world.one(Kind::Implementation);

    // The original's records have no second hash.
    let world = one_task();
    let records = [world.records("review-dispatches"), world.records("planning-preflights")];
    for record in records.concat() {
        world.edit_json(record["recordPath"].as_str().unwrap(), |it| {
            it.as_object_mut().unwrap().retain(|key, _| !key.starts_with("unticked"));
        });
    }
    world.edit("proposal.md", |text| text.replace("- [ ]", "- [x]"));
    world.one(Kind::Implementation);
}
