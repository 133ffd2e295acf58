//! One task, and its form in the file.

use loopgate_core::json::Unknown;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, from_str, from_value, json};

use super::loose::Loose;
use super::stored::Stored;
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

/// `task-graph.json`, for its schema. [`TaskGraph`](super::TaskGraph) reads the file.
#[derive(JsonSchema)]
#[schemars(
    description = "A goal's tasks, which a controller writes and the loop keeps up to date."
)]
#[expect(dead_code, reason = "only its shape is used")]
pub struct GraphFile {
    /// The format's version.
    version: String,
    /// The goal's name.
    feature: String,
    /// The rules that bind every task.
    global_constraints: Option<Vec<String>>,
    #[schemars(length(min = 1, max = 10_000))]
    tasks: Vec<Members>,
}

/// The members of a task, of any type. The schema gives the types that count.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "One task.")]
struct Members {
    #[schemars(
        with = "String",
        description = "Its name: letters and digits, and `. _ : -` after the first."
    )]
    id: Loose,
    #[schemars(with = "String", description = "What it is about.")]
    title: Loose,
    #[schemars(with = "String", description = "Who works on it.")]
    worker_role: Loose,
    #[schemars(with = "TaskStatus", description = "Where it stands.")]
    status: Loose,
    #[schemars(with = "Vec<String>", description = "The ids of the tasks that come first.")]
    depends_on: Loose,
    #[schemars(with = "bool", description = "Whether it may run beside others.")]
    parallelizable: Loose,
    #[schemars(with = "Option<String>", description = "Why it may not.")]
    serial_reason: Loose,
    #[schemars(
        with = "Vec<String>",
        description = "The tasks and paths that it may not run beside."
    )]
    conflicts_with: Loose,
    #[schemars(with = "Vec<String>", description = "What it may change.")]
    target_files: Loose,
    #[schemars(with = "Option<String>", description = "Why it has more than six targets.")]
    scope_reason: Loose,
    #[schemars(with = "Vec<String>", description = "The commands that check it.")]
    verification_commands: Loose,
    #[schemars(with = "String", description = "What they should show.")]
    expected_result: Loose,
    #[schemars(with = "Option<String>", description = "What its worker should know.")]
    context: Loose,
    #[schemars(with = "Vec<String>", description = "The interfaces that it must keep or provide.")]
    interfaces: Loose,
    #[schemars(with = "Vec<String>", description = "The documents that it must change.")]
    documentation_updates: Loose,
    #[schemars(
        with = "Option<Unknown>",
        description = "The decision of its review, which the loop keeps."
    )]
    review: Value,
    /// Read so that the limit on depth holds for them too, and to find a misspelt key.
    #[serde(flatten)]
    #[schemars(skip)]
    others: Unknown,
}

/// What a task's file says that its [`Task`] leaves out.
#[derive(Clone, Debug)]
pub(super) struct Slips {
    /// Its status in capitals, if that is none that is known.
    pub(super) status: Option<String>,
    /// Its targets that are not in the project.
    pub(super) outside: Vec<String>,
    /// What is wrong with a key without which it would run too early.
    pub(super) misspelt: Option<String>,
}

/// A task to add to a graph.
pub type NewTask = Task;

impl Task {
    /// Whether it is done and its review is approved.
    pub fn is_accepted(&self) -> bool {
        self.status.is_done() && self.review.is_some_and(Decision::is_approved)
    }

    /// Reads a member of `tasks`, and notes how it is misspelt.
    pub(super) fn read(stored: &Stored) -> serde_json::Result<(Self, Slips)> {
        // A tree settles what a struct refuses: a member that is given twice, or no object at all.
        let by_tree = || Ok(from_value(from_str(stored.text())?).unwrap_or_default());
        let it: Members = from_str(stored.text()).or_else(|_| by_tree())?;
        let word = it.status.text().unwrap_or_default();
        let status = word.parse().ok();
        let targets = it.target_files.list();
        let outside = targets.iter().filter(|path| !paths::is_inside(path));
        let orders = [
            ("depends_on", it.depends_on == Loose::Absent),
            ("conflicts_with", it.conflicts_with == Loose::Absent),
        ];
        let mut absent = orders.into_iter().filter(|(_, is_absent)| *is_absent);
        let misspelt = absent.find_map(|(key, _)| it.others.require_spelling(&[key]).err());
        let slips = Slips {
            misspelt: misspelt.map(|cause| cause.to_string()),
            status: status.is_none().then(|| word.to_uppercase()),
            outside: outside.cloned().collect(),
        };
        let id = it.id.text().unwrap_or_default();
        let task = Self {
            title: it.title.text().unwrap_or_else(|| id.clone()),
            id,
            worker_role: it.worker_role.text().unwrap_or_else(|| "implementer".to_owned()),
            status: status.unwrap_or_default(),
            depends_on: it.depends_on.one_or_many(),
            parallelizable: it.parallelizable == Loose::True,
            serial_reason: it.serial_reason.text(),
            conflicts_with: it.conflicts_with.one_or_many(),
            target_files: paths::targets(targets),
            scope_reason: it.scope_reason.text(),
            verification_commands: it.verification_commands.list(),
            expected_result: it.expected_result.text().unwrap_or_default(),
            context: it.context.one_or_many().join("\n"),
            interfaces: it.interfaces.list(),
            documentation_updates: paths::targets(it.documentation_updates.list()),
            review: decision(&it.review),
        };
        Ok((task, slips))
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
