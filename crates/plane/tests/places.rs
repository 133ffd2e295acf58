//! Finding a project, and keeping its trace.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use camino::Utf8PathBuf;
use loopgate_plane::{Audit, Home, Plane, read_trace};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Row {
    event: String,
}

fn project() -> (tempfile::TempDir, Utf8PathBuf, Home) {
    let folder = tempfile::tempdir().unwrap();
    let top = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
    std::fs::create_dir_all(top.join("work/.git")).unwrap();
    (folder, top.join("work"), Home::User(top))
}

#[test]
fn rotation_loses_no_row() {
    let (_folder, root, home) = project();
    let plane = Plane::at(&root, home).unwrap();
    for letter in ["a", "b", "c", "d", "e"] {
        let mut transaction = plane.begin().unwrap();
        transaction.audit(&Row { event: letter.repeat(3 << 20) });
        transaction.commit().unwrap();
    }
    let rows: Vec<Row> = read_trace(&plane.view().unwrap()).unwrap();
    assert_eq!(String::from_iter(rows.iter().map(|row| &row.event[..1])), "abcde");
    assert!(root.join(".taskplane/trace.jsonl.2").exists());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn every_folder_of_a_project_finds_the_same_store(below in "([a-zé ]{1,4}/){0,3}", in_task: bool) {
        let (_folder, root, home) = project();
        let folder = root.join(if in_task { ".tp-work/t1" } else { "" }).join(below);
        std::fs::create_dir_all(&folder).unwrap();
        let (found, top) = (Plane::find(&folder, home.clone()).unwrap(), Plane::at(&root, home).unwrap());
        prop_assert_eq!(found.project().unwrap(), top.project().unwrap());
        prop_assert_eq!(found.checkout().task().is_some(), in_task);
    }
}
