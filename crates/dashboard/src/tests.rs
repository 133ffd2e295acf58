//! What the cases of the command line cannot reach: the memory between looks, and large histories.
#![expect(clippy::disallowed_methods, reason = "the tests make the workspaces that they look at")]

use std::fs;

use camino::Utf8PathBuf;
use loopgate_core::{Millis, Timestamp};
use loopgate_queue::NewTask;
use serde_json::json;

use crate::shelf::SWEEP;
use crate::{Board, Dashboard, Options};

struct Scene {
    folder: tempfile::TempDir,
    dashboard: Dashboard,
}

fn at(later: Millis) -> Timestamp {
    "2030-01-01T12:00:00Z".parse::<Timestamp>().unwrap() + later
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8PathBuf::try_from(folder.path().to_owned()).unwrap();
        Self { dashboard: Dashboard::open(&root, Options::default()).unwrap(), folder }
    }

    /// Writes in place, and stamps the file and a changed folder with the time `version`.
    fn finish(&self, id: &str, title: &str, version: u64) {
        let done = self.folder.path().join("runtime/loops/q/done");
        let file = done.join(format!("{id}.json"));
        let stamped = if file.exists() { vec![&file] } else { vec![&file, &done] };
        let task = json!({
            "id": id, "title": title, "body": title, "status": "completed", "finishedAt": at(Millis(0)),
            "account": { "usage": { "costUsd": 0.25 } },
        });
        fs::create_dir_all(&done).unwrap();
        fs::write(&file, task.to_string()).unwrap();
        for path in stamped {
            let time = std::time::UNIX_EPOCH + Millis::seconds(version).into();
            fs::File::open(path).unwrap().set_modified(time).unwrap();
        }
    }

    fn board(&mut self, later: Millis) -> Board {
        self.dashboard.survey(Some(at(later))).board().typed().unwrap()
    }
}

#[test]
fn its_store_refuses_to_write() {
    let Scene { folder, dashboard } = Scene::new();
    let queue = dashboard.workspace.queue("q".parse().unwrap());
    assert!(queue.enqueue(NewTask::new("A", "B").unwrap()).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_new_task_shows_at_once_and_an_edit_within_a_sweep() {
    let mut scene = Scene::new();
    scene.finish("a", "First", 1);
    assert_eq!(scene.board(Millis(0)).totals.completed, 1);
    scene.finish("b", "Second", 2);
    let board = scene.board(Millis(0));
    assert_eq!((board.totals.completed, board.days[29].totals.completed), (2, 2));
    assert_eq!(board.totals.spend.cost_usd, "0.5".parse().ok());

    scene.finish("b", "Edited", 3);
    assert_eq!(scene.board(Millis(1)).recent[0].title, "Second", "the file is not read again");
    assert_eq!(scene.board(SWEEP).recent[0].title, "Edited");
}

#[test]
fn a_receipt_verifies_a_task_that_may_have_had_a_worktree() {
    let runs = [(json!({ "worktree": { "path": "gone" } }), 1), (json!(null), 1), (json!({}), 0)];
    for (run, verified) in runs {
        let mut scene = Scene::new();
        let task = json!({ "id": "a", "body": "A", "runPath": "runtime/loops/q/runs/a.json" });
        let files = [("done/a", task), ("runs/a", run), ("tasks/a/receipt", json!({}))];
        for (name, content) in files.iter().filter(|(_, content)| !content.is_null()) {
            let file = scene.folder.path().join(format!("runtime/loops/q/{name}.json"));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content.to_string()).unwrap();
        }
        assert_eq!(scene.board(Millis(0)).totals.verified, verified);
    }
}

#[test]
fn the_tag_follows_the_content_and_not_the_time() {
    let mut scene = Scene::new();
    let tag = |scene: &mut Scene, later| scene.dashboard.survey(Some(at(later))).board().tag();
    let first = tag(&mut scene, Millis(0));
    assert_eq!(first, tag(&mut scene, Millis::minutes(1)));
    scene.finish("a", "First", 1);
    assert_ne!(first, tag(&mut scene, Millis::minutes(1)));
}

#[test]
fn an_export_stays_small_and_holds_text_as_text() {
    let mut scene = Scene::new();
    let title = format!("</script><!--/*DATA*/{}", "<".repeat(400));
    (0..700).for_each(|number| scene.finish(&format!("t{number}"), &title, 1));
    let [(_, page), _] = scene.dashboard.survey(None).export();
    let page = String::from_utf8(page).unwrap();
    assert!((900_000..1_000_000).contains(&page.len()), "{}", page.len());
    assert!(page.contains(r#""task_total":700"#) && !page.contains("</script><!--"));
}
