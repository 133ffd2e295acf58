//! Tells a task's source how the task ended, once for each status that it ends in.

use std::collections::{HashMap, HashSet};

use loopgate_check::CommandResult;
use loopgate_core::json::Unknown;
use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_planning::{Checkpoint, Judgement, Outcome};
use loopgate_queue::{Folder, Selection, Source, Status, Task};
use loopgate_runner::{Result, TaskFiles};
use loopgate_store::View;
use serde::Serialize;

use crate::{Conversation, Delivery, Notice, Outbox, Row, Scan, ScanOptions, wording};

const ENDED: [Folder; 3] = [Folder::Done, Folder::Failed, Folder::Canceled];

/// A task's end.
#[derive(Clone, Debug, Serialize)]
pub struct Ending {
    status: String,
    ledger: RelPath,
}

#[derive(Serialize)]
struct Ledger<'a> {
    version: u32,
    queue: &'a Name,
    task_id: &'a TaskId,
    task_status: &'a str,
    source: Option<&'a Source>,
    notified_at: Timestamp,
    result: Option<&'a CommandResult>,
}

#[derive(Serialize)]
struct RunNote<'a> {
    outcome: Delivery,
    ledger: &'a RelPath,
}

impl Conversation<'_> {
    fn ledgers(&self) -> RelPath {
        self.queue.layout().home().join("notifications")
    }

    fn ending(&self, id: &TaskId, status: &str) -> Ending {
        // The status comes from a file, and becomes part of a name.
        let status =
            status.parse::<Name>().map_or("unknown".to_owned(), |status| status.to_string());
        Ending { ledger: self.ledgers().json(format_args!("{id}.{status}")), status }
    }

    fn owed(&self) -> Selection {
        Selection { name: "owed-endings-1", depends_on: vec![self.ledgers()] }
    }

    /// Sends the notices that are owed. A task without any source is owed none.
    ///
    /// With `list_sent`, the result also has a row for each task that was reported before.
    pub fn notify_endings(
        &self,
        options: ScanOptions<'_>,
        list_sent: bool,
    ) -> Result<Scan<Ending>> {
        let outbox = self.outbox(options)?;
        let is_owed = |view: &View, folder, task: &Task| {
            let is_sent =
                || view.exists(&self.ending(&task.id, task.status_word()).ledger).unwrap_or(false);
            ENDED.contains(&folder)
                && task.source.as_ref().is_some_and(|source| !source.is_empty())
                && !is_sent()
        };
        let owed = self.select(options, self.owed(), is_owed)?;
        let mut rows = if list_sent { self.sent_before(&owed)? } else { Vec::new() };
        for id in owed {
            // It may have been requeued while the earlier notices were being sent.
            let (folder, task) = self.queue.find(&id)?;
            if ENDED.contains(&folder) {
                rows.push(self.notify_ending(outbox.as_ref(), &task)?);
            }
        }
        Ok(self.scan(options, rows))
    }

    /// The tasks at rest that are `wanted`. Unless this is a dry run, the answer is kept for next time.
    pub(crate) fn select(
        &self,
        options: ScanOptions<'_>,
        selection: Selection,
        wanted: impl Fn(&View, Folder, &Task) -> bool,
    ) -> Result<Vec<TaskId>> {
        if options.dry_run {
            return Ok(self.queue.select(&self.queue.view()?, &selection, wanted)?);
        }
        let mut change = self.queue.begin()?;
        let selected = change.select(selection, wanted)?;
        change.commit()?;
        Ok(selected)
    }

    /// Worked out from file names, so that only a task that has ended in several ways is read.
    fn sent_before(&self, owed: &[TaskId]) -> Result<Vec<Row<Ending>>> {
        let (view, owed) = (self.queue.view()?, HashSet::<_>::from_iter(owed));
        let names = view.names(&self.ledgers())?;
        let mut statuses = HashMap::<_, Vec<_>>::new();
        for (id, status) in names.iter().filter_map(|name| name.rsplit_once('.')) {
            statuses.entry(id).or_default().push(status);
        }
        let mut rows = Vec::new();
        for folder in ENDED {
            for name in view.names(&self.queue.layout().folder(folder))? {
                let Some(id) = name.parse::<TaskId>().ok().filter(|id| !owed.contains(id)) else {
                    continue;
                };
                let ending = match statuses.get(name.as_str()).map(Vec::as_slice) {
                    None => continue,
                    Some([only]) => self.ending(&id, only),
                    Some(_) => self.ending(&id, self.queue.find(&id)?.1.status_word()),
                };
                rows.push(Row::new(id, ending, Delivery::AlreadyNotified));
            }
        }
        Ok(rows)
    }

    /// The worker's summary and the judge's reasons.
    pub(crate) fn describe_end(
        &self,
        task: &Task,
        status: &str,
        run: Option<&RelPath>,
    ) -> Result<String> {
        let (view, files) = (self.queue.view()?, TaskFiles::new(self.queue.layout(), &task.id));
        let latest = files.latest_checkpoint(&view)?;
        let judgement = view.get::<Judgement>(&files.judgement()).ok().flatten();
        // A person's decision has overtaken the judge's reasons.
        let judgement = judgement.filter(|judgement| {
            judgement.outcome != Outcome::ReadyForHumanReview
                || !matches!(task.status(), Some(Status::Completed | Status::Rejected))
        });
        let reasons = task
            .member("cancelReason")
            .filter(|_| status == "canceled")
            .or(judgement.map(|judgement| judgement.reasons.join(" ")));
        let account = [
            latest.as_ref().map_or("", Checkpoint::summary),
            reasons.as_deref().unwrap_or_default(),
        ];
        Ok(wording::ended(self.language, self.queue.name(), task, status, &account, run))
    }

    fn notify_ending(&self, outbox: Option<&Outbox<'_>>, task: &Task) -> Result<Row<Ending>> {
        let ending = self.ending(&task.id, task.status_word());
        let notice = Notice {
            id: format!("{}.{}", task.id, ending.status),
            message: self.describe_end(task, &ending.status, task.run_path.as_ref())?,
            source: task.source.clone(),
            variables: Notice::about(task, &ending.status),
        };
        let row = Row::send(task.id.clone(), ending, outbox, notice);
        if row.outcome != Delivery::Sent {
            return Ok(row);
        }
        let Ending { status, ledger } = &row.subject;
        let mut change = self.queue.begin()?;
        change.keep_selection(self.owed())?;
        let documents = &mut change.documents;
        let entry = Ledger {
            version: 1,
            queue: self.queue.name(),
            task_id: &task.id,
            task_status: status,
            source: task.source.as_ref(),
            notified_at: documents.now(),
            result: row.result.as_ref(),
        };
        documents.put(ledger.clone(), &entry);
        let run =
            task.run_path.clone().filter(|path| path.parent() == Some(self.queue.layout().runs()));
        if let Some((path, mut record)) =
            run.and_then(|path| Some((path.clone(), documents.get::<Unknown>(&path).ok()??)))
        {
            record.set("terminalNotification", &RunNote { outcome: row.outcome, ledger });
            change.amend_run(path, &record)?;
        }
        change.commit()?;
        Ok(row)
    }
}
