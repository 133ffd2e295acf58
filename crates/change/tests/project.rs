//! A project's life on a real disk: creation, updates and the archive.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Change, Error, NewChange, NewProject, Project};
use loopgate_core::{RelPath, Timestamp};
use loopgate_store::files::{Disk, LockGuard, Metadata, SystemDisk};
use tempfile::TempDir;

fn begin(project: &Project, name: &str) -> Result<Change, Error> {
    Change::create(
        project,
        NewChange { name: name.into(), is_goal: true, ..NewChange::default() },
        |_| Ok(()),
    )
}

/// A goal in a project that lies below the top of its repository.
fn goal() -> (TempDir, Change) {
    let top = TempDir::new().unwrap();
    assert!(Command::new("git").args(["init", "-q"]).arg(top.path()).status().unwrap().success());
    let root = Utf8Path::from_path(top.path()).unwrap().join("app");
    let (project, _) = Project::init(&root, &NewProject::default()).unwrap();
    let change = begin(&project, "search").unwrap();
    (top, change)
}

fn put(file: &Utf8Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

#[test]
fn pitfall_25_update_vouches_for_its_files_until_they_are_edited() {
    let (_top, Change { project, .. }) = goal();
    let files = [".ospec/SKILL.md", ".ospec/SKILL.index.json"];
    files.iter().for_each(|file| fs::remove_file(project.root().join(file)).unwrap());
    let accepted = || files.map(|file| project.provenance().unwrap().accepts(file).unwrap());
    for _ in 0..2 {
        project.update(&[]).unwrap();
        assert_eq!(accepted(), [true, true]);
    }
    put(&project.root().join(files[0]), "mine");
    assert_eq!(accepted(), [false, true]);
    project.update(&[]).unwrap();
    assert_eq!(accepted(), [false, true]);
    assert_eq!(fs::read_to_string(project.root().join(files[0])).unwrap(), "mine");

    let record = project.root().join(".ospec/update-provenance.json");
    put(&record, &fs::read_to_string(&record).unwrap().replace(env!("CARGO_PKG_VERSION"), "0.0.0"));
    assert_eq!(accepted(), [false, false]);
}

#[test]
fn pitfall_29_a_second_active_change_is_refused() {
    let (_top, Change { project, .. }) = goal();
    assert!(begin(&project, "other").err().unwrap().to_string().contains("search"));
    assert_eq!(project.changes_in("active").unwrap().len(), 1);
}

#[test]
fn pitfall_38_ignored_evidence_keeps_a_goal_out_of_the_archive() {
    let (_top, change) = goal();
    let is_refused =
        || change.rehearse().unwrap().gate_obstacles().unwrap().concat().contains("git ignores");
    let advised = "artifacts/\n!**/changes/**/artifacts/\n";
    for (patterns, refused) in
        [("", false), ("artifacts/\n", true), (advised, false), (".ospec/\n", false)]
    {
        put(&change.project.root().join(".gitignore"), patterns);
        assert_eq!(is_refused(), refused, "{patterns}");
    }
}

#[test]
fn pitfall_38_a_state_rewritten_under_the_checks_is_not_archived() {
    let (_top, change) = goal();
    let (desk, state) = (change.open().unwrap(), change.path().join("state.json"));
    put(&state, r#"{"status": "implementing"}"#);
    assert!(matches!(desk.archive(None), Err(Error::Disturbed)));
    assert_eq!(fs::read_to_string(state).unwrap(), r#"{"status": "implementing"}"#);
}

/// A disk whose process dies at its nth write, so that nothing is tidied up.
struct Dying(SystemDisk, std::sync::atomic::AtomicIsize);

impl Dying {
    fn writing(&self) -> &SystemDisk {
        if self.1.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) <= 0 {
            std::panic::resume_unwind(Box::new(()));
        }
        &self.0
    }
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty, $is_write:literal;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> $answer {
            if $is_write { self.writing() } else { &self.0 }.$name($($argument),*)
        }
    )*};
}

impl Disk for Dying {
    pass_on! {
        now() -> Timestamp, false;
        read(path: &RelPath, limit: u64) -> std::io::Result<Option<Vec<u8>>>, false;
        list(path: &RelPath) -> std::io::Result<Vec<String>>, false;
        metadata(path: &RelPath) -> std::io::Result<Option<Metadata>>, false;
        lock(path: &RelPath, patience: std::time::Duration) -> loopgate_store::Result<LockGuard>, false;
        sync(paths: &[RelPath]) -> std::io::Result<()>, false;
        create_folder(path: &RelPath) -> std::io::Result<()>, true;
        create(path: &RelPath, bytes: &[u8]) -> std::io::Result<()>, true;
        overwrite(path: &RelPath, bytes: &[u8]) -> std::io::Result<()>, true;
        append(path: &RelPath, bytes: &[u8]) -> std::io::Result<()>, true;
        rename(from: &RelPath, to: &RelPath) -> std::io::Result<()>, true;
        remove(path: &RelPath) -> std::io::Result<()>, true;
    }
}

#[test]
fn an_archive_cut_short_at_any_write_lands_whole_or_not_at_all() {
    for writes in 0.. {
        let (_top, change) = goal();
        let (project, root) = (&change.project, change.project.root());
        put(
            &root.join(".ospec/brainstorms/idea/notes.md"),
            "[goal](../../changes/active/search/design.md)",
        );
        put(
            &change.path().join("links.md"),
            "[a](../../../SKILL.md) [b](../../../brainstorms/idea/notes.md)",
        );
        let disk = Dying(SystemDisk::new(root.to_owned()), writes.into());
        let doomed =
            Change { project: project.clone().on_disk(disk), folder: change.folder.clone() };
        let archive =
            std::panic::AssertUnwindSafe(|| doomed.open().unwrap().archive(None).unwrap());
        let has_survived = std::panic::catch_unwind(archive).is_ok();

        drop(project.begin().unwrap());
        if change.path().exists() {
            assert_eq!(change.rehearse().unwrap().state().unwrap().status, "draft");
            change.open().unwrap().archive(None).unwrap();
        }
        let only = |folder: Utf8PathBuf| {
            let entries: Vec<_> =
                folder.read_dir_utf8().unwrap().map(|it| it.unwrap().into_path()).collect();
            assert_eq!(entries.len(), 1, "after {writes} writes");
            entries[0].clone()
        };
        let place = only(only(only(root.join(".ospec/changes/archived"))));
        let read = |file| fs::read_to_string(place.join(file)).unwrap();
        assert_eq!(
            read("links.md"),
            "[a](../../../../../SKILL.md) [b](artifacts/brainstorm/idea/notes.md)"
        );
        assert_eq!(read("artifacts/brainstorm/idea/notes.md"), "[goal](../../../design.md)");
        assert!(read("state.json").contains(r#""status": "archived""#) && !change.path().exists());
        if has_survived {
            return assert!(writes > 5);
        }
    }
}
