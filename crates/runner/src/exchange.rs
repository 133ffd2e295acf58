//! A code task's base commit and its work, as they go between machines through the store.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_proof::{Origin, Site};
use loopgate_queue::{Enqueued, Folder, NewTask, Queue, Task};
use loopgate_store::{StoreError, local};
use loopgate_worktree::{CommitId, Repo, TreeId};
use tempfile::TempDir;

use crate::{QueueConfig, Result, RunnerError, TaskFiles, Workspace};

/// The member that names the commit from which a task starts, and to which its patch applies.
pub(crate) const BASE_COMMIT: &str = "baseCommit";

/// Copies of stored documents, side by side in a temporary folder.
pub(crate) struct Copies(TempDir);

impl Copies {
    pub(crate) fn of(&self, document: &RelPath) -> Utf8PathBuf {
        Utf8Path::new(&*self.0.path().to_string_lossy()).join(document.file_name())
    }
}

impl Workspace {
    /// The commit that `task` names, or else the one that the task before it in its lineage does.
    pub(crate) fn base_of(&self, queue: &Queue, task: &Task) -> Result<Option<CommitId>> {
        if let Some(base) = self.named_base(task)? {
            return Ok(Some(base));
        }
        let Some(id) = &task.revision_of else { return Ok(None) };
        queue.look_up(id)?.map_or(Ok(None), |(_, earlier)| self.named_base(&earlier))
    }

    fn named_base(&self, task: &Task) -> Result<Option<CommitId>> {
        match task.members.get(BASE_COMMIT) {
            Ok(base) => Ok(base),
            Err(error) if self.store.is_shared() => {
                Err(RunnerError::refused(format!("the task {} has a bad {error}", task.id)))
            }
            // On files a task needs no base, and scripts keep members of their own in it.
            Err(_) => Ok(None),
        }
    }

    /// Queues `task` to start from `base`, or else, in a code queue that other machines share, from
    /// this checkout's own commit.
    pub fn enqueue_from(
        &self,
        name: Name,
        config: &QueueConfig,
        mut task: NewTask,
        base: Option<&str>,
    ) -> Result<Enqueued> {
        if base.is_some() && !config.has_worktrees() {
            return Err(RunnerError::refused_unless(
                format!("the queue {name} has no worktrees, so it cannot start from a commit"),
                "Leave out --base, or give a --config that sets `worktree.enabled`.",
            ));
        }
        let usual = (self.store.is_shared() && config.has_worktrees()).then_some("HEAD");
        if let Some(revision) = base.or(usual) {
            let unknown =
                || RunnerError::refused(format!("{} has no commit {revision:?}", self.root()));
            let commit = Repo::discover(self.root())?.resolve(revision)?.ok_or_else(unknown)?;
            task.members.set(BASE_COMMIT, &commit);
        }
        Ok(self.queue(name).enqueue(task)?)
    }

    /// Nothing, unless the store is shared and holds the first of `documents`.
    fn copies(&self, documents: &[RelPath]) -> Result<Option<Copies>> {
        let Some(first) = documents.first().filter(|_| self.store.is_shared()) else {
            return Ok(None);
        };
        let view = self.store.view(&first.parent().unwrap_or_default())?;
        if !view.exists(first)? {
            return Ok(None);
        }
        let copies = Copies(TempDir::new().map_err(StoreError::io("copy", first))?);
        for document in documents {
            if let Some(bytes) = view.bytes(document)? {
                std::fs::write(copies.of(document), bytes)
                    .map_err(StoreError::io("copy", document))?;
            }
        }
        Ok(Some(copies))
    }

    /// The tree that the stored patch of `task` makes of `base`, if it has one.
    pub(crate) fn stored_work(
        &self,
        repo: &Repo,
        queue: &Queue,
        task: &TaskId,
        base: CommitId,
    ) -> Result<Option<TreeId>> {
        let patch = TaskFiles::new(queue.layout(), task).patch();
        let copies = self.copies(std::slice::from_ref(&patch))?;
        // Files may have been copied from a shared store, with the work of other machines.
        let own = Some(self.path(&patch)).filter(|file| !self.store.is_shared() && file.exists());
        let Some(file) = copies.as_ref().map(|copies| copies.of(&patch)).or(own) else {
            return Ok(None);
        };
        repo.fetch_commit(base)?;
        Ok(Some(repo.patched_tree(repo.tree_of(base)?, &file)?))
    }

    /// Gives the worktree `folder` the work that another machine has handed in, once.
    pub fn fetch_work(
        &self,
        queue: &Queue,
        id: &TaskId,
        folder: &Utf8Path,
        branch: Option<String>,
    ) -> Result<()> {
        let Some((state, task)) = queue.look_up(id)? else { return Ok(()) };
        let base = self.base_of(queue, &task)?.filter(|_| state != Folder::Active);
        let Some(base) = base else { return Ok(()) };
        let repo = &Repo::discover(self.root())?;
        let Some(tree) = self.stored_work(repo, queue, id, base)? else { return Ok(()) };
        let site = Site::found(folder, branch, base, Some(id));
        if !site.has_exchanged(repo, tree)? {
            self.idle_bench(repo, site)?.take_over(tree)?;
        }
        Ok(())
    }

    /// A receipt that is in a shared store, with its patch beside it and its base in the checkout.
    pub(crate) fn fetch_receipt(&self, path: &Utf8Path) -> Result<Option<(Utf8PathBuf, Copies)>> {
        let inside =
            path.strip_prefix(self.root()).ok().and_then(|it| it.as_str().parse::<RelPath>().ok());
        let Some(receipt) = inside else { return Ok(None) };
        let patch = receipt.parent().unwrap_or_default().join(TaskFiles::PATCH);
        let Some(copies) = self.copies(&[receipt.clone(), patch])? else { return Ok(None) };
        // Whatever is wrong with it, or still missing, is for the verification to say.
        if let Ok(origin) = local::read_json::<Origin>(&copies.of(&receipt)) {
            let _ = Repo::discover(self.root())?.fetch_commit(origin.base);
        }
        Ok(Some((copies.of(&receipt), copies)))
    }
}
