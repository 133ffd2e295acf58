//! The stage that the facts put a goal at, and what to do there.

use loopgate_change::Result;
use loopgate_core::{json::Unknown, text};
use loopgate_papers::{Task, TaskGraph, TaskStatus, checklist, has_draft_marker, quote};

use super::facts::Facts;
use super::{Advice, DESIGN, GRAPH, PLAN, PROPOSAL, Stage, VERIFICATION};
use crate::proofs::decision_obstacle;
use crate::{Goal, Standing};

/// A stage, and the sentence that says how to get past it.
pub(super) struct Position {
    pub stage: Stage,
    pub next: String,
}

fn at(stage: Stage, next: String) -> Result<Position> {
    Ok(Position { stage, next })
}

impl Position {
    pub(super) fn advice(&self, facts: &Facts) -> Advice {
        let mut advice = Advice::new(self.stage.as_str(), self.next.clone());
        advice.blockers.extend(self.stage.blocked_by().map(|_| self.next.clone()));
        if facts.reconciled.is_blocked {
            advice.blockers.extend(facts.reconciled.issues.iter().cloned());
        }
        advice.warnings.clone_from(&facts.reconciled.notes);
        let lapse = facts.final_review.void_because.iter().filter(|_| facts.is_implemented());
        advice
            .warnings
            .extend(lapse.map(|cause| format!("The final review does not count: {cause}")));
        advice
    }
}

impl Goal {
    /// The text of each unticked box in a document.
    pub(super) fn open_boxes(&self, file: &str) -> Result<Vec<String>> {
        let items = checklist::items(&self.desk.text(file)?.unwrap_or_default());
        Ok(items.into_iter().filter(|item| !item.is_ticked).map(|item| item.text).collect())
    }

    pub(super) fn position(&self, facts: &Facts) -> Result<Position> {
        // Once work has begun, a word in a document must not send the goal back.
        let has_begun = facts.tasks().iter().any(|task| task.status != TaskStatus::Pending);
        for (file, stage, then) in [
            (PROPOSAL, Stage::NeedsProposal, self.command("execute next")),
            (DESIGN, Stage::NeedsDesign, self.command("execute preflight") + " --stage design"),
            (PLAN, Stage::NeedsPlan, self.command("execute preflight") + " --stage plan"),
        ] {
            let text = self.desk.text(file)?.unwrap_or_default();
            let is_open =
                file != PROPOSAL && checklist::items(&text).iter().any(|it| !it.is_ticked);
            if text.trim().is_empty() || !has_begun && (is_open || has_draft_marker(&text)) {
                let boxes = if is_open { " and every box ticked" } else { "" };
                return at(
                    stage,
                    format!("Write {file}, with no draft marker{boxes}; then run `{then}`."),
                );
            }
        }
        let is_draft = |task: &Task| has_draft_marker(&task.expected_result);
        let is_written = |graph: &&TaskGraph| has_begun || !graph.tasks().iter().all(is_draft);
        let Some(graph) = facts.graph.as_deref().filter(is_written) else {
            let then = self.command("execute workspace");
            let next =
                format!("Write {GRAPH}, and a line for each task in tasks.md; then run `{then}`.");
            return at(Stage::NeedsTaskGraph, next);
        };
        let flaws = graph.flaws();
        if !flaws.is_empty() {
            let flaws = text::listed(flaws.iter().map(|flaw| &flaw.message));
            return at(Stage::Blocked, format!("Correct {GRAPH}: {flaws}."));
        }
        if let Some(obstacle) = decision_obstacle(&self.desk)? {
            return at(Stage::NeedsDecision, obstacle);
        }
        let mut position =
            if facts.is_implemented() { self.closing(facts)? } else { self.working(facts)? };
        // These hold up every tick, though they have no stage of their own.
        if facts.reconciled.is_blocked {
            position.next = self.projection_remedy(facts);
        } else if let Some(obstacle) = self.preflight_obstacle()? {
            position.next = obstacle;
        }
        Ok(position)
    }

    pub(super) fn projection_remedy(&self, facts: &Facts) -> String {
        let (issues, sync) = (facts.reconciled.issues.join("; "), self.command("execute sync"));
        format!("Correct tasks.md ({issues}), then run `{sync}`.")
    }

    fn working(&self, facts: &Facts) -> Result<Position> {
        if let Some(obstacle) = self.workspace_obstacle()? {
            let report: Option<Unknown> =
                self.desk.read("artifacts/agents/workspace-status.json")?;
            let status = report.and_then(|report| report.get::<String>("status").ok().flatten());
            let is_dirty = status.as_deref() == Some("needs_isolation");
            return at(
                if is_dirty { Stage::Blocked } else { Stage::NeedsWorkspaceCheck },
                obstacle,
            );
        }
        let (schedule, tasks) = (self.schedule()?, facts.tasks());
        let ids = |indexes: &[usize]| text::listed(indexes.iter().map(|index| &tasks[*index].id));
        if !schedule.running.is_empty() {
            let (running, then) = (ids(&schedule.running), self.tick_or("execute launch")?);
            let is_open = !self.open_dispatches()?.is_empty();
            let stage = if is_open { Stage::ReadyToLaunch } else { Stage::NeedsWorkerCompletion };
            return at(stage, format!("Work is out for {running}; follow it with `{then}`."));
        }
        if !schedule.dispatchable.is_empty() {
            let (ready, then) = (ids(&schedule.dispatchable), self.tick_or("execute dispatch")?);
            return at(Stage::ReadyToDispatch, format!("Run `{then}` to go on with {ready}."));
        }
        let is_stuck =
            |task: &&Task| matches!(task.status, TaskStatus::Blocked | TaskStatus::NeedsContext);
        if let Some(Task { id, status, .. }) = tasks.iter().find(is_stuck) {
            let retry = format!("{} --task {}", self.command("execute retry"), quote(id));
            return at(
                Stage::Blocked,
                format!("{id} is {status}; clear its blocker, then run `{retry}`."),
            );
        }
        let due = tasks.iter().find(|task| task.status.is_done() && !task.is_accepted());
        let then = self.review_command(due.map(|task| task.id.as_str()))?;
        at(Stage::Unknown, format!("Finished tasks await review or repair; run `{then}`."))
    }

    fn closing(&self, facts: &Facts) -> Result<Position> {
        if !facts.final_review.decision.is_approved() {
            return at(Stage::NeedsReview, self.review_remedy(None, &facts.final_review)?);
        }
        if !facts.is_verified() {
            let then = if self.has_loop()? {
                self.tick_or("")?
            } else {
                self.command("execute verify") + " --command COMMAND --execute --with-tasks"
            };
            let lack = if facts.verification.is_fresh_pass {
                format!("No pass satisfies {}", text::listed(&facts.verification.unmet))
            } else {
                "No pass counts for the present files and commit".to_owned()
            };
            return at(Stage::NeedsVerification, format!("{lack}; run `{then}`."));
        }
        if !self.open_boxes(VERIFICATION)?.is_empty() {
            return at(Stage::NeedsVerification, self.closing_advice());
        }
        if let Some(failure) = facts.side.tdd.as_ref().or(facts.side.debug.as_ref()) {
            return at(Stage::Blocked, failure.clone());
        }
        if self.desk.unticked_in(PROPOSAL).is_some() {
            return at(Stage::ReadyToFinish, self.closing_advice());
        }
        let finalize = self.command("finalize");
        at(Stage::ReadyToFinish, format!("Run `{finalize}`; commit only after that."))
    }

    /// What is left once a goal is verified.
    pub(crate) fn closing_advice(&self) -> String {
        format!(
            "Tick the boxes of {PROPOSAL} and {VERIFICATION} that hold, and run `{}`. Commit only after that.",
            self.command("finalize")
        )
    }

    /// Why the review of `task`, or else the final one, does not approve, and how to get one that does.
    pub(super) fn review_remedy(&self, task: Option<&str>, standing: &Standing) -> Result<String> {
        let name = if task.is_some() { "Its review" } else { "The final review" };
        let then = self.review_command(task)?;
        Ok(match &standing.void_because {
            Some(cause) => format!("{name} does not count ({cause}); run `{then}` for a new one."),
            None => format!("{name} is {}; run `{then}` to take it further.", standing.decision),
        })
    }
}
