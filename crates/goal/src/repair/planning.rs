//! The planning review's one repair.

use loopgate_change::{Result, refuse};
use loopgate_core::{Timestamp, json::Unknown, text, words};
use loopgate_harness::{Finding, findings};
use loopgate_papers::{Decision, Snapshot, hash, snapshot_hash};
use serde::{Deserialize, Serialize};

use super::context::named_scope;
use crate::{Goal, Scope, Standing, files};

const BASELINE_FOLDER: &str = "artifacts/agents/planning-repair-baseline";

words! {
    #[derive(Default)]
    pub(crate) enum Progress {
        #[default]
        Ready = "ready",
        Dispatched = "dispatched",
        Completed = "completed",
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PlanningRepair {
    version: String,
    pub(crate) id: String,
    feature: String,
    status: Progress,
    created_at: Timestamp,
    completed_at: Option<Timestamp>,
    loop_action_id: Option<String>,
    loop_action_item_id: Option<String>,
    source_review_dispatch_id: Option<String>,
    source_review_context_hash: Option<String>,
    finding_fingerprint: String,
    finding_ids: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) target_files: Vec<String>,
    before_snapshot_hash: String,
    after_snapshot_hash: Option<String>,
    workspace_git_head: Option<String>,
    workspace_baseline_snapshots: Vec<Snapshot>,
    workspace_baseline_truncated: bool,
    record_path: String,
    pub(crate) packet_path: String,
    baseline_files: Vec<Baseline>,
    post_repair_review_mode: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Baseline {
    path: String,
    baseline_path: String,
    existed: bool,
}

/// A planning file whose text has changed since the repair was issued.
struct Repaired {
    path: String,
    before: String,
    after: String,
}

/// What the plan needs next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PlanningStep {
    Nothing,
    Review,
    Repair,
    Gate(String),
}

impl Goal {
    fn planning_repair(&self) -> Result<Option<PlanningRepair>> {
        self.desk.read(files::PLANNING_REPAIR)
    }

    fn open_planning_repair(&self) -> Result<Option<PlanningRepair>> {
        Ok(self.planning_repair()?.filter(|it| it.status != Progress::Completed))
    }

    /// What the plan needs next. A repair that was left half recorded is closed on the way.
    pub(crate) fn planning_step(&mut self) -> Result<PlanningStep> {
        let review = self.standing(&Scope::Planning)?;
        let repair = self.planning_repair()?;
        let is_spent = repair.as_ref().is_some_and(|it| it.status == Progress::Completed);
        if let Some(open) = repair.filter(|_| !is_spent) {
            if review.decision.is_approved() {
                self.close_planning_repair(open, None)?;
            } else if !self.repaired_files(&open)?.is_empty() {
                self.close_planning_repair(open, Some("delta_review"))?;
                return self.reset_review(&Scope::Planning).map(|()| PlanningStep::Review);
            }
        }
        let ids = text::listed(review.findings.iter().map(|it| &it.id));
        let way_out = format!(
            "Read {}, change the plan, and run `{} --stage design` and `--stage plan`; it is then reviewed afresh.",
            self.desk.absolute(&Scope::Planning.artifact(&*self.tasks()?)),
            self.command("execute preflight"),
        );
        Ok(match review.decision {
            Decision::Approved | Decision::ApprovedWithConcerns => PlanningStep::Nothing,
            Decision::Pending => PlanningStep::Review,
            Decision::Blocked => {
                PlanningStep::Gate(format!("The planning review is BLOCKED. {way_out}"))
            }
            Decision::NeedsChanges if is_spent => PlanningStep::Gate(format!(
                "The planning review still wants changes ({ids}) after its one repair. {way_out}"
            )),
            Decision::NeedsChanges => match self.planning_scope(&review) {
                Ok(_) => PlanningStep::Repair,
                Err(why) => {
                    PlanningStep::Gate(format!("The plan cannot be repaired: {why}. {way_out}"))
                }
            },
        })
    }

    /// The planning files that the findings name, from the goal's folder; all, if they name none.
    fn planning_scope(&self, review: &Standing) -> Result<Vec<&'static str>> {
        let mut scope = Vec::new();
        for path in named_scope(&review.findings)? {
            let is_named = |file: &&str| {
                path == *file || self.in_project(file).ends_with(&path) && path.ends_with(*file)
            };
            let Some(file) = files::PLANNING.into_iter().find(is_named) else {
                refuse!("a finding's scope, {path}, is no planning file");
            };
            scope.push(file);
        }
        Ok(if scope.is_empty() { files::PLANNING.to_vec() } else { scope })
    }

    /// What is uncommitted outside the goal, which a planning repair must leave alone.
    fn outside_snapshots(&self) -> Result<Vec<Snapshot>> {
        let own = self.in_project("");
        let dirty = self.git()?.into_iter().flat_map(|git| &git.dirty).map(|entry| &entry.file);
        let outside = dirty.filter(|file| {
            !file.starts_with(&own)
                && !file.starts_with(".ospec/")
                && !loopgate_change::is_scratch(file)
                && !loopgate_core::is_bytecode(file)
        });
        let each = outside.filter_map(|file| self.desk.snapshots(std::slice::from_ref(file)).ok());
        Ok(each.flatten().collect())
    }

    /// Issues the repair, or issues it again after an executor that changed nothing.
    pub(crate) fn start_planning_repair(
        &mut self,
        action: &str,
        item: &str,
    ) -> Result<PlanningRepair> {
        let review = self.standing(&Scope::Planning)?;
        let mut baseline_files = Vec::new();
        for file in files::PLANNING {
            let bytes = self.desk.bytes(file)?;
            let baseline_path =
                format!("{BASELINE_FOLDER}/{}", file.rsplit('/').next().unwrap_or(file));
            baseline_files.push(Baseline {
                path: self.in_project(file),
                baseline_path: baseline_path.clone(),
                existed: bytes.is_some(),
            });
            self.desk.write_bytes(&baseline_path, bytes.unwrap_or_default())?;
        }
        let repair = PlanningRepair {
            version: "1.0".to_owned(),
            id: format!("planning-repair-{}", self.now().stamp()),
            feature: self.desk.change.name().to_owned(),
            status: Progress::Dispatched,
            created_at: self.now(),
            loop_action_id: Some(action.to_owned()),
            loop_action_item_id: Some(item.to_owned()),
            source_review_dispatch_id: review.dispatch.as_ref().map(|it| it.id.clone()),
            source_review_context_hash: review
                .dispatch
                .as_ref()
                .and_then(|it| it.review_context_hash.clone()),
            finding_fingerprint: findings::fingerprint(&review.findings),
            finding_ids: review.findings.iter().map(|it| it.id.clone()).collect(),
            target_files: loopgate_papers::paths::targets(
                self.planning_scope(&review)?.iter().map(|file| self.in_project(file)),
            ),
            findings: review.findings,
            before_snapshot_hash: snapshot_hash(&self.planning_snapshots(hash::text)?),
            workspace_git_head: self.head()?,
            workspace_baseline_snapshots: self.outside_snapshots()?,
            record_path: files::PLANNING_REPAIR.to_owned(),
            packet_path: files::PLANNING_REPAIR.replace(".json", ".md"),
            baseline_files,
            ..PlanningRepair::default()
        };
        self.desk.write_text(&repair.packet_path, &self.planning_repair_packet(&repair))?;
        self.desk.write(files::PLANNING_REPAIR, &repair)?;
        Ok(repair)
    }

    fn repaired_files(&self, repair: &PlanningRepair) -> Result<Vec<Repaired>> {
        let mut changed = Vec::new();
        for file in files::PLANNING {
            let Some(baseline) =
                repair.baseline_files.iter().find(|it| it.path.replace('\\', "/").ends_with(file))
            else {
                continue;
            };
            let (then, now) = (
                self.desk.text(&baseline.baseline_path)?.unwrap_or_default(),
                self.desk.text(file)?.unwrap_or_default(),
            );
            let meaning = |text: &str| match file {
                files::GRAPH => loopgate_papers::TaskGraph::parse(text.as_bytes())
                    .map(|graph| graph.planning_hash())
                    .ok(),
                _ => Some(hash::planning_text(text)),
            };
            if meaning(&then) != meaning(&now) {
                changed.push(Repaired { path: self.in_project(file), before: then, after: now });
            }
        }
        Ok(changed)
    }

    /// What keeps the planning repair from being complete.
    pub(crate) fn planning_repair_gap(&self) -> Result<Option<String>> {
        let Some(repair) = self.open_planning_repair()? else {
            return Ok(None);
        };
        let changed = self.repaired_files(&repair)?;
        let stray = changed
            .iter()
            .map(|file| &file.path)
            .find(|path| !repair.target_files.contains(path) && !path.ends_with(files::TASKS));
        let is_alone = self.head()? == repair.workspace_git_head
            && self.outside_snapshots()? == repair.workspace_baseline_snapshots;
        Ok(match stray {
            _ if changed.is_empty() => Some("no planning file has changed".to_owned()),
            Some(stray) => {
                Some(format!("{stray} has changed, which is outside the repair's scope"))
            }
            None if !is_alone => {
                Some("there is a new commit, or a change outside the goal".to_owned())
            }
            None => self.preflight_obstacle()?.or(self.graph_obstacle()?),
        })
    }

    /// Closes a complete repair. Slight findings are settled by that; the others are reviewed again.
    pub(crate) fn finish_planning_repair(&mut self) -> Result<()> {
        let Some(repair) = self.open_planning_repair()? else {
            return Ok(());
        };
        if repair.findings.is_empty()
            || repair.findings.iter().any(|finding| finding.severity.is_high())
        {
            self.reset_review(&Scope::Planning)?;
            return self.close_planning_repair(repair, Some("delta_review"));
        }
        self.settle_planning(&repair.findings)?;
        self.close_planning_repair(repair, Some("deterministic"))
    }

    fn close_planning_repair(
        &mut self,
        mut repair: PlanningRepair,
        mode: Option<&str>,
    ) -> Result<()> {
        (repair.status, repair.completed_at) = (Progress::Completed, Some(self.now()));
        repair.after_snapshot_hash = Some(snapshot_hash(&self.planning_snapshots(hash::text)?));
        repair.post_repair_review_mode = mode.map(str::to_owned);
        self.desk.write(files::PLANNING_REPAIR, &repair)
    }

    /// For the review that follows the repair: the first findings, and the repair's diff.
    pub(crate) fn planning_delta(&self) -> Result<Option<(Vec<Finding>, String)>> {
        let now = snapshot_hash(&self.planning_snapshots(hash::text)?);
        let Some(repair) =
            self.planning_repair()?.filter(|it| it.after_snapshot_hash.as_ref() == Some(&now))
        else {
            return Ok(None);
        };
        let diff = |Repaired { path, before, after }: &Repaired| {
            similar::TextDiff::from_lines(before, after)
                .unified_diff()
                .header(path, path)
                .to_string()
        };
        let diff = self.repaired_files(&repair)?.iter().map(diff).collect();
        Ok(Some((repair.findings, diff)))
    }
}
