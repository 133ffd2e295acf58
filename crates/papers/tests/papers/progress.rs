use loopgate_papers::{Decision, TaskGraph, TaskStatus, project_progress};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{graph, task};

/// `task-1`, `task-1:a` and `repair-final-1` are accepted, and `task-10` is only done.
fn advanced() -> TaskGraph {
    let accepted = json!({"status": "DONE_WITH_CONCERNS", "review": {"decision": "APPROVED"}});
    let mut tasks = ["task-1", "task-1:a", "repair-final-1"].map(|id| task(id, &accepted)).to_vec();
    tasks.push(task("task-10", &json!({"status": "DONE"})));
    graph(&tasks)
}

#[test]
fn only_accepted_tasks_are_ticked() {
    let text = "- [x] task-10：做\r\n* [ ] task-1: task-runner\r\n- [ ] `task-1:a`, b\r\n- [ ] see task-1\r\n";
    let projection = project_progress(text, &advanced());
    assert_eq!(
        projection.text,
        "- [ ] task-10：做\r\n* [x] task-1: task-runner\r\n- [x] `task-1:a`, b\r\n- [ ] see task-1\r\n"
    );
    assert_eq!(json!(projection)["checkedTaskIds"], json!(["task-1", "task-1:a"]));
}

#[test]
fn an_ambiguous_list_is_named_and_left_alone() {
    for (lines, list, named) in [
        ("- [ ] task-1\n- [ ] task-1 again", "duplicateTaskIds", "task-1 (2, 3)"),
        ("- [ ] task-1\n- [ ] task-9", "unknownTaskIds", "task-9"),
        ("- [ ] task-10", "unmatchedAcceptedTaskIds", "task-1 "),
        ("- [ ] task-1 / `task-10` both", "ambiguousLines", "task-1, task-10"),
        ("- [ ] task-1 task-10", "ambiguousLines", "task-1, task-10"),
    ] {
        let text = format!("- [ ] task-1:a\n{lines}");
        let projection = project_progress(&text, &advanced());
        assert!(projection.is_blocked && projection.issues[0].contains(named), "{projection:?}");
        assert_ne!(json!(projection)[list], json!([]));
        assert_eq!(projection.text, text);
    }
}

#[test]
fn a_blocked_list_names_every_task_that_has_no_line() {
    let issues = project_progress("- [ ] task-1:a", &advanced()).issues.join("; ");
    assert!(issues.contains("task-1 ") && issues.ends_with("a line for task-10"), "{issues}");
    assert!(!project_progress("- [ ] task-1:a\n- [ ] task-1", &advanced()).is_blocked);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn progress_moves_only_boxes_and_settles_at_once(states in prop::collection::vec((0..6usize, 0..5usize, "[ x]"), 1..12)) {
        let mut graph = graph(&Vec::from_iter((0..states.len()).map(|n| task(&format!("task-{n}"), &Value::Null))));
        let plan = graph.planning_hash();
        let (mut text, mut expected) = (String::new(), String::new());
        for (n, (status, decision, mark)) in states.into_iter().enumerate() {
            let (status, decision) = (TaskStatus::ALL[status], Decision::ALL[decision]);
            graph.set_status(n, status);
            graph.set_review(n, decision, "review.md");
            let due = if status.is_done() && decision.is_approved() { "x" } else { " " };
            text += &format!("- [{mark}] task-{n} 文\n");
            expected += &format!("- [{due}] task-{n} 文\n");
        }
        prop_assert_eq!(&project_progress(&text, &graph).text, &expected);
        prop_assert_eq!(project_progress(&expected, &graph).text, expected);
        prop_assert_eq!(graph.planning_hash(), plan);
    }
}
