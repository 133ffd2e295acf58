//! Reports that are owed: one file each in `progress/owed/`, until the notify command takes it.

use loopgate_conversation::{Notice, Outbox};
use loopgate_core::{RelPath, text};
use loopgate_queue::Queue;
use loopgate_runner::{Result, Workspace};
use loopgate_store::Transaction;
use serde::{Deserialize, Serialize};

use crate::scheduler::take;

/// After a long outage, the backlog of reports must not hold up one tick for long.
const MAX_SENDS_PER_TICK: usize = 20;

#[derive(Serialize, Deserialize)]
struct Owed {
    id: String,
    message: String,
}

/// What became of the reports that were owed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Delivery {
    /// How many were sent.
    pub sent: usize,
    /// How many are left for a later tick.
    pub owed: usize,
}

fn folder(queue: &Queue) -> RelPath {
    queue.layout().home().join("progress/owed")
}

pub(crate) fn owe(documents: &mut Transaction, queue: &Queue, message: &str) -> Result<()> {
    let (id, path) = documents.first_free(documents.now(), |at| {
        (format!("{}:report:{}", queue.name(), at.stamp()), folder(queue).json(at.stamp()))
    })?;
    documents.put(path, &Owed { id, message: message.to_owned() });
    Ok(())
}

/// Sends the oldest first, and stops at a failure so that they arrive in order.
pub(crate) fn deliver(workspace: &Workspace, queue: &Queue, command: &str) -> Result<Delivery> {
    let folder = folder(queue);
    if queue.view()?.count(&folder)? == 0 {
        return Ok(Delivery::default());
    }
    let outbox = Outbox::open(workspace, queue, command)?;
    let mut sent = 0;
    for name in queue.view()?.names(&folder)?.iter().take(MAX_SENDS_PER_TICK) {
        let path = folder.json(name);
        let owed = take(&mut queue.begin()?.documents, &path)?;
        let Some(Owed { id, message }) = owed else { continue };
        let result = outbox.send(&Notice { id, message, source: None, variables: Vec::new() });
        if !result.succeeded() {
            let (code, complaint) = (result.exit_code, text::first_line(&result.stderr));
            tracing::warn!("a report stays owed, as the notify command exited {code}. {complaint}");
            break;
        }
        let mut change = queue.begin()?;
        change.documents.delete(path);
        change.commit()?;
        sent += 1;
    }
    Ok(Delivery { sent, owed: queue.view()?.count(&folder)? })
}
