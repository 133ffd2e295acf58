use loopgate_core::json;
use loopgate_merge::{Cleanup, Outcome, Receipt, clean_up};

use crate::Project;

#[test]
fn a_merged_worktree_goes_with_its_caches_and_its_branch_stays() {
    let project = Project::built();
    let (plane, receipt) = (project.plane(), project.merge().unwrap());
    project
        .sh("cd $w; for d in target .eval .taskplane d/__pycache__; do mkdir $d; touch $d/x; done");
    assert_eq!(clean_up(&plane, &receipt, Some("a variant")).reason, "a variant");
    let cleanup = clean_up(&plane, &receipt, None);
    assert_eq!(cleanup.outcome, Outcome::Removed, "{}", cleanup.reason);
    assert_eq!(json::parse::<Cleanup>(&json::render(&cleanup)).unwrap(), cleanup);
    let mut transaction = plane.begin().unwrap();
    cleanup.record(&mut transaction);
    transaction.commit().unwrap();
    project.sh(
        "test ! -e $w; git rev-parse tp/t1; grep worktree_cleanup_removed .taskplane/trace.jsonl",
    );
    assert_eq!(project.registration(), None);
    assert_eq!(clean_up(&plane, &receipt, None).outcome, Outcome::AlreadyClean);
}

#[test]
fn any_doubt_preserves_it() {
    for (after, expected) in [
        ("echo x >> $w/a; touch $w/x", "uncommitted work: a, x"),
        ("cd $w; echo x >> b; git add b; echo b > b", "uncommitted work: b"),
        ("cd $w; git update-index --skip-worktree b; echo x >> b", "uncommitted work: b"),
        ("touch $w/.env", "may be work: .env"),
        ("mkdir $w/d/target; touch $w/d/target/notes", "may be work: d/target"),
        ("git worktree lock $w", "locked"),
        ("git -C $w commit -q --allow-empty -m later", "has moved"),
        ("git -C $w switch -qc other", "left the branch"),
        ("cd $w; git switch -qd; diverge; git switch -q tp/t1", "no branch reaches"),
        ("git reset -q --hard HEAD~", "no longer has"),
        ("mkdir $w/.taskplane; echo {} > $w/.taskplane/active_contract.json", "active contract"),
        ("mkdir -p $w/.taskplane/active; echo {} > $w/.taskplane/active/s.json", "active contract"),
        ("rm -r .taskplane/worktree-registrations", "not registered"),
        ("mv $w ../moved; ln -s ../../moved $w", "no linked worktree"),
    ] {
        let project = Project::built();
        let receipt = project.merge().unwrap();
        project.sh(after);
        let state = project.state();
        let Cleanup { outcome, reason, .. } = clean_up(&project.plane(), &receipt, None);
        assert!(outcome == Outcome::Preserved && reason.contains(expected), "{after}: {reason}");
        assert_eq!(project.state(), state, "{after}");
    }
}

#[test]
fn a_changed_or_foreign_receipt_removes_nothing() {
    let (project, other) = (Project::built(), Project::built());
    let mut changed = project.merge().unwrap();
    changed.primary_ref = changed.branch_ref.clone();
    for receipt in [changed, other.merge().unwrap()] {
        assert!(clean_up(&project.plane(), &receipt, None).reason.contains("receipt"));
    }
}

#[test]
fn a_moved_project_still_merges_and_cleans_up() {
    let mut project = Project::built();
    let receipt = project.merge().unwrap();
    project.sh("git worktree add -q .tp-work/t2; mv ../app ../moved");
    project.root.set_file_name("moved");
    project.merge().unwrap();
    let cleanup = clean_up(&project.plane(), &receipt, None);
    assert_eq!(cleanup.outcome, Outcome::Removed, "{}", cleanup.reason);
}

#[test]
fn a_receipt_has_the_id_that_taskplane_gives() {
    let receipt: Receipt = json::parse(include_bytes!("receipt.json")).unwrap();
    assert!(receipt.is_intact());
}
