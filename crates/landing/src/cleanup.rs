//! Which worktrees may go, and their removal.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_check::CommandResult;
use loopgate_core::text::counted;
use loopgate_core::{Name, RelPath, RunId, TaskId, Timestamp};
use loopgate_proof::Site;
use serde::Serialize;

use crate::patches::{Fit, Verified, failure};
use crate::rules::{Action, Advice, Tree};
use crate::runs::Run;
use crate::standing::Standing;
use crate::{Landing, Outline, Report, Result, Which};

/// The patch of a worktree that has no change.
pub(crate) const EMPTY_PATCH: &str = "/dev/null";
const REMOVAL_FAILED: &str = "git_worktree_remove_failed";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Plan {
    version: u32,
    queue: Name,
    generated_at: Timestamp,
    inspected_runs: usize,
    cleanup_candidates: Vec<Brief>,
    missing_worktrees: Vec<Brief>,
    unexported_dirty: Vec<Brief>,
    rejected_patches: Vec<Brief>,
    orphan_worktrees: Vec<Orphan>,
    worktrees: Vec<Item>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    #[serde(flatten)]
    run: Run,
    exists: bool,
    path_safe: bool,
    exported_patch_file: Option<RelPath>,
    exported_manifest_file: Option<RelPath>,
    patch_verify: Option<Verified>,
    recommendation: Advice,
    recommended_commands: Vec<String>,
    keep_reasons: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Brief {
    task_id: TaskId,
    run_id: RunId,
    status: String,
    worktree: Option<String>,
    branch: Option<String>,
    exported_patch_file: Option<RelPath>,
    patch_status: Option<Fit>,
    recommendation: Advice,
    commands: Vec<String>,
}

#[derive(Serialize)]
struct Orphan {
    path: RelPath,
    command: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Subject {
    Task(Box<Brief>),
    Orphan { path: RelPath, recommendation: &'static str },
}

/// What became of one worktree.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Removal {
    #[serde(flatten)]
    subject: Subject,
    pub(crate) removed: bool,
    reason: Option<String>,
    pub(crate) keep_reasons: Vec<String>,
    remove: Option<CommandResult>,
    pub(crate) ignored_files_kept_in: Option<Utf8PathBuf>,
}

impl Removal {
    fn skipped(subject: Subject, reason: String, keep_reasons: Vec<String>) -> Self {
        Self {
            subject,
            removed: false,
            reason: Some(reason),
            keep_reasons,
            remove: None,
            ignored_files_kept_in: None,
        }
    }

    fn tried(subject: Subject, outcome: Result<Option<Utf8PathBuf>>) -> Self {
        match outcome {
            Ok(ignored_files_kept_in) => Self {
                subject,
                removed: true,
                reason: None,
                keep_reasons: Vec::new(),
                remove: Some(CommandResult::default()),
                ignored_files_kept_in,
            },
            Err(error) => Self {
                remove: Some(failure(&error)),
                ..Self::skipped(subject, REMOVAL_FAILED.into(), vec![error.to_string()])
            },
        }
    }

    fn line(&self) -> String {
        let name = match &self.subject {
            Subject::Task(brief) => brief.task_id.to_string(),
            Subject::Orphan { path, .. } => path.to_string(),
        };
        let kept = self
            .ignored_files_kept_in
            .iter()
            .map(|kept| format!("its ignored files are in {kept}"));
        let notes = self.reason.iter().chain(&self.keep_reasons).cloned().chain(kept);
        notes.fold(name, |line, note| format!("{line}: {note}"))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cleaned {
    version: u32,
    queue: Name,
    plan_generated_at: Timestamp,
    cleaned_at: Timestamp,
    status: &'static str,
    ok: bool,
    removed_worktrees: Vec<Removal>,
    removed_orphans: Vec<Removal>,
    skipped: Vec<Removal>,
}

impl Report for Plan {
    fn outline(&self) -> Outline {
        let outline =
            Outline::new(&self.queue, counted(self.cleanup_candidates.len(), "candidate"), true);
        let outline = self.worktrees.iter().fold(outline, |outline, item| {
            outline
                .fact("task", format_args!("{}: {}", item.run.task_id, item.recommendation))
                .each("kept", &item.keep_reasons)
                .each("next", &item.recommended_commands)
        });
        outline.each("orphan", self.orphan_worktrees.iter().map(|orphan| &orphan.path))
    }
}

impl Report for Cleaned {
    fn outline(&self) -> Outline {
        Outline::new(&self.queue, self.status, self.ok)
            .each(
                "removed",
                self.removed_worktrees.iter().chain(&self.removed_orphans).map(Removal::line),
            )
            .each("skipped", self.skipped.iter().map(Removal::line))
    }
}

impl Standing {
    pub(crate) fn cleanup_commands(&self) -> Vec<String> {
        match self.facts.advice() {
            Advice::Export => vec![self.spell(Action::Export)],
            Advice::Review | Advice::Remove => vec![self.spell(Action::Cleanup)],
            Advice::UnsafePath | Advice::Missing | Advice::Inspect | Advice::Rejected => Vec::new(),
        }
    }

    fn brief(&self) -> Brief {
        Brief {
            task_id: self.run.task_id.clone(),
            run_id: self.run.run_id.clone(),
            status: self.run.status.clone(),
            worktree: self.run.worktree.path.clone(),
            branch: self.run.worktree.branch.clone(),
            exported_patch_file: self.patch.exists.then(|| self.patch.file.clone()),
            patch_status: self.verified.as_ref().map(|patch| patch.status),
            recommendation: self.facts.advice(),
            commands: self.cleanup_commands(),
        }
    }

    pub(crate) fn removal(&self, outcome: Result<Option<Utf8PathBuf>>) -> Removal {
        Removal::tried(Subject::Task(self.brief().into()), outcome)
    }

    fn into_item(self) -> Item {
        Item {
            exists: self.has_worktree(),
            path_safe: self.facts.tree != Tree::Unsafe,
            recommendation: self.facts.advice(),
            recommended_commands: self.cleanup_commands(),
            exported_patch_file: self.patch.exists.then_some(self.patch.file),
            exported_manifest_file: self.patch.json_exists.then_some(self.patch.json),
            patch_verify: self.verified,
            keep_reasons: self.holds,
            run: self.run,
        }
    }
}

impl Landing<'_> {
    /// Says of each worktree whether it may go.
    pub fn cleanup_plan(&self, which: &Which, limit: usize) -> Result<impl Report + use<>> {
        let standings = self.standings(which, limit)?;
        let those = |advice: &[Advice]| {
            standings
                .iter()
                .filter(|task| advice.contains(&task.facts.advice()))
                .map(Standing::brief)
                .collect()
        };
        let command = format!(
            "loop-engineering code-worktree-cleanup --queue {} --confirm-cleanup --include-orphans",
            self.name()
        );
        let orphans =
            self.orphans()?.into_iter().map(|path| Orphan { path, command: command.clone() });
        Ok(Plan {
            version: 1,
            queue: self.name(),
            generated_at: self.now(),
            inspected_runs: standings.len(),
            cleanup_candidates: those(&[Advice::Remove, Advice::Review]),
            missing_worktrees: those(&[Advice::Missing]),
            unexported_dirty: those(&[Advice::Export]),
            rejected_patches: those(&[Advice::Rejected]),
            orphan_worktrees: orphans.collect(),
            worktrees: standings.into_iter().map(Standing::into_item).collect(),
        })
    }

    /// Removes the worktrees that may go. Branches stay.
    pub fn cleanup(
        &self,
        which: &Which,
        limit: usize,
        include_orphans: bool,
    ) -> Result<impl Report + use<>> {
        if which.task.is_some() || which.run.is_some() {
            self.find(which)?;
        }
        self.take_turn()?;
        let worktrees = self.config.worktrees_folder(self.queue.layout());
        Site::clear_remains(&self.workspace.path(&worktrees));
        let plan_generated_at = self.now();
        let (mut removed_worktrees, mut removed_orphans, mut skipped) =
            (Vec::new(), Vec::new(), Vec::new());
        for run in self.latest(which, limit)? {
            let task = self.standing(run)?;
            self.finish_removal(&task);
            let removal = match task.facts.reason_to_keep() {
                Some(reason) => {
                    Removal::skipped(Subject::Task(task.brief().into()), reason, task.holds)
                }
                None => task.removal(self.remove_task(&task)),
            };
            if removal.removed { &mut removed_worktrees } else { &mut skipped }.push(removal);
        }
        for path in self.orphans()? {
            let outcome = include_orphans.then(|| self.remove_orphan(&path));
            let subject = Subject::Orphan { path, recommendation: "orphan_worktree" };
            let removal = match outcome {
                Some(outcome) => Removal::tried(subject, outcome),
                None => Removal::skipped(subject, "include_orphans_not_set".into(), Vec::new()),
            };
            if removal.removed { &mut removed_orphans } else { &mut skipped }.push(removal);
        }
        let ok = skipped.iter().all(|removal| removal.remove.is_none());
        Ok(Cleaned {
            version: 1,
            queue: self.name(),
            plan_generated_at,
            cleaned_at: self.now(),
            status: if ok { "completed" } else { "partial" },
            ok,
            removed_worktrees,
            removed_orphans,
            skipped,
        })
    }

    /// Clears what a crash has left of the removal of a task's worktree.
    pub(crate) fn finish_removal(&self, task: &Standing) {
        let recorded = &task.run.worktree;
        if let Some((place, _)) = &task.work {
            place.site.finish_removal();
        } else if let Some(path) = recorded.path.as_deref().and_then(|path| self.inside(path))
            && let Some(base) = recorded.head
        {
            Site::found(&self.workspace.path(&path), None, base, None).finish_removal();
        }
    }

    pub(crate) fn remove_task(&self, task: &Standing) -> Result<Option<Utf8PathBuf>> {
        let patch = if task.is_dirty() {
            self.workspace.path(&task.patch.file)
        } else {
            EMPTY_PATCH.into()
        };
        self.remove(self.place(&task.run)?.site, &patch)
    }

    pub(crate) fn remove(&self, site: Site, patch: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        let mut bench = self.workspace.idle_bench(self.repo()?, site)?;
        let patch = bench.prove_patch(patch)?;
        Ok(bench.remove(&patch)?)
    }
}
