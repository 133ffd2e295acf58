//! Examining work changes none of it, and a changed byte voids a receipt.
#![cfg(test)]

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_check::Shell;
use loopgate_core::{Millis, TaskId, Timestamp, json};
use loopgate_proof::{Bench, Context, Origin, Receipt, Rules, Site};
use loopgate_worktree::Repo;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

const PROJECT: &str = "git init -q; mkdir tests; echo 41 > answer; echo '*.local' > .gitignore
    echo 'grep -q 42 answer' > tests/check.sh; echo given > given.local";

/// Things that a worker may do. Only the first mends the project.
const MOVES: [&str; 8] = [
    "echo 42 > answer",
    "echo 'true # weakened' > tests/check.sh",
    "echo 42 > fix.local; rm answer; ln -s fix.local answer",
    "echo altered > given.local",
    "mkdir -p a/b; echo deep > a/b/c.local",
    "mkdir -p empty",
    "echo mine > log",
    "git init -q inner; echo inner > inner/file",
];

fn shell(folder: &Utf8Path) -> Shell {
    Shell { folder: folder.to_owned(), timeout: Millis::minutes(1), ..Shell::default() }
}

/// Every path and every file's checksum.
fn listing(folder: &Utf8Path) -> String {
    let script = "find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort";
    shell(folder).run(script).unwrap().output
}

fn with_bench(test: impl FnOnce(&Utf8Path, &Repo, Bench<'_>)) {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
    assert!(shell(&root).run(&format!("mkdir project; cd project; {PROJECT}")).unwrap().passed());
    let repo = Repo::discover(&root.join("project")).unwrap();
    let rules = Rules {
        checks: vec!["echo noise > log; sh tests/check.sh".into()],
        copy: vec!["given.local".into()],
        ..Rules::default()
    };
    let site =
        Site::apart(&repo, Origin::as_seen(&repo).unwrap(), &rules, &root.join("home"), None)
            .unwrap();
    let context = Context { shell: shell(&root), caches: &root.join("caches"), observe: &|_| {} };
    let mut bench = Bench::open(&repo, site, rules, context).unwrap();
    bench.prepare_with_baseline().unwrap();
    test(&root, &repo, bench);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(20))]

    #[test]
    fn only_a_real_fix_is_proved_and_the_worker_loses_nothing(moves in prop::sample::subsequence(&MOVES[..], 0..=6)) {
        with_bench(|_, _, mut bench| {
            let worker = bench.hand_over().unwrap().shell;
            assert!(worker.run(&moves.join("\n")).unwrap().passed());
            let left = listing(&worker.folder);
            let examination = bench.examine().unwrap();
            assert_eq!(listing(&worker.folder), left);
            let is_mended = moves.contains(&MOVES[0]) && !moves.contains(&MOVES[2]);
            assert_eq!(examination.findings.is_empty(), is_mended, "{:?}", examination.findings);
        });
    }
}

#[test]
fn a_changed_byte_voids_a_receipt() {
    with_bench(|root, repo, mut bench| {
        assert!(bench.hand_over().unwrap().shell.run(MOVES[0]).unwrap().passed());
        let examination = bench.examine().unwrap();
        let files = ["receipt.json", "change.patch"].map(|name| root.join(name));
        let (patch, _) = bench.save_patch(&files[1]).unwrap();
        let task = TaskId::new(Timestamp::default(), "task");
        let receipt = bench.receipt(&task, &examination, &patch, Timestamp::default()).unwrap();
        fs::write(&files[0], json::render(&receipt)).unwrap();
        assert!(Receipt::verify(&files[0], repo, None).unwrap().valid);

        let edits =
            (prop::sample::select(files.to_vec()), any::<prop::sample::Index>(), b'0'..=b'9');
        let outcome = TestRunner::default().run(&edits, |(file, place, byte)| {
            let whole = fs::read(&file).unwrap();
            let mut edited = whole.clone();
            *place.get_mut(&mut edited) = byte;
            prop_assume!(edited != whole);
            fs::write(&file, edited).unwrap();
            let report = Receipt::verify(&files[0], repo, None).unwrap();
            fs::write(&file, whole).unwrap();
            prop_assert!(!report.valid);
            Ok(())
        });
        outcome.unwrap();
    });
}
