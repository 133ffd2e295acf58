//! Lends the worktree to the engine, and gives it back as the worker left it, even after a crash.

use std::path::{Component, Path, PathBuf};

use camino::Utf8PathBuf;
use loopgate_store::durable;
use loopgate_worktree::TreeId;

use crate::{Bench, Result, files};

impl Bench<'_> {
    /// Runs `use_it` with the work recorded, and all else that the worker wrote out of the way.
    pub(crate) fn borrow<T>(&mut self, use_it: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.snapshot()?;
        self.state.aside = Some(self.extras.iter().map(|path| path.clone().into()).collect());
        self.save()?;
        let outcome = self.move_aside().and_then(|()| use_it(self));
        self.give_back()?;
        outcome
    }

    fn shelf(&self, place: usize) -> PathBuf {
        self.site.private.join(format!("aside/{place}")).into()
    }

    fn move_aside(&mut self) -> Result<()> {
        for (place, path) in self.extras.iter().enumerate() {
            durable::rename(&self.in_worktree(path), &self.shelf(place))?;
            self.prune_above(path);
        }
        self.check_out_converted()
    }

    /// Makes the files those of `tree`.
    pub(crate) fn show(&mut self, tree: TreeId) -> Result<()> {
        if self.current != tree {
            self.worktree.switch(tree)?;
            self.current = tree;
        }
        Ok(())
    }

    fn give_back(&mut self) -> Result<()> {
        self.show(self.work)?;
        let mut converted = Vec::new();
        for (place, path) in self.state.aside.iter().flatten().map(Path::new).enumerate() {
            if !files::exists(&self.shelf(place)) {
                continue;
            }
            let full = self.in_worktree(path);
            if self.state.provides(path) && !self.handed_over {
                files::remove(&full)?;
            } else if self.is_converted(path, &self.shelf(place))? {
                converted.push(path.to_owned());
            } else if files::exists(&full) {
                self.keep(path)?;
            }
            durable::rename(&self.shelf(place), &full)?;
        }
        self.take_back_converted(converted)?;
        self.state.aside = None;
        self.save()
    }

    /// Finishes what a killed engine began. The files that it finds are kept first, because a
    /// person may have edited them since.
    pub(crate) fn recover(&mut self) -> Result<()> {
        if self.state.aside.is_none() {
            return Ok(());
        }
        let (survey, unclaimed) = self.survey()?;
        let work = self.work;
        self.current = self.worktree.record(&survey, &unclaimed.visible)?;
        if self.current != work {
            self.adopt_current("Files found after an interruption")?;
            tracing::warn!(
                "the checks were cut short in {}; the worker's files are back, and those found there are kept as the commit {}",
                self.site.worktree,
                self.state.work
            );
            self.show(work)?;
            self.adopt_current("The worker's files")?;
        }
        self.give_back()
    }

    pub(crate) fn kept_folder(&self) -> Utf8PathBuf {
        self.site.private.with_file_name("kept")
    }

    /// Moves a path out of the worktree for good, to a place where it replaces nothing.
    pub(crate) fn keep(&self, path: &Path) -> Result<()> {
        let inside: PathBuf =
            path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let mut target = self.kept_folder().as_std_path().join(inside);
        while files::exists(&target) {
            target.as_mut_os_string().push("~");
        }
        Ok(durable::rename(&self.in_worktree(path), &target)?)
    }
}
