//! Splicing the tests of one outline into the source of another.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::outline::{Item, Marks, Outline, Role};
use crate::guard::{Inseparable, Merged};

type Likeness<'a> = &'a dyn Fn(&Item, &Item) -> bool;

/// The source of `new` with the tests of `old`.
pub(super) fn put_back(old: &Outline, new: &Outline) -> Merged {
    let (successors, added) = pair(old, new);
    let mut edits = Edits { old, new, list: Vec::new() };

    // In each scope, the last old item so far that is still there.
    let mut anchors = HashMap::new();
    for (before, after) in old.items.iter().zip(successors) {
        let Some(after) = after else {
            if before.is_test() {
                edits.insert_after(anchors.get(&before.scope).copied().ok_or(Inseparable)?, before);
            }
            // Examples may follow their item to a new name or place, but not vanish.
            let examples = &before.docs.essence;
            if !examples.is_empty() && !added.iter().any(|item| item.docs.essence == *examples) {
                return Err(Inseparable);
            }
            continue;
        };
        anchors.insert(&before.scope, after);
        if before.is_test() && !same_text(old, before, new, after) {
            edits.list.push((after.span.clone(), old.slice(&before.span).to_owned()));
        } else if !before.is_test() {
            if !before.docs.essence.is_empty() {
                edits.restore_marks(after, &before.docs, &after.docs);
            }
            edits.restore_marks(after, &before.gates, &after.gates);
        }
    }

    let named = old.items.iter().filter(|item| item.role == Role::NamedLikeTest);
    let taken: HashSet<_> = named.map(Item::key).collect();
    for item in added {
        match item.role {
            Role::Code | Role::NamedLikeTest if !taken.contains(&item.key()) => {}
            // Binding a test's name again would hide the test.
            Role::Code | Role::NamedLikeTest | Role::Test => edits.remove(&item.span),
            Role::Probe(no) => edits.list.push((item.span.clone(), no.to_owned())),
        }
    }
    Ok(edits.apply())
}

/// What each old item has become, and the new items that were nothing before.
fn pair<'a>(old: &Outline, new: &'a Outline) -> (Vec<Option<&'a Item>>, Vec<&'a Item>) {
    let mut free: HashMap<_, Vec<_>> = HashMap::new();
    for item in &new.items {
        free.entry(item.key()).or_default().push(item);
    }
    // Names repeat, as with a function and its stand-in, so the closest likeness goes first.
    let likenesses: [Likeness; 4] = [
        &|a, b| a.role == b.role && same_text(old, a, new, b),
        &|a, b| {
            a.role == b.role
                && (&a.docs.essence, &a.gates.essence) == (&b.docs.essence, &b.gates.essence)
        },
        &|a, b| a.role == b.role,
        &|a, _| a.is_test(),
    ];
    let mut successors = vec![None; old.items.len()];
    for alike in likenesses {
        for (before, successor) in old.items.iter().zip(&mut successors) {
            if successor.is_none()
                && let Some(namesakes) = free.get_mut(&before.key())
                && let Some(at) = namesakes.iter().position(|after| alike(before, after))
            {
                *successor = Some(namesakes.remove(at));
            }
        }
    }
    (successors, free.into_values().flatten().collect())
}

fn same_text(old: &Outline, before: &Item, new: &Outline, after: &Item) -> bool {
    old.slice(&before.span).lines().eq(new.slice(&after.span).lines())
}

/// Replacements in the new source.
struct Edits<'a> {
    old: &'a Outline<'a>,
    new: &'a Outline<'a>,
    list: Vec<(Range<usize>, String)>,
}

impl Edits<'_> {
    fn remove(&mut self, span: &Range<usize>) {
        let rest = self.new.slice(&(span.end..self.new.source.len()));
        let next_word = span.end + rest.len() - rest.trim_start().len();
        self.list.push((span.start..next_word, String::new()));
    }

    fn insert_after(&mut self, anchor: &Item, item: &Item) {
        let (at, line) = (anchor.span.end, self.old.break_at(item.span.start));
        let ends_line = self.new.slice(&(at..self.new.source.len())).starts_with(['\r', '\n']);
        let after = if ends_line { "" } else { &line };
        self.list.push((at..at, format!("{line}{}{after}", self.old.slice(&item.span))));
    }

    fn restore_marks(&mut self, item: &Item, before: &Marks, after: &Marks) {
        if before.essence == after.essence {
            return;
        }
        let line = self.new.break_at(item.span.start);
        let texts: Vec<_> = before.spans.iter().map(|span| self.old.slice(span)).collect();
        let mut present = after.spans.iter();
        if !texts.is_empty() {
            self.list.push(match present.next() {
                Some(first) => (first.clone(), texts.join(&line)),
                None => (item.span.start..item.span.start, texts.join(&line) + &line),
            });
        }
        present.for_each(|span| self.remove(span));
    }

    fn apply(mut self) -> Option<String> {
        // At one place, insertions come first, and then the widest replacement.
        self.list.sort_by_key(|(span, _)| (span.start, !span.is_empty(), usize::MAX - span.end));
        let (mut merged, mut done) = (String::new(), 0);
        for (span, text) in &self.list {
            // An edit inside text that is already replaced has nothing left to do.
            if span.start >= done {
                merged.extend([self.new.slice(&(done..span.start)), text]);
                done = span.end;
            }
        }
        (!self.list.is_empty()).then(|| merged + self.new.slice(&(done..self.new.source.len())))
    }
}
