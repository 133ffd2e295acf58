//! What keeps a graph from being scheduled, and what else `verify` asks of it.

use std::fmt;

use foldhash::{HashMap, HashMapExt};
use loopgate_core::text::listed;
use loopgate_taskgraph::Flaw as LinkFlaw;

use super::task::{Slips, text, texts};
use super::{Task, TaskGraph, is_id_char};
use crate::{TaskStatus, paths, safe};

/// The most targets that a task may have without a `scope_reason`.
const NARROW_SCOPE: usize = 6;
const SCOPE_REASON_SINCE: [u64; 3] = [1, 8, 5];
const SERIAL_REASON_SINCE: [u64; 3] = [1, 8, 6];

/// One reason why a graph is invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The id of the task at fault, unless it is the graph as a whole.
    pub task: Option<String>,
    /// The reason code, with its detail if it has one, such as `unknown_dependency:task-9`.
    pub code: String,
    /// What is wrong, and how to mend it.
    pub message: String,
}

impl Flaw {
    fn new(task: Option<&str>, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { task: task.map(str::to_owned), code: code.into(), message: message.into() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl From<LinkFlaw> for Flaw {
    fn from(flaw: LinkFlaw) -> Self {
        let (task, code) = match &flaw {
            LinkFlaw::Duplicate(id) => (Some(id), format!("duplicate_task_id:{id}")),
            LinkFlaw::UnknownDependency { task, dependency } => {
                (Some(task), format!("unknown_dependency:{dependency}"))
            }
            LinkFlaw::Cycle(ids) => (ids.first(), "dependency_cycle".to_owned()),
            LinkFlaw::TooMany => (None, "too_many_tasks".to_owned()),
        };
        Self::new(task.map(String::as_str), code, flaw.to_string())
    }
}

impl TaskGraph {
    /// Every reason why no work may be scheduled from this graph.
    pub fn flaws(&self) -> Vec<Flaw> {
        if self.tasks.is_empty() {
            return vec![Flaw::new(None, "no_tasks", "the graph has no tasks; add one to `tasks`")];
        }
        let links = self.tasks.iter().map(|task| (task.id.as_str(), task.depends_on.as_slice()));
        let link_flaws = loopgate_taskgraph::flaws(links);
        let is_too_large = link_flaws.contains(&LinkFlaw::TooMany);
        let mut flaws: Vec<_> = link_flaws.into_iter().map(Flaw::from).collect();
        if is_too_large {
            return flaws;
        }
        let contract = version(self.contract());
        let mut file_names = HashMap::with_capacity(self.tasks.len());
        for (index, (task, slips)) in self.tasks.iter().zip(&self.slips).enumerate() {
            let mut note = |code: &str, problem: &str| {
                let message = format!("task {} {problem}", label(task, index));
                flaws.push(Flaw::new(Some(&task.id), code, message));
            };
            let first = *file_names.entry(safe(&task.id)).or_insert(&task.id);
            if *first != task.id {
                let problem = format!("would share its file names with {first}; rename one");
                note(&format!("artifact_id_collision:{}", safe(&task.id)), &problem);
            }
            check_words(task, slips, &mut note);
            check_work(task, contract, &mut note);
        }
        flaws
    }

    /// What `verify` requires beyond the absence of [`Self::flaws`].
    pub fn form_problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for key in ["version", "feature"] {
            if text(&self.top[key]).is_none() {
                problems.push(format!("the graph has no `{key}`; add it as a string"));
            }
        }
        for (index, (task, stored)) in self.tasks.iter().zip(&self.stored).enumerate() {
            let stored = stored.value();
            let mut note =
                |problem| problems.push(format!("task {} {problem}", label(task, index)));
            for key in ["title", "worker_role"] {
                if text(&stored[key]).is_none() {
                    note(format!("has no `{key}`; add it"));
                }
            }
            for path in texts(&stored["documentation_updates"]) {
                if !task.targets(path) {
                    note(format!(
                        "lists {path} in `documentation_updates`; add it to `target_files`"
                    ));
                }
            }
        }
        problems
    }
}

impl Task {
    fn targets(&self, path: &str) -> bool {
        let is_listed = |path| self.target_files.contains(&path);
        paths::target(path).is_some_and(is_listed)
            || self.target_files.iter().any(|target| paths::covers(target, path))
    }
}

/// Checks that the id, the status and the targets are spelt as they must be.
fn check_words(task: &Task, slips: &Slips, note: &mut impl FnMut(&str, &str)) {
    let id = &task.id;
    if !id.starts_with(|c: char| c.is_ascii_alphanumeric()) || !id.chars().all(is_id_char) {
        let problem = "needs an `id` of letters and digits, with `. _ : -` only after the first";
        note(&format!("invalid_task_id:{id}"), problem);
    }
    if let Some(word) = &slips.status {
        let problem = format!("needs a `status` that is one of {}", listed(TaskStatus::ALL));
        note(&format!("invalid_status:{word}"), &problem);
    }
    if let Some(cause) = &slips.misspelt {
        note("misspelt_key", &format!("cannot be used: {cause}"));
    }
    for path in &slips.outside {
        let problem = format!("has the target {path}; give a path in the project, without `..`");
        note(&format!("unsafe_target_file:{path}"), &problem);
    }
}

/// Checks that a worker would know what to change and when it is right.
fn check_work(task: &Task, contract: [u64; 3], note: &mut impl FnMut(&str, &str)) {
    let is_blank = |text: &String| text.is_empty() || text.eq_ignore_ascii_case("TBD");
    if task.target_files.iter().all(is_blank) {
        note("missing_target_files", "names nothing to change; fill in `target_files`");
    }
    if task.verification_commands.iter().all(is_blank) {
        note("missing_verification_commands", "has no check; fill in `verification_commands`");
    }
    if is_blank(&task.expected_result) {
        note("missing_expected_result", "has no outcome; fill in `expected_result`");
    }
    if contract >= SERIAL_REASON_SINCE && !task.parallelizable && task.serial_reason.is_none() {
        let problem = "is serial; give a `serial_reason`, or set `parallelizable` to true";
        note("missing_serial_reason", problem);
    }
    let count = task.target_files.len();
    if contract >= SCOPE_REASON_SINCE && count > NARROW_SCOPE && task.scope_reason.is_none() {
        let problem =
            format!("has more than {NARROW_SCOPE} targets; split it, or give a `scope_reason`");
        note(&format!("missing_scope_reason_for_broad_task:{count}"), &problem);
    }
}

fn label(task: &Task, index: usize) -> String {
    if task.id.is_empty() { format!("number {}", index + 1) } else { task.id.clone() }
}

fn version(text: &str) -> [u64; 3] {
    let mut numbers = text.split(['.', '-', '+']).map(|part| part.parse().unwrap_or(0));
    std::array::from_fn(|_| numbers.next().unwrap_or(0))
}
