//! The gate before the archive.

use loopgate_change::Result;
use loopgate_core::text;
use loopgate_papers::quote;

use super::Stage;
use super::facts::Facts;
use super::position::Position;
use crate::Goal;
use crate::proofs::Verification;

impl Goal {
    /// Syncs, and says what keeps the goal out of the archive.
    pub fn finalize_obstacles(&mut self) -> Result<Vec<String>> {
        let (facts, position) = self.synced()?;
        self.obstacles_in(&facts, position)
    }

    pub(super) fn obstacles_in(&self, facts: &Facts, position: Position) -> Result<Vec<String>> {
        // Syncing leaves `review.md` in step with the final review, so it is not read.
        let failures = self.checks_of(facts)?.due_failures(facts);
        // Checks that fail for one cause share a line.
        let same_cause = failures.chunk_by(|a, b| a.message == b.message);
        let mut obstacles: Vec<_> = same_cause
            .map(|checks| {
                let names = text::listed(checks.iter().map(|check| &check.name));
                format!("{names}: {}", checks[0].message)
            })
            .collect();
        if let Some(graph) = facts.graph.as_deref() {
            if !facts.is_implemented() {
                let (accepted, total) = (facts.reconciled.accepted, facts.reconciled.total);
                obstacles.push(format!(
                    "task-graph.json.status: {accepted} of {total} tasks are done and approved; \
                     the final review and the verification come after them"
                ));
            }
            obstacles.extend(self.documentation_obstacles(graph)?);
        }
        if position.stage == Stage::ReadyToFinish {
            // At any other stage these only echo it, and no hand edit would help.
            obstacles.extend(self.desk.progress_obstacles()?);
        } else {
            // Once the tasks are done, a failing check says how to go on.
            let is_unexplained = obstacles.is_empty()
                || !facts.is_implemented()
                || position.stage == Stage::NeedsDecision;
            if is_unexplained && !obstacles.iter().any(|it| it.ends_with(position.next.as_str())) {
                obstacles.insert(0, position.next);
            }
        }
        obstacles.extend(self.desk.gate_obstacles()?);
        Ok(obstacles)
    }

    /// Which evidence the engine saw for itself, and which it was only told of.
    pub fn evidence_notes(&self) -> Result<Vec<String>> {
        Ok(self.notes_on(&self.verification()?))
    }

    /// Names the reviews that are not independent. Damage to the loop's state must not hide the rest.
    pub(super) fn own_review_note(&self) -> Option<String> {
        let own = match self.loop_state() {
            Ok(state) => text::listed(state.self_reviews),
            Err(cause) => return Some(format!("Who made the reviews is not known: {cause}")),
        };
        (!own.is_empty())
            .then(|| format!("These reviews were made by the worker whose work they judge: {own}."))
    }

    pub(super) fn notes_on(&self, verification: &Verification) -> Vec<String> {
        let Some(last) = &verification.last else {
            let mut notes = vec!["No verification is recorded.".to_owned()];
            notes.extend(self.own_review_note());
            return notes;
        };
        let run = format!(
            "The last verification, `{}` ({}{}),",
            last.command,
            last.status,
            last.reported_cause()
        );
        let mut notes = vec![if last.is_engine_run() {
            format!("{run} was run by ospec.")
        } else {
            let verify =
                format!("{} --command {}", self.command("execute verify"), quote(&last.command));
            format!("{run} is only reported; `{verify} --execute --with-tasks` has ospec run it.")
        }];
        if !verification.unmet.is_empty() {
            notes.push(format!(
                "These requirements are open: {}.",
                text::listed(&verification.unmet)
            ));
        }
        let reported = text::listed(&verification.only_reported);
        if !reported.is_empty() {
            notes.push(format!("These requirements are only reported to be met: {reported}."));
        }
        notes.extend(self.own_review_note());
        notes.push(
            "Worker reports, reviews, and any TDD and debug evidence are only reported.".to_owned(),
        );
        notes
    }
}
