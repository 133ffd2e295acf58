//! `execute route`, `handoff`, `finish` and `feedback`: plans that are written down and never carried out.

use loopgate_change::Result;
use loopgate_core::json::Unknown;
use loopgate_harness::Target;
use loopgate_papers::{Decision, quote};

use super::report::section;
use super::{Advice, DESIGN, FINAL_REVIEW, GRAPH, PLAN, PROPOSAL, TASKS};
use crate::Goal;

impl Goal {
    /// Writes `workflow-route`: the stage, and the way on from it.
    pub fn route(&mut self) -> Result<Advice> {
        let facts = self.facts()?;
        let position = self.position(&facts)?;
        let mut advice = position.advice(&facts);
        advice.status = if advice.blockers.is_empty() { "ready" } else { "blocked" };
        let mut details = Unknown::default();
        details.set("bootstrapStatus", &position.stage);
        self.publish("workflow-route", &advice, &details, &section("Stage", [position.stage]))?;
        Ok(advice)
    }

    /// Writes `handoff`: what a new controller in `target` needs to take the goal over.
    pub fn handoff(&mut self, target: Option<Target>) -> Result<Advice> {
        let facts = self.facts()?;
        let advice = self.position(&facts)?.advice(&facts);
        let target = match target {
            Some(target) => target.to_string(),
            None if self.has_loop()? => self.config()?.target,
            None => Target::Generic.to_string(),
        };
        let reading = [PROPOSAL, DESIGN, PLAN, TASKS, GRAPH];
        let mut commands = vec![self.command("execute status") + " --brief"];
        if self.has_loop()? {
            let facts = "--harness-interactive true --native-subagents supported";
            commands.push(format!("{} --target {target} {facts}", self.command("loop configure")));
        }
        commands.push(self.tick_or("execute next")?);
        let sections = section("Read", reading)
            + &section(
                "Run, if it is true of your session",
                commands.iter().map(|it| format!("`{it}`")),
            )
            + &section("Tasks (status / review)", facts.task_lines());
        let mut details = Unknown::default();
        details.set("target", &target);
        details.set("documents", &reading);
        details.set("commands", &commands);
        self.publish("handoff", &advice, &details, &sections)?;
        Ok(advice)
    }

    /// Syncs, and writes `finish-plan`: what `finalize` would refuse, and the commands that end the goal.
    pub fn finish(&mut self, target_branch: &str, remote: &str) -> Result<Advice> {
        let finalize = self.command("finalize");
        let next = format!("Run `{finalize}`, and commit only after that.");
        let (facts, position) = self.synced()?;
        let mut advice = Advice::unless(self.obstacles_in(&facts, position)?, next);
        advice.warnings = self.notes_on(&facts.verification);
        let mut commands = vec![finalize];
        if let Some(git) = self.git()? {
            commands.extend(["git add --all".to_owned(), "git commit".to_owned()]);
            if let Some(branch) = &git.branch {
                commands.push(format!("git push {} {}", quote(remote), quote(branch)));
                if branch != target_branch {
                    commands.push(format!(
                        "git switch {} && git merge {}",
                        quote(target_branch),
                        quote(branch)
                    ));
                }
            }
        }
        let mut details = Unknown::default();
        details.set("targetBranch", &target_branch);
        details.set("remote", &remote);
        details.set("commands", &commands);
        let sections = section(
            "Commands; ask the user before Git's",
            commands.iter().map(|it| format!("`{it}`")),
        );
        self.publish("finish-plan", &advice, &details, &sections)?;
        Ok(advice)
    }

    /// Writes `review-feedback-plan`: what the final review asks for.
    pub fn feedback(&mut self, summary: Option<&str>) -> Result<Advice> {
        let review = self.facts()?.final_review;
        let (status, action, next) = match review.decision {
            Decision::Pending => ("pending", "wait", self.review_remedy(None, &review)?),
            Decision::Approved | Decision::ApprovedWithConcerns => (
                "ready",
                "accept",
                format!("Go on to verification with `{}`.", self.tick_or("execute next")?),
            ),
            Decision::NeedsChanges => (
                "ready",
                "revise",
                format!("Repair all findings at once with `{}`.", self.tick_or("execute repair")?),
            ),
            Decision::Blocked => {
                ("blocked", "clarify", format!("Ask the user to clear what {FINAL_REVIEW} names."))
            }
        };
        let advice = Advice::new(status, next);
        let findings =
            review.findings.iter().map(|finding| format!("{}: {}", finding.id, finding.message));
        let mut details = Unknown::default();
        details.set("reviewArtifactPath", &FINAL_REVIEW);
        details.set("decision", &review.decision);
        details.set("action", &action);
        details.set("summary", &summary.unwrap_or_default());
        details.set("findings", &review.findings);
        let sections = section("Summary", summary) + &section("Findings", findings);
        self.publish("review-feedback-plan", &advice, &details, &sections)?;
        Ok(advice)
    }
}
