//! The variables whose values are known without running anything.

use std::collections::BTreeMap;

use super::command::{Command, assignment};

/// A longer value is forgotten, so that `a=$a$a` cannot grow without bound.
const MAX_VALUE_BYTES: usize = 1024;

pub(super) struct Variables {
    values: BTreeMap<String, String>,
    /// Where the line starts.
    start: Option<String>,
    /// Where it is now, from there.
    folder: String,
}

impl Variables {
    pub(super) fn new(known: &[(&str, &str)]) -> Self {
        let known = [("IFS", " ")].iter().chain(known);
        let values: BTreeMap<_, _> =
            known.map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self { start: values.get("PWD").cloned(), values, folder: String::new() }
    }

    /// Keeps `PWD` in step with the line's `cd`s.
    pub(super) fn enter(&mut self, folder: &str) {
        if let Some(start) = self.start.as_ref().filter(|_| self.folder != folder) {
            folder.clone_into(&mut self.folder);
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

    /// What `$NAME`, `${NAME}` or `$(pwd)` stands for, if that is known.
    pub(super) fn value(&self, expansion: &str) -> Option<&str> {
        let name = match expansion {
            "$(pwd)" | "`pwd`" => "PWD",
            _ => expansion.strip_prefix('$')?,
        };
        let braced = name.strip_prefix('{').and_then(|name| name.strip_suffix('}'));
        self.values.get(braced.unwrap_or(name)).map(String::as_str)
    }
}
