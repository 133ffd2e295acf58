//! Rewriting what is derived from the evidence. A file whose content would not change is left alone.

use loopgate_change::Result;
use loopgate_core::json::Unknown;
use loopgate_papers::{Decision, Document, checklist};

use super::facts::Facts;
use super::position::Position;
use super::{Advice, FINAL_REVIEW, PROPOSAL, Stage, WORKER_STATUS};
use crate::Goal;

const REVIEW: &str = "review.md";

impl Goal {
    /// Reconciles, and stages every derived file. The answer says what comes next, and why any
    /// review did not count.
    pub fn sync(&mut self) -> Result<Advice> {
        let (facts, position) = self.synced()?;
        Ok(position.advice(&facts))
    }

    pub(super) fn synced(&mut self) -> Result<(Facts, Position)> {
        let facts = self.facts()?;
        self.restate_verification(&facts.verification)?;
        self.tick_verified_boxes(&facts)?;
        self.write_worker_status(&facts)?;
        self.write_review(&facts)?;
        let position = self.position(&facts)?;
        self.publish("bootstrap", &position.advice(&facts), &Unknown::default(), "")?;
        self.write_goal_state(&facts, position.stage)?;
        self.desk.write_session_brief()?;
        Ok((facts, position))
    }

    /// Ticks each box of the proposal whose `[verify:<id>]` tags are all satisfied.
    fn tick_verified_boxes(&mut self, facts: &Facts) -> Result<()> {
        let Some(text) = self.desk.text(PROPOSAL)?.filter(|text| text.contains("[verify:")) else {
            return Ok(());
        };
        let satisfied = &facts.verification.satisfied;
        let ticked = checklist::set(&text, |item| {
            let tags = item.text.split("[verify:").skip(1);
            let mut ids = tags.filter_map(|rest| Some(rest.split_once(']')?.0.trim())).peekable();
            (ids.peek().is_some() && ids.all(|id| satisfied.contains(id))).then_some(true)
        });
        self.write_if_changed(PROPOSAL, &ticked)
    }

    /// Compares text, not bytes, so that a file in another encoding is not rewritten for nothing.
    fn write_if_changed(&mut self, file: &str, text: &str) -> Result<()> {
        if self.desk.text(file)?.as_deref() == Some(text) {
            Ok(())
        } else {
            self.desk.write_text(file, text)
        }
    }

    /// A derived document as it is, or a new one, with the fields that all of them have.
    fn derived(&self, file: &str, title: &str) -> Result<Document> {
        let mut document = self.desk.document(file)?.unwrap_or_else(|| Document::new(title));
        let today = self.now().day();
        for (key, value) in [("feature", self.desk.change.name()), ("created", &today)] {
            if document.get(key).is_none() {
                document.set(key, &value);
            }
        }
        Ok(document)
    }

    /// Generated text is in Chinese for Chinese projects, and otherwise in English.
    fn wording<'a>(&self, english: &'a str, chinese: &'a str) -> &'a str {
        if self.desk.change.project.language() == "zh-CN" { chinese } else { english }
    }

    fn task_summary(&self, facts: &Facts) -> String {
        let heading = self.wording("Tasks (status / review)", "任务（状态 / 评审）");
        let last = self.wording("Final review", "最终评审");
        let lines: String = facts.task_lines().map(|line| format!("- {line}\n")).collect();
        format!("## {heading}\n\n{lines}\n{last}: {}\n", facts.final_review.decision)
    }

    fn write_worker_status(&mut self, facts: &Facts) -> Result<()> {
        let mut document = self.derived(WORKER_STATUS, "# Worker status\n")?;
        facts.workers().write(
            &mut document,
            facts.verification.is_fresh_pass,
            &self.task_summary(facts),
        );
        self.write_if_changed(WORKER_STATUS, &document.to_string())
    }

    fn write_review(&mut self, facts: &Facts) -> Result<()> {
        let decision = facts.final_review.decision;
        let old = self.desk.text(REVIEW)?.unwrap_or_default();
        // Until there is a decision the page is the user's; after that it must follow one that lapses.
        if decision == Decision::Pending && !old.contains("review_source:") {
            return Ok(());
        }
        let mut document = self.derived(REVIEW, "")?;
        let word = decision.to_string();
        let status =
            if decision.is_approved() { "approved".to_owned() } else { word.to_lowercase() };
        for (key, value) in
            [("status", &*status), ("decision", &word), ("review_source", FINAL_REVIEW)]
        {
            document.set(key, value);
        }
        let boxes = [
            (facts.is_implemented(), self.wording("Every task is accepted", "所有任务均已验收")),
            (
                decision != Decision::Pending,
                self.wording("The final review is recorded", "最终评审已记录"),
            ),
            (decision.is_approved(), self.wording("The final review approves", "最终评审已通过")),
        ];
        let boxes = boxes
            .map(|(is_ticked, text)| format!("- [{}] {text}\n", if is_ticked { 'x' } else { ' ' }));
        let body = format!("\n{}\n{}", self.task_summary(facts), boxes.concat());
        if document.body().replace("\r\n", "\n").trim() != body.trim() {
            document.set_body(&body);
        }
        if document.to_string() != old {
            document.set("review_synced_at", &self.now());
        }
        self.write_if_changed(REVIEW, &document.to_string())
    }

    fn write_goal_state(&mut self, facts: &Facts, stage: Stage) -> Result<()> {
        let mut state = self.desk.state()?;
        if state.status == "archived" {
            return Ok(());
        }
        state.status = stage.goal_status().to_owned();
        state.current_step = stage.to_string();
        state.blocked_by = stage.blocked_by().map(str::to_owned).into_iter().collect();
        for (step, is_reached) in [
            ("proposal_complete", stage != Stage::NeedsProposal),
            ("tasks_complete", stage.is_planned()),
            ("implementation_complete", facts.is_implemented()),
            ("tests_passed", facts.is_implemented() && facts.verification.is_fresh_pass),
            ("verification_passed", stage == Stage::ReadyToFinish),
        ] {
            if is_reached {
                state.complete(step);
            }
        }
        let proposal = self.desk.document(PROPOSAL).ok().flatten();
        if let Some(affects) = proposal.and_then(|proposal| proposal.list("affects")) {
            state.affects = affects;
        }
        self.desk.write_state(&state)
    }
}
