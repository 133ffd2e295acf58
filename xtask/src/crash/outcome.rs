//! What a command changed, in a form that is the same for two runs of it.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use super::tree::{Content, Tree};

/// Puts `#` for each run of numbers, times and ids.
pub(super) fn mask(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let varies = word.bytes().any(|byte| byte.is_ascii_digit())
            || (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_hexdigit()));
        if !varies {
            // A temporary name may happen to have no digit.
            let is_temporary = masked.ends_with('.') && word.len() == 9 && word.starts_with("tmp");
            masked.push_str(if is_temporary { "#" } else { word });
        } else if masked.ends_with("#.") {
            masked.pop();
        } else {
            masked.push('#');
        }
        masked.push_str(&piece[word.len()..]);
    }
    masked
}

/// The masked lines of a text. They are sorted, since their order may follow random ids.
pub(super) fn lines(text: &str) -> Vec<String> {
    let mut lines: Vec<_> =
        mask(text).split('\n').map(|it| it.trim_end_matches(',').into()).collect();
    lines.sort_unstable();
    lines
}

/// Each file that differs from the start, with its lines unless it has gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Outcome(Vec<(String, Option<Vec<String>>)>);

/// Makes outcomes, and remembers the lines of each content: most come up again at every cut.
#[derive(Default)]
pub(super) struct Lens(HashMap<loopgate_core::Digest, Vec<String>>);

impl Lens {
    pub(super) fn outcome(
        &mut self,
        old: &Tree,
        new: &Tree,
        counts: impl Fn(&str) -> bool,
    ) -> Outcome {
        let mut files = Vec::new();
        for path in old.differences(new).into_iter().filter(|path| counts(path)) {
            let content = match (old.content(path), new.content(path)) {
                (None | Some(Content::Folder), None | Some(Content::Folder)) => continue,
                (_, None | Some(Content::Folder)) => None,
                (_, Some(Content::Link(target))) => Some(lines(target)),
                (_, Some(Content::File(bytes))) => {
                    let known = self.0.entry(loopgate_core::Digest::of(bytes));
                    Some(known.or_insert_with(|| lines(&String::from_utf8_lossy(bytes))).clone())
                }
            };
            files.push((mask(path), content));
        }
        files.sort_unstable();
        Outcome(files)
    }
}

impl Outcome {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn without(mut self, masked_paths: &BTreeSet<String>) -> Self {
        self.0.retain(|(path, _)| !masked_paths.contains(path));
        self
    }

    /// Says how this differs from `expected`, a file on each line.
    pub(super) fn unlike(&self, expected: &Self) -> String {
        let (extra, mut missing) = (surplus(&self.0, &expected.0), surplus(&expected.0, &self.0));
        let mut text = String::new();
        for (path, found) in extra {
            let twin = missing.iter().position(|(other, _)| other == path);
            let _ = match (found, twin.map(|position| &missing.remove(position).1)) {
                (Some(found), Some(Some(wanted))) => {
                    write!(text, "\n  {path} {}", contrast(found, wanted))
                }
                (Some(_), _) => write!(text, "\n  {path} was written"),
                (None, _) => write!(text, "\n  {path} has gone"),
            };
        }
        missing.iter().fold(text, |text, (path, _)| format!("{text}\n  {path} is as before"))
    }
}

/// Says how two lists of lines differ.
pub(super) fn contrast(found: &[String], wanted: &[String]) -> String {
    let [has, lacks] = [surplus(found, wanted), surplus(wanted, found)].map(|lines| {
        let some: Vec<_> =
            lines.iter().take(4).map(|line| format!("{:.200}", line.trim())).collect();
        format!("{some:?}")
    });
    format!("has {has} and lacks {lacks}")
}

fn surplus<'a, T: PartialEq>(items: &'a [T], others: &[T]) -> Vec<&'a T> {
    let mut left: Vec<_> = items.iter().collect();
    for other in others {
        left.iter().position(|item| *item == other).map(|position| left.remove(position));
    }
    left
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_runs_look_alike_but_a_torn_file_does_not() {
        let one =
            r#"{"at": "2027-01-02T15:46:30.9Z", "id": "beef-12", "took": 3, "state": "done"}"#;
        let two =
            r#"{"at": "2031-11-22T01:00:00Z", "id": "9c0d-ab", "took": 0.5, "state": "done"}"#;
        assert_eq!(lines(one), lines(two));
        assert_ne!(lines(one), lines(&one.replace("done", "active")));
        assert_ne!(lines(one), lines(&one[..one.len() - 1]));
    }
}
