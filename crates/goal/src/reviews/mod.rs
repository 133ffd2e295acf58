//! Reviews, each bound to its executor and to the bytes that it was of.

mod cache;
mod issue;
mod record;
mod standing;

use loopgate_papers::{TaskGraph, safe};

pub(crate) use issue::Binding;
pub(crate) use record::CurrentReviews;
pub use record::ReviewDispatch;
pub use standing::Standing;

/// What a review is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The proposal, the design, the plan and the graph.
    Planning,
    /// The task at this place in the graph.
    Task(usize),
    /// The whole change.
    Final,
}

impl Scope {
    /// Its name in `current-review-dispatches.json`.
    fn key(self, graph: &TaskGraph) -> String {
        match self {
            Self::Planning => "planning".to_owned(),
            Self::Task(at) => format!("task:{}", graph.tasks()[at].id),
            Self::Final => "final".to_owned(),
        }
    }

    /// The file of its decision, from the goal's folder.
    pub fn artifact(self, graph: &TaskGraph) -> String {
        match self {
            Self::Planning => "artifacts/reviews/planning-review.md".to_owned(),
            Self::Task(at) => {
                format!("artifacts/reviews/tasks/{}/review.md", safe(&graph.tasks()[at].id))
            }
            Self::Final => "artifacts/reviews/final-review.md".to_owned(),
        }
    }

    pub(crate) fn task_id(self, graph: &TaskGraph) -> Option<&str> {
        match self {
            Self::Task(at) => Some(&graph.tasks()[at].id),
            Self::Planning | Self::Final => None,
        }
    }

    fn stage(self) -> &'static str {
        if self == Self::Planning { "planning" } else { "review" }
    }

    pub(crate) fn role(self) -> &'static str {
        if self == Self::Planning { "planning_reviewer" } else { "code_reviewer" }
    }
}
