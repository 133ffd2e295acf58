//! A worker's report that it has finished, or cannot.

use loopgate_change::{Result, refuse};
use loopgate_harness::{Metrics, Report, Usage};
use loopgate_papers::{Decision, Task, TaskStatus, safe};

use super::{Dispatch, DocumentState};
use crate::{Goal, Scope, files};

/// What a worker says of its attempt.
pub struct Completion {
    /// The attempt, which may be left out while the task has had only one.
    pub dispatch: Option<String>,
    /// How it ended.
    pub status: TaskStatus,
    /// In a few words.
    pub summary: Option<String>,
    /// The full report, which overrides the status and the summary.
    pub report: Option<Report>,
    /// What it cost.
    pub usage: Option<Usage>,
}

impl Goal {
    /// Ends an attempt at the task `id`. A task that is done then needs a new review.
    pub fn complete(&mut self, id: &str, completion: Completion) -> Result<Dispatch> {
        let (at, task) = self.task(id)?;
        let Completion { dispatch, mut status, mut summary, report, usage } = completion;
        if let Some(report) = &report {
            (status, summary) = (report.status, Some(report.summary.clone()));
            let (record, page) = files::worker_report(id);
            self.desk.write(&record, report)?;
            self.desk.write_text(&page, &report.markdown())?;
        }
        if matches!(status, TaskStatus::Pending | TaskStatus::InProgress) {
            refuse!("a task ends as DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED");
        }
        let attempt = self.open_attempt(&task, dispatch.as_deref())?;
        let ended = self.end_attempt(at, attempt, status, summary)?;
        if status.is_done() {
            self.reset_review(&Scope::Task(at))?;
        } else {
            self.block(&ended, false)?;
        }
        if let Some(usage) = usage {
            let mut metrics: Metrics = self.desk.read(files::METRICS)?.unwrap_or_default();
            metrics.record(&ended.id, Some(id), usage, self.now());
            self.desk.write(files::METRICS, &metrics)?;
        }
        self.ingest_usage()?;
        Ok(ended)
    }

    fn open_attempt(&self, task: &Task, named: Option<&str>) -> Result<Dispatch> {
        let attempts: Vec<_> =
            self.dispatches()?.iter().filter(|it| it.task_id == task.id).collect();
        let id = &task.id;
        let attempt = match (named, &attempts[..]) {
            (None, []) => {
                return Ok(Dispatch {
                    id: format!("manual-{}-{}", self.now().stamp(), safe(id)),
                    task_id: id.clone(),
                    task_title: task.title.clone(),
                    worker_role: task.worker_role.clone(),
                    assigned_at: self.now(),
                    ..Dispatch::default()
                });
            }
            (None, [only]) => *only,
            (None, _) => refuse!(
                "{id} has had several attempts, so name yours with --dispatch, as its packet does"
            ),
            (Some(named), _) => match attempts.iter().find(|it| it.id == named) {
                Some(found) => found,
                None => refuse!("{id} has no dispatch {named:?}"),
            },
        };
        if attempts.last().is_some_and(|last| last.id != attempt.id) {
            refuse!(
                "{} is superseded: another worker now has {id}, so stop working on it",
                attempt.id
            );
        }
        if !attempt.is_open() {
            refuse!("{} has already ended as {}", attempt.id, attempt.status);
        }
        Ok(attempt.clone())
    }

    pub(crate) fn end_attempt(
        &mut self,
        at: usize,
        attempt: Dispatch,
        status: TaskStatus,
        summary: Option<String>,
    ) -> Result<Dispatch> {
        let compared = |now: DocumentState| {
            let before =
                attempt.documentation_baseline.iter().find(|before| before.path == now.path);
            DocumentState {
                baseline_exists: before.map(|it| it.exists),
                baseline_content_hash: before.and_then(|it| it.content_hash.clone()),
                meaningfully_changed: before.map(|it| it.content_hash != now.content_hash),
                ..now
            }
        };
        let documents = self.documents_of(&self.tasks()?.tasks()[at])?;
        let ended = Dispatch {
            status: status.to_string(),
            completed_at: Some(self.now()),
            summary,
            git_head_at_completion: self.head()?,
            documentation_evidence: documents.into_iter().map(compared).collect(),
            ..attempt
        };
        let artifact = Scope::Task(at).artifact(&*self.tasks()?);
        self.edit_graph(|graph| {
            graph.set_status(at, status);
            if status.is_done() {
                graph.set_review(at, Decision::Pending, &artifact);
            }
        })?;
        self.save_dispatches(std::slice::from_ref(&ended))?;
        Ok(ended)
    }

    /// The documents that the task `id` declares, and that its attempts have left as they were.
    pub fn untouched_documents(&self, id: &str) -> Result<Vec<String>> {
        let attempts = || self.dispatches().map(|all| all.iter().filter(|it| it.task_id == id));
        let (Some(first), Some(last)) = (attempts()?.next(), attempts()?.next_back()) else {
            return Ok(Vec::new());
        };
        let is_as_before = |now: &&DocumentState| {
            first
                .documentation_baseline
                .iter()
                .any(|then| (&then.path, &then.content_hash) == (&now.path, &now.content_hash))
        };
        Ok(last
            .documentation_evidence
            .iter()
            .filter(is_as_before)
            .map(|it| it.path.clone())
            .collect())
    }

    /// Takes in the usage files that are new, and tells which cannot be read.
    pub(crate) fn ingest_usage(&mut self) -> Result<Vec<String>> {
        let sidecars = self.desk.records(files::USAGE)?;
        let mut unreadable = Vec::new();
        if sidecars.is_empty() {
            return Ok(unreadable);
        }
        let mut metrics: Metrics = self.desk.read(files::METRICS)?.unwrap_or_default();
        let known = metrics.tokens_by_key();
        let mut has_news = false;
        for file in &sidecars {
            let id = file[files::USAGE.len() + 1..].trim_end_matches(".json");
            if known.contains_key(id) {
                continue;
            }
            let bytes = self.desk.bytes(file).map_err(|error| error.to_string());
            match bytes.and_then(|bytes| Usage::parse(&bytes.unwrap_or_default())) {
                Ok(usage) => {
                    let task = self
                        .dispatches()?
                        .iter()
                        .find(|it| it.id == id)
                        .map(|it| it.task_id.as_str());
                    metrics.record(id, task, usage, self.now());
                    has_news = true;
                }
                Err(cause) => unreadable.push(format!("{file} is not counted: {cause}")),
            }
        }
        if has_news {
            self.desk.write(files::METRICS, &metrics)?;
        }
        Ok(unreadable)
    }
}
