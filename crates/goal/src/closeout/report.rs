//! The advisory files, which no gate reads: each is a JSON file with a page beside it.

use loopgate_change::Result;
use loopgate_core::json::Unknown;
use serde::Serialize;

use super::Stage;
use crate::Goal;

/// What every advisory file says.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    /// One word, such as `ready` or `blocked`.
    pub status: &'static str,
    /// What stands in the way.
    pub blockers: Vec<String>,
    /// What else is worth knowing.
    pub warnings: Vec<String>,
    /// What to do now.
    pub next_instruction: String,
}

impl Advice {
    pub(super) fn new(status: &'static str, next_instruction: String) -> Self {
        Self { status, blockers: Vec::new(), warnings: Vec::new(), next_instruction }
    }

    /// `ready` with this instruction, unless something blocks.
    pub(super) fn unless(blockers: Vec<String>, next_instruction: String) -> Self {
        match blockers.first().cloned() {
            Some(first) => Self { blockers, ..Self::new("blocked", first) },
            None => Self::new("ready", next_instruction),
        }
    }
}

impl std::fmt::Display for Advice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.status == Stage::Unknown.as_str() {
            writeln!(f, "- Status: tasks await review or repair (stored as `{}`)", self.status)?;
        } else {
            writeln!(f, "- Status: {}", self.status)?;
        }
        let others = self.blockers.iter().filter(|it| **it != self.next_instruction);
        self.warnings.iter().try_for_each(|warning| writeln!(f, "- Note: {warning}"))?;
        writeln!(f, "- Next: {}", self.next_instruction)?;
        others.into_iter().try_for_each(|blocker| writeln!(f, "- Also: {blocker}"))
    }
}

/// A heading and its list, or nothing if the list is empty.
pub(super) fn section(
    title: &str,
    lines: impl IntoIterator<Item = impl std::fmt::Display>,
) -> String {
    let list: String = lines.into_iter().map(|line| format!("- {line}\n")).collect();
    if list.is_empty() { list } else { format!("\n## {title}\n\n{list}") }
}

impl Goal {
    /// Writes `artifacts/agents/<name>.json` and `.md`, unless only the time would change.
    pub(super) fn publish(
        &mut self,
        name: &str,
        advice: &Advice,
        details: &impl Serialize,
        sections: &str,
    ) -> Result<Unknown> {
        let (file, feature) =
            (format!("artifacts/agents/{name}"), self.desk.change.name().to_owned());
        // All of it is derived, so a damaged file is simply replaced.
        let old: Unknown =
            self.desk.read(&format!("{file}.json")).ok().flatten().unwrap_or_default();
        let mut new = old.clone();
        new.set("version", &"1.0");
        new.set("feature", &feature);
        new.set("changePath", &self.desk.change.path());
        new.extend(Unknown::of(advice));
        new.extend(Unknown::of(details));
        if new != old {
            new.set("generatedAt", &self.now());
            self.desk.write(&format!("{file}.json"), &new)?;
        }
        self.desk.write_text(
            &format!("{file}.md"),
            &format!("# {name}: {feature}\n\n{advice}{sections}"),
        )?;
        Ok(new)
    }
}
