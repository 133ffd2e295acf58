//! Finding a project, and the change that a path means.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::json::Unknown;
use loopgate_core::{RelPath, text};
use loopgate_store::files::Disk;
use loopgate_store::{Store, StoreError, Transaction, local};

use crate::{Desk, Error, Result, refuse};

const SETTINGS_FILE: &str = ".skillrc";
/// Holds the lock. Git is told to ignore it.
const CACHE_FOLDER: &str = ".ospec/cache";

/// A folder that holds `.skillrc`. The paths of its store start there.
#[derive(Clone)]
pub struct Project {
    root: Utf8PathBuf,
    pub(crate) settings: Unknown,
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
        let Some(root) = folder.ancestors().find(|above| above.join(SETTINGS_FILE).is_file()) else {
            refuse!("{folder} is in no OSpec project; make one with `ospec init`");
        };
        let settings = local::read_json(&root.join(SETTINGS_FILE))?;
        Ok(Self { root: root.to_owned(), settings, store: Store::in_folder(root) })
    }

    /// The same project on another disk, such as one whose clock a test can move.
    pub fn on_disk(self, disk: impl Disk + 'static) -> Self {
        Self { store: Store::on_disk(disk), ..self }
    }

    /// Its folder.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Whether the files that OSpec manages lie under `.ospec/`.
    pub fn is_nested(&self) -> bool {
        self.settings.get::<String>("projectLayout").is_ok_and(|it| it.as_deref() == Some("nested"))
    }

    /// Where a managed file such as `changes/active` lies in this project's layout.
    pub fn managed(&self, path: &str) -> RelPath {
        let top = RelPath::default();
        if self.is_nested() { top.join(".ospec") } else { top }.join(path)
    }

    /// Opens it for writing, and waits for any other writer.
    pub fn begin(&self) -> Result<Transaction> {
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
        let bucket = self.managed("changes").join(bucket);
        let mut names = self.rehearse()?.entries(&bucket)?;
        names.sort_unstable();
        let folders = names.iter().map(|name| bucket.join(name));
        let folders = folders.filter(|folder| self.root.join(folder.as_str()).is_dir());
        Ok(folders.map(|folder| Change { project: self.clone(), folder }).collect())
    }
}

impl Change {
    /// The change that `path` means in the folder `here`: itself, or a project's one active change.
    pub fn find(here: &Utf8Path, path: Option<&Utf8Path>) -> Result<Self> {
        let mut folder = here.join(path.unwrap_or(".".into()));
        if let Some(short) = path.filter(|path| !folder.exists() && path.starts_with("changes")) {
            let project = Project::find(here)?;
            let top = project.root.join(if project.is_nested() { ".ospec" } else { "" });
            folder = top.join(short);
        }
        if !folder.is_dir() {
            refuse!("there is no folder {folder}; a change is named as changes/active/NAME");
        }
        let folder = real(&folder)?;
        let project = Project::find(&folder)?;
        if folder != project.root && folder.join("state.json").exists() {
            let inside = folder.strip_prefix(&project.root).map_err(Error::refused)?;
            return Ok(Self { folder: inside.as_str().parse().map_err(Error::refused)?, project });
        }
        let mut active = project.changes_in("active")?;
        if active.len() > 1 {
            let folders = text::listed(active.iter().map(|change| &change.folder));
            refuse!("several changes are active, so name one: {folders}");
        }
        active.pop().ok_or_else(|| Error::refused("no change is active; begin one with `ospec goal NAME`"))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.folder.file_name()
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
