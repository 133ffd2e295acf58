//! Taking a task under a lease, keeping the lease, and letting go.

use std::collections::VecDeque;

use loopgate_core::lease::{Fence, Lease};
use loopgate_core::{Millis, RelPath, TaskId, Timestamp};
use loopgate_store::{StoreError, View};

use crate::{Ending, Folder, Queue, QueueError, QueueTransaction, Result, Status, Task};

/// A task, as it was when a lease on it was granted. The lease may have been lost since.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The holder's own copy. Whatever a worker writes to the task's file, this one counts.
    pub task: Task,
    lease: Lease,
    term: Millis,
}

impl Claim {
    /// The token of the lease.
    pub fn fence(&self) -> Fence {
        self.lease.fence
    }

    /// When others may take over, unless the lease has been renewed since.
    pub fn expires_at(&self) -> Timestamp {
        self.lease.expires_at
    }

    /// How long the lease lasts without being renewed.
    pub fn term(&self) -> Millis {
        self.term
    }
}

/// A claim whose lease was found intact in the present transaction.
#[derive(Debug)]
pub struct Held(Claim);

impl Held {
    /// The task, for changes that are to be stored with it.
    pub fn task(&mut self) -> &mut Task {
        &mut self.0.task
    }
}

/// Remembers the inbox between claims, so that draining a long one does not list it each time.
#[derive(Debug, Default)]
pub struct Backlog {
    names: VecDeque<String>,
    claims_left: usize,
}

impl Backlog {
    /// An inbox of up to this many tasks is listed for every claim, and a longer one in proportion.
    const LISTED_PER_CLAIM: usize = 64;

    fn list(view: &View, inbox: &RelPath) -> Result<Self> {
        let names = VecDeque::from(view.names(inbox)?);
        Ok(Self { claims_left: names.len().div_ceil(Self::LISTED_PER_CLAIM), names })
    }
}

impl Queue {
    /// Whether the lease still holds. This takes no lock, so it may be out of date at once.
    pub fn is_held(&self, claim: &Claim) -> Result<bool> {
        Ok(self.stored_under(&self.view()?, claim)?.is_some())
    }

    /// When the first of the leases that are alive runs out.
    pub fn next_expiry(&self) -> Result<Option<Timestamp>> {
        let (view, now) = (self.view()?, self.store.now());
        let leases = self.each_task(&view, Folder::Active)?.filter_map(|task| task.lease);
        Ok(leases.filter(|it| !it.is_dead(now, &*self.processes)).map(|it| it.expires_at).min())
    }

    /// The task's file, unless the task has left `active/` or has been leased again.
    fn stored_under(&self, view: &View, claim: &Claim) -> Result<Option<Task>> {
        let is_ours =
            |task: &Task| task.lease.as_ref().is_none_or(|lease| lease.fence == claim.fence());
        match self.read(view, Folder::Active, &claim.task.id) {
            Ok(stored) => Ok(stored.filter(is_ours)),
            // Only a worker can have done this, and it does not get another try that way.
            Err(QueueError::Store(StoreError::Damaged { .. })) => Ok(Some(claim.task.clone())),
            Err(error) => Err(error),
        }
    }
}

impl QueueTransaction<'_> {
    /// Leases the task whose turn it is.
    pub fn claim_next(&mut self, backlog: &mut Backlog, term: Millis) -> Result<Option<Claim>> {
        let mut next = if backlog.claims_left > 0 { self.first_in_line(backlog)? } else { None };
        if next.is_none() {
            *backlog = Backlog::list(&self.documents, &self.queue.layout.folder(Folder::Inbox))?;
            next = self.first_in_line(backlog)?;
        }
        backlog.claims_left = backlog.claims_left.saturating_sub(1);
        Ok(next.map(|task| self.grant(Folder::Inbox, task, term)))
    }

    fn first_in_line(&mut self, backlog: &mut Backlog) -> Result<Option<Task>> {
        let (mut first, mut place): (Option<(usize, Task)>, _) = (None, 0);
        while let Some(name) = backlog.names.get(place) {
            if first.as_ref().is_some_and(|(_, task)| task.turn() <= *name) {
                break;
            }
            // One that another runner has taken is not looked for again.
            let Some(task) = self.read_runnable(Folder::Inbox, name)? else {
                backlog.names.remove(place);
                continue;
            };
            if first.as_ref().is_none_or(|(_, first)| task.turn() < first.turn()) {
                first = Some((place, task));
            }
            place += 1;
        }
        Ok(first.map(|(place, task)| {
            backlog.names.remove(place);
            task
        }))
    }

    /// Leases one task out of turn, from the inbox or after it failed or was canceled.
    pub fn claim(&mut self, id: &TaskId, term: Millis) -> Result<Held> {
        let (folder, mut task) = self.find(id)?;
        match folder {
            Folder::Inbox => {}
            Folder::Failed | Folder::Canceled => {
                task.note_requeue(folder, self.documents.now());
                task.reset_limits();
            }
            Folder::Active | Folder::Waiting | Folder::Done => {
                return Err(QueueError::WrongFolder {
                    task: task.id,
                    folder,
                    action: QueueError::STARTED,
                });
            }
        }
        Ok(Held(self.grant(folder, task, term)))
    }

    fn grant(&mut self, from: Folder, mut task: Task, term: Millis) -> Claim {
        let now = self.documents.now();
        let lease =
            Lease::grant(self.queue.processes.current(), task.fence.unwrap_or_default(), now, term);
        task.file_as(Status::Queued);
        task.fence = Some(lease.fence);
        task.lease = Some(lease.clone());
        task.started_at = Some(now);
        self.relocate(&task, from, Folder::Active);
        Claim { task, lease, term }
    }

    /// Proves that the lease is intact, and gives the task as it is stored, to [`Self::keep`] it.
    pub fn reclaim(&self, claim: &Claim) -> Result<Option<Held>> {
        let stored = self.queue.stored_under(&self.documents, claim)?;
        Ok(stored.map(|task| Held(Claim { task, lease: claim.lease.clone(), term: claim.term })))
    }

    /// Proves that the lease is intact. Members that scripts added to the file are taken over.
    pub fn confirm(&self, mut claim: Claim) -> Result<Option<Held>> {
        Ok(self.queue.stored_under(&self.documents, &claim)?.map(|stored| {
            claim.task.members = stored.members;
            Held(claim)
        }))
    }

    /// Stores the task, and keeps it for another run under a renewed lease.
    pub fn keep(&mut self, Held(mut claim): Held) -> Claim {
        claim.lease.renew(self.documents.now(), claim.term);
        claim.task.lease = Some(claim.lease.clone());
        self.documents.put(self.queue.layout.task(Folder::Active, &claim.task.id), &claim.task);
        claim
    }

    /// Ends the lease, and tells the task's file.
    pub fn settle(&mut self, Held(mut claim): Held, ending: Ending) -> RelPath {
        claim.task.end(ending, self.documents.now());
        self.refile(Folder::Active, &mut claim.task, ending.status())
    }
}
