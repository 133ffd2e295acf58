//! The documentation contract: each declared document was really changed, and still is as it was left.

use std::collections::BTreeMap;

use loopgate_change::Result;
use loopgate_papers::{TaskGraph, paths, quote};

use crate::{Dispatch, DocumentState, Goal, Scope};

/// The hash of a document's text, or nothing if there is no such file.
type Content<'a> = Option<&'a str>;

/// What the dispatches of one task did to one document.
struct Span<'a> {
    task: usize,
    /// A final repair inherits every document, and need not touch any.
    is_inherited: bool,
    first: Content<'a>,
    last: Content<'a>,
}

#[derive(Debug, PartialEq)]
enum Fault {
    Unchanged(usize),
    Reverted(usize),
    Drifted(usize),
}

/// Judges one document. `spans` are in the order of completion.
fn judge(spans: &[Span], present: Content, is_reviewed_as_it_is: bool) -> Option<Fault> {
    let (earliest, latest) = (spans.first()?, spans.last()?);
    if let Some(idle) = spans.iter().find(|span| !span.is_inherited && span.first == span.last) {
        return Some(Fault::Unchanged(idle.task));
    }
    let is_as_left = present == latest.last;
    if !is_as_left && !is_reviewed_as_it_is {
        return Some(Fault::Drifted(latest.task));
    }
    // A later task may undo an earlier one, as by deleting its notes; a repair or an edit may not.
    let is_planned = is_as_left && !latest.is_inherited;
    (!is_planned && !earliest.is_inherited && present == earliest.first)
        .then_some(Fault::Reverted(earliest.task))
}

fn content(state: &DocumentState) -> Content<'_> {
    state.exists.then(|| state.content_hash.as_deref().unwrap_or_default())
}

fn recorded<'a>(states: &'a [DocumentState], path: &str) -> Option<Content<'a>> {
    states.iter().find(|state| paths::targets([&state.path]) == [path]).map(content)
}

impl Goal {
    pub(super) fn documentation_obstacles(&self, graph: &TaskGraph) -> Result<Vec<String>> {
        let mut attempts: BTreeMap<&str, Vec<&Dispatch>> = BTreeMap::new();
        for dispatch in self.dispatches()? {
            attempts.entry(&dispatch.task_id).or_default().push(dispatch);
        }
        let id = |task: usize| &graph.tasks()[task].id;
        let retry =
            |task| format!("{} --task {} --force", self.command("execute retry"), quote(id(task)));
        let mut obstacles = Vec::new();
        let mut documents: BTreeMap<String, Vec<(&Dispatch, Span)>> = BTreeMap::new();
        for (index, task) in
            graph.tasks().iter().enumerate().filter(|(_, task)| task.status.is_done())
        {
            let attempts = attempts.get(task.id.as_str()).map_or(&[][..], Vec::as_slice);
            for path in paths::targets(&task.documentation_updates) {
                let first =
                    attempts.iter().find_map(|it| recorded(&it.documentation_baseline, &path));
                let mut completed = attempts.iter().rev().filter(|it| it.completed_at.is_some());
                let last = completed
                    .find_map(|it| Some((*it, recorded(&it.documentation_evidence, &path)?)));
                let Some((first, (dispatch, last))) = first.zip(last) else {
                    let (id, retry) = (&task.id, retry(index));
                    obstacles.push(format!(
                        "no dispatch of {id} recorded what it did to {path}; run `{retry}`"
                    ));
                    continue;
                };
                let is_inherited = task.id.starts_with("repair-final-");
                documents
                    .entry(path)
                    .or_default()
                    .push((dispatch, Span { task: index, is_inherited, first, last }));
            }
        }
        for (path, mut owners) in documents {
            owners.sort_by_key(|(dispatch, _)| dispatch.completed_at);
            let Some((dispatch, latest)) = owners.last() else { continue };
            let states = self.documents_of(&graph.tasks()[latest.task])?;
            let present = recorded(&states, &path).flatten();
            let is_reviewed =
                latest.last != present && self.is_reviewed_after(dispatch, latest.task, &path)?;
            let spans: Vec<_> = owners.into_iter().map(|(_, span)| span).collect();
            obstacles.push(match judge(&spans, present, is_reviewed) {
                None => continue,
                Some(Fault::Unchanged(task) | Fault::Reverted(task)) => {
                    format!("{} was to update {path}, but no change of its own is left; run `{}`", id(task), retry(task))
                }
                Some(Fault::Drifted(task)) => {
                    // No tick reviews a task again while its approval holds, as after a dependent's edit.
                    let is_settled = self.has_loop()? && graph.tasks()[task].is_accepted();
                    let id = id(task).as_str();
                    let then = if is_settled { retry(task) } else { self.review_command(Some(id))? };
                    format!("{path} changed after {id} finished, unreviewed; undo that, or run `{then}` to have it reviewed")
                }
            });
        }
        Ok(obstacles)
    }

    /// Whether a valid approval, assigned after the dispatch, saw exactly what `path` holds now.
    fn is_reviewed_after(&self, dispatch: &Dispatch, task: usize, path: &str) -> Result<bool> {
        let standing = self.standing(&Scope::Task(task))?;
        let Some(review) = standing.dispatch.as_ref().filter(|_| standing.decision.is_approved())
        else {
            return Ok(false);
        };
        let present = self.desk.snapshots(&[path.to_owned()])?;
        let is_seen =
            |now| review.target_snapshots.iter().any(|then| then.path == path && then.is_same(now));
        Ok(Some(review.assigned_at) >= dispatch.completed_at && present.iter().all(is_seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contract_accepts_real_work_and_nothing_else() {
        let (a, b, c) = (Some("a"), Some("b"), Some("c"));
        let own = |task, first, last| Span { task, is_inherited: false, first, last };
        let repair = |first, last| Span { task: 9, is_inherited: true, first, last };
        for (spans, present, is_reviewed, fault) in [
            (vec![own(0, None, a)], a, false, None),
            (vec![own(0, a, None)], None, false, None),
            (vec![own(0, None, a), own(1, a, None)], None, false, None),
            (vec![own(0, a, b), repair(b, b)], b, false, None),
            (vec![own(0, a, b)], c, true, None),
            (vec![own(0, a, b)], c, false, Some(Fault::Drifted(0))),
            (vec![own(0, a, b), own(1, b, c)], b, false, Some(Fault::Drifted(1))),
            (vec![own(0, a, a)], c, true, Some(Fault::Unchanged(0))),
            (vec![own(0, a, b)], a, true, Some(Fault::Reverted(0))),
            (vec![own(0, a, b), repair(b, a)], a, false, Some(Fault::Reverted(0))),
        ] {
            assert_eq!(judge(&spans, present, is_reviewed), fault);
        }
    }
}
