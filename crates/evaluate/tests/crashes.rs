//! Cuts a gate off at each of its writes.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use camino::Utf8Path;
use loopgate_evaluate::{Loop, NewRun, Options, Outcome, Step};
use loopgate_plane::{Home, Plane, read_trace};
use loopgate_store::files::MemoryDisk;
use proptest::prelude::*;

#[derive(serde::Deserialize)]
struct Row {
    event: String,
}

/// The step, the gates in the trace, and whether a contract is active.
fn observe(plane: &Plane) -> (Step, usize, bool) {
    let view = plane.view().unwrap();
    let rows: Vec<Row> = read_trace(&view).unwrap();
    (
        Loop::new(plane.clone(), Options::default()).run().unwrap().unwrap().step,
        rows.iter().filter(|row| row.event == "loop_gate").count(),
        loopgate_contract::active(&view, plane.checkout()).unwrap().is_some(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2))]

    #[test]
    fn a_transition_its_trace_row_and_its_contract_land_together(fates: [u8; 32]) {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        std::fs::create_dir(root.join("specs")).unwrap();
        std::fs::write(root.join("specs/spec.md"), "It works.").unwrap();
        for cut in 0.. {
            let disk = MemoryDisk::default();
            let plane = Plane::at(root, Home::Chosen(root.join("home"))).unwrap().on_disk(disk.clone());
            let engine = Loop::new(plane.clone(), Options::default());
            engine.start(NewRun { goal: "goal".into(), ..NewRun::default() }, false).unwrap();
            engine.next().unwrap();

            disk.fail_after(cut);
            let was_acknowledged = engine.gate(Outcome::Pass, None, "").is_ok();
            let mut fates = fates.iter().copied().cycle();
            disk.cut_power(|| fates.next().unwrap());
            disk.mend();
            if !was_acknowledged && observe(&plane) == (Step::Product, 0, true) {
                engine.gate(Outcome::Pass, None, "").unwrap();
            }
            prop_assert_eq!(observe(&plane), (Step::Plan, 1, false), "cut at {}", cut);
            if was_acknowledged {
                prop_assert!(cut > 5);
                break;
            }
        }
    }
}
