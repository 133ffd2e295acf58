//! One task, and its form in the file.

use serde_json::{Value, json};

use crate::{Decision, TaskStatus, paths};

/// A task as scheduling sees it. What the file lacks, or has in another type, is empty here.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// Its name in the graph.
    pub id: String,
    /// What it is about, or else its id.
    pub title: String,
    /// Who works on it, or else `implementer`.
    pub worker_role: String,
    /// Where it stands. An invalid status is a flaw, and reads as pending.
    pub status: TaskStatus,
    /// The ids of the tasks that come first.
    pub depends_on: Vec<String>,
    /// Whether it may run beside others.
    pub parallelizable: bool,
    /// Why it may not.
    pub serial_reason: Option<String>,
    /// The tasks and paths that it may not run beside.
    pub conflicts_with: Vec<String>,
    /// What it may change, as a `targetFiles` list.
    pub target_files: Vec<String>,
    /// Why it has so many targets.
    pub scope_reason: Option<String>,
    /// The commands that check it.
    pub verification_commands: Vec<String>,
    /// What they should show.
    pub expected_result: String,
    /// What its worker should know.
    pub context: String,
    /// The interfaces that it must keep or provide.
    pub interfaces: Vec<String>,
    /// The documents that it must change, as a `targetFiles` list.
    pub documentation_updates: Vec<String>,
    /// The decision of its review, if the graph records one.
    pub review: Option<Decision>,
}

/// A task to add to a graph.
pub type NewTask = Task;

impl Task {
    /// Whether it is done and its review is approved.
    pub fn is_accepted(&self) -> bool {
        self.status.is_done() && self.review.is_some_and(Decision::is_approved)
    }

    pub(super) fn read(stored: &Value) -> Self {
        let owned = |key| text(&stored[key]).map(str::to_owned);
        let list = |key| texts(&stored[key]).map(str::to_owned).collect::<Vec<_>>();
        let id = owned("id").unwrap_or_default();
        Self {
            title: owned("title").unwrap_or_else(|| id.clone()),
            id,
            worker_role: owned("worker_role").unwrap_or_else(|| "implementer".to_owned()),
            status: status(stored).unwrap_or_default(),
            depends_on: list("depends_on"),
            parallelizable: stored["parallelizable"] == true,
            serial_reason: owned("serial_reason"),
            conflicts_with: list("conflicts_with"),
            target_files: paths::targets(texts(&stored["target_files"])),
            scope_reason: owned("scope_reason"),
            verification_commands: list("verification_commands"),
            expected_result: owned("expected_result").unwrap_or_default(),
            context: owned("context").unwrap_or_else(|| list("context").join("\n")),
            interfaces: list("interfaces"),
            documentation_updates: paths::targets(texts(&stored["documentation_updates"])),
            review: decision(&stored["review"]),
        }
    }

    pub(super) fn into_stored(self) -> Value {
        let mut stored = json!({
            "id": self.id,
            "title": self.title,
            "status": self.status,
            "depends_on": self.depends_on,
            "parallelizable": self.parallelizable,
            "serial_reason": self.serial_reason,
            "conflicts_with": self.conflicts_with,
            "target_files": paths::targets(self.target_files),
            "scope_reason": self.scope_reason,
            "verification_commands": self.verification_commands,
            "expected_result": self.expected_result,
            "context": self.context,
            "interfaces": self.interfaces,
            "documentation_updates": self.documentation_updates,
            "worker_role": self.worker_role,
        });
        if let Some(decision) = self.review {
            stored["review"] = json!({ "decision": decision });
        }
        stored
    }
}

/// A string that is not blank, trimmed.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// The members of a list that are [`text`].
pub(super) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().filter_map(text)
}

pub(super) fn status(stored: &Value) -> Option<TaskStatus> {
    text(&stored["status"])?.parse().ok()
}

pub(super) fn decision(review: &Value) -> Option<Decision> {
    let review = review.as_object()?;
    let read = |key| Some(text(review.get(key)?)?.parse::<Decision>().unwrap_or_default());
    Some(read("decision").unwrap_or_else(|| {
        // Old graphs have two reviews, of which the less favourable counts.
        let both = ["spec", "quality"].map(|key| read(key).unwrap_or_default());
        let objection = both.into_iter().filter(|decision| !decision.is_approved()).max();
        objection.unwrap_or(both[0].max(both[1]))
    }))
}
