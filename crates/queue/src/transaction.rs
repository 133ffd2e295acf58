use loopgate_core::{Millis, RelPath, TaskId};
use loopgate_store::{StoreError, Transaction};

use crate::{Folder, NewTask, Queue, QueueError, Result, Status, Task};

/// A change to one queue, which lands whole or not at all.
pub struct QueueTransaction<'q> {
    pub(crate) queue: &'q Queue,
    /// The transaction itself, through which evidence is stored along with the change.
    pub documents: Transaction,
}

impl QueueTransaction<'_> {
    /// Makes the change durable.
    pub fn commit(mut self) -> Result<()> {
        self.update_census()?;
        Ok(self.documents.commit()?)
    }

    /// A task and its folder.
    pub fn find(&self, id: &TaskId) -> Result<(Folder, Task)> {
        self.queue.find_in(&self.documents, id)
    }

    /// Adds a task to the inbox, under an id that no task has had.
    pub fn enqueue(&mut self, task: NewTask) -> Result<Task> {
        let layout = &self.queue.layout;
        let now = self.documents.now();
        let mut at = now;
        while self.other_folder(&task.id(at), None)?.is_some() {
            at = at + Millis(1);
        }
        let id = task.id(at);
        let task = task.into_task(id, &self.queue.name, now);
        self.create_folders()?;
        self.documents.put(layout.task(Folder::Inbox, &task.id), &task);
        Ok(task)
    }

    /// Gives a task that nobody holds a new status, moves it to match, and tells its file.
    pub fn refile(&mut self, from: Folder, task: &mut Task, status: Status) -> RelPath {
        let to = task.file_as(status);
        self.relocate(task, from, to)
    }

    /// Stores a change to a task that stays where it is.
    pub fn update(&mut self, folder: Folder, task: &Task) {
        self.documents.put(self.queue.layout.task(folder, &task.id), task);
    }

    /// Returns a task whose wait is over to the inbox, and tells its file.
    pub fn wake(&mut self, task: &mut Task) -> RelPath {
        task.note_requeue(Folder::Waiting, self.documents.now());
        self.refile(Folder::Waiting, task, Status::Queued)
    }

    pub(crate) fn relocate(&mut self, task: &Task, from: Folder, to: Folder) -> RelPath {
        let [from, to] = [from, to].map(|folder| self.queue.layout.task(folder, &task.id));
        self.documents.relocate(from, to.clone(), task);
        to
    }

    /// Scripts expect every folder to exist, even while it is empty.
    pub(crate) fn create_folders(&mut self) -> Result<()> {
        let layout = &self.queue.layout;
        let states = Folder::ALL.iter().map(|folder| layout.folder(*folder));
        for folder in states.chain([layout.runs(), layout.tasks()]) {
            self.documents.create_folder(folder)?;
        }
        Ok(())
    }

    /// A folder, other than `except`, that holds a task with this id.
    fn other_folder(&self, id: &TaskId, except: Option<Folder>) -> Result<Option<Folder>> {
        for &folder in Folder::ALL.iter().filter(|folder| Some(**folder) != except) {
            if self.documents.exists(&self.queue.layout.task(folder, id))? {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// Reads a task that is due to be run. A file that must not be run is set aside and reported.
    pub(crate) fn read_runnable(&mut self, folder: Folder, name: &str) -> Result<Option<Task>> {
        let path = self.queue.layout.folder(folder).json(name);
        let problem = match name.parse::<TaskId>() {
            Err(error) => error.to_string(),
            Ok(id) => match self.queue.read(&self.documents, folder, &id) {
                Ok(None) => return Ok(None),
                Ok(Some(task)) => match self.other_folder(&id, Some(folder))? {
                    None => return Ok(Some(task)),
                    Some(other) => format!("the task {id} is also in {other}/"),
                },
                Err(QueueError::Store(
                    error @ (StoreError::Damaged { .. } | StoreError::Io { .. }),
                )) => error.to_string(),
                Err(error) => return Err(error),
            },
        };
        let kept = self.documents.set_aside(&path)?;
        tracing::warn!("{problem}; the file was moved to {kept}");
        Ok(None)
    }
}
