//! Brings into the worktree what no commit holds: submodules, copies and the set-up's output.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use loopgate_core::Digest;
use loopgate_store::durable;
use loopgate_worktree::{Repo, TreeId};

use crate::cache::Builder;
use crate::origin::UNTRACKED_LIMIT;
use crate::{AfterFailedCheck, Bench, ProofError, Purpose, Result, Step, files, run_checks};

impl Bench<'_> {
    fn recipe(&self) -> Digest {
        Digest::of(format!("{:?} {:?}", self.rules.copy, self.rules.setup))
    }

    /// What was provided and has been changed or removed since.
    pub(crate) fn altered_provisions(&self) -> Vec<PathBuf> {
        let provided = self.state.provided.iter().map(|(path, known)| (PathBuf::from(path), known));
        provided
            .filter(|(path, known)| files::fingerprint(&self.in_worktree(path)) != **known)
            .map(|(path, _)| path)
            .collect()
    }

    /// Takes what was provided as it is now, after our own commands have had the chance to write to it.
    pub(crate) fn refresh_fingerprints(&mut self) {
        for (path, known) in &mut self.state.provided {
            *known = files::fingerprint(self.site.worktree.join(path).as_ref());
        }
    }

    /// Provides everything afresh, unless it is all still as it was provided.
    ///
    /// Whatever the worker altered must be out of the way.
    pub(crate) fn provide(&mut self) -> Result<()> {
        if self.state.recipe == Some(self.recipe()) && self.altered_provisions().is_empty() {
            return Ok(());
        }
        self.state.recipe = None;
        self.state.provided_on_work = self.work != self.state.start;
        for path in std::mem::take(&mut self.state.provided).into_keys() {
            files::remove(&self.in_worktree(path.as_ref()))?;
        }
        self.results.clear();
        self.lend_submodules(self.repo, self.current, "".into())?;
        self.copy()?;

        let shell = self.shell(Builder::Checks)?;
        let setup = run_checks(
            &shell,
            &self.rules.setup,
            AfterFailedCheck::SkipTheRest,
            Purpose::Setup,
            self.context.observe,
        );
        let (survey, unclaimed) = self.survey()?;
        let empty =
            if self.rules.setup.is_empty() { Vec::new() } else { self.empty_folders(&survey)? };
        [unclaimed.visible, unclaimed.hidden, empty]
            .iter()
            .flatten()
            .for_each(|path| self.note_provided(path));
        self.refresh_fingerprints();
        self.current = self.worktree.record(&survey, &[])?;

        if let Some(failed) = setup?.0.pop().filter(|last| !last.passed()) {
            return Err(ProofError::SetupFailed(failed.into()));
        }
        if !self.state.provided_on_work {
            self.state.start = self.current;
        }
        self.state.recipe = Some(self.recipe());
        self.adopt_current("Files that the set-up rewrote")
    }

    fn note_provided(&mut self, path: &Path) {
        if !self.state.provides(path) {
            self.state.provided.insert(files::key(path), Digest::of(""));
        }
    }

    pub(crate) fn note(&self, note: &str) {
        (self.context.observe)(Step::Note(note));
    }

    /// Checks out each submodule from the user's own copy of it, so that nothing is fetched.
    fn lend_submodules(&mut self, repo: &Repo, tree: TreeId, under: &Utf8Path) -> Result<()> {
        if !repo.contains(tree, ".gitmodules".as_ref())? && !self.has_submodules {
            return Ok(());
        }
        for file in repo.files(tree)? {
            let Some((commit, path)) = file.submodule.zip(Utf8Path::from_path(&file.path)) else {
                continue;
            };
            let place = under.join(path);
            let Some(source) = repo.submodule(path)? else {
                self.note(&format!("The submodule {place} is empty, as it is in your checkout; `git submodule update --init` fills it."));
                continue;
            };
            let files = match self.site.origin.as_seen {
                true => source.capture(UNTRACKED_LIMIT, &|_| false)?.tree,
                false => source.tree_of(commit)?,
            };
            // A worktree that another program made may have its own.
            let folder = self.in_worktree(place.as_ref());
            if !folder.join(".git").exists() {
                // It is made elsewhere, so that a clone that is cut short never passes for whole.
                let draft = self.site.private.join("lending");
                files::remove(draft.as_ref())?;
                source.lend(draft.as_ref(), commit, files)?;
                durable::rename(draft.as_ref(), &folder)?;
                self.note_provided(place.as_ref());
                self.lend_submodules(&source, files, &place)?;
            }
        }
        Ok(())
    }

    fn copy(&mut self) -> Result<()> {
        let mut paths = self.rules.copies(self.repo, &self.site.origin.folder)?;
        for path in &self.site.origin.companions {
            let source = self.repo.top().join(path);
            if paths.contains(path) || !source.exists() {
                continue;
            }
            if files::is_larger_than(source.as_ref(), UNTRACKED_LIMIT) {
                self.note(&format!("{path} is missing from the worktree, being over 100 MB; --copy brings it all the same."));
            } else {
                self.note(&format!("{path} is not in this repository, so the worktree has a copy that the patch cannot change."));
                paths.push(path.clone());
            }
        }
        for path in paths {
            let target = loopgate_scope::resolve(self.site.worktree.as_str(), &path);
            if !Utf8Path::new(&target).starts_with(&self.site.room) {
                return Err(ProofError::CannotCopy {
                    path,
                    cause: "this worktree has no room for a path outside it",
                });
            }
            let source = self.repo.top().join(&path);
            let relink = |link: PathBuf| self.twin(&link).unwrap_or(link);
            for made in files::copy_missing(source.as_ref(), target.as_ref(), &relink)? {
                self.note_provided(&Path::new(&path).join(made));
            }
            self.rehome_environment(source.as_ref(), target.as_ref())?;
        }
        Ok(())
    }
}
