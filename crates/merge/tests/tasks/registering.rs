use loopgate_merge::{create, register};
use loopgate_worktree::Repo;

use crate::{Project, task};

#[test]
fn only_a_linked_worktree_on_its_own_branch_is_registered() {
    for (before, expected) in [
        ("rm -r $w; mkdir $w", "no linked worktree"),
        ("rm -r $w; git clone -q . $w", "no linked worktree"),
        ("rm -r $w; git worktree add -q ../other; cp -r ../other $w", "another path"),
        ("git -C $w switch -qd", "no branch of its own"),
        ("git -C $w switch -q --ignore-other-worktrees main", "no branch of its own"),
    ] {
        let project = Project::built();
        project.sh(before);
        let error = register(&project.plane(), &task()).unwrap_err().to_string();
        assert!(error.contains(expected), "{before}: {error}");
    }
}

#[test]
fn a_copy_leaves_the_first_project_alone_and_a_move_is_mended() {
    let mut project = Project::built();
    project.sh("cp -r ../app ../copy");
    project.root.set_file_name("copy");
    register(&project.plane(), &task()).unwrap_err();
    project.sh("grep /app/ ../app/.git/worktrees/t1/gitdir; mv ../app ../moved");
    project.root.set_file_name("moved");
    register(&project.plane(), &task()).unwrap();
    project.sh("git -C $w status");
}

#[test]
fn a_branch_of_an_earlier_run_is_kept_under_another_name() {
    let project = Project::built();
    for (number, removal) in [(1, "git worktree remove $w"), (2, "rm -r $w")] {
        let earlier = project.sh("git -C $w commit -q --allow-empty -m more; git rev-parse tp/t1");
        create(&project.plane(), &task()).unwrap();
        assert_eq!(project.sh("git -C $w rev-parse HEAD"), earlier);
        project.sh(removal);
        create(&project.plane(), &task()).unwrap();
        assert_eq!(project.sh("git -C $w rev-parse HEAD"), project.sh("git rev-parse main"));
        assert_eq!(project.sh(&format!("git rev-parse tp/t1-earlier-{number}")), earlier);
    }
}

#[test]
fn a_registration_of_taskplane_opens_and_keeps_its_members() {
    let project = Project::built();
    let file = ".taskplane/worktree-registrations/t1-628b49d9.json";
    std::fs::write(project.root.join(file), include_bytes!("registration.json")).unwrap();
    project.merge().unwrap();
    let plane = project.plane();
    let mut transaction = plane.begin().unwrap();
    register(&plane, &task()).unwrap().save(&mut transaction);
    transaction.commit().unwrap();
    project
        .sh(&format!("grep prepared_at {file}; grep kind {file}; grep -F {} {file}", project.root));
}

#[test]
fn exclusions_are_added_once() {
    let project = Project::built();
    project.sh(r"printf 'one\r\nmine' > .git/info/exclude");
    Repo::discover(&project.root).unwrap().exclude(&["one", "two", "two"]).unwrap();
    assert_eq!(project.sh("cat .git/info/exclude"), "one\r\nmine\ntwo");
}
