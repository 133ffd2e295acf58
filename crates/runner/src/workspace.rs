use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_check::{LoopRun, Loops, Shell};
use loopgate_core::lease::{Fence, Processes};
use loopgate_core::{Digest, Millis, Name, RelPath, TaskId, json};
use loopgate_process::{Environment, Family, Stop, System};
use loopgate_proof::{Context, Receipt, ReceiptReport};
use loopgate_queue::{Folder, Layout, Moved, Queue};
use loopgate_store::{Store, StoreError, local};
use loopgate_worktree::Repo;
use serde::Serialize;

use crate::progress::Journal;
use crate::worker::DEFAULT_TIMEOUT;
use crate::{Observer, Result, RunnerError};

/// The folders of this machine, outside any checkout, that the runner may use.
#[derive(Clone, Debug)]
pub struct Machine {
    /// For worktrees. They hold work, so this must not be cleaned up as a cache is.
    pub worktrees: Utf8PathBuf,
    /// For build caches, which may be deleted while no task runs.
    pub caches: Utf8PathBuf,
}

/// The variable that names a store.
pub const STORE_VARIABLE: &str = "LOOP_STORE";

/// What a worker needs to use the store itself. It gets this only if its queue's config says so.
#[derive(Clone)]
pub struct StoreLogin {
    /// The value of [`STORE_VARIABLE`], with the password in it.
    pub url: String,
    /// The password, which is blanked in whatever that worker prints.
    pub password: Option<String>,
}

/// A folder with configs under `configs/loops` and records under `runtime/loops`.
#[derive(Clone)]
pub struct Workspace {
    root: Utf8PathBuf,
    pub(crate) store: Store,
    machine: Option<Machine>,
    pub(crate) login: Option<StoreLogin>,
}

impl Workspace {
    /// The workspace at `root`. Without a `machine`, it cannot run tasks in worktrees.
    pub fn open(root: &Utf8Path, machine: Option<Machine>) -> Result<Self> {
        let root = root.canonicalize_utf8().map_err(StoreError::io("open the workspace", root))?;
        Ok(Self { store: Store::in_folder(root.clone()), root, machine, login: None })
    }

    /// The same workspace, with its records kept in `store`.
    #[must_use]
    pub fn with_store(self, store: Store) -> Self {
        Self { store, ..self }
    }

    /// The same workspace, with what lets a worker into its store.
    #[must_use]
    pub fn with_store_login(self, login: StoreLogin) -> Self {
        Self { login: Some(login), ..self }
    }

    /// What can be told from here of the processes that its records name.
    pub fn processes(&self) -> Arc<dyn Processes> {
        loopgate_process::processes(self.store.is_shared())
    }

    /// Its folder, as an absolute path.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// The absolute form of a path in it.
    pub fn path(&self, path: &RelPath) -> Utf8PathBuf {
        self.root.join(path.as_str())
    }

    /// Where its records are kept.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Where reports are kept that people open on this machine, wherever the records are.
    pub fn files(&self) -> Store {
        if self.store.is_shared() {
            Store::in_folder(self.root.clone())
        } else {
            self.store.clone()
        }
    }

    /// One of its queues.
    pub fn queue(&self, name: Name) -> Queue {
        Queue::new(self.store.clone(), name, self.processes())
    }

    /// Its loops.
    pub fn loops(&self) -> Loops {
        Loops::new(self.root.clone(), self.store.clone())
    }

    /// Runs the loop spec `config` once.
    pub fn run_loop(&self, config: &str, stop: &Stop) -> Result<LoopRun> {
        Ok(self.loops().run(config, &self.shell(Millis(u64::MAX), stop))?)
    }

    /// The spec `only`, or else every spec, of which there must be one.
    pub fn specs(&self, only: Option<String>) -> Result<Vec<String>> {
        let specs = match only {
            Some(only) => vec![only],
            None => self.configs(&configs_folder())?.iter().map(RelPath::to_string).collect(),
        };
        if specs.is_empty() { Err(RunnerError::NoSpecs) } else { Ok(specs) }
    }

    /// Configs are files on this machine, wherever the records are kept.
    pub(crate) fn configs(&self, folder: &RelPath) -> Result<Vec<RelPath>> {
        let names = Store::in_folder(self.root.clone()).view(folder)?.names(folder)?;
        Ok(names.iter().map(|name| folder.json(name)).collect())
    }

    /// Writes a report to a file that a user has asked for.
    pub fn write_output(&self, path: &RelPath, report: &impl Serialize, force: bool) -> Result<()> {
        if !force && self.path(path).exists() {
            return Err(RunnerError::OutputExists(path.clone()));
        }
        Ok(local::write(&self.path(path), &json::render(report))?)
    }

    /// Cancels a task that has not been judged, and ends its worker even if its runner has gone.
    pub fn cancel(
        &self,
        queue: &Queue,
        id: &TaskId,
        reason: Option<&str>,
        include_active: bool,
    ) -> Result<Moved> {
        let from: Vec<_> = [Folder::Inbox, Folder::Waiting]
            .into_iter()
            .chain(include_active.then_some(Folder::Active))
            .collect();
        let mut change = queue.begin()?;
        let (moved, task) = change.cancel(id, reason, &from)?;
        self.close_questions(&mut change.documents, queue.layout(), &task, false)?;
        change.commit()?;
        self.end_workers(queue.layout(), id, moved.fence);
        Ok(moved)
    }

    /// Checks a receipt. With `rerun`, its checks are run again in a fresh worktree.
    pub fn verify_receipt(
        &self,
        path: &Utf8Path,
        rerun: bool,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<ReceiptReport> {
        let path = self.root.join(path);
        let fetched = self.fetch_receipt(&path)?;
        let repo = Repo::discover(path.parent().unwrap_or(&path))
            .or_else(|_| Repo::discover(&self.root))?;
        let path = fetched.as_ref().map_or(path, |(copy, _)| copy.clone());
        if !rerun {
            return Ok(Receipt::verify(&path, &repo, None)?);
        }
        let machine = self.machine()?;
        let home = machine
            .worktrees
            .join(format!("rerun-{}", Digest::of(format!("{:?}", System.current())).short()));
        let journal = Journal::new(self, observer, None);
        let observe = |step: loopgate_proof::Step<'_>| journal.step(step);
        let context = Context {
            shell: self.shell(DEFAULT_TIMEOUT, stop),
            caches: &machine.caches,
            observe: &observe,
        };
        Ok(Receipt::verify(&path, &repo, Some((home, context)))?)
    }

    pub(crate) fn machine(&self) -> Result<&Machine> {
        self.machine.as_ref().ok_or(RunnerError::NoHome)
    }

    pub(crate) fn shell(&self, timeout: Millis, stop: &Stop) -> Shell {
        let mut environment = Environment::default();
        environment.set("PWD", &self.root);
        Shell {
            folder: self.root.clone(),
            environment,
            timeout,
            stop: stop.clone(),
            ..Shell::default()
        }
    }

    pub(crate) fn family(&self, layout: &Layout, id: &TaskId, fence: Fence) -> Family {
        Family::new(self.path(&layout.evidence(id).join(".running")), fence)
    }

    /// Ends whatever still runs for a task under the lease `fence` or an earlier one.
    pub(crate) fn end_workers(&self, layout: &Layout, id: &TaskId, fence: Option<Fence>) {
        if let Some(fence) = fence.filter(|fence| *fence > Fence::default()) {
            self.family(layout, id, fence).end_survivors();
        }
    }
}

/// The folder of all configs.
pub fn configs_folder() -> RelPath {
    RelPath::default().join("configs/loops")
}

/// The folder of the queues' configs.
pub fn queue_configs_folder() -> RelPath {
    configs_folder().join("queues")
}
