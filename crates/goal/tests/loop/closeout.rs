//! From the last review to the archive.

use loopgate_change::{Change, Error, NewChange};
use loopgate_goal::proofs::RequirementKind;
use loopgate_goal::{Goal, Kind};

use crate::checks::{names, one_task};
use crate::world::{World, task};

const WORKER_STATUS: &str = "artifacts/agents/worker-status.md";

#[test]
fn pitfall_27_a_reviewed_edit_and_translated_boxes_reach_the_archive() {
    let mut first = task(1, &["guide.md"], &[]);
    first["documentation_updates"] = ["guide.md"].into();
    let world = World::planned(&[first]);
    world.succeed(&world.one(Kind::Implementation));
    world.write("guide.md", "edited after the worker");
    world.close();
    let template = world.read(WORKER_STATUS);
    let head = &template[..template.find("\n---\n").unwrap()];
    let translations = [
        [
            "implementer 已返回 DONE",
            "合并 code review 已完成",
            "controller 已解决阻塞",
            "已在 `verification.md` 记录验证命令",
        ],
        [
            "implementer が DONE を返した",
            "統合 code review が完了した",
            "controller が解決した",
            "`verification.md` に記録した",
        ],
        [
            "أعاد implementer الحالة DONE",
            "اكتملت مراجعة code review الموحدة",
            "حل controller العوائق",
            "سجلت في `verification.md`",
        ],
    ];
    for lines in translations {
        let boxes = lines.map(|line| format!("- [ ] {line}\n")).concat();
        world.put(WORKER_STATUS, &format!("{head}\n---\n\n{boxes}"));
        world.on(Goal::sync);
        names(world.read(WORKER_STATUS), &[&boxes.replace("[ ]", "[x]")]);
    }
    world.write("guide.md", "edited after the review");
    names(world.dry_obstacles(), &["guide.md"]);
    world.write("guide.md", "edited after the worker");
    world.archive();
}

#[test]
fn pitfall_28_sync_leaves_a_pass_fresh() {
    let world = one_task();
    world.close();
    for _ in 0..2 {
        world.on(Goal::sync);
        assert!(world.on(|goal| goal.verification()).is_fresh_pass);
        assert_eq!(world.json("state.json")["status"], "ready_to_archive");
        assert_eq!(world.dry_obstacles(), "");
    }
    world.archive();
}

#[test]
fn pitfall_29_a_second_active_change_is_refused_at_once() {
    let world = one_task();
    let before = world.files();
    for is_goal in [true, false] {
        let new = NewChange { name: "h".into(), is_goal, flags: Vec::new(), features: Vec::new() };
        names(Change::create(&world.change.project, new, |_| Ok(())).err().unwrap(), &["active"]);
    }
    assert_eq!(world.files(), before);
}

#[test]
fn pitfall_38_the_archive_loses_nothing() {
    let world = one_task();
    world.git("add .ospec/changes/active/g/proposal.md");
    world.write(".git/info/exclude", "artifacts/\n");
    world.close();
    names(world.obstacles(), &["ignore"]);
    world.write(".git/info/exclude", "");

    let mut goal = Goal::open(&world.change).unwrap();
    assert_eq!(goal.finalize_obstacles().unwrap(), [""; 0]);
    world.edit_json("state.json", |state| state["note"] = "mine".into());
    assert!(matches!(goal.into_desk().archive(None), Err(Error::Disturbed)));
    assert_eq!(world.json("state.json")["note"], "mine");
    world.archive();
}

#[test]
fn pitfall_42_a_final_review_by_command_needs_no_hand_edit() {
    let world = World::drafted_in("", &["cross_module"], &[task(1, &["a.txt"], &[])]);
    world.finish();
    names(world.read("artifacts/reviews/final-review.md"), &["code_review", "design_doc"]);
    assert_eq!(world.failures(), "");
}

#[test]
fn pitfall_48_finalize_applies_every_check_of_verify() {
    let world = one_task();
    world.close();
    let require = |is_required| {
        world.on(|goal| {
            goal.require_verification("e2e", RequirementKind::Other, "See it", is_required)
        });
    };
    require(true);
    names(world.obstacles(), &["e2e"]);
    require(false);
    assert_eq!(world.obstacles(), "");
    world.git("commit -q --allow-empty -m later");
    names(world.obstacles(), &["goal.final_review"]);
}

#[test]
fn an_early_finalize_names_the_tick_once_and_asks_for_no_hand_edit() {
    for kind in [Kind::Implementation, Kind::FinalReview] {
        let world = one_task();
        world.reach(kind);
        let obstacles = world.obstacles();
        assert_eq!(obstacles.matches("ospec loop run").count(), 1, "{obstacles}");
        assert!(
            !obstacles.contains("state.json") && !obstacles.contains("tasks.md"),
            "{obstacles}"
        );
    }
}
