//! The one grouped repair that follows a final review.

use loopgate_change::{Result, refuse};
use loopgate_core::{Timestamp, json::Unknown};
use loopgate_harness::{Config, Finding};
use loopgate_papers::{Decision, NewTask, Task, paths};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::rounds::History;
use super::{Course, RepairContext, Strategy};
use crate::packets::list_findings;
use crate::{Dispatch, Goal, Scope, Standing, files};

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wave {
    version: String,
    id: String,
    feature: String,
    created_at: Timestamp,
    status: String,
    source_review_path: String,
    source_decision: String,
    findings: Vec<String>,
    structured_findings: Vec<Finding>,
    task_id: String,
    target_files: Vec<String>,
    verification_commands: Vec<String>,
    documentation_updates: Vec<String>,
    record_path: String,
    packet_path: String,
    dispatch_ids: Vec<String>,
    source_review_dispatch_id: Option<String>,
    source_review_target_snapshot_hash: Option<String>,
    source_repair_scope_snapshot_hash: Option<String>,
    repair_strategy: Option<Strategy>,
    #[serde(flatten)]
    other: Unknown,
}

impl From<Wave> for RepairContext {
    fn from(wave: Wave) -> Self {
        let mut round = Self::default();
        round.finding_ids = wave.structured_findings.iter().map(|it| it.id.clone()).collect();
        (round.findings, round.repair_scope) = (wave.structured_findings, wave.target_files);
        (round.repair_scope_snapshot_hash, round.repair_strategy) =
            (wave.source_repair_scope_snapshot_hash, wave.repair_strategy);
        round
    }
}

impl Goal {
    fn waves(&self) -> Result<Vec<Wave>> {
        let read =
            self.desk.records(files::WAVES)?.into_iter().map(|file| self.desk.read::<Wave>(&file));
        let mut waves: Vec<_> = read.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        waves.sort_by_key(|wave| (wave.created_at, wave.id.len()));
        Ok(waves)
    }

    fn wave_context(&self, review: &Standing) -> Result<RepairContext> {
        self.freeze("final", Scope::Final, review, self.tasks()?.all_targets(), Vec::new())
    }

    /// What follows a final review that wants changes.
    pub(crate) fn course_of_change(&self, review: &Standing, config: &Config) -> Result<Course> {
        self.course(
            self.wave_context(review)?,
            &History {
                subject: "final:whole-change".to_owned(),
                rounds: self.waves()?.into_iter().map(|wave| Some(wave.into())).collect(),
                limit: config.efficiency.max_final_repair_rounds,
                limit_flag: "--max-final-repair-rounds",
                config,
            },
        )
    }

    /// Adds one task for all of the final review's findings, and dispatches it.
    pub(crate) fn start_wave(&mut self, context: RepairContext) -> Result<Dispatch> {
        let graph = self.tasks()?;
        let is_free = |number: &usize| graph.position(&format!("repair-final-{number}")).is_none();
        let number = (self.waves()?.len() + 1..).find(is_free).unwrap_or_default();
        let union = |of: fn(&Task) -> &Vec<String>| {
            let mut all: Vec<_> = graph.tasks().iter().flat_map(of).cloned().collect();
            let mut seen = std::collections::HashSet::new();
            all.retain(|one| seen.insert(one.clone()));
            all
        };
        let task = NewTask {
            id: format!("repair-final-{number}"),
            title: "Repair what the final review found".to_owned(),
            worker_role: "repair_implementer".to_owned(),
            depends_on: graph.tasks().iter().map(|task| task.id.clone()).collect(),
            serial_reason: Some("It may touch any task's files.".to_owned()),
            scope_reason: Some("The final review is of the whole change.".to_owned()),
            target_files: graph.all_targets(),
            verification_commands: union(|task| &task.verification_commands),
            documentation_updates: paths::targets(union(|task| &task.documentation_updates)),
            expected_result: "Every finding is mended, and all tasks' commands still pass."
                .to_owned(),
            ..NewTask::default()
        };
        let id = format!("repair-wave-{}-{number}", self.now().stamp());
        let (record_path, packet_path) = files::pair(files::WAVES, &id);
        let mut wave = Wave {
            version: "1.0".to_owned(),
            id,
            feature: self.desk.change.name().to_owned(),
            created_at: self.now(),
            status: "dispatched".to_owned(),
            source_review_path: Scope::Final.artifact(&graph),
            source_decision: Decision::NeedsChanges.to_string(),
            findings: context
                .findings
                .iter()
                .map(|it| format!("{}: {}", it.id, it.message))
                .collect(),
            structured_findings: context.findings.clone(),
            task_id: task.id.clone(),
            target_files: task.target_files.clone(),
            verification_commands: task.verification_commands.clone(),
            documentation_updates: task.documentation_updates.clone(),
            record_path,
            packet_path,
            source_review_dispatch_id: context.review_dispatch_id.clone(),
            source_review_target_snapshot_hash: context.review_target_snapshot_hash.clone(),
            source_repair_scope_snapshot_hash: context.repair_scope_snapshot_hash.clone(),
            repair_strategy: context.repair_strategy.clone(),
            ..Wave::default()
        };
        let at = graph.tasks().len();
        drop(graph);
        self.edit_graph(|graph| graph.push(task))?;
        self.reset_review(&Scope::Final)?;
        let dispatch = self.start_attempts(vec![(at, Some(context))])?.remove(0);
        wave.dispatch_ids.push(dispatch.id.clone());
        self.desk.write_text(
            &wave.packet_path,
            &format!("# Repair wave {number}\n\n{}", list_findings(&wave.structured_findings)),
        )?;
        self.desk.write(&wave.record_path, &wave)?;
        Ok(dispatch)
    }

    /// Starts a wave with no loop action.
    pub fn repair_by_hand(&mut self) -> Result<Dispatch> {
        self.require_clear_way()?;
        let review = self.standing(&Scope::Final)?;
        if review.decision != Decision::NeedsChanges {
            refuse!("the final review is {}, so there is nothing to repair", review.decision);
        }
        self.start_wave(self.wave_context(&review)?)
    }
}
