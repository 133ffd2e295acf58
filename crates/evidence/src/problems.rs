//! Gathers what is wrong with a file, in sentences that say what to write.

use std::collections::BTreeSet;

use loopgate_core::text::{head, listed};

use crate::member::{List, Part, Rows, Text};

/// Past this many, problems are only counted.
const MAX_PROBLEMS: usize = 200;

/// How much of a worker's or a user's text a problem repeats.
const MAX_QUOTED_CHARS: usize = 300;

/// `text` between quotes, on one line and shortened.
pub(crate) fn quoted(text: &str) -> String {
    let shown = head(text, MAX_QUOTED_CHARS);
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

pub(crate) struct Problems {
    file: &'static str,
    found: Vec<String>,
    unlisted: usize,
}

impl Problems {
    pub(crate) fn of(file: &'static str) -> Self {
        Self { file, found: Vec::new(), unlisted: 0 }
    }

    pub(crate) fn add(&mut self, sentence: impl AsRef<str>) {
        self.add_about(self.file, sentence.as_ref());
    }

    pub(crate) fn add_about(&mut self, file: &str, sentence: &str) {
        if self.found.len() < MAX_PROBLEMS {
            self.found.push(format!("{file}: {sentence}"));
        } else {
            self.unlisted += 1;
        }
    }

    /// Each of `members` of the object at `place` must say something.
    pub(crate) fn filled(&mut self, place: &str, members: &[(&str, &Text)]) {
        let dot = if place.is_empty() { "" } else { "." };
        for (name, _) in members.iter().filter(|(_, text)| text.is_empty()) {
            self.add(format!("fill in `{place}{dot}{name}`"));
        }
    }

    pub(crate) fn exactly(&mut self, place: &str, text: &Text, expected: &str) {
        if *text != Text::new(expected) {
            self.add(format!("set `{place}` to {}{}", quoted(expected), instead_of(text)));
        }
    }

    pub(crate) fn one_of(&mut self, place: &str, text: &Text, words: &[&str]) {
        if !text.is_any(words) {
            self.add(format!("set `{place}` to one of {}{}", listed(words), instead_of(text)));
        }
    }

    /// A list that may be left out.
    pub(crate) fn optional<T>(&mut self, place: &str, list: &List<T>) {
        if matches!(list, List::Misshapen) {
            self.add(format!("write `{place}` as a list"));
        }
    }

    /// A list that must be there, even if it is empty.
    pub(crate) fn stated<T>(&mut self, place: &str, list: &List<T>) {
        if !matches!(list, List::Of(_)) {
            self.add(format!("write `{place}` as a list, or [] if there are none"));
        }
    }

    /// A list with something in it.
    pub(crate) fn some<T>(&mut self, place: &str, list: &List<T>, item: &str) {
        if list.is_empty() {
            self.add(format!("write `{place}` as a list with at least one {item}"));
        }
    }

    /// Each row must have all of its `members` filled in.
    pub(crate) fn complete<T, const N: usize>(
        &mut self,
        place: &str,
        rows: &Rows<T>,
        members: impl Fn(&T) -> [(&'static str, &Text); N],
    ) {
        for (at, Part(row)) in rows.numbered() {
            self.filled(&format!("{place}[{at}]"), &members(row));
        }
    }

    /// The list must name all that is `owed`.
    pub(crate) fn checked(&mut self, place: &str, list: &List<Text>, owed: &[String]) {
        let named: BTreeSet<_> = list.iter().collect();
        for name in Text::distinct(owed).filter(|name| !named.contains(name)) {
            self.add(format!("check {}, then add it to the list `{place}`", quoted(&name)));
        }
    }

    pub(crate) fn finish(mut self) -> Vec<String> {
        if self.unlisted > 0 {
            let (file, more) = (self.file, self.unlisted);
            self.found
                .push(format!("{file}: {more} more, past the limit of {MAX_PROBLEMS} problems"));
        }
        self.found
    }
}

fn instead_of(text: &Text) -> String {
    if text.is_empty() { String::new() } else { format!(", not {}", quoted(text)) }
}
