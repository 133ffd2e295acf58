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

    /// The same for a task that may be gone. One that cannot be read is still an error.
    pub fn look_up(&self, id: &TaskId) -> Result<Option<(Folder, Task)>> {
        match self.find(id) {
            Err(QueueError::NotFound { .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A task and its folder, as `view` shows them.
    pub fn find_in(&self, view: &View, id: &TaskId) -> Result<(Folder, Task)> {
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

    /// Withdraws a task that is in one of the folders `from`.
    ///
    /// The runner of an active one then finds its lease gone.
    pub fn cancel(&self, id: &TaskId, reason: Option<&str>, from: &[Folder]) -> Result<Moved> {
        let mut change = self.begin()?;
        let (moved, _) = change.cancel(id, reason, from)?;
        change.commit().map(|()| moved)
    }

    /// Sends a task back to the inbox: a failed or canceled one, or one whose runner has gone.
    ///
    /// With `only_from`, it must be there. That is also the only way to take one from `waiting/`.
    pub fn requeue(&self, id: &TaskId, only_from: Option<Folder>) -> Result<Moved> {
        let mut change = self.begin()?;
        let (folder, mut task) = change.find(id)?;
        let is_free = match folder {
            Folder::Failed | Folder::Canceled => true,
            Folder::Waiting => only_from.is_some(),
            Folder::Active => change.orphans()?.iter().any(|orphan| orphan.id() == id),
            Folder::Inbox | Folder::Done => false,
        };
        if !is_free || only_from.is_some_and(|only| only != folder) {
            return Err(QueueError::WrongFolder {
                task: task.id,
                folder,
                action: "requeued as asked",
            });
        }
        task.note_requeue(folder, change.documents.now());
        task.reset_limits();
        let moved = change.move_by_hand(folder, &mut task, Status::Queued);
        change.commit().map(|()| moved)
    }
}

impl QueueTransaction<'_> {
    /// [`Queue::cancel`] as part of a larger change. It also gives the task.
    pub fn cancel(
        &mut self,
        id: &TaskId,
        reason: Option<&str>,
        from: &[Folder],
    ) -> Result<(Moved, Task)> {
        let (folder, mut task) = self.find(id)?;
        if !from.contains(&folder) {
            return Err(QueueError::WrongFolder {
                task: task.id,
                folder,
                action: QueueError::CANCELED,
            });
        }
        task.members.set("canceledAt", &self.documents.now());
        task.members.set("canceledFrom", &folder);
        task.members.set("cancelReason", &reason);
        Ok((self.move_by_hand(folder, &mut task, Status::Canceled), task))
    }

    fn move_by_hand(&mut self, from: Folder, task: &mut Task, status: Status) -> Moved {
        let file = self.refile(from, task, status);
        Moved {
            queue: self.queue.name.clone(),
            task_id: task.id.clone(),
            from,
            file,
            fence: task.fence,
        }
    }
}
