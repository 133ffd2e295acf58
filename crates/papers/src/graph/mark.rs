//! How far the tasks have come, which is all that a tick needs of them while it waits.

use loopgate_core::json;
use serde::Deserialize;
use serde_json::Value;

use super::task::{Task, decision, text};
use crate::{Decision, GraphStatus, TaskStatus};

/// How far one task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// Where it stands.
    pub status: TaskStatus,
    /// The decision of its review, if the graph records one.
    pub review: Option<Decision>,
}

impl From<&Task> for Mark {
    fn from(task: &Task) -> Self {
        Self { status: task.status, review: task.review }
    }
}

impl Mark {
    /// The marks in a graph's file, at a fraction of the cost of parsing it. `None` if it is misshapen.
    pub fn skim(bytes: &[u8]) -> Option<Vec<Self>> {
        #[derive(Deserialize)]
        struct File {
            tasks: Vec<Stored>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            status: Value,
            review: Value,
        }
        let mark = |task: &Stored| Self {
            status: text(&task.status).and_then(|word| word.parse().ok()).unwrap_or_default(),
            review: decision(&task.review),
        };
        Some(json::parse::<File>(bytes).ok()?.tasks.iter().map(mark).collect())
    }

    /// The status of a graph whose tasks have these marks.
    pub fn overall(mut marks: impl Iterator<Item = Self> + Clone) -> GraphStatus {
        let is_over = |it: Self| it.status.is_done() && it.review.is_none_or(Decision::is_approved);
        if marks.clone().all(|it| it.status == TaskStatus::Pending) {
            GraphStatus::Pending
        } else if marks.all(is_over) {
            GraphStatus::Completed
        } else {
            GraphStatus::InProgress
        }
    }
}

#[test]
fn skimming_agrees_with_parsing() {
    let file = br#"{"tasks": [{}, {"status": 1, "review": null}, {"status": " done ", "review":
        {"spec": "APPROVED"}}, {"id": "a", "status": "BLOCKED", "review": {"decision": "APPROVED"}}]}"#;
    let graph = super::TaskGraph::parse(file).expect("a graph");
    assert_eq!(Mark::skim(file), Some(graph.tasks().iter().map(Mark::from).collect()));
}
