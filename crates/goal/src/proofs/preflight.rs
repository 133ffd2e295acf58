//! The two checks of the planning documents that need no reviewer.

use loopgate_change::{Result, refuse};
use loopgate_core::{Timestamp, text};
use loopgate_papers::{Decision, Document, checklist, has_draft_marker, hash, safe};
use serde::{Deserialize, Serialize};

use super::decision_obstacle;
use crate::Goal;

pub(crate) const PLANNING_CONTRACT: &str = "1.9.0-planning-review-v1";
const ROLE: &str = "deterministic_preflight";
const RECORDS: &str = "artifacts/agents/planning-preflights";
const PROPOSAL: &str = "proposal.md";
const DESIGN: &str = "design.md";
const PLAN: &str = "implementation-plan.md";
const DESIGN_REVIEW: &str = "artifacts/reviews/design-review.md";
const PLAN_REVIEW: &str = "artifacts/reviews/implementation-plan-review.md";
const CHECKS: [&str; 4] = [
    "Each document has text and front matter",
    "No document holds a draft marker",
    "No box is open outside the proposal",
    "No required decision is pending",
];

loopgate_core::words! {
    /// Which documents a preflight covers.
    pub enum Stage {
        /// The proposal and the design.
        Design = "design",
        /// Those, and the implementation plan.
        Plan = "plan",
    }
}

impl Stage {
    fn documents(self) -> &'static [&'static str] {
        match self {
            Self::Design => &[PROPOSAL, DESIGN],
            Self::Plan => &[PROPOSAL, DESIGN, PLAN],
        }
    }

    /// Its own document, and the review that approves it.
    fn files(self) -> (&'static str, &'static str) {
        match self {
            Self::Design => (DESIGN, DESIGN_REVIEW),
            Self::Plan => (PLAN, PLAN_REVIEW),
        }
    }

    fn scope(self) -> String {
        format!("document:{self}")
    }
}

/// A preflight that has passed.
#[derive(Debug)]
pub struct Preflight {
    /// Its stage.
    pub stage: Stage,
    /// The file that holds the approval.
    pub review: &'static str,
    /// Whether an earlier result still held, so that nothing was written.
    pub is_reused: bool,
}

/// The members of a record that say whether it still holds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Seal {
    id: String,
    stage: String,
    status: String,
    document_hash: String,
    review_context_hash: String,
    /// The context hash as it would be with the proposal's boxes unticked. Only we write it.
    unticked_context_hash: Option<String>,
}

/// The hashes of the present documents.
struct Hashes {
    document: String,
    context: String,
    unticked_context: String,
}

impl Seal {
    /// Closeout ticks the proposal's boxes, and that changes no plan.
    fn covers(&self, now: &Hashes) -> bool {
        let unticked = self.unticked_context_hash.as_ref().unwrap_or(&self.review_context_hash);
        self.status == "COMPLETED_INLINE"
            && self.document_hash == now.document
            && (self.review_context_hash == now.context || *unticked == now.unticked_context)
    }

    /// What the review's front matter must say.
    fn front_matter(&self) -> [(&str, &str); 7] {
        [
            ("status", "approved"),
            ("decision", "APPROVED"),
            ("reviewer_role", ROLE),
            ("review_dispatch_id", &self.id),
            ("document_hash", &self.document_hash),
            ("review_context_hash", &self.review_context_hash),
            ("planning_contract_version", PLANNING_CONTRACT),
        ]
    }
}

fn context_hash(stage: Stage, authority: &[(&str, Option<String>)]) -> String {
    #[derive(Serialize)]
    struct Source<'a> {
        path: &'a str,
        hash: Option<&'a str>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Context<'a> {
        contract_version: &'a str,
        stage: Stage,
        authority: Vec<Source<'a>>,
    }
    let authority = authority.iter().map(|(path, hash)| Source { path, hash: hash.as_deref() });
    hash::canonical(&Context {
        contract_version: PLANNING_CONTRACT,
        stage,
        authority: authority.collect(),
    })
}

/// What keeps one document from being ready.
fn faults(file: &str, text: Option<&str>) -> Vec<String> {
    let Some(text) = text else { return vec![format!("{file} is missing")] };
    let mut faults = Vec::new();
    match Document::parse(text) {
        _ if text.trim().is_empty() => faults.push(format!("{file} is empty")),
        Ok(document) if document.has_front_matter() => {}
        Ok(_) => faults.push(format!("{file} has no front matter")),
        Err(cause) => faults.push(format!("the front matter of {file} cannot be read: {cause}")),
    }
    let drafts = (1..).zip(text.lines()).filter(|(_, line)| has_draft_marker(line));
    let drafts = text::listed(drafts.map(|(number, _): (usize, _)| number));
    if !drafts.is_empty() {
        faults.push(format!("{file} has a draft marker such as TBD or TODO on line {drafts}"));
    }
    let open = checklist::items(text).into_iter().filter(|item| !item.is_ticked);
    let open = text::listed(open.map(|item| format!("\"{}\"", text::head(&item.text, 60))));
    if file != PROPOSAL && !open.is_empty() {
        faults.push(format!("{file} has unticked boxes: {open}"));
    }
    faults
}

impl Goal {
    /// Checks a stage, by default the first that is not current, and records a pass.
    pub fn preflight(&mut self, stage: Option<Stage>, force: bool) -> Result<Preflight> {
        let has_design = self.is_preflight_current(Stage::Design)?;
        let stage = stage.unwrap_or(if has_design { Stage::Plan } else { Stage::Design });
        let mut found = Vec::new();
        for file in stage.documents() {
            found.extend(faults(file, self.desk.text(file)?.as_deref()));
        }
        found.extend(decision_obstacle(&self.desk)?);
        if stage == Stage::Plan && !has_design {
            found.push(self.preflight_advice(Stage::Design));
        }
        if !found.is_empty() {
            refuse!("the {stage} preflight failed:\n- {}", found.join("\n- "));
        }
        let is_reused = !force && self.is_preflight_current(stage)?;
        if !is_reused {
            self.keep_old_review(stage, force)?;
            self.approve_stage(stage)?;
        }
        Ok(Preflight { stage, review: stage.files().1, is_reused })
    }

    /// Which preflight has to be run, if one does.
    pub fn preflight_obstacle(&self) -> Result<Option<String>> {
        for &stage in Stage::ALL {
            if !self.is_preflight_current(stage)? {
                return Ok(Some(self.preflight_advice(stage)));
            }
        }
        Ok(None)
    }

    /// Whether a stage's approval, its record and the present documents all agree.
    pub(crate) fn is_preflight_current(&self, stage: Stage) -> Result<bool> {
        let Some(id) = self.current_dispatch(&stage.scope())? else { return Ok(false) };
        // A damaged approval is no approval, and the next preflight replaces it.
        let seal = self.desk.read::<Seal>(&format!("{RECORDS}/{}.json", safe(&id)));
        let (Ok(Some(seal)), Ok(Some(review))) = (seal, self.desk.document(stage.files().1)) else {
            return Ok(false);
        };
        let says =
            |(key, value)| review.get(key).is_some_and(|it| it.trim().eq_ignore_ascii_case(value));
        Ok(seal.id == id
            && seal.stage == stage.as_str()
            && seal.front_matter().into_iter().all(says)
            && seal.covers(&self.stage_hashes(stage)?))
    }

    fn preflight_advice(&self, stage: Stage) -> String {
        format!(
            "The {stage} preflight has not passed for the present documents. Run `{} --stage {stage}`.",
            self.command("execute preflight")
        )
    }

    fn stage_hashes(&self, stage: Stage) -> Result<Hashes> {
        let text_hash = |file| Ok(self.desk.text(file)?.map(|text| hash::text(&text)));
        let files = stage.documents().iter().copied();
        let files = files.chain((stage == Stage::Plan).then_some(DESIGN_REVIEW));
        let mut authority =
            files.map(|file| Ok((file, text_hash(file)?))).collect::<Result<Vec<_>>>()?;
        let context = context_hash(stage, &authority);
        authority[0].1 = self.desk.text(PROPOSAL)?.map(|text| hash::planning_text(&text));
        let document: Result<_> = text_hash(stage.files().0);
        Ok(Hashes {
            document: document?.unwrap_or_default(),
            context,
            unticked_context: context_hash(stage, &authority),
        })
    }

    /// Before there were preflights, a reviewer wrote this file. That text is kept.
    fn keep_old_review(&mut self, stage: Stage, force: bool) -> Result<()> {
        let file = stage.files().1;
        let Some(bytes) = self.desk.bytes(file)? else { return Ok(()) };
        let review = self.desk.document(file).ok().flatten();
        let member = |key| review.as_ref()?.get(key).filter(|value| !value.trim().is_empty());
        if let Some(word) =
            member("decision").filter(|it| !force && it.parse::<Decision>().is_err())
        {
            refuse!("{file} has the unknown decision {word:?}; correct it, or add --force");
        }
        if member("reviewer_role").as_deref() != Some(ROLE) {
            let copy = format!("artifacts/reviews/history/{stage}-{}.md", self.now().stamp());
            self.desk.write_bytes(&copy, bytes)?;
        }
        Ok(())
    }

    fn approve_stage(&mut self, stage: Stage) -> Result<()> {
        let (now, hashes, (document, review_path)) =
            (self.now(), self.stage_hashes(stage)?, stage.files());
        let seal = Seal {
            id: self.desk.new_id("preflight", stage.as_str()),
            stage: stage.to_string(),
            status: "COMPLETED_INLINE".to_owned(),
            document_hash: hashes.document,
            review_context_hash: hashes.context,
            unticked_context_hash: Some(hashes.unticked_context),
        };
        let boxes = CHECKS.map(|check| format!("- [x] {check}\n")).concat();
        let mut review = Document::new(&format!("# Preflight of {document}\n\n{boxes}"));
        review.set("feature", &self.desk.change.name());
        for (key, value) in seal.front_matter() {
            review.set(key, &value);
        }
        review.set("reviewed_at", &now);
        self.desk.write_text(review_path, &review.to_string())?;

        let record_path = format!("{RECORDS}/{}.json", seal.id);
        let record = PreflightRecord {
            seal: &seal,
            project_session: (),
            assigned_at: now,
            packet_path: review_path,
            record_path: &record_path,
            document_path: document,
            review_contract_version: PLANNING_CONTRACT,
            mechanical_preflight: Checked {
                version: "1.0",
                stage,
                checked_at: now,
                checks: &CHECKS,
                warnings: &[],
                errors: &[],
            },
            review_artifact_path: review_path,
            document_readiness: "ready",
            mode: "inline_preflight",
            reviewer_completed_at: now,
            reviewer_succeeded: true,
        };
        self.desk.write(&record_path, &record)?;
        self.set_current_dispatch(&stage.scope(), &seal.id)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PreflightRecord<'a> {
    #[serde(flatten)]
    seal: &'a Seal,
    project_session: (),
    assigned_at: Timestamp,
    packet_path: &'a str,
    record_path: &'a str,
    document_path: &'a str,
    review_contract_version: &'a str,
    mechanical_preflight: Checked<'a>,
    review_artifact_path: &'a str,
    document_readiness: &'a str,
    mode: &'a str,
    reviewer_completed_at: Timestamp,
    reviewer_succeeded: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Checked<'a> {
    version: &'a str,
    stage: Stage,
    checked_at: Timestamp,
    checks: &'a [&'a str],
    warnings: &'a [&'a str],
    errors: &'a [&'a str],
}
