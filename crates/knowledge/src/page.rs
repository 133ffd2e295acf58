//! The layout that all records' Markdown shares.

use std::fmt::Display;

/// A heading, a list of facts, then sections. What is empty is left out.
pub(crate) struct Page(String);

impl Page {
    pub(crate) fn new(id: &str, title: &str, status: &str, date: &str) -> Self {
        let title = title.replace(['\r', '\n'], " ");
        Self(format!("# {id} · {title}\n\n")).fact("status", status).fact("date", date)
    }

    pub(crate) fn fact(self, name: &str, value: &str) -> Self {
        if value.is_empty() { self } else { Self(format!("{}- {name}: {value}\n", self.0)) }
    }

    pub(crate) fn section(self, heading: &str, body: &str) -> Self {
        if body.is_empty() { self } else { Self(format!("{}\n## {heading}\n\n{body}\n", self.0)) }
    }

    pub(crate) fn list(self, heading: &str, items: impl IntoIterator<Item = impl Display>) -> Self {
        let lines: Vec<_> = items.into_iter().map(|item| format!("- {item}")).collect();
        self.section(heading, &lines.join("\n"))
    }

    pub(crate) fn into_text(self) -> String {
        self.0
    }
}
