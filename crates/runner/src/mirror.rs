//! A task's folder on this machine, while its records are in a store that others share.
//!
//! Each file has one writer. The engine's go from the store to here, and all others come back.

use std::{fs, io};

use camino::Utf8Path;
use loopgate_core::lease::Fence;
use loopgate_core::{RelPath, TaskId, text::MAX_INPUT_BYTES};
use loopgate_queue::{Folder, Layout};
use loopgate_store::{Modified, Result, StoreError, Transaction, View, durable, local};
use walkdir::WalkDir;

use crate::{TaskFiles, Workspace};

/// What one run hands in at most, since the queue is locked meanwhile.
const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 2 * MAX_INPUT_BYTES;

/// How much is handed in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Share {
    /// The checkpoints and the log.
    Progress,
    Everything,
}

pub(crate) struct Mirror<'a> {
    workspace: &'a Workspace,
    files: TaskFiles,
    engine_files: Vec<RelPath>,
    task_file: RelPath,
}

/// Changes when a worker has written a checkpoint.
pub(crate) type Written = Vec<(RelPath, u64)>;

impl TaskFiles {
    /// Where a worker finds its task. Not in `active/`, where a runner on files would take it up.
    pub(crate) fn mirrored_task(&self) -> RelPath {
        self.folder.json(".task")
    }

    /// The folder that records the milestones which were sent to its source.
    pub fn progress_notices(&self) -> RelPath {
        self.folder.join("progress_notifications")
    }

    /// The files and folders that only the engine and people write.
    fn engine_files(&self) -> Vec<RelPath> {
        vec![
            self.acceptance_plan(),
            self.amendments(),
            self.contract(),
            self.dev_plan(),
            self.human_decision(),
            self.human_input_context(),
            self.human_revision_request(),
            self.judgement(),
            self.progress_notices(),
            self.prompt(),
            self.receipt(),
            self.reviews(),
            self.revision_request(),
            self.supersede_request(),
        ]
    }
}

impl<'a> Mirror<'a> {
    /// Nothing, if the store's documents are this machine's files already.
    pub(crate) fn of(workspace: &'a Workspace, layout: &Layout, id: &TaskId) -> Option<Self> {
        workspace.store.is_shared().then(|| Self::new(workspace, layout, id))
    }

    fn new(workspace: &'a Workspace, layout: &Layout, id: &TaskId) -> Self {
        let files = TaskFiles::new(layout, id);
        Self {
            workspace,
            engine_files: files.engine_files(),
            files,
            task_file: layout.task(Folder::Active, id),
        }
    }

    fn within<'p>(&self, path: &'p RelPath) -> &'p str {
        &path.as_str()[self.files.folder.as_str().len() + 1..]
    }

    fn is_engine_file(&self, path: &RelPath) -> bool {
        self.engine_files.iter().any(|own| Utf8Path::new(path.as_str()).starts_with(own.as_str()))
    }

    /// The files under `folder` that are not the engine's, with their sizes.
    fn written(&self, folder: &RelPath) -> Written {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let entries = WalkDir::new(self.workspace.path(folder)).sort_by_file_name();
        let found = entries.into_iter().filter_entry(is_shown).flatten().filter_map(|entry| {
            let path = entry.path().strip_prefix(self.workspace.root()).ok()?.to_str()?;
            Some((path.parse().ok()?, entry.metadata().ok().filter(fs::Metadata::is_file)?.len()))
        });
        found.filter(|(path, _)| !self.is_engine_file(path)).collect()
    }

    pub(crate) fn checkpoints(&self) -> Written {
        self.written(&self.files.checkpoints())
    }

    /// Changes when a person has amended or decided anything.
    pub(crate) fn stamps(&self, view: &View) -> Result<[Option<Modified>; 2]> {
        Ok([view.modified(&self.files.folder)?, view.modified(&self.files.amendments())?])
    }

    /// Begins the lease `fence`. What an earlier one left here, and never handed in, is set aside.
    pub(crate) fn arrive(&self, view: &View, fence: Fence) -> Result<()> {
        for (path, _) in self.written(&self.files.folder) {
            let here = self.workspace.path(&path);
            if !local::read(&here)
                .is_ok_and(|ours| view.bytes(&path).is_ok_and(|it| it == Some(ours)))
            {
                let kept = self.files.folder.join(format_args!(
                    ".late/{}/{}",
                    fence.0,
                    self.within(&path)
                ));
                durable::rename(here.as_ref(), self.workspace.path(&kept).as_ref())?;
            }
        }
        self.refresh(view)
    }

    /// Brings the engine's files up to date, and adds those of the others that are missing.
    pub(crate) fn refresh(&self, view: &View) -> Result<()> {
        for folder in [self.files.checkpoints(), self.files.reviews()] {
            let folder = self.workspace.path(&folder);
            fs::create_dir_all(&folder).map_err(StoreError::io("create", &folder))?;
        }
        for path in view.tree(&self.files.folder, &|_| false)?.documents {
            if self.is_engine_file(&path) || !self.workspace.path(&path).exists() {
                self.copy(&view.log(&path)?, &path)?;
            }
        }
        let task = view.bytes(&self.task_file)?;
        task.map_or(Ok(()), |task| self.copy(&task, &self.files.mirrored_task()))
    }

    /// A worker never sees half a file. It is only a copy, and so is not synced.
    fn copy(&self, bytes: &[u8], to: &RelPath) -> Result<()> {
        let path = self.workspace.path(to);
        if local::read(&path).is_ok_and(|there| there == bytes) {
            return Ok(());
        }
        let draft = path.with_file_name(".arriving");
        let write = || -> io::Result<()> {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(&draft, bytes)?;
            fs::rename(&draft, &path)
        };
        write().map_err(StoreError::io("write", &path))
    }

    /// Adds what has been written here to a transaction in which the lease was found intact.
    pub(crate) fn hand_in(&self, documents: &mut Transaction, share: Share) -> Result<()> {
        let (patch, log, checkpoints) =
            (self.files.patch(), self.files.log(), self.files.checkpoints());
        let is_progress =
            |path: &RelPath| *path == log || path.parent().as_ref() == Some(&checkpoints);
        let mut written = self.written(&self.files.folder);
        written.retain(|(path, _)| share == Share::Everything || is_progress(path));
        written.sort_by_key(|(path, size)| (!is_progress(path) && *path != patch, *size));
        let (mut total, mut left) = (0, Vec::new());
        for (count, (path, size)) in written.into_iter().enumerate() {
            total += size;
            let fits = count < MOST_FILES && total <= MOST_BYTES;
            // A log only grows, so its size tells whether it has changed.
            if path == log && documents.size(&path)? == Some(size) {
                continue;
            }
            match fits.then(|| local::read(&self.workspace.path(&path)).ok()).flatten() {
                Some(bytes)
                    if documents.bytes(&path).is_ok_and(|it| it.as_ref() == Some(&bytes)) => {}
                Some(bytes) => documents.put_bytes(path, bytes),
                None => left.push(path),
            }
        }
        if share == Share::Everything && !left.is_empty() {
            let listed = loopgate_core::text::listed(&left);
            tracing::warn!(
                "these are too large or too many for the store, and stay on this machine: {listed}"
            );
        }
        // An earlier run's patch must not pass for this one's.
        if left.contains(&patch) {
            documents.delete(patch);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use loopgate_core::Name;
    use loopgate_store::{Store, files::MemoryDisk};

    use super::*;

    #[test]
    fn a_name_like_one_of_the_engines_is_handed_in() {
        let root = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(Utf8Path::from_path(root.path()).unwrap(), None).unwrap();
        let layout = Layout::new(&Name::literal("q"));
        let mirror = Mirror::new(&workspace, &layout, &"t".parse().unwrap());
        let workers = ["prompt.txt", "receipt.pdf", "receipt/scan.png", "reviews.md"];
        let engine_files = ["prompt.md", "receipt.json", "reviews/cp1.json"];
        for name in workers.into_iter().chain(engine_files) {
            local::write(&workspace.path(&mirror.files.folder.join(name)), b"text").unwrap();
        }

        let mut documents = Store::on_disk(MemoryDisk::default()).begin(layout.home()).unwrap();
        mirror.hand_in(&mut documents, Share::Everything).unwrap();
        let handed_in: Vec<_> = documents.changed().map(|(path, _)| mirror.within(path)).collect();
        assert_eq!(handed_in, workers);
    }
}
