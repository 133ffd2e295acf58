//! A loop's state agrees with its runs.
#![cfg(test)]

use camino::Utf8PathBuf;
use loopgate_check::{LoopOutcome, Loops, Shell};
use loopgate_core::Millis;
use loopgate_store::{Store, files::MemoryDisk};
use proptest::prelude::*;

fn workspace(check: &str) -> (tempfile::TempDir, Loops, Shell) {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8PathBuf::try_from(folder.path().to_owned()).unwrap();
    let heading = r#""id": "watch", "goal": "Watch the value.", "level": "L1", "mode": "assisted""#;
    std::fs::write(
        root.join("spec.json"),
        format!(r#"{{{heading}, "checks": [{{"id": "c", {check}}}]}}"#),
    )
    .unwrap();
    let loops = Loops::new(root.clone(), Store::on_disk(MemoryDisk::default()));
    let shell = Shell { folder: root, timeout: Millis::minutes(1), ..Shell::default() };
    (folder, loops, shell)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    /// The clock stands still, so every run also needs an id of its own.
    #[test]
    fn the_state_counts_exactly_the_failures_since_the_last_success(
        values in prop::collection::vec(prop::sample::select(&["4", "4.0", "\"4\"", "null", "{"][..]), 1..8),
    ) {
        let (_folder, loops, shell) =
            workspace(r#""type": "json-value", "file": "v.json", "pointer": "", "expected": 4"#);
        let mut paths = std::collections::BTreeSet::new();
        for value in &values {
            std::fs::write(shell.folder.join("v.json"), value).unwrap();
            let run = loops.run("spec.json", &shell).unwrap();
            prop_assert_eq!(run.outcome == LoopOutcome::Success, value.starts_with('4'));
            prop_assert!(paths.insert(run.run_path));
        }
        let failures = values.iter().rev().take_while(|value| !value.starts_with('4')).count();
        let status = loops.status("spec.json").unwrap();
        prop_assert_eq!((status.runs as usize, status.consecutive_failures as usize), (values.len(), failures));
        prop_assert_eq!(loops.repair_plan(&status.loop_id).unwrap().findings().count(), failures.min(1));
    }
}

#[test]
fn a_check_that_times_out_fails_even_if_it_exits_zero() {
    let (_folder, loops, shell) = workspace(
        r#""type": "command", "cmd": "trap 'exit 0' TERM; sleep 60 & wait", "timeoutMs": 200"#,
    );
    assert_eq!(loops.run("spec.json", &shell).unwrap().outcome, LoopOutcome::Failure);
}
