use loopgate_core::{json, sha256};
use loopgate_papers::{Decision, GraphStatus, NewTask, TaskGraph, TaskStatus};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{graph, task};

fn codes(tasks: &[Value]) -> Vec<String> {
    graph(tasks).flaws().into_iter().map(|flaw| flaw.code).collect()
}

#[test]
fn each_flaw_has_its_code() {
    let seven = ["a", "b", "c", "d", "e", "f", "g"];
    for (changes, code) in [
        (json!({"id": "-x"}), "invalid_task_id:-x"),
        (json!({"id": "a.1"}), "duplicate_task_id:a.1"),
        (json!({"id": "a:1"}), "artifact_id_collision:a-1"),
        (json!({"status": "over"}), "invalid_status:OVER"),
        (json!({"depends_on": ["z", " ", 3]}), "unknown_dependency:z"),
        (json!({"depends_on": ["b"]}), "dependency_cycle"),
        (json!({"target_files": null}), "missing_target_files"),
        (json!({"target_files": ["a", "../b"]}), "unsafe_target_file:../b"),
        (json!({"verification_commands": ["TBD"]}), "missing_verification_commands"),
        (json!({"expected_result": " "}), "missing_expected_result"),
        (json!({"parallelizable": "true"}), "missing_serial_reason"),
        (json!({"target_files": seven}), "missing_scope_reason_for_broad_task:7"),
    ] {
        assert_eq!(
            codes(&[task("a.1", &json!({"status": " done "})), task("b", &changes)]),
            [code]
        );
    }
    assert_eq!(codes(&[]), ["no_tasks"]);
    assert_eq!(codes(&vec![Value::Null; 10_001]), ["too_many_tasks"]);
    let old = json!({"version": "1.0", "tasks": [task("a", &json!({"parallelizable": false, "target_files": seven}))]});
    assert_eq!(TaskGraph::parse(old.to_string().as_bytes()).unwrap().flaws(), []);
}

#[test]
fn a_cycle_is_named_and_can_still_be_walked() {
    let graph = graph(&[
        task("a", &json!({"depends_on": ["b"]})),
        task("b", &json!({"depends_on": ["a"]})),
    ]);
    assert!(graph.flaws()[0].message.contains("a -> b -> a"));
    assert_eq!((graph.prerequisites(0), graph.dependents(0)), (vec![1], vec![1]));
}

#[test]
fn verify_asks_for_more_than_scheduling() {
    let graph =
        graph(&[task("a", &json!({"title": null, "documentation_updates": ["./a.txt", "b.md"]}))]);
    assert_eq!((graph.flaws().len(), graph.form_problems().len()), (0, 2));
    assert_eq!(graph.tasks()[0].title, "a");
}

#[test]
fn tasks_conflict_over_names_paths_and_modules() {
    for (ours, shunned, theirs, expected) in [
        ("src/ui/a.ts", "", "tests/ui/a.test.ts", true),
        ("src/ui/a.ts", "", "dist/ui/a.d.ts", true),
        ("pkg/a.go", "", "pkg/a_test.go", true),
        ("src/a.ts", "", "tests/a.test.ts", false),
        ("a.ts", "", "a.test.ts", false),
        ("bin/a", "", "bin/a.ts", false),
        ("SRC/", "", "src/a.ts", true),
        ("x", "b", "y", true),
        ("x", "docs", "docs/a.md", true),
    ] {
        let graph = graph(&[
            task("a", &json!({"target_files": [ours], "conflicts_with": [shunned]})),
            task("b", &json!({"target_files": [theirs]})),
        ]);
        assert_eq!(
            [graph.conflicts(0, 1), graph.conflicts(1, 0)],
            [expected; 2],
            "{ours} {theirs}"
        );
    }
}

#[test]
fn a_rewrite_keeps_unknown_members_in_order() {
    let file = r#"{"z":1,"tasks":[{"y":2,"status":"pending","id":"a","review":{"x":3}}],"status":"pending","a":4}"#;
    let mut graph = TaskGraph::parse(format!("\u{feff}{file}").as_bytes()).unwrap();
    assert_eq!(json::line(&graph), file);
    assert_eq!(graph.planning_hash(), sha256(r#"{"a":4,"tasks":[{"id":"a","y":2}],"z":1}"#));
    graph.set_status(0, TaskStatus::DoneWithConcerns);
    assert_eq!(graph.status(), GraphStatus::InProgress);
    graph.set_review(0, Decision::Approved, "r.md");
    assert_eq!(
        json!(graph).to_string(),
        r#"{"z":1,"tasks":[{"y":2,"status":"DONE_WITH_CONCERNS","id":"a","review":{"x":3,"decision":"APPROVED","review_artifact":"r.md"}}],"status":"completed","a":4}"#
    );
}

#[test]
fn of_two_old_reviews_the_less_favourable_counts() {
    let read = |quality| {
        let review = json!({"review": {"spec": "approved", "quality": quality}});
        graph(&[task("a", &review)]).tasks()[0].review.unwrap()
    };
    let expected = [Decision::Approved, Decision::Pending, Decision::NeedsChanges];
    assert_eq!(["APPROVED", "", "NEEDS_CHANGES"].map(read), expected);
}

#[test]
fn a_wide_final_repair_is_valid_and_changes_no_plan() {
    let mut graph =
        graph(&Vec::from_iter((0..7).map(|n| task(&format!("task-{n}"), &Value::Null))));
    let plan = graph.planning_hash();
    graph.push(NewTask {
        id: "repair-final-1".into(),
        depends_on: vec!["task-3".into()],
        target_files: graph.all_targets(),
        verification_commands: vec!["true".into()],
        expected_result: "It passes".into(),
        serial_reason: Some("It comes last".into()),
        scope_reason: Some("It covers the change".into()),
        ..NewTask::default()
    });
    assert_eq!(
        (graph.flaws(), graph.planning_hash(), graph.dependents(3)),
        (vec![], plan, vec![7])
    );
}

#[test]
fn a_review_context_hashes_its_members_in_order() {
    let expected = r#"{"contract":"1.9.0","task":{"id":"a","title":"Work","targetFiles":["a.txt"],"verificationCommands":["true"],"expectedResult":"It passes","context":"","interfaces":[],"documentationUpdates":[]},"targetSnapshotHash":"h","regressionTaskIds":["B","a"]}"#;
    let graph = graph(&[task("a", &Value::Null)]);
    assert_eq!(graph.task_context_hash(0, "h", &["a".into(), "B".into()]), sha256(expected));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn prerequisites_mirror_dependents(needs in prop::collection::vec(prop::collection::vec("[0-6]", 0..3), 1..7)) {
        let tasks = needs.iter().enumerate().map(|(n, needs)| task(&n.to_string(), &json!({"depends_on": needs})));
        let graph = graph(&Vec::from_iter(tasks));
        for a in 0..needs.len() {
            for b in 0..needs.len() {
                prop_assert_eq!(graph.prerequisites(a).contains(&b), graph.dependents(b).contains(&a));
            }
        }
    }
}

#[test]
fn a_graph_reads_and_is_written_the_same_however_it_is_laid_out() {
    let mut extra = task("a", &json!({}));
    extra["notes"] = json!({"z": [1, {"y": "\n"}], "a": null});
    let file = json!({"version": "1.0", "tasks": [extra, task("b", &json!({}))], "after": true});
    let rewritten = |text: String| {
        let mut graph = TaskGraph::parse(text.as_bytes()).unwrap();
        graph.set_status(1, TaskStatus::Done);
        (
            graph.planning_hash(),
            graph.tasks().to_vec(),
            format!("{:#}", json!(graph)),
            json::render(&graph),
        )
    };
    let pretty = format!("{file:#}");
    let usual = rewritten(pretty.clone());
    assert_eq!(format!("{}\n", usual.2).as_bytes(), usual.3);
    let twice = file.to_string().replace(r#""id":"b""#, r#""id":"x","id":"b""#);
    for text in
        [file.to_string(), twice, pretty.replace('\n', "\r\n"), pretty.replace("  ", "    ")]
    {
        assert_eq!(rewritten(text), usual);
    }
}

#[test]
fn the_limit_on_depth_holds_within_a_task() {
    let deep = format!(r#"{{"tasks": [{{"x": {}{}}}]}}"#, "[".repeat(500), "]".repeat(500));
    assert!(matches!(TaskGraph::parse(deep.as_bytes()), Err(json::JsonError::TooDeep)));
}
