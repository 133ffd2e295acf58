//! One authority at each instant: through a crash at every write, and against a racing gate.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use camino::Utf8Path;
use loopgate_evaluate::{Loop, NewRun, Options, Outcome, Step};
use loopgate_plane::{Home, Plane};
use loopgate_stage::{StageError, migrate, verify};
use loopgate_store::files::MemoryDisk;
use proptest::prelude::*;
use tempfile::TempDir;

fn workspace() -> (TempDir, Plane) {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap();
    std::fs::create_dir(root.join("specs")).unwrap();
    std::fs::write(root.join("specs/spec.md"), "It works.").unwrap();
    let plane = Plane::at(root, Home::Chosen(root.join("home"))).unwrap();
    (folder, plane)
}

fn at_the_first_gate(plane: &Plane) -> Loop {
    let engine = Loop::new(plane.clone(), Options::default());
    engine.start(NewRun { goal: "goal".into(), ..NewRun::default() }, false).unwrap();
    engine.next().unwrap();
    engine
}

fn legacy(plane: &Plane) -> Vec<u8> {
    let file = plane.knowledge().unwrap().join("state/loop.json");
    plane.view().unwrap().bytes(&file).unwrap().unwrap()
}

fn step(engine: &Loop) -> Step {
    engine.run().unwrap().unwrap().step
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1))]

    #[test]
    fn a_crash_in_the_migration_or_the_next_gate_leaves_one_authority(fates: [u8; 32]) {
        let (_folder, plane) = workspace();
        for cut in 0.. {
            let disk = MemoryDisk::default();
            let plane = plane.clone().on_disk(disk.clone());
            let engine = at_the_first_gate(&plane);
            let before = legacy(&plane);

            disk.fail_after(cut);
            let was_migrated = migrate(&plane, None).is_ok();
            let was_gated = was_migrated && engine.gate(Outcome::Pass, None, "").is_ok();
            let mut fates = fates.iter().copied().cycle();
            disk.cut_power(|| fates.next().unwrap());
            disk.mend();

            match verify(&plane) {
                Ok(_) => prop_assert!(engine.open_track("other", "", None).is_err()),
                Err(StageError::Refused(_)) => prop_assert!(!was_migrated),
                Err(error) => prop_assert!(false, "cut at {}: {}", cut, error),
            }
            prop_assert_eq!(migrate(&plane, None).unwrap().committed_revision, 1);
            if !was_gated && step(&engine) == Step::Product {
                engine.gate(Outcome::Pass, None, "").unwrap();
            }
            prop_assert_eq!((step(&engine), verify(&plane).unwrap().stages), (Step::Plan, 2));
            prop_assert_eq!(legacy(&plane), before);
            if was_gated {
                prop_assert!(cut > 20);
                break;
            }
        }
    }
}

#[test]
fn a_gate_that_races_the_migration_lands_once_on_one_side() {
    for _ in 0..8 {
        let (_folder, plane) = workspace();
        let engine = at_the_first_gate(&plane);
        let before = legacy(&plane);
        std::thread::scope(|scope| {
            let migration = scope.spawn(|| migrate(&plane, None).unwrap());
            engine.gate(Outcome::Pass, None, "").unwrap();
            while !migration.is_finished() {
                assert_eq!(step(&engine), Step::Plan);
            }
        });
        let stages = if legacy(&plane) == before { 2 } else { 1 };
        assert_eq!((step(&engine), verify(&plane).unwrap().stages), (Step::Plan, stages));
        // A replay is refused if loop.json was written after it had been retained.
        migrate(&plane, None).unwrap();
    }
}
