//! What a report tells a person, in a terminal or in Markdown.

use std::fmt::Display;

use serde::Serialize;

/// The result of a command: JSON for a script, and an outline for a person.
pub trait Report: Serialize {
    /// Its main points.
    fn outline(&self) -> Outline;
}

/// A headline, and labelled facts.
#[derive(Clone, Debug)]
pub struct Outline {
    /// What it is about, and how that stands.
    pub headline: String,
    /// Whether the command did what was asked.
    pub ok: bool,
    /// Labels and values. A value may have several lines.
    pub facts: Vec<(&'static str, String)>,
}

impl Outline {
    pub(crate) fn new(subject: impl Display, state: impl Display, ok: bool) -> Self {
        Self { headline: format!("{subject}: {state}"), ok, facts: Vec::new() }
    }

    pub(crate) fn fact(self, label: &'static str, value: impl Display) -> Self {
        self.each(label, [value])
    }

    /// Blank values are left out.
    pub(crate) fn each(
        mut self,
        label: &'static str,
        values: impl IntoIterator<Item = impl Display>,
    ) -> Self {
        let values = values.into_iter().map(|value| value.to_string().trim_end().to_owned());
        self.facts.extend(values.filter(|value| !value.is_empty()).map(|value| (label, value)));
        self
    }

    /// Values go into code spans and blocks, so that users' text stays text.
    pub(crate) fn markdown(&self) -> String {
        let mut page = format!("# {}\n\n", self.headline);
        for (label, value) in &self.facts {
            let longest = value.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
            page += &if value.contains(['\n', '\r']) {
                let fence = "`".repeat(longest.max(2) + 1);
                format!("\n## {label}\n\n{fence}\n{value}\n{fence}\n\n")
            } else {
                let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
                format!("- {label}: {fence}{gap}{value}{gap}{fence}\n")
            };
        }
        page
    }
}
