//! The checks of `ospec verify`. Each failure says what clears it, since a verifier acts on it.

use loopgate_change::{Check, Level, Result};
use loopgate_core::text;
use loopgate_papers::{TaskGraph, quote};

use super::facts::Facts;
use super::{DESIGN, FINAL_REVIEW, GRAPH, PLAN, PROPOSAL};
use crate::proofs::VerificationStatus;
use crate::{Goal, Scope};

/// From when a check can be expected to pass.
#[derive(Clone, Copy)]
enum Due {
    Always,
    AfterTasks,
    AfterFinalReview,
}

#[derive(Default)]
pub(super) struct Checks(Vec<(Check, Due)>);

impl Checks {
    fn add(&mut self, name: impl Into<String>, fine: &str, failure: Option<String>) {
        self.add_due(Due::Always, name, fine, failure);
    }

    fn add_due(&mut self, due: Due, name: impl Into<String>, fine: &str, failure: Option<String>) {
        self.0.push((Check::unless(name, failure, fine), due));
    }

    fn extend(&mut self, checks: impl IntoIterator<Item = Check>) {
        self.0.extend(checks.into_iter().map(|check| (check, Due::Always)));
    }

    /// The failures that do not just wait for the tasks or the final review.
    pub(super) fn due_failures(self, facts: &Facts) -> Vec<Check> {
        let are_tasks_done = facts.is_implemented();
        let is_due = |due| match due {
            Due::Always => true,
            Due::AfterTasks => are_tasks_done,
            Due::AfterFinalReview => are_tasks_done && facts.final_review.decision.is_approved(),
        };
        let failures = self.0.into_iter().filter(|(it, due)| it.has_failed() && is_due(*due));
        failures.map(|(check, _)| check).collect()
    }
}

impl Goal {
    /// Syncs, and then makes every check of `ospec verify`.
    pub fn checks(&mut self) -> Result<Vec<Check>> {
        let (facts, _) = self.synced()?;
        let mut checks: Vec<_> = self.checks_of(&facts)?.0.into_iter().map(|it| it.0).collect();
        // What `finalize` would go on to refuse, or to remark on.
        if let Some(open) = self.desk.unticked_in(PROPOSAL) {
            let message = format!("{open}; `ospec finalize` needs each ticked");
            checks.push(Check::new("proposal.md.checklist", Level::Warn, message));
        }
        if let Some(note) = self.own_review_note() {
            checks.push(Check::new("goal.review_independence", Level::Warn, note));
        }
        Ok(checks)
    }

    pub(super) fn checks_of(&self, facts: &Facts) -> Result<Checks> {
        let mut checks = Checks::default();
        checks.extend(self.desk.classic_checks()?);
        let drift = facts.reconciled.is_blocked.then(|| self.projection_remedy(facts));
        checks.add("goal.progress_projection", "tasks.md agrees with the graph", drift);
        // A proposal that cannot be read has failed a check already.
        let steps = self.desk.activated_steps().unwrap_or_default();
        for file in [DESIGN, PLAN] {
            checks.extend([self.desk.presence_check(file)?]);
            checks.extend(self.desk.document_checks(
                file,
                &["feature", "created", "optional_steps"],
                &steps,
            ));
        }
        checks.extend([self.desk.presence_check(GRAPH)?]);
        if let Some(graph) = &facts.graph {
            let listed = graph.optional_steps();
            let missing = text::listed(steps.iter().filter(|step| !listed.contains(step)));
            let failure = (!missing.is_empty())
                .then(|| format!("add to optional_steps in {GRAPH}: {missing}"));
            checks.add("task-graph.json.optional_steps", "every activated step is listed", failure);
            self.check_graph(facts, graph, &mut checks)?;
        }
        checks.add("goal.planning_preflight", "both are current", self.preflight_obstacle()?);

        let review = &facts.final_review;
        let remedy = self.review_remedy(None, review)?;
        let is_missing = !self.desk.exists(FINAL_REVIEW)?;
        let failure = (is_missing || !review.decision.is_approved()).then(|| remedy.clone());
        checks.add_due(Due::AfterTasks, "final-review.md.decision", "it approves", failure);
        let failure = (is_missing || review.void_because.is_some()).then_some(remedy);
        checks.add_due(
            Due::AfterTasks,
            "goal.final_review.freshness",
            "nothing has voided it",
            failure,
        );

        let failure = "it follows the tasks and the final review; finish those first";
        let failure = (!facts.workers().are_done()).then(|| failure.to_owned());
        checks.add_due(
            Due::AfterFinalReview,
            "worker-status.md",
            "all four roles are done",
            failure,
        );
        self.check_verification(facts, &mut checks)?;

        checks.add("goal.tdd_evidence", "none ends badly", facts.side.tdd.clone());
        checks.add("goal.debug_evidence", "none ends badly", facts.side.debug.clone());
        Ok(checks)
    }

    fn check_graph(&self, facts: &Facts, graph: &TaskGraph, checks: &mut Checks) -> Result<()> {
        let flaws = graph.flaws().into_iter().map(|flaw| flaw.message);
        let problems = text::listed(flaws.chain(graph.form_problems()));
        let failure = (!problems.is_empty()).then(|| format!("correct {GRAPH}: {problems}"));
        checks.add("task-graph.json.tasks", "it is well formed", failure);

        let (accepted, total) = (facts.reconciled.accepted, facts.reconciled.total);
        let then = self.tick_or("execute next")?;
        let failure = format!("{accepted} of {total} tasks are done and approved; run `{then}`");
        checks.add_due(
            Due::AfterTasks,
            "task-graph.json.status",
            "it is completed",
            (!facts.is_implemented()).then_some(failure),
        );

        for (index, task) in
            graph.tasks().iter().enumerate().filter(|(_, task)| task.status.is_done())
        {
            // Reconciling has just recomputed each decision, so only a failure needs its cause.
            let failure = match task.review.filter(|decision| !decision.is_approved()) {
                Some(_) => {
                    let standing = self.standing(&Scope::Task(index))?;
                    Some(self.review_remedy(Some(task.id.as_str()), &standing)?)
                }
                None => None,
            };
            checks.add_due(
                Due::AfterTasks,
                format!("goal.task_review.{}.freshness", task.id),
                "it holds",
                failure,
            );
        }
        Ok(())
    }

    fn check_verification(&self, facts: &Facts, checks: &mut Checks) -> Result<()> {
        let tests = if self.has_loop()? {
            self.config()?.stop_conditions.test_commands
        } else {
            Vec::new()
        };
        let tests =
            if tests.is_empty() { "COMMAND".to_owned() } else { quote(&tests.join(" && ")) };
        let run =
            format!("{} --command {tests} --execute --with-tasks", self.command("execute verify"));
        let verification = &facts.verification;
        let failure = match &verification.last {
            None => Some(format!("none is recorded; run `{run}`")),
            Some(last) if last.status == VerificationStatus::Passed => None,
            Some(last) => Some(format!(
                "the last run is {}; once its cause is cleared, run `{run}`",
                last.status
            )),
        };
        let has_passed = failure.is_none();
        checks.add_due(
            Due::AfterFinalReview,
            "goal.verification_evidence",
            "the last run passed",
            failure,
        );
        if has_passed {
            let failure =
                format!("the pass does not count for the present files and commit; run `{run}`");
            let failure = (!verification.is_fresh_pass).then_some(failure);
            checks.add_due(
                Due::AfterFinalReview,
                "goal.verification_evidence.freshness",
                "nothing changed after it",
                failure,
            );
        }
        let flags: String =
            verification.unmet.iter().map(|id| format!(" --satisfies {}", quote(id))).collect();
        let unmet = text::listed(&verification.unmet);
        let failure = format!(
            "no fresh pass satisfies {unmet}; once the command covers it, or a manual one is seen to hold, run `{run}{flags}`"
        );
        checks.add_due(
            Due::AfterFinalReview,
            "goal.verification_requirements",
            "all are met",
            (!flags.is_empty()).then_some(failure),
        );
        Ok(())
    }
}
