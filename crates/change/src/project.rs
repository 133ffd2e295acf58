//! Finding a project, and the change that a path means.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{RelPath, text};
use loopgate_store::files::Disk;
use loopgate_store::{Store, StoreError, Transaction, View, local};

use crate::archive::Move;
use crate::settings::Settings;
use crate::{Desk, Error, Result, refuse};

pub(crate) const SETTINGS_FILE: &str = ".skillrc";
/// Holds the lock. Git is told to ignore it.
pub(crate) const CACHE_FOLDER: &str = ".ospec/cache";

/// A folder that holds `.skillrc`. The paths of its store start there.
#[derive(Clone)]
pub struct Project {
    root: Utf8PathBuf,
    pub(crate) settings: Arc<Settings>,
    store: Store,
}

/// Where one change or goal lies.
#[derive(Clone)]
pub struct Change {
    /// Its project.
    pub project: Project,
    /// Its folder in that project.
    pub folder: RelPath,
}

fn real(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    Ok(folder.canonicalize_utf8().map_err(StoreError::io("open the folder", folder))?)
}

impl Project {
    /// The nearest project at or above `folder`.
    pub fn find(folder: &Utf8Path) -> Result<Self> {
        let folder = real(folder)?;
        let Some(root) = folder.ancestors().find(|above| above.join(SETTINGS_FILE).is_file())
        else {
            refuse!("{folder} is in no OSpec project; make one with `ospec init`");
        };
        let settings = Arc::new(local::read_json(&root.join(SETTINGS_FILE))?);
        Ok(Self { root: root.to_owned(), settings, store: Store::in_folder(root) })
    }

    /// Whether there is one at or above `folder`.
    pub fn is_at_or_above(folder: &Utf8Path) -> bool {
        folder.ancestors().any(|above| above.join(SETTINGS_FILE).is_file())
    }

    /// The same project on another disk, such as one whose clock a test can move.
    pub fn on_disk(self, disk: impl Disk + 'static) -> Self {
        Self { store: Store::on_disk(disk), ..self }
    }

    /// Its folder.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Where a managed file such as `changes/active` lies in this project's layout.
    pub fn managed(&self, path: &str) -> RelPath {
        let top = RelPath::default();
        if self.is_nested() { top.join(".ospec") } else { top }.join(path)
    }

    /// Opens it for writing. It waits for any other writer, and finishes an archive that was cut short.
    pub fn begin(&self) -> Result<Transaction> {
        loop {
            let transaction = self.lock()?;
            let Some(moving) = Move::recorded(&transaction)? else { return Ok(transaction) };
            match moving.finish(self, transaction) {
                Ok(()) | Err(Error::Disturbed) => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub(crate) fn lock(&self) -> Result<Transaction> {
        let ignore = self.root.join(CACHE_FOLDER).join(".gitignore");
        if !ignore.exists() {
            local::write(&ignore, b"*\n")?;
        }
        Ok(self.store.begin(&RelPath::default().join(CACHE_FOLDER))?)
    }

    /// Opens it for a dry run, which takes no lock and writes nothing.
    pub fn rehearse(&self) -> Result<Transaction> {
        Ok(self.store.rehearse(&RelPath::default().join(CACHE_FOLDER))?)
    }

    /// The changes in a bucket such as `active`, by name.
    pub fn changes_in(&self, bucket: &str) -> Result<Vec<Change>> {
        let folders = self.folders_in(&*self.rehearse()?, bucket)?;
        Ok(folders.into_iter().map(|folder| Change { project: self.clone(), folder }).collect())
    }

    pub(crate) fn folders_in(&self, view: &View, bucket: &str) -> Result<Vec<RelPath>> {
        let bucket = self.managed("changes").join(bucket);
        let mut folders: Vec<_> =
            view.entries(&bucket)?.iter().map(|name| bucket.join(name)).collect();
        // A change that is being created is not on the disk yet.
        let staged =
            view.changed().filter(|(path, exists)| *exists && path.file_name() == "state.json");
        let staged = staged.filter_map(|(path, _)| path.parent());
        // Nor is one whose commit was cut short, so the view is asked.
        folders.retain(|folder| matches!(view.is_folder(folder), Ok(true)));
        folders.extend(staged.filter(|folder| folder.parent().as_ref() == Some(&bucket)));
        folders.sort_unstable();
        folders.dedup();
        Ok(folders)
    }

    /// The folder that `path` means in the folder `here`. `changes/…` also serves a nested project.
    pub fn locate(here: &Utf8Path, path: Option<&Utf8Path>) -> Result<Utf8PathBuf> {
        let path =
            Utf8PathBuf::from(path.map_or(".".into(), |path| path.as_str().replace('\\', "/")));
        let (mut folder, short) = (here.join(&path), path.strip_prefix(".").unwrap_or(&path));
        if !folder.exists() && short.starts_with("changes") {
            let project = Self::find(here)?;
            folder = project.root.join(if project.is_nested() { ".ospec" } else { "" }).join(short);
        }
        if !folder.is_dir() {
            refuse!("there is no folder {folder}; a change is named as changes/active/NAME");
        }
        real(&folder)
    }
}

impl Change {
    /// The change that `path` means in the folder `here`: itself, or a project's one active change.
    pub fn find(here: &Utf8Path, path: Option<&Utf8Path>) -> Result<Self> {
        let folder = Project::locate(here, path)?;
        let project = Project::find(&folder)?;
        if folder != project.root && folder.join("state.json").exists() {
            let inside = folder.strip_prefix(&project.root).map_err(Error::refused)?;
            return Ok(Self { folder: inside.as_str().parse().map_err(Error::refused)?, project });
        }
        // A change that has lost its state must not stand for another one.
        if folder.parent().and_then(Utf8Path::parent)
            == Some(&project.root.join(project.managed("changes").as_str()))
        {
            refuse!("{folder} has no state.json, so it is not a change");
        }
        let mut active = project.changes_in("active")?;
        if active.len() > 1 {
            let folders = text::listed(active.iter().map(|change| &change.folder));
            refuse!("several changes are active, so name one: {folders}");
        }
        active
            .pop()
            .ok_or_else(|| Error::refused("no change is active; begin one with `ospec goal NAME`"))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.folder.file_name()
    }

    /// Whether it lies directly in `changes/active`.
    pub fn is_active(&self) -> bool {
        self.folder.parent() == Some(self.project.managed("changes/active"))
    }

    /// Its folder on this machine.
    pub fn path(&self) -> Utf8PathBuf {
        self.project.root.join(self.folder.as_str())
    }

    /// Opens it for writing. The lock is not re-entrant.
    pub fn open(&self) -> Result<Desk> {
        Desk::new(self.clone(), self.project.begin()?)
    }

    /// Opens it for a dry run: a command sees what it has written, and nobody else does.
    pub fn rehearse(&self) -> Result<Desk> {
        Desk::new(self.clone(), self.project.rehearse()?)
    }
}
