//! One task's worktree, from its creation to its removal.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_check::Shell;
use loopgate_core::text;
use loopgate_scope::Globs;
use loopgate_store::{LOCK_PATIENCE, local};
use loopgate_worktree::{
    CommitId, File, FileStat, Inspection, Repo, SavedPatch, TreeId, Unlike, Worktree,
};

use crate::cache::{Builder, Slot};
use crate::origin::outside_dependencies;
use crate::state::State;
use crate::{Baseline, ProofError, Result, Rules, Site, Step, files};

/// What a bench needs from whoever runs it.
#[derive(Clone)]
pub struct Context<'a> {
    /// The limits for the set-up and the checks. Its folder is replaced by the worktree's.
    pub shell: Shell,
    /// The folder for build caches.
    pub caches: &'a Utf8Path,
    /// Hears of each step.
    pub observe: &'a dyn Fn(Step<'_>),
}

/// Where a worker is to work.
#[derive(Clone, Debug)]
pub struct Post {
    /// The shell to run it in.
    pub shell: Shell,
    /// The folders that it needs to write to.
    pub writable: Vec<Utf8PathBuf>,
}

/// A task's worktree, in the hands of the engine.
pub struct Bench<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) site: Site,
    pub(crate) rules: Rules,
    pub(crate) context: Context<'a>,
    pub(crate) worktree: Worktree,
    pub(crate) state: State,
    pub(crate) slot: Slot,
    pub(crate) base: TreeId,
    /// The work, as it was last recorded.
    pub(crate) work: TreeId,
    /// The tree that the files show, which differs from the work only while it is borrowed.
    pub(crate) current: TreeId,
    /// The tree that build tools last saw.
    pub(crate) built: TreeId,
    /// Whether someone else may have written files since the work was recorded.
    pub(crate) handed_over: bool,
    /// What the worker wrote that is no part of the work's tree.
    pub(crate) extras: Vec<PathBuf>,
    /// The files of the work that are not as a checkout would write them.
    pub(crate) unlike: Vec<Unlike>,
    /// Whether each check passed, on each tree that it was run on.
    pub(crate) results: HashMap<(TreeId, String), bool>,
    pub(crate) baseline: Option<Baseline>,
    pub(crate) has_python: bool,
    pub(crate) has_submodules: bool,
    pub(crate) cargo_target: Option<Utf8PathBuf>,
    /// A runner that has lost its lease, and not yet noticed, must not share the worktree.
    _lock: std::fs::File,
}

impl<'a> Bench<'a> {
    /// Creates the worktree, or takes it up where it was left.
    pub fn open(repo: &'a Repo, site: Site, rules: Rules, context: Context<'a>) -> Result<Self> {
        let lock = local::lock(&site.private.join("lock"), LOCK_PATIENCE)?;
        // The slot comes first, so that a new worktree's files are newer than any build in it.
        let slot = Slot::take(context.caches, repo)?;
        let base = repo.tree_of(site.origin.base)?;
        let (worktree, state, current) = Self::reach(repo, &site, base)?;
        let files = repo.files(base)?;
        let mut bench = Self {
            has_python: files
                .iter()
                .any(|file| file.path.extension().is_some_and(|end| end == "py")),
            has_submodules: files.iter().any(|file| file.submodule.is_some()),
            cargo_target: cargo_target(&site, &files),
            work: repo.tree_of(state.work)?,
            handed_over: current.is_none(),
            current: current.unwrap_or(repo.tree_of(state.work)?),
            built: base,
            extras: Vec::new(),
            unlike: Vec::new(),
            results: HashMap::new(),
            baseline: None,
            _lock: lock,
            repo,
            site,
            rules,
            context,
            worktree,
            state,
            slot,
            base,
        };
        bench.take_up(&files)?;
        Ok(bench)
    }

    /// Finds or makes the worktree. For one that it has made, it also tells the tree checked out.
    fn reach(repo: &Repo, site: &Site, base: TreeId) -> Result<(Worktree, State, Option<TreeId>)> {
        let index = site.private.join("index");
        let known = State::load(&site.private)?;
        let is_unfinished = known.as_ref().is_some_and(|state| !state.in_use);
        let mut state = known.unwrap_or_else(|| State::new(site.origin.base, base));
        // What is done from here on is not proved to be anywhere else.
        state.leaving = None;
        if let Some(refs) = &site.refs {
            // The work outlasts a worktree that was removed.
            state.work = match repo.resolve(&format!("{refs}/work"))? {
                Some(commit) if state.work == site.origin.base => commit,
                Some(_) => state.work,
                None => match site.recorded_work(repo)? {
                    tree if tree == base => site.origin.base,
                    tree => repo.commit(tree, Some(site.origin.base), "The work so far")?,
                },
            };
            repo.set_ref(&format!("{refs}/base"), site.origin.base)?;
        }
        if site.worktree.exists() && !is_unfinished {
            let worktree =
                Worktree::at(&site.worktree, repo.git_dir_of(&site.worktree)?, index.as_ref());
            worktree.forget(repo.tree_of(state.work)?)?;
            return Ok((worktree, state, None));
        }
        state.in_use = false;
        state.save(&site.private)?;
        files::remove(site.room.as_ref())?;
        files::remove(index.with_extension("lock").as_ref())?;
        let worktree = repo.add_worktree(
            &site.worktree,
            site.origin.base,
            site.branch.as_deref(),
            index.as_ref(),
        )?;
        let tree = repo.tree_of(worktree.head()?.unwrap_or(site.origin.base))?;
        Ok((worktree, state, Some(tree)))
    }

    fn take_up(&mut self, files: &[File]) -> Result<()> {
        if self.has_python {
            self.install_python_redirect()?;
        }
        if self.handed_over {
            self.recover()?;
            if self.slot.has_builds() {
                // Another task may have built in this slot since these files were written.
                files.iter().try_for_each(|file| files::touch(&self.in_worktree(&file.path)))?;
                self.state
                    .recipe
                    .take_if(|_| self.state.provided.keys().any(|path| path.starts_with("..")));
            }
        } else if self.work == self.base {
            self.adopt_current("The files of the task's branch")?;
        } else {
            self.show(self.work)?;
        }
        for pattern in &self.rules.protect {
            let globs =
                Globs::in_any_case(std::slice::from_ref(pattern), &self.site.origin.folder)?;
            if !files.iter().any(|file| globs.is_match(&files::key(&file.path))) {
                self.note(&format!("No file matches {pattern}, so that pattern protects nothing."));
            }
        }
        let missing = if self.site.origin.as_seen {
            Vec::new()
        } else {
            outside_dependencies(self.repo, files)
        };
        if !missing.is_empty() {
            let note = format!(
                "These path dependencies are missing beside the worktree: {}.",
                text::listed(missing)
            );
            self.note(&note);
        }
        self.state.in_use = true;
        self.save()
    }

    /// Vets the rules, and brings in the submodules, the copies and the set-up's output.
    pub fn prepare(&mut self) -> Result<()> {
        self.borrow(Self::make_ready)
    }

    pub(crate) fn make_ready(&mut self) -> Result<()> {
        self.rules.vet(self.repo, &self.site.origin)?;
        match self.provide() {
            // The work may have broken it. The worker hears of that when the work is examined.
            Err(ProofError::SetupFailed(_)) if self.state.provided_on_work => {}
            other => other?,
        }
        if self.has_python { self.vet_python_checks() } else { Ok(()) }
    }

    /// Gives the worktree to a worker.
    pub fn hand_over(&mut self) -> Result<Post> {
        self.stamp_first_hand_over()?;
        self.handed_over = true;
        self.note_stashes()?;
        let writable = vec![self.site.worktree.clone(), self.slot.folder(Builder::Worker)];
        Ok(Post { shell: self.shell(Builder::Worker)?, writable })
    }

    /// Where it is.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// What `git status` and `git diff` say in it.
    pub fn inspect(&self) -> Result<Inspection> {
        Ok(self.worktree.inspect(self.site.origin.base)?)
    }

    /// Writes the whole work, as it stands, to a patch file, and tells what that touches.
    pub fn save_patch(&mut self, path: &Utf8Path) -> Result<(SavedPatch, Vec<FileStat>)> {
        self.snapshot()?;
        Ok((
            self.repo.save_patch(self.base, self.work, path)?,
            self.repo.diffstat(self.base, self.work)?,
        ))
    }

    /// Proves that the patch at `path` holds the whole work, as it stands.
    pub fn prove_patch(&mut self, path: &Utf8Path) -> Result<SavedPatch> {
        self.snapshot()?;
        Ok(self.repo.prove_patch(self.base, self.work, path)?)
    }

    /// What the worker wrote that a patch cannot carry.
    pub fn extras(&self) -> Vec<String> {
        self.extras.iter().map(|path| files::key(path)).collect()
    }

    pub(crate) fn in_worktree(&self, path: &Path) -> PathBuf {
        self.site.path(path)
    }

    pub(crate) fn save(&self) -> Result<()> {
        Ok(self.state.save(&self.site.private)?)
    }

    /// Makes the tree that the files show the work, under a ref that keeps every earlier one too.
    pub(crate) fn adopt_current(&mut self, message: &str) -> Result<()> {
        if self.current == self.work {
            return Ok(());
        }
        let commit: CommitId = self.repo.commit(self.current, Some(self.state.work), message)?;
        match (&self.site.refs, &self.site.branch) {
            (None, _) => {}
            (Some(refs), None) => self.repo.set_ref(&format!("{refs}/work"), commit)?,
            // A queue adds no commit to the user's history, so its refs name trees.
            (Some(refs), Some(_)) => {
                if self.work != self.base {
                    self.repo.set_tree_ref(&format!("{refs}/earlier/{}", self.work), self.work)?;
                }
                self.repo.set_tree_ref(&format!("{refs}/work"), self.current)?;
            }
        }
        (self.work, self.state.work) = (self.current, commit);
        self.save()
    }
}

/// Where cargo would build by default: beside the topmost manifest above the task's folder.
fn cargo_target(site: &Site, files: &[File]) -> Option<Utf8PathBuf> {
    let holds = |path: &Utf8Path| files.iter().any(|file| file.path.starts_with(path));
    let project = Utf8Path::new(&site.origin.folder)
        .ancestors()
        .filter(|folder| holds(&folder.join("Cargo.toml")))
        .last()?;
    Some(project.join("target"))
        .filter(|target| !holds(target))
        .map(|target| site.worktree.join(target))
}
