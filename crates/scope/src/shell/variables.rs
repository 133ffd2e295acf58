//! The variables whose values are known without running anything.

use std::collections::BTreeMap;

use super::command::{Command, assignment};

/// A longer value is forgotten, so that `a=$a$a` cannot grow without bound.
const MAX_VALUE_BYTES: usize = 1024;

pub(super) struct Variables(BTreeMap<String, String>);

impl Variables {
    pub(super) fn new(known: &[(&str, &str)]) -> Self {
        Self(known.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// Takes in what `command` sets for the rest of the line.
    pub(super) fn learn(&mut self, command: &Command) {
        let set: Vec<_> = match command.program() {
            "" => command.assignments.clone(),
            "export" | "local" | "declare" | "readonly" => {
                command.arguments().iter().filter_map(|word| assignment(word)).collect()
            }
            _ => return,
        };
        for (name, value) in set {
            if value.starts_with("$(mktemp") {
                self.0.insert(name, "/tmp/tmp.XXXXXXXXXX".to_owned());
            } else if value.len() > MAX_VALUE_BYTES || value.contains(['(', '`']) {
                self.0.remove(&name);
            } else {
                self.0.insert(name, value);
            }
        }
    }

    /// Fills in `~`, `$NAME` and `${NAME}` where the value is known.
    pub(super) fn expand(&self, word: &str) -> String {
        let from_home =
            word.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let word = from_home.map_or_else(|| word.to_owned(), |rest| format!("$HOME{rest}"));
        let mut pieces = word.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or(piece.split_at(end.unwrap_or(piece.len())));
            match self.0.get(name) {
                Some(value) => expanded.extend([value, rest]),
                None => expanded.extend(["$", piece]),
            }
        }
        expanded
    }
}
