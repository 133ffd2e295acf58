//! Trying a task again.

use loopgate_change::{Result, refuse};
use loopgate_core::{Millis, Timestamp, json::Unknown, words};
use loopgate_papers::{TaskStatus, safe};
use serde::{Deserialize, Serialize};

use super::Dispatch;
use crate::repair::RepairContext;
use crate::{Goal, Scope, files};

words! {
    pub(crate) enum Trigger {
        Manual = "manual",
        WorkerStatus = "worker_status",
        TaskReview = "task_review",
        RepairStrategy = "repair_strategy",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Retry {
    id: String,
    feature: String,
    task_id: String,
    created_at: Timestamp,
    previous_status: String,
    previous_run_id: Option<String>,
    pub(crate) trigger: Option<Trigger>,
    pub(crate) summary: Option<String>,
    record_path: String,
    report_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repair_context: Option<RepairContext>,
    #[serde(flatten)]
    other: Unknown,
}

impl Retry {
    /// Whether the loop itself reopened a blocked task. One in progress had been reopened already.
    pub(super) fn overrode_blocker(&self) -> bool {
        self.trigger == Some(Trigger::WorkerStatus)
            && self.previous_status.parse() != Ok(TaskStatus::InProgress)
    }

    /// Whether it spent one of the task's repair rounds.
    pub(crate) fn is_round(&self) -> bool {
        match self.trigger {
            Some(trigger) => matches!(trigger, Trigger::TaskReview | Trigger::RepairStrategy),
            None => self
                .summary
                .as_ref()
                .is_some_and(|it| it.starts_with("Loop retry after task review ")),
        }
    }
}

impl Goal {
    /// The task's retries, oldest first. Any record that cannot be read might be one of them.
    pub(crate) fn retries_of(&self, id: &str) -> Result<Vec<Retry>> {
        let mut retries = Vec::new();
        for file in self.desk.records(files::RETRIES)? {
            retries.extend(self.desk.read::<Retry>(&file)?.filter(|retry| retry.task_id == id));
        }
        Ok(retries)
    }

    /// Records why the task at `at` is tried again, and tells what the attempt is to repair.
    ///
    /// Without new findings it goes on with those of an attempt that did not finish, at no cost in rounds.
    pub(crate) fn note_retry(
        &mut self,
        at: usize,
        trigger: Trigger,
        summary: &str,
        findings: Option<RepairContext>,
    ) -> Result<Option<RepairContext>> {
        let task = self.tasks()?.tasks()[at].clone();
        let last = self.last_dispatch(&task.id)?;
        let unfinished = last
            .filter(|_| !task.status.is_done())
            .and_then(|it| it.repair_context.as_deref().cloned());
        let previous_run_id = last.map(|it| it.id.clone());
        let after_last = self.retries_of(&task.id)?.last().map(|last| last.created_at + Millis(1));
        let created_at = self.now().max(after_last.unwrap_or_default());
        let id = self.desk.new_id("retry", &safe(&task.id)).replacen(
            &self.now().stamp(),
            &created_at.stamp(),
            1,
        );
        let (record_path, report_path) = files::pair(files::RETRIES, &id);
        let retry = Retry {
            id,
            feature: self.desk.change.name().to_owned(),
            task_id: task.id.clone(),
            created_at,
            previous_status: task.status.to_string(),
            previous_run_id,
            trigger: Some(trigger),
            summary: Some(summary.to_owned()),
            record_path,
            report_path,
            repair_context: findings.or(unfinished),
            other: Unknown::default(),
        };
        self.desk.write(&retry.record_path, &retry)?;
        self.desk
            .write_text(&retry.report_path, &format!("# Retry of {}\n\n{summary}\n", task.id))?;
        Ok(retry.repair_context)
    }

    /// Reopens a blocked task, or with `force` any task, and dispatches it with no loop action.
    pub fn retry(
        &mut self,
        id: &str,
        follows: Option<&str>,
        summary: Option<&str>,
        force: bool,
    ) -> Result<Dispatch> {
        let (at, task) = self.task(id)?;
        if !force && !matches!(task.status, TaskStatus::Blocked | TaskStatus::NeedsContext) {
            refuse!(
                "{id} is {}, not blocked; add --force to try it again all the same",
                task.status
            );
        }
        let last = self.last_dispatch(id)?;
        if let Some(named) = follows.filter(|named| last.is_none_or(|last| last.id != *named)) {
            refuse!("{named} is not the last attempt at {id}");
        }
        let batch = self.loop_state()?.pending_controller_action.unwrap_or_default();
        if last.is_some_and(|last| {
            last.is_open() && batch.items.iter().any(|item| item.usage_key == last.id)
        }) {
            refuse!(
                "a worker of the loop has {id}; if it is gone, run `{} --force`",
                self.command("loop recover")
            );
        }
        self.require_clear_way()?;
        if let Some(obstacle) = self.obstacle_to_retry(at)? {
            refuse!("{id} cannot start: {obstacle}");
        }
        let review = self.standing(&Scope::Task(at))?;
        let findings = self
            .repair_context(at, &review)
            .ok()
            .filter(|it| task.status.is_done() && !it.findings.is_empty());
        let context = self.note_retry(
            at,
            Trigger::Manual,
            summary.unwrap_or("Tried again by hand."),
            findings,
        )?;
        Ok(self.start_attempts(vec![(at, context)])?.remove(0))
    }
}
