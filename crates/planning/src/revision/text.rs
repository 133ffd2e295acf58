//! The text of a revision: the standing request, and then notes that hold for one round.

use std::collections::BTreeSet;

use loopgate_core::TaskId;

use super::{Demand, StrategyDiff};
use crate::RiskLevel;

/// Starts the notes. Each round replaces them, so the text does not nest.
const NOTES: &str = "\n\n## Notes for this round\n";

/// What a person may choose for the next round.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    /// Its title.
    pub title: Option<String>,
    /// Its text, in place of the generated one.
    pub body: Option<String>,
    /// What is to be done differently.
    pub strategy: Option<String>,
}

/// Everything that goes into the text of a revision.
#[derive(Clone, Copy, Debug)]
pub struct Wording<'a> {
    /// The task that is revised.
    pub source: &'a TaskId,
    /// That task's text.
    pub source_body: &'a str,
    /// What was added to the request since it was first made.
    pub amendments: &'a [String],
    /// What the round must put right.
    pub demand: &'a Demand,
    /// What a person chose.
    pub wishes: &'a Wishes,
}

impl Wording<'_> {
    /// The text of the new task.
    pub fn body(&self) -> String {
        let Some(chosen) = &self.wishes.body else { return self.generated() };
        let (request, notes) = split(chosen);
        let mut notes = notes.to_owned();
        if let Some(strategy) = self.strategy().filter(|strategy| !chosen.contains(strategy)) {
            notes += &strategy_note(strategy);
        }
        join(&amended(request, self.amendments.iter().map(String::as_str)), &notes)
    }

    /// The source's level, or a higher one if words that a person added call for it.
    pub fn risk(&self, source: RiskLevel) -> RiskLevel {
        let chosen = self.wishes.title.as_deref().into_iter().chain(self.strategy());
        let added = chosen.chain(self.additions()).chain(self.edited_lines());
        added.map(|text| RiskLevel::infer(text).0).fold(source, Ord::max)
    }

    /// Holds the text against the goals. A chosen text can state a strategy by using that word.
    pub fn diff(&self) -> StrategyDiff {
        let edited = self.edited_lines().into_iter();
        let stated = edited.filter(|line| line.to_lowercase().contains("strategy"));
        let strategy: Vec<_> = stated.chain(self.strategy()).collect();
        StrategyDiff::new(&self.demand.goals, &self.body(), &strategy.join("\n"))
    }

    /// The strategy, unless it is blank.
    pub fn strategy(&self) -> Option<&str> {
        self.wishes.strategy.as_deref().map(str::trim).filter(|strategy| !strategy.is_empty())
    }

    /// A reviewer's comment binds all later rounds, just as an amendment does.
    fn additions(&self) -> impl Iterator<Item = &str> {
        self.amendments.iter().map(String::as_str).chain(self.demand.comments())
    }

    /// A saved plan hands back the generated text, of which only the edits are a person's.
    fn edited_lines(&self) -> Vec<&str> {
        let generated = self.generated();
        let ours: BTreeSet<_> = generated.lines().map(str::trim).collect();
        let chosen = self.wishes.body.iter().flat_map(|body| body.lines());
        chosen.filter(|line| !ours.contains(line.trim())).collect()
    }

    fn generated(&self) -> String {
        let mut notes = format!("\nThe task {} fell short. Put this right:\n\n", self.source);
        for goal in &self.demand.goals {
            notes += &format!("- {}\n", goal.check);
            let fix = goal.suggested_fix.as_ref();
            let steps = goal.next_development_goals.iter().filter(|step| Some(*step) != fix);
            let details = goal.evidence.iter().chain(fix).chain(steps);
            for line in details.flat_map(|text| text.lines()) {
                // A check's output may hold a character that no task can.
                notes += &format!("  {}\n", line.replace('\0', ""));
            }
        }
        notes += &format!(
            "\nDo not repeat the last attempt: find another diagnosis, tactic or proof. \
             Report in a new checkpoint, such as {}.\n",
            self.demand.next_checkpoint()
        );
        notes.extend(self.strategy().map(strategy_note));
        join(&amended(split(self.source_body).0, self.additions()), &notes)
    }
}

fn split(body: &str) -> (&str, &str) {
    body.split_once(NOTES).unwrap_or((body, ""))
}

fn join(request: &str, notes: &str) -> String {
    if notes.is_empty() { request.into() } else { [request, NOTES, notes.trim_end()].concat() }
}

fn strategy_note(strategy: &str) -> String {
    format!("\nApproach for this round:\n{strategy}\n")
}

fn amended<'a>(request: &str, additions: impl Iterator<Item = &'a str>) -> String {
    let mut request = request.to_owned();
    for addition in additions {
        let paragraph = format!("\n\nAlso required: {}", addition.trim());
        if !format!("{request}\n").contains(&format!("{paragraph}\n")) {
            request += &paragraph;
        }
    }
    request
}
