//! Tells the worker's files from the set-up's, the checks' and the build tools'.

use std::path::{Path, PathBuf};

use loopgate_ecosystem::{Generated, generated, is_manifest};
use loopgate_worktree::{Survey, Worktree};

use crate::state::State;
use crate::{Bench, Result, Site, files};

/// The new paths in a worktree that nobody has accounted for.
#[derive(Default)]
pub(crate) struct Unclaimed {
    /// Files that a patch can carry.
    pub(crate) visible: Vec<PathBuf>,
    /// Ignored paths and nested repositories, which it cannot.
    pub(crate) hidden: Vec<PathBuf>,
}

pub(crate) fn is_in_pycache(path: &Path) -> bool {
    path.iter().any(|part| part == "__pycache__")
}

/// Whether `path` in `checkout` is, or lies in, a build cache. Its name alone is not enough, since
/// `src/target/` may well be source code. `project` is the way from the top to the project.
fn is_cache(checkout: &Path, project: &Path, path: &Path, ignored: bool) -> bool {
    let is_cache = |top: &Path| {
        let full = checkout.join(top);
        let name = format!("{}{}", files::key(top), if full.is_dir() { "/" } else { "" });
        let parent = top.parent().unwrap_or(top);
        let is_in_project_top = || {
            let mut names = checkout.join(parent).read_dir().into_iter().flatten().flatten();
            [Path::new(""), project].contains(&parent)
                || names.any(|entry| is_manifest(&entry.file_name().to_string_lossy()))
        };
        generated(&name) == Some(Generated::BuildCache)
            && (files::is_tagged_cache(&full) || ignored && is_in_project_top())
    };
    path.ancestors().any(is_cache)
}

/// Whether a new `path` in `checkout` is evidently a build cache or bytecode, and so nobody's work.
///
/// `project` is the way from the top of the checkout to the project.
pub fn is_rebuildable(checkout: &Path, project: &Path, path: &Path, ignored: bool) -> bool {
    is_in_pycache(path) || is_cache(checkout, project, path, ignored)
}

impl Site {
    /// Whether `path` is, or lies in, a build cache.
    pub(crate) fn is_cache(&self, path: &Path, ignored: bool) -> bool {
        is_cache(&self.path(Path::new("")), Path::new(&self.origin.folder), path, ignored)
    }

    /// Whether nobody's work is lost if `path` goes.
    pub(crate) fn is_disposable(&self, state: &State, path: &Path, ignored: bool) -> bool {
        state.provides(path) || is_in_pycache(path) || self.is_cache(path, ignored)
    }

    pub(crate) fn unclaimed(&self, state: &State, survey: &Survey) -> Unclaimed {
        let unclaimed = |paths: &[PathBuf], ignored| -> Vec<_> {
            paths
                .iter()
                .filter(|path| !self.is_disposable(state, path, ignored))
                .map(|path| path.components().collect())
                .collect()
        };
        let hidden =
            [unclaimed(&survey.ignored, true), unclaimed(&survey.repositories, false)].concat();
        Unclaimed { visible: unclaimed(&survey.untracked, false), hidden }
    }

    /// The new files that belong to the work: all that no check writes, and those added by force.
    pub(crate) fn new_work(
        &self,
        state: &State,
        worktree: &Worktree,
        unclaimed: &Unclaimed,
    ) -> Result<Vec<PathBuf>> {
        let Unclaimed { visible, hidden } = unclaimed;
        let mut added = visible.clone();
        added.retain(|path| !state.check_outputs.contains_key(&files::key(path)));
        if !hidden.is_empty() {
            let is_new = |path: &PathBuf| {
                hidden.iter().any(|top| path.starts_with(top)) && files::exists(&self.path(path))
            };
            added.extend(worktree.force_added()?.into_iter().filter(is_new));
        }
        Ok(added)
    }
}

impl Bench<'_> {
    pub(crate) fn is_disposable(&self, path: &Path, ignored: bool) -> bool {
        self.site.is_disposable(&self.state, path, ignored)
    }

    /// Surveys the worktree, and deletes Python's bytecode, which it trusts by size and second.
    ///
    /// It follows everything that runs in the worktree, and so also mends the user's Python.
    pub(crate) fn survey(&self) -> Result<(Survey, Unclaimed)> {
        if self.has_python {
            self.repoint_editable_installs()?;
        }
        let survey = self.worktree.survey()?;
        let new = || survey.untracked.iter().chain(&survey.ignored);
        for path in new().filter(|path| is_in_pycache(path) && !self.state.provides(path)) {
            self.delete(path)?;
        }
        let unclaimed = self.site.unclaimed(&self.state, &survey);
        Ok((survey, unclaimed))
    }

    /// Removes a path, and the folders that it alone was in.
    pub(crate) fn delete(&self, path: &Path) -> Result<()> {
        files::remove(&self.in_worktree(path))?;
        self.prune_above(path);
        Ok(())
    }

    pub(crate) fn prune_above(&self, path: &Path) {
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.file_name().is_some() && !self.state.provides(folder));
        let _ = folders
            .into_iter()
            .try_for_each(|folder| std::fs::remove_dir(self.in_worktree(folder)));
    }

    /// The new folders that hold nothing, which a patch cannot carry either.
    pub(crate) fn empty_folders(&self, survey: &Survey) -> Result<Vec<PathBuf>> {
        let holds_commands =
            |folder: &Path| Path::new(&self.site.origin.folder).starts_with(folder);
        let mut folders: Vec<PathBuf> = self
            .worktree
            .empty_folders(survey)?
            .iter()
            .map(|path| path.components().collect())
            .collect();
        folders.retain(|folder| !holds_commands(folder) && !self.is_disposable(folder, false));
        Ok(folders)
    }

    /// Records the worker's files as the work, and lists what the worker wrote beyond them.
    pub fn snapshot(&mut self) -> Result<()> {
        if !self.handed_over {
            return Ok(());
        }
        self.restore_stashes()?;
        let (survey, unclaimed) = self.survey()?;
        let added = self.site.new_work(&self.state, &self.worktree, &unclaimed)?;
        let Unclaimed { visible, mut hidden } = unclaimed;
        let mut outputs = Vec::new();
        for path in visible {
            match self.state.check_outputs.get(&files::key(&path)) {
                None => {}
                // The worker has run a check, and this is just what the check leaves.
                Some(known)
                    if known.is_some() && *known == files::digest(&self.in_worktree(&path)) =>
                {
                    self.delete(&path)?
                }
                Some(_) => outputs.push(path),
            }
        }
        self.current = self.worktree.record(&survey, &added)?;
        if added.iter().any(|path| hidden.iter().any(|top| path.starts_with(top))) {
            hidden = self.survey()?.1.hidden;
        }
        let mut altered = self.altered_provisions();
        altered.retain(|path| files::exists(&self.in_worktree(path)));
        let converted = self.find_converted(&[&survey.modified[..], &added].concat())?;
        self.extras = [hidden, outputs, converted, self.empty_folders(&survey)?, altered].concat();
        self.handed_over = false;
        self.adopt_current("The worker's files")
    }
}
