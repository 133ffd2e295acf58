//! The build cache is kept between tasks, and never gives a stale result. This runs the real cargo.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::process::Command;

const LIBRARY: &str =
    "pub const ANSWER: u32 = 41;\n#[test]\nfn right() { assert_eq!(ANSWER, 42); }\n";
const FIX: &str = "sed -i s/41/42/ src/lib.rs";

fn run_task(home: &Path, arguments: &[&str]) -> serde_json::Value {
    let output = Command::new(env!("CARGO_BIN_EXE_loop-engineering"))
        .args(["do", "--json", "--rounds", "1"])
        .args(arguments)
        .current_dir(home.join("project"))
        .envs(["XDG_STATE_HOME", "XDG_CACHE_HOME"].map(|name| (name, home)))
        .env("CARGO_TARGET_DIR", home.join("theirs"))
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn an_earlier_build_never_stands_in_for_the_work() {
    let folder = tempfile::tempdir().unwrap();
    let (home, project) = (folder.path(), folder.path().join("project"));
    fs::create_dir_all(project.join("src")).unwrap();
    fs::write(
        project.join("Cargo.toml"),
        "[package]\nname = \"answer\"\nedition = \"2021\"\n[workspace]\n",
    )
    .unwrap();
    fs::write(project.join("src/lib.rs"), LIBRARY).unwrap();
    assert!(
        Command::new("git").args(["init", "-q"]).current_dir(&project).status().unwrap().success()
    );
    let test = format!("{} test --offline --lib", env!("CARGO"));
    let check = format!("{test} && test -d target/debug/deps");
    let start =
        |worker: &str| run_task(home, &["Fix it", "--check", &check, "--dispatcher", worker]);

    // The worker builds a fix, and then puts the old file back with its old age.
    let undone =
        start(&format!("cp -p src/lib.rs old; {FIX}; {test}; mv old src/lib.rs; touch notes"));
    assert_eq!(undone["status"], "exploration_exhausted");

    // A fix that looks older than the last build is still built. The cache is warm by now.
    let backdated = start(&format!(
        "test -d \"$CARGO_TARGET_DIR/debug\" && {FIX}; touch -t 200101010000 src/lib.rs"
    ));
    assert_eq!(
        (&backdated["status"], &backdated["changedFiles"]),
        (&"verified".into(), &["src/lib.rs"].into())
    );

    // The last build in the cache now passes, and is newer than every file of the first task.
    let receipt = backdated["receipt"].as_str().unwrap();
    let rerun = Command::new(env!("CARGO_BIN_EXE_loop-engineering"))
        .args(["receipt-verify", "--rerun", "--receipt", receipt])
        .envs(["XDG_STATE_HOME", "XDG_CACHE_HOME"].map(|name| (name, home)))
        .output();
    assert!(rerun.unwrap().status.success());
    let resumed =
        run_task(home, &["--continue", undone["taskId"].as_str().unwrap(), "--dispatcher", "true"]);
    assert_eq!(
        (&resumed["status"], &resumed["checks"][0]["failedBefore"]),
        (&"exploration_exhausted".into(), &true.into())
    );
    assert!(!home.join("theirs").exists());
}
