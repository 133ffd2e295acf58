//! Asking for a review, and writing one down.

use camino::Utf8Path;
use loopgate_change::{Result, refuse};
use loopgate_core::{RelPath, Timestamp, json::Unknown};
use loopgate_harness::{Finding, Ruling, findings};
use loopgate_papers::{Decision, Document, TaskGraph, hash, paths, safe, snapshot_hash};
use serde::Serialize;

use super::ReviewDispatch;
use super::standing::DETERMINISTIC;
use crate::packets::list_findings;
use crate::proofs::PLANNING_CONTRACT;
use crate::{Goal, Scope, files};

/// The loop action that a review belongs to.
pub(crate) struct Binding<'a> {
    pub(crate) action: &'a str,
    pub(crate) item: &'a str,
    pub(crate) adapter: Unknown,
    pub(crate) session: Option<Timestamp>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanningContext<'a> {
    contract_version: &'a str,
    target_snapshot_hash: &'a str,
}

impl Goal {
    /// A record of `scope` as it is now, which nobody has been given yet.
    pub(super) fn draft_review(
        &self,
        scope: Scope,
        graph: &TaskGraph,
        subject: &str,
    ) -> Result<ReviewDispatch> {
        let target_files = self.review_targets(scope, graph);
        let target_snapshots = match scope {
            Scope::Planning => self.planning_snapshots(hash::text)?,
            Scope::Task(_) | Scope::Final => self.desk.snapshots(&target_files)?,
        };
        let id = self.desk.new_id("review", subject);
        let (record_path, packet_path) = files::pair(files::REVIEW_DISPATCHES, &id);
        let mut record = ReviewDispatch {
            id,
            stage: scope.stage().to_owned(),
            reviewer_role: scope.role().to_owned(),
            status: "DISPATCHED".to_owned(),
            assigned_at: self.now(),
            packet_path,
            record_path,
            review_artifact_path: scope.artifact(graph),
            git_head: self.head()?,
            target_snapshot_hash: snapshot_hash(&target_snapshots),
            target_files,
            target_snapshots,
            ..ReviewDispatch::default()
        };
        let target_snapshot_hash = &record.target_snapshot_hash;
        match scope {
            Scope::Planning => {
                let context =
                    PlanningContext { contract_version: PLANNING_CONTRACT, target_snapshot_hash };
                record.review_context_hash = Some(hash::canonical(&context));
                record.snapshot_contract = Some("planning-semantic-v1".to_owned());
                let unticked = self.planning_snapshots(hash::planning_text)?.into_iter();
                record.unticked_hashes =
                    unticked.filter_map(|it| Some((it.path, it.content_hash?))).collect();
            }
            Scope::Task(at) => {
                let task = &graph.tasks()[at];
                let shares =
                    |path: &String| task.target_files.iter().any(|own| paths::overlap(own, path));
                let earlier = graph.prerequisites(at).into_iter().map(|at| &graph.tasks()[at]);
                let mut ids: Vec<_> = earlier
                    .filter(|it| it.target_files.iter().any(shares))
                    .map(|it| it.id.clone())
                    .collect();
                ids.sort_unstable();
                record.review_context_hash =
                    Some(graph.task_context_hash(at, target_snapshot_hash, &ids));
                (record.task_id, record.task_title) =
                    (Some(task.id.clone()), Some(task.title.clone()));
                record.regression_task_ids = Some(ids);
            }
            Scope::Final => {
                record.after_verification_id = self.verification()?.last.map(|last| last.id)
            }
        }
        Ok(record)
    }

    /// Asks for a review of `scope` as it is now. Whatever its file said before no longer counts.
    pub(crate) fn request_review(
        &mut self,
        scope: Scope,
        binding: Option<Binding>,
    ) -> Result<ReviewDispatch> {
        let graph = self.tasks()?;
        let mut record = self.draft_review(
            scope,
            &graph,
            &scope.task_id(&graph).map_or_else(|| scope.key(&graph), safe),
        )?;
        if let Some(Binding { action, item, adapter, session }) = binding {
            (record.loop_action_id, record.loop_action_item_id) =
                (Some(action.to_owned()), Some(item.to_owned()));
            (record.runtime_adapter, record.controller_session_reported_at) =
                (Some(adapter), session);
            (record.requires_executor_provenance, record.requires_native_executor_provenance) =
                (true, true);
        }
        if scope != Scope::Planning {
            let is_own = |task: &str| record.task_id.as_deref().is_none_or(|own| own == task);
            let first = self.dispatches()?.iter().find(|it| is_own(&it.task_id));
            let diff = self
                .diff(first.and_then(|it| it.git_base_commit.as_deref()), &record.target_files)?;
            let package = format!("artifacts/agents/review-packages/{}.diff", record.id);
            self.desk.write_text(&package, &diff)?;
            record.review_package_path = Some(package);
        }
        let packet = self.review_packet(scope, &graph, &record)?;
        self.desk.write_text(&record.packet_path, &packet)?;
        self.open_review(scope, &graph, &record)?;
        Ok(record)
    }

    fn open_review(
        &mut self,
        scope: Scope,
        graph: &TaskGraph,
        record: &ReviewDispatch,
    ) -> Result<()> {
        let mut review = Document::new("# Review\n\nNo decision has been made yet.\n");
        review.set("feature", &self.desk.change.name());
        // Like its other times, this is in UTC. To find the local zone takes a twentieth of a tick.
        review.set("created", &record.assigned_at.day());
        review.set("status", &"pending");
        review.set("reviewer_role", &scope.role());
        review.set("optional_steps", &self.desk.activated_steps()?);
        if let Some((id, title)) = record.task_id.as_ref().zip(record.task_title.as_ref()) {
            review.set("task_id", id);
            review.set("task_title", title);
        }
        if scope == Scope::Planning {
            review.set("planning_contract_version", &PLANNING_CONTRACT);
        }
        review.set("decision", &Decision::Pending);
        record.stamp(&mut review);
        self.retire_review(&record.review_artifact_path)?;
        self.desk.write_text(&record.review_artifact_path, &review.to_string())?;
        self.desk.write(&record.record_path, record)?;
        self.set_current_dispatch(&scope.key(graph), &record.id)
    }

    /// Keeps a review that has a decision under `history/`, and takes its findings out of use.
    fn retire_review(&mut self, artifact: &str) -> Result<()> {
        let sidecar = files::findings_of(artifact);
        for file in [artifact, &sidecar] {
            let path = self.desk.path(file)?;
            // It cannot be copied, and must not keep the next reviewer from starting.
            if self.desk.transaction.size(&path)? > Some(loopgate_core::text::MAX_INPUT_BYTES) {
                self.desk.transaction.set_aside(&path)?;
            }
        }
        let review = self.desk.bytes(artifact)?.unwrap_or_default();
        let is_blank = self
            .desk
            .document(artifact)
            .is_ok_and(|it| it.is_none_or(|it| it.get("decision").as_deref() == Some("PENDING")));
        if !is_blank {
            let kept = format!(
                "artifacts/reviews/history/{}.md",
                loopgate_core::Digest::of(&review).short()
            );
            if let Some(findings) = self.desk.bytes(&sidecar)? {
                self.desk.write_bytes(&files::findings_of(&kept), findings)?;
            }
            self.desk.write_bytes(&kept, review)?;
        }
        self.desk.remove(&sidecar)
    }

    /// Makes the review of `scope` pending again.
    pub(crate) fn reset_review(&mut self, scope: &Scope) -> Result<()> {
        let artifact = scope.artifact(&*self.tasks()?);
        self.retire_review(&artifact)?;
        let Some(mut review) = self.desk.document(&artifact).ok().flatten() else { return Ok(()) };
        review.set("decision", &Decision::Pending);
        review.remove("reviewed_at");
        self.desk.write_text(&artifact, &review.to_string())
    }

    /// Approves a repaired plan whose findings were too slight to need another reviewer.
    pub(crate) fn settle_planning(&mut self, found: &[Finding]) -> Result<()> {
        let graph = self.tasks()?;
        let record = self.draft_review(Scope::Planning, &graph, DETERMINISTIC)?;
        self.open_review(Scope::Planning, &graph, &record)?;
        let summary =
            "The plan was repaired. No finding was above medium, so it was not reviewed again.";
        self.write_decision(
            &record.review_artifact_path,
            Decision::ApprovedWithConcerns,
            summary,
            found,
        )
    }

    /// Writes a reviewer's decision into `review`, which is absolute or from the goal's folder.
    ///
    /// Tells the file, and whether the review has the claim that it needs.
    pub fn record_ruling(&mut self, review: &Utf8Path, ruling: &Ruling) -> Result<(String, bool)> {
        let folder = self.desk.change.path();
        let real = folder.join(review).canonicalize_utf8().ok();
        let inside = real
            .as_ref()
            .and_then(|real| real.strip_prefix(&folder).ok()?.as_str().parse::<RelPath>().ok());
        let Some(artifact) = inside.filter(|it| {
            it.as_str().starts_with("artifacts/reviews/") && it.as_str().ends_with(".md")
        }) else {
            refuse!(
                "{review} is no review of this goal; give the one under artifacts/reviews/ that the packet names"
            );
        };
        self.write_decision(artifact.as_str(), ruling.decision, &ruling.summary, &ruling.findings)?;
        let is_claimed =
            self.desk.document(artifact.as_str())?.is_some_and(|it| it.has("reviewer_executor_id"));
        Ok((artifact.to_string(), is_claimed || !self.has_loop()?))
    }

    fn write_decision(
        &mut self,
        artifact: &str,
        decision: Decision,
        summary: &str,
        found: &[Finding],
    ) -> Result<()> {
        let Some(mut review) = self.desk.document(artifact)? else {
            refuse!("{artifact} does not exist")
        };
        review.set("decision", &decision);
        review.set("reviewed_at", &self.now());
        let listed = if found.is_empty() { "None.\n".to_owned() } else { list_findings(found) };
        review.set_body(&format!(
            "# Review\n\n- [x] Decided: {decision}\n\n{summary}\n\n## Findings\n\n{listed}"
        ));
        self.desk.write_text(artifact, &review.to_string())?;
        self.desk.write(&files::findings_of(artifact), &findings::sidecar(found))
    }

    /// Asks for a review of a task, or else of the whole change, in a goal that has no loop.
    pub fn request_review_by_hand(&mut self, task: Option<&str>) -> Result<ReviewDispatch> {
        if self.has_loop()? {
            refuse!(
                "a review counts only if the loop has issued it; run `{} --once`",
                self.command("loop run")
            );
        }
        let graph = self.tasks()?;
        let scope = task
            .map(|id| self.task(id))
            .transpose()?
            .map_or(Scope::Final, |(at, _)| Scope::Task(at));
        let is_due =
            |it: &&loopgate_papers::Task| task.is_none_or(|id| id == it.id) && !it.status.is_done();
        if let Some(open) = graph.tasks().iter().find(is_due) {
            refuse!("{} is {}, so there is nothing to review yet", open.id, open.status);
        }
        self.request_review(scope, None)
    }
}
