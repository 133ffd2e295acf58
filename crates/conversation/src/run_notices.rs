//! Tells a queue's `notifyCommand` of each run.
//!
//! The notice is noted as owed when the run begins, so that a crash at its end cannot lose it.

use loopgate_core::{RelPath, TaskId};
use loopgate_queue::Folder;
use loopgate_runner::{Event, Phase, Result};
use loopgate_store::StoreError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Conversation, Notice, Outbox, warn_on};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Owed {
    task_id: TaskId,
}

#[derive(Deserialize)]
struct Recorded {
    status: String,
}

impl Conversation<'_> {
    fn owed_runs(&self) -> RelPath {
        self.queue.layout().home().join("outbox")
    }

    pub(crate) fn note_run(&self, command: &str, event: &Event) -> Result<()> {
        match (event.phase, event.status, event.task_id.clone().zip(event.run_id.as_ref())) {
            (Phase::Queue, "activated", Some((task_id, run))) => {
                let mut change = self.queue.begin()?;
                change.documents.put(self.owed_runs().json(run), &Owed { task_id });
                Ok(change.commit()?)
            }
            (Phase::Queue, ..) => self.send_run_notices(command),
            _ => Ok(()),
        }
    }

    /// Each gets one try that is seen to its end: a later run's notice says more than a late one.
    pub(crate) fn send_run_notices(&self, command: &str) -> Result<()> {
        if self.queue.view()?.count(&self.owed_runs())? == 0 {
            return Ok(());
        }
        let outbox = Outbox::open(self.workspace, &self.queue, command)?;
        for run in self.queue.view()?.names(&self.owed_runs())? {
            // One whose task cannot be read stays owed, and does not hold up the others.
            warn_on(self.send_run_notice(&outbox, run));
        }
        Ok(())
    }

    fn send_run_notice(&self, outbox: &Outbox<'_>, run: String) -> Result<()> {
        let (path, run_path) = (self.owed_runs().json(&run), self.queue.layout().runs().json(&run));
        let found = match self.read_unless_damaged::<Owed>(&path)? {
            Some(owed) => self.queue.look_up(&owed.task_id)?,
            None => None,
        };
        match (found, self.read_unless_damaged::<Recorded>(&run_path)?) {
            (Some((Folder::Active, _)), None) => return Ok(()),
            (Some((_, task)), Some(Recorded { status })) => {
                let message = self.describe_end(&task, &status, Some(&run_path))?;
                let sent = outbox.send(&Notice {
                    id: run,
                    message,
                    variables: Notice::about(&task, &status),
                    source: task.source,
                });
                if !sent.succeeded() {
                    tracing::warn!("the notify command exited with {}", sent.exit_code);
                }
            }
            // Its runner died before there was anything to tell.
            _ => {}
        }
        let mut change = self.queue.begin()?;
        change.documents.delete(path);
        Ok(change.commit()?)
    }

    /// Nobody mends these records, so a damaged one would be owed for ever.
    fn read_unless_damaged<T: DeserializeOwned>(&self, path: &RelPath) -> Result<Option<T>> {
        let stored = self.queue.view()?.get(path);
        match stored {
            Err(StoreError::Damaged { .. }) => Ok(None),
            stored => Ok(stored?),
        }
    }
}
