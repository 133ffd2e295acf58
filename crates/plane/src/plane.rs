use std::{fs::File, sync::OnceLock, time::Duration};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Name, RelPath, is_bytecode};
use loopgate_store::files::{Disk, SystemDisk};
use loopgate_store::{LOCK_PATIENCE, Result, Store, StoreError, Transaction, View, local};

use crate::{Home, audit, locate, sharing};

/// The folder in each checkout that holds its contracts, and in the workspace the trace.
pub const RUNTIME_FOLDER: &str = ".taskplane";
/// The folder in the workspace that holds the tasks' worktrees.
pub const WORKTREES_FOLDER: &str = ".tp-work";
/// The folders that hold nothing but the loop's working files, and that git is told to ignore.
pub const WORKING_FOLDERS: [&str; 4] = [".taskplane/", ".eval/", ".em-review/", ".tp-work/"];

/// Whether `path`, in a checkout, is a working file, part of a store or bytecode: none of the product.
pub fn is_working_file(path: &str) -> bool {
    WORKING_FOLDERS.iter().chain(&[".taskplane-kb/"]).any(|folder| path.starts_with(folder))
        || is_bytecode(path)
}

/// Whether `path` is one that the steps before the build write.
pub fn is_definition(path: &str) -> bool {
    ["specs/", "design/", "plan/", "knowledge/"].iter().any(|folder| path.starts_with(folder))
}

/// The workspace itself, which is the default, or the worktree of one task.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkout(Option<Name>);

impl Checkout {
    /// The worktree of `task`.
    pub fn of_task(task: Name) -> Self {
        Self(Some(task))
    }

    /// The task whose worktree it is.
    pub fn task(&self) -> Option<&Name> {
        self.0.as_ref()
    }

    /// Its top folder.
    pub fn path(&self) -> RelPath {
        let worktree = |task| RelPath::default().join(WORKTREES_FOLDER).join(task);
        self.0.as_ref().map(worktree).unwrap_or_default()
    }

    /// Its [`RUNTIME_FOLDER`].
    pub fn runtime(&self) -> RelPath {
        self.path().join(RUNTIME_FOLDER)
    }
}

/// One project. Paths in its store are relative to the workspace, or begin with [`Self::home`].
#[derive(Clone)]
pub struct Plane {
    root: Utf8PathBuf,
    checkout: Checkout,
    home: Home,
    store: Store,
    /// Found on first use, since the hook seldom needs it.
    project: OnceLock<RelPath>,
    records: OnceLock<RelPath>,
}

impl Plane {
    /// The project that `folder` belongs to, be it a subfolder or a task's worktree.
    pub fn find(folder: &Utf8Path, home: Home) -> Result<Self> {
        let (root, checkout) = locate::workspace(&real(folder)?, &home);
        Ok(Self::new(root, checkout, home))
    }

    /// The project whose workspace, or task worktree, is exactly `folder`.
    pub fn at(folder: &Utf8Path, home: Home) -> Result<Self> {
        let folder = real(folder)?;
        let (root, checkout) =
            locate::as_task_worktree(&folder).unwrap_or((&folder, Checkout::default()));
        Ok(Self::new(root.to_owned(), checkout, home))
    }

    fn new(root: Utf8PathBuf, checkout: Checkout, home: Home) -> Self {
        let store = Store::on_disk(disk(&root, &home));
        Self { root, checkout, home, store, project: OnceLock::new(), records: OnceLock::new() }
    }

    /// The same project with its documents on another disk, such as one that tests can crash.
    pub fn on_disk(self, disk: impl Disk + 'static) -> Self {
        Self {
            store: Store::on_disk(disk),
            project: OnceLock::new(),
            records: OnceLock::new(),
            ..self
        }
    }

    /// The workspace.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// The checkout from which the project was found.
    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    /// The folder that holds all projects and runs.
    pub fn home(&self) -> RelPath {
        self.home.path()
    }

    /// This project's folder in the home.
    pub fn project(&self) -> Result<&RelPath> {
        if let Some(project) = self.project.get() {
            return Ok(project);
        }
        let project = self.home.project(&self.view()?, &self.root)?;
        Ok(self.project.get_or_init(|| project))
    }

    /// The store of its records: [`Self::project`], or the one in the workspace if a team shares them.
    pub fn records(&self) -> Result<&RelPath> {
        if let Some(records) = self.records.get() {
            return Ok(records);
        }
        let project = self.project()?;
        let records = self.home.records(&self.view()?, project, &self.root)?;
        Ok(self.records.get_or_init(|| records))
    }

    /// Whether its records lie in the workspace, and so may be committed.
    pub fn shares_records(&self) -> Result<bool> {
        Ok(*self.records()? == sharing::store())
    }

    /// The folder of its graph and its records.
    pub fn knowledge(&self) -> Result<RelPath> {
        Ok(self.records()?.join("knowledge"))
    }

    /// The folder of its loop and its tracks, which stay with the user when the records are shared.
    pub fn state(&self) -> Result<RelPath> {
        Ok(self.project()?.join("knowledge/state"))
    }

    /// Where a path of the store is on this machine.
    pub fn absolute(&self, path: &RelPath) -> Utf8PathBuf {
        disk(&self.root, &self.home).at(path)
    }

    /// The top folder of a checkout on this machine.
    pub fn folder_of(&self, checkout: &Checkout) -> Utf8PathBuf {
        self.absolute(&checkout.path())
    }

    /// The time.
    pub fn now(&self) -> loopgate_core::Timestamp {
        self.store.now()
    }

    /// When a command or the hook last wrote anything in the workspace.
    pub fn last_active(&self) -> Result<Option<loopgate_core::Timestamp>> {
        Ok(self.view()?.modified(&Checkout::default().runtime().join(".store"))?.map(Into::into))
    }

    /// Opens the project for reading, which writes nothing.
    pub fn view(&self) -> Result<View> {
        self.store.view(&Checkout::default().runtime())
    }

    /// Opens the project for writing. The lock is not re-entrant, and slow work stays outside it.
    pub fn begin(&self) -> Result<Transaction> {
        self.turn()?.begin()
    }

    /// Keeps every other [`Self::begin`] waiting. Readers and the hook go on.
    pub fn turn(&self) -> Result<Turn<'_>> {
        Ok(Turn { plane: self, _lock: self.lock("turn", LOCK_PATIENCE)? })
    }

    /// Takes the project's kernel lock `name`.
    pub fn lock(&self, name: &str, patience: Duration) -> Result<File> {
        self.hide_runtime(&Checkout::default())?;
        let folder = self.absolute(&Checkout::default().runtime().join(".store"));
        local::lock(&folder.join(format!("{name}.lock")), patience)
    }

    /// Like [`Self::begin`], for a change that leaves the home alone, with a limit on the wait.
    pub fn begin_in_workspace(&self, patience: Duration) -> Result<Transaction> {
        self.hide_runtime(&Checkout::default())?;
        let mut transaction = self.store.begin_within(&Checkout::default().runtime(), patience)?;
        audit::rotate(&mut transaction)?;
        Ok(transaction)
    }

    /// Keeps a checkout's runtime folder out of git's sight. Call it before writing there.
    pub fn hide_runtime(&self, checkout: &Checkout) -> Result<()> {
        let ignore = self.absolute(&checkout.runtime().join(".gitignore"));
        if ignore.exists() { Ok(()) } else { local::write(&ignore, b"*\n") }
    }
}

/// The sole right to change a project, for a merge that must still be wanted when it is recorded.
pub struct Turn<'a> {
    plane: &'a Plane,
    _lock: File,
}

impl Turn<'_> {
    /// [`Plane::begin`], for the holder of the turn.
    pub fn begin(&self) -> Result<Transaction> {
        let Plane { home, root, .. } = self.plane;
        let mut transaction = self.plane.begin_in_workspace(LOCK_PATIENCE)?;
        home.register(&mut transaction, self.plane.project()?, root)?;
        Ok(transaction)
    }
}

fn disk(root: &Utf8Path, home: &Home) -> SystemDisk {
    let mount = |disk: SystemDisk, (name, folder): (_, &Utf8Path)| disk.mount(name, folder.into());
    home.mount().into_iter().fold(SystemDisk::new(root.to_owned()), mount)
}

fn real(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    folder.canonicalize_utf8().map_err(StoreError::io("open the folder", folder))
}
