//! The task lines of `tasks.md`, brought into line with the graph.

use foldhash::{HashMap, HashMapExt};
use loopgate_core::text::listed;
use serde::Serialize;

use crate::{TaskGraph, checklist, graph::is_id_char};

/// Only ids that start so have a line.
const PREFIX: &str = "task-";
/// The most colons of one word at which an id is looked for.
const MAX_COLONS: usize = 32;

/// What `tasks.md` should be. It serializes as the lists of `progress-projection.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Projection {
    /// The new text, or the old one if [`Self::is_blocked`].
    #[serde(skip)]
    pub text: String,
    /// Whether there are [`Self::issues`].
    #[serde(skip)]
    pub is_blocked: bool,
    checked_task_ids: Vec<String>,
    unchecked_task_ids: Vec<String>,
    unmatched_accepted_task_ids: Vec<String>,
    duplicate_task_ids: Vec<String>,
    unknown_task_ids: Vec<String>,
    ambiguous_lines: Vec<AmbiguousLine>,
    /// Why lines and tasks cannot be paired, each with the way out.
    pub issues: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
struct AmbiguousLine {
    line: usize,
    task_ids: Vec<String>,
}

/// Ticks the line of each task that is done and approved, and unticks those of the others.
pub fn project_progress(tasks_md: &str, graph: &TaskGraph) -> Projection {
    let items = checklist::scan(tasks_md);
    let mut projection = Projection::default();
    let (mut marks, mut lines) =
        (Vec::new(), HashMap::<&str, Vec<usize>>::with_capacity(items.len()));
    let mut ids_in_order = Vec::new();
    for item in &items {
        match leading_ids(&item.text, graph).as_slice() {
            [] => {}
            &[id] => {
                let numbers = lines.entry(id).or_default();
                if numbers.is_empty() {
                    ids_in_order.push(id);
                }
                numbers.push(item.line);
                marks.extend(graph.task(id).map(|task| (item, task.is_accepted())));
            }
            ids => projection.note_ambiguous(item.line, ids),
        }
    }
    for id in ids_in_order {
        projection.note_lines(id, &lines[id], graph);
    }
    let mut not_yet_due = Vec::new();
    for task in graph.tasks() {
        if task.id.starts_with(PREFIX) && !lines.contains_key(task.id.as_str()) {
            if task.is_accepted() {
                projection.note_unmatched(&task.id);
            } else {
                not_yet_due.push(task.id.as_str());
            }
        }
    }
    projection.is_blocked = !projection.issues.is_empty();
    if projection.is_blocked {
        marks.clear();
        // These block nothing yet, but each would once it is accepted.
        if !not_yet_due.is_empty() {
            let ids = listed(not_yet_due);
            projection.issues.push(format!("tasks.md also needs a line for {ids}"));
        }
    }
    Projection { text: checklist::marked(tasks_md, marks.into_iter()), ..projection }
}

impl Projection {
    fn note_ambiguous(&mut self, line: usize, ids: &[&str]) {
        self.issues.push(format!(
            "line {line} of tasks.md is ambiguous, as it names {}; give each task its own line",
            listed(ids)
        ));
        let task_ids = ids.iter().map(|&id| id.to_owned()).collect();
        self.ambiguous_lines.push(AmbiguousLine { line, task_ids });
    }

    fn note_lines(&mut self, id: &str, lines: &[usize], graph: &TaskGraph) {
        if lines.len() > 1 {
            let lines = listed(lines);
            self.issues.push(format!("tasks.md has duplicate lines for {id} ({lines}); keep one"));
            self.duplicate_task_ids.push(id.to_owned());
        }
        match graph.task(id) {
            Some(task) if task.is_accepted() => self.checked_task_ids.push(id.to_owned()),
            Some(_) => self.unchecked_task_ids.push(id.to_owned()),
            None => {
                self.issues.push(format!(
                    "line {} of tasks.md names the unknown task {id}; correct the id, or add the \
                     task to task-graph.json",
                    listed(lines)
                ));
                self.unknown_task_ids.push(id.to_owned());
            }
        }
    }

    fn note_unmatched(&mut self, id: &str) {
        self.issues
            .push(format!("the accepted task {id} is missing from tasks.md; add `- [ ] {id}`"));
        self.unmatched_accepted_task_ids.push(id.to_owned());
    }
}

/// The ids with which an item's text begins. A task line has exactly one.
fn leading_ids<'a>(text: &'a str, graph: &TaskGraph) -> Vec<&'a str> {
    let Some((first, after_first)) = split_id(text, graph) else { return Vec::new() };
    let (mut ids, mut rest) = (vec![first], after_first);
    loop {
        let next = rest.trim_start_matches(|c: char| c.is_whitespace() || ",，/&+".contains(c));
        let is_joined = next.len() < rest.trim_start().len();
        match split_id(next, graph) {
            // After a mere space, a word such as `task-runner` begins the title.
            Some((id, after)) if is_joined || graph.task(id).is_some() => {
                ids.push(id);
                rest = after;
            }
            _ => break,
        }
    }
    let is_closed =
        after_first.chars().next().is_none_or(|c| c.is_whitespace() || ":,/：，".contains(c));
    if ids.len() == 1 && !is_closed { Vec::new() } else { ids }
}

/// The id at the start of `text`, bare or in backticks, and what follows it.
fn split_id<'a>(text: &'a str, graph: &TaskGraph) -> Option<(&'a str, &'a str)> {
    let bare = text.strip_prefix('`').unwrap_or(text);
    let word = bare.split(|c| !is_id_char(c)).next()?;
    if word.strip_prefix(PREFIX)?.is_empty() {
        return None;
    }
    if bare.len() < text.len() {
        return Some((word, bare[word.len()..].strip_prefix('`')?));
    }
    // A colon may be part of an id or end it, so the longest id that the graph knows wins.
    let ends = word.match_indices(':').map(|(at, _)| at).take(MAX_COLONS).chain([word.len()]);
    let known = ends.filter(|end| graph.task(&word[..*end]).is_some()).last();
    Some(text.split_at(known.or_else(|| word.find(':')).unwrap_or(word.len())))
}
