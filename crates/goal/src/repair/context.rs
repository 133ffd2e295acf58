//! What a repair is to mend, and where it may write, frozen when it is issued.

use loopgate_change::{Result, refuse};
use loopgate_core::{Timestamp, json::Unknown, sha256};
use loopgate_harness::Finding;
use loopgate_papers::{Snapshot, paths, snapshot_hash};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Goal, Scope, Standing, files};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RepairContext {
    task_id: String,
    decision: String,
    review_artifact_path: String,
    findings_path: String,
    review_artifact_hash: String,
    findings_hash: String,
    context_hash: String,
    captured_at: Timestamp,
    source: String,
    pub(crate) finding_ids: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) repair_scope: Vec<String>,
    pub(crate) review_dispatch_id: Option<String>,
    pub(crate) review_target_snapshot_hash: Option<String>,
    pub(crate) repair_scope_snapshot_hash: Option<String>,
    repair_scope_snapshots: Option<Vec<Snapshot>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) cross_task_scope_owner_ids: Vec<String>,
    pub(crate) repair_strategy: Option<Strategy>,
    #[serde(flatten)]
    other: Unknown,
}

/// The one further try at findings that repairs have not moved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Strategy {
    pub(crate) kind: String,
    pub(crate) key: String,
    pub(crate) reason: String,
    pub(crate) prior_rounds: usize,
    pub(crate) finding_ids: Vec<String>,
}

/// Where the findings say to write. A path that leaves the project is refused.
pub(super) fn named_scope(findings: &[Finding]) -> Result<Vec<String>> {
    let named = || findings.iter().flat_map(|finding| &finding.repair_scope);
    if let Some(outside) = named().find(|path| paths::targets([path]).is_empty()) {
        refuse!("a finding's repair scope, {outside:?}, is no path inside the project");
    }
    Ok(paths::targets(named()))
}

impl Goal {
    /// The repair that `review` asks of the task at `at`.
    pub(crate) fn repair_context(&self, at: usize, review: &Standing) -> Result<RepairContext> {
        let graph = self.tasks()?;
        let task = &graph.tasks()[at];
        let report = files::worker_report(&task.id).1;
        let own_report = self.in_project(&report);
        let mut scope = named_scope(&review.findings)?;
        scope
            .iter_mut()
            .filter(|path| **path == report)
            .for_each(|path| path.clone_from(&own_report));
        if scope.is_empty() {
            scope.clone_from(&task.target_files);
        }
        let mut owners = Vec::new();
        for path in scope.iter().filter(|path| **path != own_report) {
            let holds =
                |targets: &[String]| targets.iter().any(|target| paths::overlap(target, path));
            let is_history = paths::overlap(&self.in_project("artifacts"), path)
                || paths::covers("artifacts/agents/worker-reports", path);
            let others = graph
                .tasks()
                .iter()
                .filter(|other| other.id != task.id && holds(&other.target_files));
            if !is_history && task.target_files.iter().any(|target| paths::covers(target, path)) {
                continue;
            }
            let (done, open): (Vec<_>, Vec<_>) = others.partition(|other| other.status.is_done());
            if is_history || (done.is_empty() && !holds(&task.target_files)) {
                let why = open.first().map_or("no task".to_owned(), |owner| {
                    format!("{}, which is not done", owner.id)
                });
                refuse!(
                    "the review of {} wants a repair in {path}, which belongs to {why}",
                    task.id
                );
            }
            owners.extend(done.iter().map(|owner| owner.id.clone()));
        }
        owners.sort_unstable();
        owners.dedup();
        self.freeze(&task.id, Scope::Task(at), review, scope, owners)
    }

    pub(super) fn freeze(
        &self,
        task: &str,
        of: Scope,
        review: &Standing,
        repair_scope: Vec<String>,
        owners: Vec<String>,
    ) -> Result<RepairContext> {
        let artifact = of.artifact(&*self.tasks()?);
        let hash =
            |file: &str| self.desk.bytes(file).map(|bytes| sha256(bytes.unwrap_or_default()));
        let snapshots = self.desk.snapshots(&repair_scope)?;
        let mut finding_ids: Vec<_> =
            review.findings.iter().map(|finding| finding.id.clone()).collect();
        finding_ids.sort_unstable();
        let mut context = RepairContext {
            task_id: task.to_owned(),
            decision: review.decision.to_string(),
            review_artifact_hash: hash(&artifact)?,
            findings_hash: hash(&files::findings_of(&artifact))?,
            findings_path: files::findings_of(&artifact),
            review_artifact_path: artifact,
            captured_at: self.now(),
            source: "structured".to_owned(),
            finding_ids,
            findings: review.findings.clone(),
            repair_scope,
            review_dispatch_id: review.dispatch.as_ref().map(|it| it.id.clone()),
            review_target_snapshot_hash: review
                .dispatch
                .as_ref()
                .map(|it| it.target_snapshot_hash.clone()),
            repair_scope_snapshot_hash: Some(snapshot_hash(&snapshots)),
            repair_scope_snapshots: Some(snapshots),
            cross_task_scope_owner_ids: owners,
            ..RepairContext::default()
        };
        context.context_hash = context.hash();
        Ok(context)
    }
}

impl RepairContext {
    fn hash(&self) -> String {
        let known =
            [&self.task_id, &self.decision, &self.review_artifact_hash, &self.findings_hash]
                .map(String::as_str);
        let bound = [
            &self.review_dispatch_id,
            &self.review_target_snapshot_hash,
            &self.repair_scope_snapshot_hash,
        ];
        let owners = self.cross_task_scope_owner_ids.join(",");
        sha256(
            [&known[..], &bound.map(|it| it.as_deref().unwrap_or_default()), &[&owners]]
                .concat()
                .join("\n"),
        )
    }
}
