//! Checking one patch file against the user's checkout, and applying it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use loopgate_check::CommandResult;
use loopgate_core::{RelPath, Timestamp};
use loopgate_runner::Workspace;
use loopgate_worktree::{GitError, PatchedFile, Repo};
use serde::Serialize;

use crate::{LandingError, Outline, Report, Result};

/// The patch files of a workspace. Only git reads them, so their size does not matter.
pub struct Patches<'a> {
    workspace: &'a Workspace,
    allow_dirty: bool,
    repo: OnceCell<Repo>,
}

loopgate_core::words! {
    pub(crate) enum Fit {
        Empty = "empty",
        Applies = "applies",
        Rejected = "rejected",
        Ready = "ready",
        Dirty = "dirty_affected_files",
        Applied = "applied",
        Failed = "apply_failed",
        HeldAsRejected = "not_applied_rejected",
        HeldAsDirty = "not_applied_dirty_affected_files",
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Verified {
    patch_file: RelPath,
    patch_bytes: u64,
    pub(crate) status: Fit,
    pub(crate) ok: bool,
    diff_files: Vec<DiffFile>,
    apply_check: Option<CommandResult>,
    #[serde(skip)]
    paths: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct DiffFile {
    old_path: String,
    new_path: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Plan {
    #[serde(flatten)]
    pub(crate) patch: Verified,
    pub(crate) can_apply: bool,
    allow_dirty: bool,
    affected_paths: Vec<String>,
    dirty_affected: bool,
    affected_status: CommandResult,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Applied {
    #[serde(flatten)]
    pub(crate) plan: Plan,
    pub(crate) applied: bool,
    applied_at: Option<Timestamp>,
    pub(crate) apply: Option<CommandResult>,
}

pub(crate) fn failure(cause: &impl ToString) -> CommandResult {
    CommandResult { exit_code: 1, stderr: cause.to_string(), ..CommandResult::default() }
}

/// Git's refusal is an answer; anything else is an error.
fn answer(outcome: loopgate_worktree::Result<()>) -> Result<CommandResult> {
    match outcome {
        Ok(()) => Ok(CommandResult::default()),
        Err(GitError::Failed { message, .. }) => Ok(failure(&message)),
        Err(error @ GitError::AppliedBefore) => Ok(failure(&error)),
        Err(error) => Err(error.into()),
    }
}

impl<'a> Patches<'a> {
    /// With `allow_dirty`, a patch may go into files that have local edits.
    pub fn new(workspace: &'a Workspace, allow_dirty: bool) -> Self {
        Self { workspace, allow_dirty, repo: OnceCell::new() }
    }

    /// Whether a patch fits the checkout.
    pub fn verify(&self, file: &RelPath) -> Result<impl Report + use<>> {
        self.check(file)
    }

    /// Whether it may be applied, given the local edits.
    pub fn apply_plan(&self, file: &RelPath) -> Result<impl Report + use<>> {
        self.plan(self.check(file)?)
    }

    /// Applies it if it may be, wholly or not at all, and stages nothing.
    pub fn apply(&self, file: &RelPath) -> Result<impl Report + use<>> {
        let path = self.workspace.path(file);
        self.repo().map_or(Ok(()), |repo| repo.take_back_cut_short(&path))?;
        self.carry_out(self.plan(self.check(file)?)?, |repo| repo.apply_file(&path))
    }

    pub(crate) fn repo(&self) -> Result<&Repo> {
        if let Some(repo) = self.repo.get() {
            return Ok(repo);
        }
        let repo = Repo::discover(self.workspace.root())?;
        Ok(self.repo.get_or_init(|| repo))
    }

    pub(crate) fn check(&self, file: &RelPath) -> Result<Verified> {
        let path = self.workspace.path(file);
        let found = path.metadata().ok().filter(std::fs::Metadata::is_file);
        let patch_bytes = found.ok_or_else(|| LandingError::NoPatch(file.clone()))?.len();
        let repo = self.repo()?;
        let (files, apply_check) = match repo.patched_files(&path) {
            Ok(files) if files.is_empty() => (files, None),
            Ok(files) => (files, Some(answer(repo.check_patch(&path))?)),
            Err(error) => (Vec::new(), Some(answer(Err(error))?)),
        };
        let status = match &apply_check {
            None => Fit::Empty,
            Some(check) if check.succeeded() => Fit::Applies,
            Some(_) => Fit::Rejected,
        };
        let names = |file: &PatchedFile| DiffFile {
            old_path: file.old.display().to_string(),
            new_path: file.new.display().to_string(),
        };
        Ok(Verified {
            patch_file: file.clone(),
            patch_bytes,
            status,
            ok: status != Fit::Rejected,
            diff_files: files.iter().map(names).collect(),
            apply_check,
            paths: files.into_iter().flat_map(|file| [file.old, file.new]).collect(),
        })
    }

    pub(crate) fn plan(&self, mut patch: Verified) -> Result<Plan> {
        let paths: Vec<_> = std::mem::take(&mut patch.paths).into_iter().collect();
        let affected_status = match self.repo()?.status_of(&paths) {
            Ok(stdout) => CommandResult { stdout, ..CommandResult::default() },
            // Such a patch may name paths outside the checkout.
            Err(error) if !patch.ok => failure(&error),
            Err(error) => return Err(error.into()),
        };
        let dirty_affected = !affected_status.stdout.is_empty();
        if patch.status == Fit::Applies {
            patch.ok = self.allow_dirty || !dirty_affected;
            patch.status = if patch.ok { Fit::Ready } else { Fit::Dirty };
        }
        Ok(Plan {
            can_apply: patch.status == Fit::Ready,
            patch,
            allow_dirty: self.allow_dirty,
            affected_paths: paths.iter().map(|path| path.display().to_string()).collect(),
            dirty_affected,
            affected_status,
        })
    }

    pub(crate) fn carry_out(
        &self,
        mut plan: Plan,
        apply: impl FnOnce(&Repo) -> loopgate_worktree::Result<()>,
    ) -> Result<Applied> {
        let apply = plan.can_apply.then(|| answer(apply(self.repo()?))).transpose()?;
        let applied = apply.as_ref().is_some_and(CommandResult::succeeded);
        plan.patch.status = match plan.patch.status {
            _ if applied => Fit::Applied,
            Fit::Ready => Fit::Failed,
            Fit::Dirty => Fit::HeldAsDirty,
            Fit::Rejected => Fit::HeldAsRejected,
            other => other,
        };
        plan.patch.ok = applied || plan.patch.status == Fit::Empty;
        Ok(Applied {
            plan,
            applied,
            applied_at: applied.then(|| self.workspace.store().now()),
            apply,
        })
    }
}

impl Plan {
    /// Why it cannot be applied.
    pub(crate) fn obstacle(&self) -> String {
        match self.patch.status {
            Fit::Empty => {
                "the patch is empty; code-worktree-cleanup removes such a worktree".into()
            }
            Fit::Dirty => format!(
                "these files have local edits; commit them, or add --allow-dirty:\n{}",
                self.affected_status.stdout.trim_end()
            ),
            _ => format!("the patch does not fit the checkout: {}", self.patch.complaint()),
        }
    }
}

impl Verified {
    pub(crate) fn complaint(&self) -> &str {
        self.apply_check.as_ref().map_or("", |check| &check.stderr)
    }
}

impl Report for Verified {
    fn outline(&self) -> Outline {
        Outline::new(&self.patch_file, self.status, self.ok)
            .each("file", self.diff_files.iter().map(|file| &file.new_path))
            .fact("problem", self.complaint())
    }
}

impl Report for Plan {
    fn outline(&self) -> Outline {
        let is_held = matches!(self.patch.status, Fit::Dirty | Fit::HeldAsDirty);
        self.patch
            .outline()
            .fact("edited", &self.affected_status.stdout)
            .each("next", is_held.then_some("commit those edits, or add --allow-dirty"))
    }
}

impl Report for Applied {
    fn outline(&self) -> Outline {
        self.plan.outline().each("problem", self.apply.as_ref().map(|apply| &apply.stderr))
    }
}
