//! Preflights, the workspace gate and verification evidence, in real repositories.

use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Change, Result};
use loopgate_core::sha256;
use loopgate_goal::Goal;
use loopgate_goal::proofs::{
    Attempt, Execution, Outcome, Record, RequirementKind, Stage, VerificationStatus,
};
use serde_json::{Value, json};

const GOAL: &str = "changes/active/g";

struct Site {
    root: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

impl Site {
    fn new(statuses: [&str; 2]) -> Self {
        let folder = tempfile::tempdir().expect("a folder");
        let root = Utf8Path::from_path(folder.path()).expect("UTF-8").to_owned();
        let site = Self { root, _folder: folder };
        site.write(".skillrc", "{}");
        site.write("a.txt", "one\n");
        site.git("init -q");
        site.commit();
        site.paper("state.json", r#"{"workflow_profile_id": "goal"}"#);
        site.paper("proposal.md", "---\nname: g\n---\n- [ ] It works\n");
        site.paper("design.md", "---\nfeature: g\n---\n- [x] It writes <route>.json\n");
        site.paper("implementation-plan.md", "---\nfeature: g\n---\n- [x] Planned\n");
        let task = |id, status, file| json!({"id": id, "status": status, "target_files": [file]});
        let tasks = [task("task-1", statuses[0], "a.txt"), task("task-2", statuses[1], "新")];
        site.paper("artifacts/agents/task-graph.json", &json!({ "tasks": tasks }).to_string());
        site
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
        fs::write(path, text).expect("a file");
    }

    fn paper(&self, file: &str, text: &str) {
        self.write(&format!("{GOAL}/{file}"), text);
    }

    fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args([
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@t",
        ]);
        assert!(git.args(line.split(' ')).current_dir(&self.root).status().expect("git").success());
    }

    fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m work");
    }

    fn change(&self) -> Change {
        Change::find(&self.root, Some(GOAL.into())).expect("the goal")
    }

    fn on<T>(&self, work: impl FnOnce(&mut Goal) -> Result<T>) -> T {
        Goal::update(&self.change(), work).expect("it succeeds")
    }

    fn preflights(&self) {
        for &stage in Stage::ALL {
            self.on(|goal| goal.preflight(Some(stage), false));
        }
    }

    fn report(&self, attempt: Attempt, outcome: Outcome) -> Result<Record> {
        let passed = VerificationStatus::Passed;
        Goal::update(&self.change(), |goal| goal.report_verification(attempt, passed, outcome))
    }

    fn is_fresh(&self) -> bool {
        self.on(|goal| goal.verification()).is_fresh_pass
    }

    fn obstacle(&self) -> String {
        self.on(|goal| goal.workspace_obstacle()).unwrap_or_default()
    }
}

fn attempt(command: &str) -> Attempt {
    Attempt { command: command.to_owned(), ..Attempt::default() }
}

fn clean() -> Outcome {
    Outcome { exit_code: Some(0), ..Outcome::default() }
}

#[test]
fn pitfall_18_a_pass_among_running_workers_is_not_the_goals() {
    let site = Site::new(["IN_PROGRESS"; 2]);
    site.report(attempt("make"), clean()).unwrap();
    assert!(!site.is_fresh());
}

#[test]
fn pitfall_20_an_old_review_is_kept_and_an_unknown_decision_is_an_error() {
    let site = Site::new(["PENDING"; 2]);
    site.paper("artifacts/reviews/design-review.md", "---\ndecision: PERHAPS\n---\n");
    assert!(Goal::update(&site.change(), |goal| goal.preflight(None, false)).is_err());
    let old = "---\ndecision:\n---\nOld remarks\n";
    site.paper("artifacts/reviews/design-review.md", old);
    site.preflights();
    let mut kept = fs::read_dir(site.root.join(GOAL).join("artifacts/reviews/history")).unwrap();
    assert_eq!(fs::read_to_string(kept.next().unwrap().unwrap().path()).unwrap(), old);
}

#[test]
fn pitfall_24_only_started_tasks_own_their_targets() {
    let site = Site::new(["DONE", "PENDING"]);
    site.write("a.txt", "two\n");
    site.on(Goal::inspect_workspace);
    assert_eq!(site.obstacle(), "");
    site.write("新/b.txt", "early\n");
    assert!(site.obstacle().contains("新/b.txt"));
    site.commit();
    assert!(site.obstacle().contains("HEAD"));
}

#[test]
fn pitfall_25_an_update_vouches_only_for_what_it_wrote() {
    let site = Site::new(["PENDING"; 2]);
    site.write("SKILL.md", "new\n");
    let files = [json!({"path": "SKILL.md", "kind": "file", "contentHash": sha256("new\n")})];
    let version = env!("CARGO_PKG_VERSION");
    let record = json!({"version": "1.0", "source": "ospec update", "ospecCliVersion": version, "files": files});
    site.write(".ospec/update-provenance.json", &record.to_string());
    site.on(Goal::inspect_workspace);
    assert_eq!(site.obstacle(), "");
    site.write("SKILL.md", "edited\n");
    assert!(site.obstacle().contains("SKILL.md"));
    fs::remove_file(site.root.join("SKILL.md")).unwrap();
    assert_eq!(site.obstacle(), "");
}

#[test]
fn pitfall_28_a_pass_outlives_bookkeeping_but_no_commit() {
    let site = Site::new(["DONE"; 2]);
    site.report(attempt("make"), clean()).unwrap();
    site.paper("verification.md", "- [x] Ticked\n");
    assert!(site.is_fresh());
    site.commit();
    assert!(!site.is_fresh());
}

#[test]
fn pitfall_34_a_pass_goes_stale_though_size_and_time_are_kept() {
    let site = Site::new(["DONE"; 2]);
    site.report(attempt("make"), clean()).unwrap();
    let path = site.root.join("a.txt");
    let time = path.metadata().unwrap().modified().unwrap();
    site.write("a.txt", "two\n");
    fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    assert!(!site.is_fresh());
}

#[test]
fn pitfall_36_a_pass_needs_a_clean_exit() {
    let site = Site::new(["DONE"; 2]);
    for outcome in [
        Outcome::default(),
        Outcome { timed_out: Some(true), ..clean() },
        Outcome { signal: Some("SIGKILL".into()), ..clean() },
        Outcome { infra_failure: Some(true), ..clean() },
    ] {
        assert!(site.report(attempt("make"), outcome).is_err());
    }
}

#[test]
fn pitfall_41_ticking_the_proposal_keeps_preflights_even_of_the_original() {
    let site = Site::new(["PENDING"; 2]);
    site.preflights();
    for file in
        fs::read_dir(site.root.join(GOAL).join("artifacts/agents/planning-preflights")).unwrap()
    {
        let path = file.unwrap().path();
        let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        record.as_object_mut().unwrap().remove("untickedContextHash").unwrap();
        fs::write(path, record.to_string()).unwrap();
    }
    site.paper("proposal.md", "---\r\nname: g\r\n---\r\n- [x] It works\r\n");
    assert_eq!(site.on(|goal| goal.preflight_obstacle()), None);
    site.paper("proposal.md", "---\nname: g\n---\n- [x] It flies\n");
    assert!(site.on(|goal| goal.preflight_obstacle()).unwrap().contains("--stage design"));
}

#[test]
fn pitfall_45_a_scratch_file_is_named_and_a_spill_is_no_dirt() {
    let site = Site::new(["PENDING"; 2]);
    site.on(Goal::inspect_workspace);
    site.write("artifacts/spill/long.txt", "");
    assert_eq!(site.obstacle(), "");
    site.write("report.json", "{}");
    assert!(site.obstacle().contains("report.json"));
}

#[test]
fn a_failure_that_we_saw_voids_reported_passes_of_that_command() {
    let site = Site::new(["DONE"; 2]);
    site.on(|goal| goal.require_verification("e2e", RequirementKind::Test, "Works", true));
    site.report(Attempt { satisfies: vec!["e2e".into()], ..attempt("false") }, clean()).unwrap();
    assert!(site.on(|goal| goal.verification()).unmet.is_empty());
    let run = Execution {
        with_tasks: false,
        attempt: attempt("false"),
        timeout: None,
        stop: Default::default(),
    };
    assert!(Goal::execute_verification(&site.change(), run).unwrap().is_engine_run());
    assert_eq!(site.on(|goal| goal.verification()).unmet, ["e2e"]);
    assert!(site.report(attempt("false"), clean()).is_err());
    site.write("a.txt", "mended\n");
    assert!(site.report(attempt("false"), clean()).is_ok());
}

#[test]
fn a_diff_shows_edits_and_new_files_and_leaves_the_index_alone() {
    let site = Site::new(["DONE"; 2]);
    site.write("a.txt", "two\n");
    site.write("新/b.txt", "fresh\n");
    site.write("other.txt", "unrelated\n");
    let index = || fs::read(site.root.join(".git/index")).unwrap();
    let before = index();
    let diff = site.on(|goal| goal.diff(Some("0123456789"), &["a.txt".into(), "新".into()]));
    assert!(
        diff.contains("-one\n+two\n") && diff.contains("+fresh\n") && !diff.contains("unrelated")
    );
    assert_eq!(index(), before);
}
