use loopgate_core::{json, sha256};
use loopgate_papers::{Snapshot, hash, locale_order, paths, quote, safe, snapshot_hash};
use serde_json::json;

#[derive(serde::Deserialize)]
struct Baseline {
    collated: Vec<String>,
    texts: Vec<(String, String)>,
}

#[test]
fn order_and_text_hashes_agree_with_javascript() {
    let baseline: Baseline = json::parse(include_bytes!("baseline.json")).unwrap();
    for (index, a) in baseline.collated.iter().enumerate() {
        for b in &baseline.collated[index + 1..] {
            assert!(locale_order(a, b).is_lt() && locale_order(b, a).is_gt(), "{a:?} < {b:?}");
        }
    }
    for (text, expected) in baseline.texts {
        assert_eq!(hash::text(&text), expected, "{text:?}");
    }
}

#[test]
fn the_published_vectors_hold() {
    let snapshots = [Snapshot::file("README.md", sha256("hi\n")), Snapshot::missing("docs/x.md")];
    assert_eq!(
        snapshot_hash(&snapshots),
        "8cad18947cbb5b6b2efc62fb96cfac41ed59a9c3fd9a0091b4f7adf7e0e8f58e"
    );
    assert_eq!(
        hash::planning_tasks(),
        "ccf7406d6789d60e8f66506017edd204d7194d21bcb0baa2e1ad6da9f159641e"
    );
    let sorted = ".ospec/x.md Cargo.toml docs/x.md README.md src/a_b.ts src/a-b.ts src/a.ts \
                  src/a/b.ts src/a1.ts src/b.ts src/B.ts";
    assert!(sorted.split(' ').is_sorted_by(|a, b| locale_order(a, b).is_lt()));
}

#[test]
fn old_snapshots_hash_with_three_members_and_match_new_ones() {
    let stored = r#"[{"path":"a","exists":true,"contentHash":"1"}]"#;
    let old: Vec<Snapshot> = json::parse(stored.as_bytes()).unwrap();
    assert_eq!((snapshot_hash(&old), json::line(&old)), (sha256(stored), stored.to_owned()));
    assert!(old[0].is_same(&Snapshot::file("a", "1")));
    assert!(!old[0].is_same(&Snapshot::file("a", "2")));
}

#[test]
fn a_folder_is_listed_depth_first_with_empty_subfolders_twice() {
    let entries = [("a.ts", Some("1")), ("E", None), ("a/b", Some("2")), ("a", None)];
    let entries = entries.map(|(path, hash)| (path.to_owned(), hash.map(str::to_owned)));
    let row =
        |path, kind, hash: Option<&str>| json!({"path": path, "kind": kind, "contentHash": hash});
    let listing = [
        row("a", "directory", None),
        row("a/b", "file", Some("2")),
        row("a.ts", "file", Some("1")),
        row("E", "directory", None),
        row("E", "directory", None),
    ];
    let folder = Snapshot::folder("src", entries);
    assert_eq!((folder.content_hash, folder.entry_count), (Some(hash::compact(&listing)), Some(5)));
}

#[test]
fn json_is_hashed_as_javascript_prints_it() {
    let value = json!({"B": 1.0, "a": [{"a1": "文", "a_": null}]});
    assert_eq!(hash::compact(&value), sha256(r#"{"B":1,"a":[{"a1":"文","a_":null}]}"#));
    assert_eq!(hash::canonical(&value), sha256(r#"{"a":[{"a_":null,"a1":"文"}],"B":1}"#));
}

#[test]
fn a_tick_changes_the_text_hash_but_not_the_plan() {
    assert_ne!(hash::text("- [x] a"), hash::text("- [ ] a"));
    assert_eq!(hash::planning_text("- [X] a\r\n"), hash::text("- [ ] a"));
}

#[test]
fn names_and_paths_are_normalised() {
    assert_eq!(safe("task:1.文-a"), "task-1--a");
    assert_eq!(["a/b=1", "", "it's"].map(quote), ["a/b=1", "''", r"'it'\''s'"]);
    let written = [" ./b ", "b", r"Z\a", "/etc", r"C:\x", "a/../b", "", "😀", "ｚ"];
    assert_eq!(paths::targets(written), ["Z/a", "b", "😀", "ｚ"]);
    assert!(paths::covers("./SRC/", r"src\a.ts") && paths::covers(".", "a"));
    assert!(
        !paths::covers("src", "src/../a")
            && !paths::covers(".", "../a")
            && !paths::covers(".", "/a")
    );
    assert!(paths::overlap("src/a", "src") && !paths::overlap("src/a", "src/ab"));
}
