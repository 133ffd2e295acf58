//! Which uncommitted files are the goal's own.

use loopgate_goal::proofs::WorkspaceStatus;
use loopgate_goal::{Goal, Kind};

use crate::checks::{names, one_task};
use crate::world::{World, task};

fn is_ready(world: &World) -> bool {
    world.on(Goal::inspect_workspace).status == WorkspaceStatus::Ready
}

#[track_caller]
fn blocks(world: &World, file: &str) {
    world.write(file, "stray");
    let workspace = world.on(Goal::inspect_workspace);
    assert_ne!(workspace.status, WorkspaceStatus::Ready);
    names(workspace.report(), &[file]);
    std::fs::remove_file(world.root().join(file)).unwrap();
}

#[test]
fn pitfall_24_a_goals_own_work_is_not_dirt() {
    let mut first = task(1, &["web/src/a.ts"], &[]);
    first["verification_commands"] = ["npm run build"].into();
    let world = World::planned(&[first, task(2, &["b.txt"], &[1])]);
    ["web/tsconfig.json", "api/tsconfig.json"].iter().for_each(|file| world.write(file, "{}"));
    world.git("add web api");
    world.git("commit -qm packages");
    assert!(is_ready(&world));
    world.build(&world.one(Kind::Implementation));
    world.write("web/tsconfig.tsbuildinfo", "built");
    assert!(is_ready(&world));
    ["b.txt", "api/tsconfig.tsbuildinfo", "other.txt"].iter().for_each(|file| blocks(&world, file));
}

#[test]
fn pitfall_25_what_an_update_wrote_is_accepted_until_it_is_edited() {
    let world = one_task();
    let project = &world.change.project;
    let index = project.managed("SKILL.index.json");
    let known = r#"{"archived_changes": [{"feature": "old", "target_files": ["kept.txt"]}]}"#;
    world.write(index.as_str(), known);
    world.git(&format!("commit -qm index {index}"));
    world.write("docs/index.md", "generated");
    project.update(&[world.root().join("docs/index.md")]).unwrap();
    project.update(&[]).unwrap();
    assert!(is_ready(&world));
    world.write("docs/index.md", "edited");
    assert!(!is_ready(&world));
    project.update(&[]).unwrap();
    blocks(&world, "docs/index.md");
    world.git("add -A");
    world.git("commit -qm updated");
    world.write(".ospec/update-provenance.json", r#"{"ospecCliVersion": "0.1", "files": 3}"#);
    assert!(is_ready(&world));
    world.close();
    world.archive();
    names(std::fs::read_to_string(world.root().join(index.as_str())).unwrap(), &["kept.txt"]);
}

#[test]
fn pitfall_32_git_is_read_whole_and_unescaped() {
    let world = World::planned(&[task(1, &["文档/说明 一.md"], &[])]);
    world.succeed(&world.one(Kind::Implementation));
    assert!(is_ready(&world));
    blocks(&world, "文档/其他.md");
    world.write(".git/index", "cut");
    let inspected = world.attempt(Goal::inspect_workspace);
    assert!(!inspected.is_ok_and(|it| it.status == WorkspaceStatus::Ready));
    world.gate();
}

#[test]
fn pitfall_45_a_scratch_file_never_blocks_unnamed() {
    let world = one_task();
    for file in ["report.json", "decision.json", "artifacts/spill/2026-loop.txt"] {
        world.write(file, "{}");
        if let Some(obstacle) = world.on(|goal| goal.workspace_obstacle()) {
            names(obstacle, &[file]);
        }
        std::fs::remove_file(world.root().join(file)).unwrap();
    }
    world.finish();
}

#[test]
fn pitfall_49_a_project_may_lie_below_the_git_root() {
    let world = World::drafted_in("apps/web", &[], &[task(1, &["a.txt"], &[])]);
    world.close();
    assert!(is_ready(&world));
    blocks(&world, "../../a.txt");
    assert!(is_ready(&world));
    world.archive();
}
