//! The variables whose values are known without running anything.

use std::collections::BTreeMap;

use super::command::{Command, assignment};

/// A longer value is forgotten, so that `a=$a$a` cannot grow without bound.
const MAX_VALUE_BYTES: usize = 1024;

pub(super) struct Variables {
    values: BTreeMap<String, String>,
    /// Where the line starts.
    start: Option<String>,
}

impl Variables {
    pub(super) fn new(known: &[(&str, &str)]) -> Self {
        let values: BTreeMap<_, _> =
            known.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self { start: values.get("PWD").cloned(), values }
    }

    /// Keeps `PWD` in step with the line's `cd`s.
    pub(super) fn enter(&mut self, folder: &str) {
        if let Some(start) = &self.start {
            self.values.insert("PWD".to_owned(), super::effect::join(start, folder));
        }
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
                self.values.insert(name, "/tmp/tmp.XXXXXXXXXX".to_owned());
            } else if value.len() > MAX_VALUE_BYTES || value.contains(['(', '`']) {
                self.values.remove(&name);
            } else {
                self.values.insert(name, value);
            }
        }
    }

    /// Fills in `~`, `$NAME` and `${NAME}` where the value is known.
    pub(super) fn expand(&self, word: &str) -> String {
        let from_home =
            word.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let word = from_home.map_or_else(|| word.to_owned(), |rest| format!("$HOME{rest}"));
        let word = word.replace("$(pwd)", "${PWD}").replace("`pwd`", "${PWD}");
        let mut pieces = word.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or(piece.split_at(end.unwrap_or(piece.len())));
            match self.values.get(name) {
                Some(value) => expanded.extend([value, rest]),
                None => expanded.extend(["$", piece]),
            }
        }
        expanded
    }
}
