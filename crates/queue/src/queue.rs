use std::sync::Arc;

use loopgate_core::lease::{Fence, Processes};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_store::{Store, View};
use serde::Serialize;

use crate::{Folder, Layout, NewTask, QueueError, QueueTransaction, Result, Status, Task};

/// One queue in a store. Clones share it.
#[derive(Clone)]
pub struct Queue {
    pub(crate) store: Store,
    pub(crate) name: Name,
    pub(crate) layout: Layout,
    pub(crate) processes: Arc<dyn Processes>,
}

/// A task that has just been queued.
#[derive(Clone, Debug, Serialize)]
pub struct Enqueued {
    /// The task.
    pub task: Task,
    /// Its file.
    pub file: RelPath,
}

/// A task that a person has moved.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    /// Its queue.
    pub queue: Name,
    /// Its id.
    pub task_id: TaskId,
    /// Where it was.
    pub from: Folder,
    /// Its file now.
    pub file: RelPath,
    /// The token of its latest lease, if it ever had one.
    #[serde(skip)]
    pub fence: Option<Fence>,
}

impl Queue {
    /// The queue `name`, which need not exist yet.
    pub fn new(store: Store, name: Name, processes: Arc<dyn Processes>) -> Self {
        Self { store, layout: Layout::new(&name), name, processes }
    }

    /// Its name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Where its documents are.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Opens its documents for reading.
    pub fn view(&self) -> Result<View> {
        Ok(self.store.view(self.layout.home())?)
    }

    /// Starts a change, and shuts out all others until it is committed or dropped.
    pub fn begin(&self) -> Result<QueueTransaction<'_>> {
        Ok(QueueTransaction { queue: self, documents: self.store.begin(self.layout.home())? })
    }

    /// Creates its folders.
    pub fn create(&self) -> Result<()> {
        let mut change = self.begin()?;
        change.create_folders()?;
        change.commit()
    }

    /// Adds a task to the inbox.
    pub fn enqueue(&self, task: NewTask) -> Result<Enqueued> {
        let mut change = self.begin()?;
        let task = change.enqueue(task)?;
        change.commit()?;
        Ok(Enqueued { file: self.layout.task(Folder::Inbox, &task.id), task })
    }

    /// A task and its folder.
    pub fn find(&self, id: &TaskId) -> Result<(Folder, Task)> {
        // Without the lock, a task can move past one search.
        self.find_in(&self.view()?, id).or_else(|_| self.find_in(&self.view()?, id))
    }

    pub(crate) fn find_in(&self, view: &View, id: &TaskId) -> Result<(Folder, Task)> {
        for &folder in Folder::ALL {
            if let Some(task) = self.read(view, folder, id)? {
                return Ok((folder, task));
            }
        }
        Err(QueueError::NotFound { queue: self.name.clone(), task: id.clone() })
    }

    /// The file's name decides the id, so that a copied file is a task of its own.
    pub(crate) fn read(&self, view: &View, folder: Folder, id: &TaskId) -> Result<Option<Task>> {
        let task = view.get::<Task>(&self.layout.task(folder, id))?;
        Ok(task.map(|mut task| {
            task.id = id.clone();
            task
        }))
    }

    /// Withdraws a task that is not finished. The runner of an active one then finds its lease gone.
    pub fn cancel(&self, id: &TaskId, reason: Option<&str>, include_active: bool) -> Result<Moved> {
        let allowed = |folder| match folder {
            Folder::Inbox | Folder::Waiting | Folder::Failed => true,
            Folder::Active => include_active,
            Folder::Done | Folder::Canceled => false,
        };
        self.move_by_hand(id, "canceled", allowed, |change, from, task| {
            task.members.set("canceledAt", &change.documents.now());
            task.members.set("canceledFrom", &from);
            task.members.set("cancelReason", &reason);
            Status::Canceled
        })
    }

    /// Sends a failed or canceled task back to the inbox. With `only_from`, it must be there.
    pub fn requeue(&self, id: &TaskId, only_from: Option<Folder>) -> Result<Moved> {
        let allowed = |folder| match folder {
            Folder::Failed | Folder::Canceled => only_from.is_none_or(|only| only == folder),
            Folder::Inbox | Folder::Active | Folder::Waiting | Folder::Done => false,
        };
        self.move_by_hand(id, "requeued as asked", allowed, |change, from, task| {
            task.note_requeue(from, change.documents.now());
            task.reset_limits();
            Status::Queued
        })
    }

    fn move_by_hand(
        &self,
        id: &TaskId,
        action: &'static str,
        allowed: impl Fn(Folder) -> bool,
        edit: impl FnOnce(&QueueTransaction<'_>, Folder, &mut Task) -> Status,
    ) -> Result<Moved> {
        let mut change = self.begin()?;
        let (from, mut task) = change.find(id)?;
        if !allowed(from) {
            return Err(QueueError::WrongFolder { task: task.id, folder: from, action });
        }
        let status = edit(&change, from, &mut task);
        let file = change.refile(from, &mut task, status);
        change.commit()?;
        Ok(Moved { queue: self.name.clone(), task_id: task.id, from, file, fence: task.fence })
    }
}
