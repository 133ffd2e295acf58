use loopgate_merge::{MergeError, merge};

use crate::Project;

#[test]
fn a_merge_keeps_other_uncommitted_work_and_can_be_repeated() {
    for (before, commits) in [(":", "2"), ("diverge", "4")] {
        let project = Project::built();
        project.sh(&format!("{before}; echo staged >> c; git add c; echo more >> c; echo x > x"));
        let receipt = project.merge().unwrap();
        assert_eq!(
            project.sh("git status -s -- '[a-z]*'; cat a d/new"),
            "MM c\n?? x\na\ntask\nnew"
        );
        assert_eq!(project.sh("git rev-list --count HEAD"), commits);
        assert_eq!(receipt.primary_tip.to_string(), project.sh("git rev-parse main"));
        assert_eq!(project.merge().unwrap().receipt_id, receipt.receipt_id);
    }
}

#[test]
fn a_failed_merge_changes_nothing() {
    for (before, expected) in [
        ("echo main >> a; git commit -qam main", "conflict in a"),
        ("echo mine >> a; mkdir d; echo new > d/new", "in the way in a, d/new"),
        ("diverge; git config merge.autoStash true; echo mine >> a; git add a", "in the way in a"),
        ("echo d/ >> .git/info/exclude; mkdir d; echo mine > d/new", "in the way in d/new"),
        ("echo mine > d", "in the way in d/new"),
        ("git update-index --assume-unchanged a; echo mine >> a", "in the way in a"),
        (
            "diverge; hook pre-merge-commit 'echo no; exit 1'",
            "pre-merge-commit hook refused the merge: no",
        ),
        ("diverge; hook commit-msg 'exit 1'", "commit-msg hook"),
        ("hook reference-transaction '! grep -q refs/heads/main'", "hook"),
        ("git switch -q --detach", "detached"),
        (
            "git switch -qc side; diverge; git switch -q main; git merge -q --no-ff --no-commit side",
            "in progress",
        ),
    ] {
        let project = Project::built();
        project.sh(&format!("{before}; echo staged >> c; git add c; echo more >> c"));
        let state = project.state();
        let error = project.merge().unwrap_err().to_string();
        assert!(error.contains(expected), "{before}: {error}");
        assert_eq!(project.state(), state, "{before}");
    }
}

#[test]
fn the_lock_of_another_git_is_respected() {
    let project = Project::built();
    project.sh("touch .git/index.lock");
    for _ in 0..2 {
        assert!(project.merge().unwrap_err().to_string().contains("index.lock"));
    }
    project.sh("rm .git/index.lock");
    project.merge().unwrap();
}

#[test]
fn only_the_evaluated_commit_is_merged() {
    let project = Project::built();
    let earlier = project.sh("git rev-parse tp/t1~").parse().unwrap();
    let outcome = merge(&project.plane(), &project.registration().unwrap(), earlier);
    assert!(matches!(outcome, Err(MergeError::TipMoved { .. })));
}

const NOTE: &str = r#"printf '{"branch":"refs/heads/main","from":"%s","to":"%s"}' \
    $(git rev-parse main tp/t1) > .git/loopgate-merge.json"#;

#[test]
fn a_merge_that_was_cut_short_needs_no_repair() {
    for left in [
        ":",
        "touch .git/index.lock; rm gone a",
        "touch .git/index.lock; rm gone; cp $w/a a; mkdir d; printf ne > d/new",
        "git read-tree -mu main tp/t1; touch .git/HEAD.lock .git/refs/heads/main.lock",
        "git merge -q tp/t1; touch .git/HEAD.lock",
    ] {
        let project = Project::built();
        project.sh(&format!("echo staged >> c; git add c; {NOTE}; {left}"));
        project.merge().unwrap_or_else(|error| panic!("{left}: {error}"));
        assert_eq!(project.sh("git status -s -- '[a-z]*'; cat a d/new"), "M  c\na\ntask\nnew");
        project.sh("git commit -qm next");
    }
}

#[test]
fn an_edit_made_after_the_cut_is_kept() {
    let project = Project::built();
    project.sh(&format!("{NOTE}; rm gone; echo mine > a"));
    assert!(project.merge().unwrap_err().to_string().contains("in the way in a;"));
    assert_eq!(project.sh("cat a gone"), "mine\ngone");
}

#[test]
fn a_git_that_dies_before_it_moves_the_branch_is_undone() {
    let project = Project::built();
    project.sh("hook reference-transaction 'if grep -q heads/main; then kill -9 $PPID; fi'");
    let state = project.state();
    project.merge().unwrap_err();
    assert_eq!(project.state(), state);
    project.sh("rm .git/hooks/reference-transaction");
    project.merge().unwrap();
}

#[test]
fn changes_of_kind_are_undone_too() {
    let project = Project::built();
    project
        .sh("git merge -q tp/t1; cd $w; rm -r a b d; mkdir a; echo x > a/x; ln -s c b; echo d > d
        chmod +x c; git add -A; git commit -qm kinds");
    project.sh("hook reference-transaction '! grep -q refs/heads/main'");
    let state = project.state();
    assert!(project.merge().unwrap_err().to_string().contains("hook"));
    assert_eq!(project.state(), state);
    project.sh("rm .git/hooks/reference-transaction");
    project.merge().unwrap();
}
