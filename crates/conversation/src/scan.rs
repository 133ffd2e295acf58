//! What the three scans for owed notices have in common.

use loopgate_check::CommandResult;
use loopgate_core::{Name, TaskId};
use loopgate_queue::Source;
use loopgate_runner::{Result, RunnerError};
use serde::Serialize;

use crate::{Conversation, Notice, Outbox};

/// How a scan is made.
#[derive(Clone, Copy, Debug)]
pub struct ScanOptions<'a> {
    /// The command that sends a notice.
    pub command: Option<&'a str>,
    /// Whether only to tell what is owed, and send and record nothing.
    pub dry_run: bool,
}

loopgate_core::words! {
    /// What became of one notice in a scan.
    pub enum Delivery {
        /// It was sent now.
        Sent = "sent",
        /// It could not be sent, and is still owed.
        Failed = "failed",
        /// It is owed.
        DryRun = "dry_run",
        /// It was sent before.
        AlreadyNotified = "already_notified",
        /// It is not due yet.
        Throttled = "throttled",
    }
}

/// One task in a scan, with the members `T` that are particular to that scan.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<T> {
    /// The task.
    pub task_id: TaskId,
    #[serde(flatten)]
    pub(crate) subject: T,
    /// What became of its notice.
    pub outcome: Delivery,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    /// What would be sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<CommandResult>,
}

impl<T> Row<T> {
    pub(crate) fn new(task_id: TaskId, subject: T, outcome: Delivery) -> Self {
        Self { task_id, subject, outcome, error: None, source: None, message: None, result: None }
    }

    /// Sends `notice`, unless there is no outbox or its source names nobody.
    pub(crate) fn send(
        task_id: TaskId,
        subject: T,
        outbox: Option<&Outbox<'_>>,
        notice: Notice,
    ) -> Self {
        let row =
            Self { source: notice.source.clone(), ..Self::new(task_id, subject, Delivery::Failed) };
        if notice.source.as_ref().is_some_and(|source| !source.is_complete()) {
            return Self {
                error: Some(
                    "the task's source lacks a channel or a target, and none is guessed".to_owned(),
                ),
                ..row
            };
        }
        let Some(outbox) = outbox else {
            return Self { outcome: Delivery::DryRun, message: Some(notice.message), ..row };
        };
        match outbox.send(&notice) {
            result if result.succeeded() => {
                Self { outcome: Delivery::Sent, result: Some(result), ..row }
            }
            result => {
                let said = loopgate_core::text::first_line(&result.stderr);
                let error = format!("the notify command exited with {}. {said}", result.exit_code);
                Self { error: Some(error.trim_end().to_owned()), result: Some(result), ..row }
            }
        }
    }
}

/// What a scan did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scan<T> {
    /// The queue.
    pub queue: Name,
    dry_run: bool,
    inspected: usize,
    /// How many notices were sent.
    pub sent: usize,
    /// How many could not be.
    pub failed: usize,
    /// A row for each task, in the order of their ids.
    pub results: Vec<Row<T>>,
}

impl Conversation<'_> {
    /// The outbox, unless this is a dry run.
    pub(crate) fn outbox<'s>(&'s self, options: ScanOptions<'s>) -> Result<Option<Outbox<'s>>> {
        match Outbox::usable(options.command) {
            _ if options.dry_run => Ok(None),
            Some(command) => Outbox::open(self.workspace, &self.queue, command).map(Some),
            None => Err(RunnerError::refused_unless(
                "there is no command to send with",
                "Give --notify-command, or --dry-run.",
            )),
        }
    }

    pub(crate) fn scan<T>(&self, options: ScanOptions<'_>, mut results: Vec<Row<T>>) -> Scan<T> {
        results.sort_by(|a, b| a.task_id.cmp(&b.task_id));
        let count = |outcome| results.iter().filter(|row| row.outcome == outcome).count();
        Scan {
            queue: self.queue.name().clone(),
            dry_run: options.dry_run,
            inspected: results.len(),
            sent: count(Delivery::Sent),
            failed: count(Delivery::Failed),
            results,
        }
    }
}
