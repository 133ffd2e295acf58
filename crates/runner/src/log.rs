//! The log that is kept with each task: what its workers and checks printed, in order.
//!
//! It is a stream for people and no record, so it is written as output arrives and is not synced.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use camino::Utf8PathBuf;
use loopgate_check::CommandResult;
use loopgate_core::{Millis, RelPath, TaskId};
use loopgate_process::Stop;
use loopgate_queue::{Folder, Queue};
use loopgate_store::StoreError;
use serde::Deserialize;

use crate::artifacts::TaskFiles;
use crate::{Result, RunnerError, Workspace};

const FOLLOW_INTERVAL: Millis = Millis(100);

/// A file that is appended to, and created only once there is something to say.
pub(crate) struct Log {
    path: Utf8PathBuf,
    file: OnceCell<Option<File>>,
}

impl Log {
    pub(crate) fn new(path: Utf8PathBuf) -> Self {
        Self { path, file: OnceCell::new() }
    }

    /// A log that cannot be written is no reason to stop the work.
    pub(crate) fn write(&self, bytes: &[u8]) {
        let open = || File::options().append(true).create(true).open(&self.path);
        let file = self.file.get_or_init(|| {
            open().inspect_err(|error| tracing::warn!("cannot write {}: {error}", self.path)).ok()
        });
        let _ = file.as_ref().map(|mut file| file.write_all(bytes));
    }
}

#[derive(Deserialize)]
struct RecordedOutput {
    dispatch: Option<CommandResult>,
}

impl Workspace {
    /// The queue that has the task `id`.
    pub fn queue_of(&self, id: &TaskId) -> Result<Queue> {
        let mut queues = self.recorded_names()?.into_iter().map(|name| self.queue(name));
        queues
            .find(|queue| queue.find(id).is_ok())
            .ok_or_else(|| RunnerError::NoSuchTask(id.clone()))
    }

    /// The part of a task's `log` that follows its first `skipped` bytes.
    pub fn log_from(&self, queue: &Queue, log: &RelPath, skipped: u64) -> Result<Box<dyn Read>> {
        let view = queue.view()?;
        if view.size(log)?.is_none_or(|size| size <= skipped) {
            return Ok(Box::new(io::empty()));
        }
        if self.store.is_shared() {
            let mut whole = Cursor::new(view.log(log)?);
            whole.set_position(skipped);
            return Ok(Box::new(whole));
        }
        let mut file = File::open(self.path(log)).map_err(StoreError::io("read", log))?;
        file.seek(SeekFrom::Start(skipped)).map_err(StoreError::io("read", log))?;
        Ok(Box::new(file))
    }

    /// Gives `show` a task's log in pieces of whole lines, for as long as it returns `true`.
    ///
    /// With `follow`, it goes on until the task has no run ahead of it, or that stop is requested.
    pub fn read_log(
        &self,
        queue: &Queue,
        id: &TaskId,
        follow: Option<&Stop>,
        mut show: impl FnMut(&str) -> bool,
    ) -> Result<()> {
        let log = TaskFiles::new(queue.layout(), id).log();
        let (mut shown, mut pending) = (0, Vec::new());
        loop {
            // The task is looked at first, so that the last read sees everything.
            let (folder, task) = queue.find(id)?;
            let waits = follow.filter(|stop| {
                matches!(folder, Folder::Inbox | Folder::Active) && !stop.is_requested()
            });
            let mut rest = self.log_from(queue, &log, shown)?;
            while let read @ 1.. = (&mut rest)
                .take(64 << 10)
                .read_to_end(&mut pending)
                .map_err(StoreError::io("read", &log))?
            {
                shown += read as u64;
                let whole = pending
                    .iter()
                    .rposition(|byte| *byte == b'\n')
                    .map_or(pending.len(), |last| last + 1);
                if !show(&String::from_utf8_lossy(pending.drain(..whole).as_slice())) {
                    return Ok(());
                }
            }
            if let Some(stop) = waits {
                stop.sleep(FOLLOW_INTERVAL);
                continue;
            }
            // A task that another program ran has only what its record kept.
            let record = task
                .run_path
                .filter(|_| shown == 0)
                .map(|run| queue.view()?.get::<RecordedOutput>(&run).map_err(Into::into));
            let recorded: Result<_> = record.transpose();
            let recorded =
                recorded?.flatten().and_then(|record| record.dispatch).unwrap_or_default();
            show(&format!(
                "{}{}{}",
                String::from_utf8_lossy(&pending),
                recorded.stdout,
                recorded.stderr
            ));
            return Ok(());
        }
    }
}
