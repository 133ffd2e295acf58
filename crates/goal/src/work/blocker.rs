//! Why a task cannot go on, and whether the loop may simply try again.

use loopgate_change::{Result, refuse};
use loopgate_core::{Millis, Timestamp, json::Unknown};
use loopgate_papers::{Task, TaskStatus, quote, safe};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Dispatch;
use crate::{Goal, files};

const EXTERNAL: &str = "external_blocker";

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Blocker {
    id: String,
    task_id: String,
    task_title: String,
    status: String,
    judgment_required: bool,
    escalation_reason: String,
    pub(crate) retryable: bool,
    created_at: Timestamp,
    worker_role: String,
    #[serialize_always]
    pub(crate) summary: Option<String>,
    #[serialize_always]
    dispatch_id: Option<String>,
    dispatch_record_path: Option<String>,
    task_graph_path: String,
    session_path: String,
    record_path: String,
    report_path: String,
    next_actions: Vec<String>,
    pub(crate) deferred_to_final_review: Option<bool>,
    deferred_at: Option<Timestamp>,
    deferred_reason: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

impl Goal {
    /// The latest blocker of the task `id`.
    pub(crate) fn blocker_of(&self, id: &str) -> Result<Option<Blocker>> {
        let subject = format!("-{}", safe(id));
        let mut names = self.desk.records(files::BLOCKERS)?;
        names.retain(|name| name.contains(&subject));
        // Without its extension, a deferred copy sorts after the blocker that it is made from.
        names.sort_by(|a, b| a.trim_end_matches(".json").cmp(b.trim_end_matches(".json")));
        for name in names.iter().rev() {
            if let Some(blocker) = self.desk.read::<Blocker>(name)?.filter(|it| it.task_id == id) {
                return Ok(Some(blocker));
            }
        }
        Ok(None)
    }

    /// Why `task` waits for a person, and since when.
    pub fn durable_blocker(&self, task: &Task) -> Result<Option<(String, Option<Timestamp>)>> {
        if !matches!(task.status, TaskStatus::Blocked | TaskStatus::NeedsContext) {
            return Ok(None);
        }
        let blocker = self.blocker_of(&task.id)?;
        let since = blocker.as_ref().map(|it| it.created_at);
        let durable = Some(blocker.unwrap_or_default()).filter(|it| !it.retryable);
        Ok(durable
            .map(|it| (it.summary.unwrap_or_else(|| "No reason is on record.".to_owned()), since)))
    }

    /// The command with which a person lets a blocked task be tried again.
    pub(crate) fn retry_command(&self, id: &str) -> String {
        format!("{} --task {}", self.command("execute retry"), quote(id))
    }

    pub(crate) fn block(&mut self, ended: &Dispatch, retryable: bool) -> Result<()> {
        let reason = match ended.status.parse() {
            _ if retryable => "executor_failure",
            Ok(TaskStatus::NeedsContext) => "missing_context",
            _ => EXTERNAL,
        };
        let next = if retryable {
            format!("{} --once", self.command("loop run"))
        } else {
            self.retry_command(&ended.task_id)
        };
        self.save_blocker(
            "",
            Blocker {
                task_id: ended.task_id.clone(),
                task_title: ended.task_title.clone(),
                status: ended.status.clone(),
                judgment_required: !retryable,
                escalation_reason: reason.to_owned(),
                retryable,
                worker_role: ended.worker_role.clone(),
                summary: ended.summary.clone(),
                dispatch_id: Some(ended.id.clone()),
                dispatch_record_path: Some(ended.record_path.clone()),
                task_graph_path: files::GRAPH.to_owned(),
                session_path: files::SESSION.to_owned(),
                next_actions: vec![next],
                ..Blocker::default()
            },
        )
    }

    fn save_blocker(&mut self, ending: &str, mut blocker: Blocker) -> Result<()> {
        // The last name counts, so it must sort last even if the clock has stood still or gone back.
        let last = self.blocker_of(&blocker.task_id)?.map(|last| last.created_at + Millis(1));
        blocker.created_at = self.now().max(last.unwrap_or_default());
        blocker.id =
            format!("blocker-{}-{}{ending}", blocker.created_at.stamp(), safe(&blocker.task_id));
        (blocker.record_path, blocker.report_path) = files::pair(files::BLOCKERS, &blocker.id);
        let summary = blocker.summary.as_deref().unwrap_or("No reason was given.");
        let page = format!(
            "# {} is {}\n\n{summary}\n\nNext: `{}`\n",
            blocker.task_id,
            blocker.status,
            blocker.next_actions.join("`, `")
        );
        self.desk.write_text(&blocker.report_path, &page)?;
        self.desk.write(&blocker.record_path, &blocker)
    }

    /// Ends an attempt whose executor is gone. One that has already reported stands as it is.
    pub(crate) fn abandon(&mut self, dispatch: &str, why: &str) -> Result<()> {
        let open = self.dispatches()?.iter().rfind(|it| it.id == dispatch && it.is_open()).cloned();
        let Some((at, attempt)) =
            open.and_then(|it| Some((self.tasks().ok()?.position(&it.task_id)?, it)))
        else {
            return Ok(());
        };
        // Nobody has lifted a worker's own blocker, if it was the loop that tried again.
        let was_automatic = || -> Result<bool> {
            Ok(self.retries_of(&attempt.task_id)?.last().is_some_and(|it| it.overrode_blocker()))
        };
        let durable = self.blocker_of(&attempt.task_id)?.filter(|it| !it.retryable);
        let durable = if durable.is_some() && was_automatic()? { durable } else { None };
        let summary = durable.as_ref().map_or(Some(why.to_owned()), |it| it.summary.clone());
        let ended = self.end_attempt(at, attempt, TaskStatus::Blocked, summary)?;
        self.block(&ended, durable.is_none())
    }

    /// Lets the tasks that need a blocked one start. It still stands before the final review.
    pub fn defer_blocker(&mut self, id: &str, reason: &str) -> Result<()> {
        let (_, task) = self.task(id)?;
        let is_external =
            |it: &Blocker| it.escalation_reason == EXTERNAL && it.dispatch_id.is_some();
        let Some(blocker) =
            self.blocker_of(id)?.filter(|it| task.status == TaskStatus::Blocked && is_external(it))
        else {
            refuse!(
                "only a task whose own worker reported BLOCKED can be deferred, and {id} is not one"
            );
        };
        if blocker.summary.as_deref().is_none_or(|summary| summary.trim().is_empty()) {
            refuse!("the blocker of {id} has no summary, so nobody could tell what is put off");
        }
        if reason.trim().is_empty() {
            refuse!("say with --reason who has allowed this, and why");
        }
        let deferred = Blocker {
            deferred_to_final_review: Some(true),
            deferred_at: Some(self.now()),
            deferred_reason: Some(reason.to_owned()),
            ..blocker
        };
        self.save_blocker("-deferred", deferred)
    }
}
