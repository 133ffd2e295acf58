//! Base plus patch equals the worktree, byte for byte.
#![cfg(test)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_worktree::{GitError, Repo, TreeId, Worktree};
use proptest::prelude::*;

const NAMES: [&str; 7] = ["a", "a/b", "dir/with space", "é\"\t.txt", "-rf", "*", "dir/deep/x"];

#[derive(Clone, Debug, PartialEq)]
enum Node {
    File(Vec<u8>, bool),
    Link(PathBuf),
}

type Files = BTreeMap<&'static str, Node>;

fn files() -> impl Strategy<Value = Files> {
    let content = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..40),
        "(a |b\n|c\r\n){0,6}".prop_map(Vec::from)
    ];
    let node = prop_oneof![
        4 => (content, any::<bool>()).prop_map(|(bytes, runs)| Node::File(bytes, runs)),
        1 => "dir|nowhere".prop_map(|target| Node::Link(target.into())),
    ];
    prop::collection::btree_map(prop::sample::select(&NAMES[..]), node, 0..6)
        .prop_filter("a is a file or a folder", |files| {
            !(files.contains_key("a") && files.contains_key("a/b"))
        })
}

fn lay_out(folder: &Utf8Path, files: &Files) {
    for entry in folder
        .read_dir_utf8()
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != ".git")
    {
        fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path())).unwrap();
    }
    for (name, node) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match node {
            Node::Link(target) => symlink(target, path).unwrap(),
            Node::File(bytes, runs) => {
                fs::write(&path, bytes).unwrap();
                fs::set_permissions(
                    path,
                    fs::Permissions::from_mode(if *runs { 0o755 } else { 0o644 }),
                )
                .unwrap();
            }
        }
    }
}

fn read_back(folder: &Utf8Path) -> Files {
    let read = |name| {
        let path = folder.join(name);
        let runs = path.symlink_metadata().ok()?.permissions().mode() & 0o100 != 0;
        let node = path
            .read_link()
            .map(Node::Link)
            .or_else(|_| fs::read(&path).map(|bytes| Node::File(bytes, runs)));
        Some((name, node.ok()?))
    };
    NAMES.into_iter().filter_map(read).collect()
}

fn shell(folder: &Utf8Path, script: &str) {
    let script = format!(
        "git() {{ command git -c user.name=t -c user.email=t@example.invalid \"$@\"; }}; {script}"
    );
    let output = std::process::Command::new("sh")
        .args(["-ec", &script])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

struct Fixture {
    root: Utf8PathBuf,
    repo: Repo,
    _folder: tempfile::TempDir,
}

impl Fixture {
    fn new(init_options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
        shell(&root, &format!("git init -q {init_options} checkout"));
        Self { repo: Repo::discover(&root.join("checkout")).unwrap(), root, _folder: folder }
    }

    fn branch_off(&self) -> (TreeId, Worktree, Utf8PathBuf) {
        let base = self.repo.capture(u64::MAX, &|_| false).unwrap().tree;
        let commit = self.repo.commit(base, None, "base").unwrap();
        let folder = self.root.join("work");
        let worktree = self
            .repo
            .add_worktree(&folder, commit, None, self.root.join("index").as_ref())
            .unwrap();
        (base, worktree, folder)
    }
}

fn record_all(worktree: &Worktree) -> TreeId {
    let survey = worktree.survey().unwrap();
    worktree.record(&survey, &survey.untracked).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn base_plus_patch_equals_the_worktree(
        committed in files(),
        seen in files(),
        worked in files(),
        worker_commits: bool,
        options in prop::sample::select(&["", "--object-format=sha256"][..]),
    ) {
        let fixture = Fixture::new(options);
        let (repo, checkout) = (&fixture.repo, fixture.repo.top());
        lay_out(checkout, &committed);
        shell(checkout, "git add -A; git commit -q --allow-empty -m base");
        lay_out(checkout, &seen);
        let index = fs::read(checkout.join(".git/index")).ok();

        let (base, worktree, folder) = fixture.branch_off();
        prop_assert_eq!(read_back(&folder), seen);
        lay_out(&folder, &worked);
        if worker_commits {
            shell(&folder, "git add -A; git commit -q --allow-empty -m work");
        }
        let result = record_all(&worktree);
        let patch = repo.save_patch(base, result, &fixture.root.join("patch")).unwrap();
        repo.remove_worktree(worktree.prove_removable(&patch, &|_| false).unwrap()).unwrap();
        if result != base {
            repo.apply(base, &patch).unwrap();
        }

        prop_assert_eq!(read_back(checkout), worked);
        prop_assert_eq!(fs::read(checkout.join(".git/index")).ok(), index);
        prop_assert!(!folder.exists());
    }

    /// Git may convert line endings, so the user gets what it would check out of the worker's commit.
    #[test]
    fn renames_and_line_ending_rules_land_as_a_commit_would(
        committed in files(),
        worked in files(),
        renamed in prop::sample::select(&NAMES[2..]),
        rule in prop::sample::select(&["* text=auto", "* text eol=crlf", "* -text", "* binary", "* -diff"][..]),
    ) {
        let fixture = Fixture::new("");
        let (repo, checkout) = (&fixture.repo, fixture.repo.top());
        let attributes = format!("echo '{rule}' > .gitattributes");
        lay_out(checkout, &committed);
        shell(checkout, &format!("{attributes}; seq 100 > old; git add -A; git commit -qm base"));
        shell(checkout, "git ls-files -z | xargs -0 rm --; git checkout -q .");

        let (base, worktree, folder) = fixture.branch_off();
        let old = Node::File(fs::read(folder.join("old")).unwrap(), false);
        lay_out(&folder, &worked.into_iter().chain([(renamed, old)]).collect());
        shell(&folder, &attributes);
        let patch = repo.save_patch(base, record_all(&worktree), &fixture.root.join("patch")).unwrap();
        repo.apply(base, &patch).unwrap();

        let check_out = "git add -A; git commit -qm work; git ls-files -z | xargs -0 rm --; git checkout -q .";
        shell(&folder, check_out);
        prop_assert_eq!(read_back(checkout), read_back(&folder));
        prop_assert!(!checkout.join("old").exists());
    }
}

#[test]
fn a_worktree_with_anything_beyond_its_patch_is_kept() {
    for late_work in
        ["echo more >> a", "rm a", "echo new > b", "echo secret > ignored", "git init -q inner"]
    {
        let fixture = Fixture::new("");
        shell(fixture.repo.top(), "echo one > a; echo ignored > .gitignore");
        let (base, worktree, folder) = fixture.branch_off();
        let patch = fixture
            .repo
            .save_patch(base, record_all(&worktree), &fixture.root.join("patch"))
            .unwrap();
        shell(&folder, late_work);
        let refusal = worktree.prove_removable(&patch, &|_| false).err();
        assert!(matches!(refusal, Some(GitError::UnsavedWork(_))), "{late_work}");
    }
}

#[test]
fn edits_that_git_was_told_to_overlook_are_seen() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let fixture = Fixture::new("");
        shell(
            fixture.repo.top(),
            &format!("echo one > a; git add a; git update-index {flag} a; echo two > a"),
        );
        let (base, worktree, folder) = fixture.branch_off();
        assert_eq!(fs::read_to_string(folder.join("a")).unwrap(), "two\n");
        shell(&folder, &format!("git update-index {flag} a; echo six > a"));
        assert_ne!(record_all(&worktree), base);
    }
}

#[test]
fn large_untracked_files_are_named_and_not_stored() {
    let fixture = Fixture::new("");
    shell(fixture.repo.top(), "head -c 5000 /dev/zero > large; echo x > small");
    let refusal = fixture.repo.capture(1000, &|_| false).unwrap_err().to_string();
    assert!(refusal.contains("the largest are large"), "{refusal}");
    shell(fixture.repo.top(), "test \"$(git count-objects)\" = '0 objects, 0 kilobytes'");
}
