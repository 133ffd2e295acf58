//! `queue.lock`, which lets one runner at a time take tasks from the inbox.
//!
//! It protects no task: leases do that.

use loopgate_core::lease::{Owner, Processes};
use loopgate_core::{Millis, Name, Timestamp};
use loopgate_store::{StoreError, View};
use serde::{Deserialize, Serialize};

use crate::{Queue, QueueTransaction, Result};

/// The file `queue.lock`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueLock {
    #[serde(default)]
    version: u32,
    queue: Option<Name>,
    /// The runner.
    #[serde(flatten)]
    pub owner: Owner,
    acquired_at: Option<Timestamp>,
    /// When others may take over.
    pub expires_at: Timestamp,
}

impl QueueLock {
    pub(crate) fn is_live(&self, now: Timestamp, processes: &dyn Processes) -> bool {
        now < self.expires_at && !processes.has_ended(&self.owner)
    }

    fn is_same_grant(&self, other: &Self) -> bool {
        self.owner == other.owner && self.acquired_at == other.acquired_at
    }
}

/// One runner's hold on `queue.lock`. The default value holds nothing yet.
#[derive(Clone, Debug, Default)]
pub struct Admission(Option<QueueLock>);

impl Queue {
    /// A lock that cannot be read names no owner, and so holds nobody up.
    pub(crate) fn read_lock(&self, view: &View) -> Result<Option<QueueLock>> {
        match view.get(&self.layout.lock()) {
            Err(StoreError::Damaged { .. }) => Ok(None),
            other => Ok(other?),
        }
    }

    /// Removes `queue.lock`, if it is still this admission's.
    pub fn leave(&self, admission: &Admission) -> Result<()> {
        if admission.0.is_none() {
            return Ok(());
        }
        let mut change = self.begin()?;
        change.leave(admission)?;
        change.commit()
    }
}

impl QueueTransaction<'_> {
    /// Like [`Queue::leave`], as a part of this change.
    pub fn leave(&mut self, admission: &Admission) -> Result<()> {
        let Some(ours) = &admission.0 else { return Ok(()) };
        if self.queue.read_lock(&self.documents)?.is_some_and(|found| found.is_same_grant(ours)) {
            self.documents.delete(self.queue.layout.lock());
        }
        Ok(())
    }

    /// Takes `queue.lock`, or renews it once a quarter of `term` has passed.
    ///
    /// Returns the lock of the runner that is in the way, if there is one. A store that machines
    /// share admits every runner.
    pub fn admit(&mut self, admission: &mut Admission, term: Millis) -> Result<Option<QueueLock>> {
        let (queue, now) = (self.queue, self.documents.now());
        if queue.store.is_shared() {
            return Ok(None);
        }
        let is_ours =
            |found: &QueueLock| admission.0.as_ref().is_some_and(|ours| ours.is_same_grant(found));
        let acquired_at = match queue.read_lock(&self.documents)? {
            Some(found) if is_ours(&found) => {
                if found.expires_at.since(now).0 > term.0 / 4 * 3 {
                    return Ok(None);
                }
                found.acquired_at
            }
            Some(found) if found.is_live(now, &*queue.processes) => return Ok(Some(found)),
            Some(_) | None => Some(now),
        };
        let lock = QueueLock {
            version: 1,
            queue: Some(queue.name.clone()),
            owner: queue.processes.current(),
            acquired_at,
            expires_at: now + term,
        };
        self.documents.put(queue.layout.lock(), admission.0.insert(lock));
        Ok(None)
    }
}
