//! Tasks whose runner has gone.

use loopgate_core::lease::Fence;
use loopgate_core::{RelPath, TaskId, Timestamp};
use serde::Serialize;

use crate::task::increment;
use crate::{Folder, QueueTransaction, Result, Status, Task};

/// A task in `active/` whose lease is dead, or that another program left there without one.
#[derive(Debug)]
pub struct Orphan {
    task: Task,
    reason: &'static str,
}

impl Orphan {
    /// The task's id.
    pub fn id(&self) -> &TaskId {
        &self.task.id
    }

    /// For a task without a lease, the time from which a stored verdict would be its last word.
    ///
    /// We store a verdict and move its task in one step, but other programs do not.
    pub fn unleased_since(&self) -> Option<Timestamp> {
        let since = self.task.requeued_at.max(self.task.started_at).unwrap_or_default();
        self.task.lease.is_none().then_some(since)
    }
}

/// An orphan that has been dealt with.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovered {
    /// Its id.
    pub task_id: TaskId,
    from: RelPath,
    /// Its file now.
    pub file: RelPath,
    /// The token of the lease that died, under which processes may still be running.
    #[serde(skip)]
    pub fence: Option<Fence>,
}

impl QueueTransaction<'_> {
    /// The active tasks that no live runner holds.
    pub fn orphans(&mut self) -> Result<Vec<Orphan>> {
        let (queue, now) = (self.queue, self.documents.now());
        let processes = &*queue.processes;
        let mut orphans = Vec::new();
        let active = queue.layout.folder(Folder::Active);
        self.documents.read_ahead(&active);
        for name in self.documents.names(&active)? {
            let Ok(id) = name.parse() else { continue };
            let lease = queue
                .read(&self.documents, Folder::Active, &id)
                .ok()
                .flatten()
                .and_then(|task| task.lease);
            let owner = match lease {
                Some(lease) if !lease.is_dead(now, processes) => continue,
                Some(lease) => Some(lease.owner),
                // Without a lease, a task belongs to whoever holds the queue's lock.
                None => match queue.read_lock(&self.documents)? {
                    Some(lock) if lock.is_live(now, processes) => continue,
                    lock => lock.map(|lock| lock.owner),
                },
            };
            let reason = match owner {
                Some(owner) if processes.has_ended(&owner) => "dead_queue_lock_owner_pid",
                Some(_) | None => "queue_lock_reacquired_with_active_task",
            };
            orphans.extend(
                self.read_runnable(Folder::Active, &name)?.map(|task| Orphan { task, reason }),
            );
        }
        Ok(orphans)
    }

    /// Files an orphan under its `verdict`, or else returns it to the inbox, at most `limit` times.
    pub fn recover(&mut self, orphan: Orphan, verdict: Option<Status>, limit: u32) -> Recovered {
        let Orphan { mut task, reason } = orphan;
        task.members.set("recoveryReason", &reason);
        let status = verdict.unwrap_or_else(|| {
            if increment(&mut task.orphan_recovery_count) > limit {
                tracing::warn!(
                    "the task {} has lost its runner too often, and is now in failed/",
                    task.id
                );
                return Status::RuntimeBlocked;
            }
            task.note_requeue(Folder::Active, self.documents.now());
            task.members.set("orphanRecoveredAt", &self.documents.now());
            Status::Queued
        });
        Recovered {
            from: self.queue.layout.task(Folder::Active, &task.id),
            file: self.refile(Folder::Active, &mut task, status),
            task_id: task.id,
            fence: task.fence,
        }
    }
}
