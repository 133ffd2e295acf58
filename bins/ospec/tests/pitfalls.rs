//! The pitfalls that lie in arguments, in output and in how git is started.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

const GOAL: &str = ".ospec/changes/active/g";

struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.root()).unwrap();
        assert!(site.ospec("init .").status.success());
        for line in ["init -q", "add -A", "-c user.name=t -c user.email=t@t commit -qm start"] {
            assert!(site.command("git", line).status().unwrap().success());
        }
        site
    }

    fn with_goal() -> Self {
        let site = Self::new();
        assert!(site.ospec("goal g").status.success());
        site
    }

    fn root(&self) -> PathBuf {
        self.0.path().join("project")
    }

    /// Programs in the home folder come first on its path.
    fn command(&self, program: &str, line: &str) -> Command {
        let (home, mut command) = (self.0.path(), Command::new(program));
        let path = format!("{}:{}", home.display(), std::env::var("PATH").unwrap());
        command.env_clear().env("HOME", home).env("PATH", path);
        command.args(line.split(' ')).current_dir(self.root());
        command
    }

    fn ospec(&self, line: &str) -> Output {
        self.command(env!("CARGO_BIN_EXE_ospec"), line).output().unwrap()
    }

    /// Runs `script` before each git command.
    fn wrap_git(&self, script: &str) {
        let path = self.0.path().join("git");
        fs::write(&path, format!("#!/bin/sh\nPATH=${{PATH#*:}}\n{script}\nexec git \"$@\"\n"))
            .unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn files(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let Ok(entries) = fs::read_dir(path) else {
        return vec![(path.into(), fs::read(path).unwrap())];
    };
    let mut all: Vec<_> = entries.flat_map(|entry| files(&entry.unwrap().path())).collect();
    all.sort();
    all
}

#[test]
fn pitfall_11_the_commands_that_lift_a_stall_exist() {
    let site = Site::with_goal();
    for flag in ["--max-task-repair-rounds", "--max-final-repair-rounds"] {
        assert!(site.ospec(&format!("loop configure {GOAL} {flag} 4")).status.success());
    }
}

#[test]
fn pitfall_31_git_is_given_no_input_to_wait_for() {
    let site = Site::with_goal();
    site.wrap_git(r#"cat >>"$HOME/heard""#);
    let typed = site.0.path().join("typed");
    fs::write(&typed, "a password").unwrap();
    let mut ospec = site.command(env!("CARGO_BIN_EXE_ospec"), "execute workspace");
    ospec.stdin(fs::File::open(typed).unwrap()).stdout(Stdio::null());
    assert!(ospec.status().unwrap().success());
    assert!(!fs::read_to_string(site.0.path().join("heard")).unwrap().contains("password"));
}

#[test]
fn pitfall_32_a_status_that_was_cut_off_is_not_clean() {
    let site = Site::with_goal();
    let is_ready = || {
        let record = site.root().join(GOAL).join("artifacts/agents/workspace-status.json");
        site.ospec("execute workspace").status.success()
            && fs::read_to_string(record).unwrap().contains(r#""status": "ready""#)
    };
    assert!(is_ready());
    site.wrap_git(r#"case "$*" in *status*) git "$@" | head -c 90; exit 141;; esac"#);
    assert!(!is_ready());
}

#[test]
fn pitfall_37_checking_commands_write_nothing() {
    let site = Site::with_goal();
    let before = files(&site.root().join(".ospec"));
    assert!(site.ospec("execute status").status.success());
    assert_eq!(site.ospec("archive --check").status.code(), Some(1));
    assert!(files(&site.root().join(".ospec")) == before);
}

#[test]
fn pitfall_39_bad_input_is_refused_and_changes_nothing() {
    let site = Site::new();
    let before = files(&site.root());
    let help = site.ospec("goal help");
    assert!(!help.stdout.is_empty() || !help.status.success());
    assert!(files(&site.root()) == before);

    let site = Site::with_goal();
    fs::write(site.0.path().join("batch.json"), r#"{"claims": [], "resuts": []}"#).unwrap();
    let before = files(&site.root());
    let cases = [
        ("heartbeat", "--action-item --executor x", "--action-item"),
        ("configure", "--max-parallel none", "--max-parallel"),
        ("step", "--batch-file ../batch.json", "resuts"),
    ];
    for (action, flags, culprit) in cases {
        let output = site.ospec(&format!("loop {action} {GOAL} {flags}"));
        assert_eq!(output.status.code(), Some(1), "{flags}");
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains(culprit), "{said}");
        assert!(files(&site.root()) == before, "{flags}");
    }
}
