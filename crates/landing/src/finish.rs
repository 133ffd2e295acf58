//! Applies a reviewed task's patch to the checkout, and removes its worktree.

use loopgate_core::RelPath;
use loopgate_queue::Folder;
use loopgate_worktree::SavedPatch;
use serde::Serialize;

use crate::cleanup::Removal;
use crate::papers::{Artifacts, Kind};
use crate::patches::{Applied, Plan};
use crate::rules::{Action, Facts, Paper, Progress};
use crate::runs::Run;
use crate::standing::Standing;
use crate::steps::{Heading, Safety, Steps};
use crate::{Landing, LandingError, Outline, Report, Result, Which, Writing};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Finished {
    #[serde(flatten)]
    pub(crate) heading: Heading,
    artifacts: Artifacts,
    gates: Gates,
    patch_apply: Option<Applied>,
    cleanup: Option<Removal>,
    #[serde(flatten)]
    pub(crate) steps: Steps,
    pub(crate) safety: Safety,
    pub(crate) finish_file: RelPath,
    pub(crate) json_file: RelPath,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Gates {
    patch_exists: bool,
    patch_manifest_exists: bool,
    review_exists: bool,
    review_json_exists: bool,
    closeout_exists: bool,
    closeout_json_exists: bool,
    apply_plan: Option<Plan>,
    cleanup_gate: CleanupGate,
}

#[derive(Serialize)]
struct CleanupGate {
    ok: bool,
    reason: Option<String>,
}

impl Report for Finished {
    fn outline(&self) -> Outline {
        let kept = self.cleanup.as_ref().and_then(|cleanup| cleanup.ignored_files_kept_in.as_ref());
        self.steps
            .outline(&self.heading.task_id, self.heading.status)
            .each("ignored", kept)
            .fact("report", &self.finish_file)
    }
}

/// What must be done before a task may land.
fn unmet_gates(task: &Standing, force: bool) -> impl Iterator<Item = String> {
    let run = |problem: &str, action| format!("{problem}; run `{}`", task.spell(action));
    let gates = [
        (!task.patch.is_whole(), run("the patch is not exported", Action::Export)),
        (
            task.facts.patch == Paper::Stale,
            run("the patch no longer matches the work", Action::Export),
        ),
        (
            task.facts.review != Paper::Current,
            run("this work has no review bundle", Action::Review),
        ),
        (!task.facts.has_closeout, run("there is no closeout", Action::Closeout)),
        (
            task.folder != Some(Folder::Done) && !force,
            format!(
                "the task ended as {}, and is not accepted; --force lands it anyway",
                task.run.status
            ),
        ),
    ];
    let objection = task.objection.as_ref().filter(|_| !force);
    (gates.into_iter().filter_map(|(is_unmet, problem)| is_unmet.then_some(problem)))
        .chain(objection.map(|objection| format!("{objection}; --force lands it anyway")))
}

impl Landing<'_> {
    /// Lands one task, if every gate is open. A finish that was refused or cut off can be repeated.
    pub fn finish(&self, which: &Which, writing: &Writing) -> Result<impl Report + use<>> {
        self.land(self.find(which)?, writing)
    }

    pub(crate) fn land(&self, run: Run, writing: &Writing) -> Result<Finished> {
        self.take_turn()?;
        let patch = self.pair(Kind::Patch, &run.task_id, None).file;
        self.repo()?.take_back_cut_short(&self.workspace.path(&patch))?;
        let (started_at, mut steps, task) = (self.now(), Steps::default(), self.standing(run)?);
        self.finish_removal(&task);
        if task.facts.progress() == Progress::Landed {
            return Err(LandingError::Landed(task.run.task_id));
        }
        let pair = self.pair(Kind::Finish, &task.run.task_id, writing.output.as_ref());
        pair.require_free(writing.force || writing.output.is_none())?;
        unmet_gates(&task, writing.force).for_each(|problem| steps.fail("gate", problem));

        let proved = (task.facts.patch == Paper::Current).then(|| self.proved_patch(&task));
        let proved = proved.and_then(|proved| steps.attempt("gate", proved));
        let repo = self.repo()?;
        let was_applied =
            task.facts.is_rejected && proved.as_ref().is_some_and(|patch| repo.has_applied(patch));
        let apply_plan = task
            .verified
            .clone()
            .and_then(|patch| steps.attempt("apply-plan", self.patches.plan(patch)));
        if let Some(plan) = apply_plan.as_ref().filter(|_| !was_applied) {
            steps.note("apply-plan", plan.patch.status, plan.patch.ok).can_apply =
                Some(plan.can_apply);
            if !plan.can_apply {
                steps.fail("apply-plan", plan.obstacle());
            }
        }
        let facts = Facts { is_rejected: task.facts.is_rejected && !was_applied, ..task.facts };
        let reason = facts.reason_to_keep().filter(|_| task.has_worktree() || facts.is_held);
        steps.note(
            "cleanup-gate",
            if reason.is_none() { "ready" } else { "blocked" },
            reason.is_none(),
        );
        reason.iter().chain(&task.holds).for_each(|reason| steps.fail("cleanup-gate", reason));

        let mut patch_apply = None;
        if steps.ok() && was_applied {
            steps.note("apply", "already_applied", true);
        } else if steps.ok()
            && let Some((plan, patch)) = apply_plan.clone().zip(proved)
        {
            let applied = self.patches.carry_out(plan, |repo| repo.apply_file(patch.path()))?;
            steps.note("apply", applied.plan.patch.status, applied.applied);
            if let Some(refusal) = applied.apply.as_ref().filter(|_| !applied.applied) {
                steps.fail("apply", &refusal.stderr);
            }
            patch_apply = Some(applied);
        }
        let is_applied = steps.ok();
        let cleanup =
            (is_applied && task.has_worktree()).then(|| task.removal(self.remove_task(&task)));
        if let Some(Removal { removed, keep_reasons, .. }) = &cleanup {
            steps.note("cleanup", if *removed { "removed" } else { "remove_failed" }, *removed);
            keep_reasons.iter().for_each(|reason| steps.fail("cleanup", reason));
        }

        let Standing { run, patch, review, closeout: (closeout, _), .. } = &task;
        let finished = Finished {
            heading: self.heading(run, started_at, &steps, "finished"),
            artifacts: Artifacts::new(patch, review, closeout),
            gates: Gates {
                patch_exists: patch.exists,
                patch_manifest_exists: patch.json_exists,
                review_exists: review.exists,
                review_json_exists: review.json_exists,
                closeout_exists: closeout.exists,
                closeout_json_exists: closeout.json_exists,
                apply_plan,
                cleanup_gate: CleanupGate { ok: reason.is_none(), reason },
            },
            safety: Safety::confirmed(
                is_applied,
                cleanup.as_ref().is_some_and(|cleanup| cleanup.removed),
            ),
            patch_apply,
            cleanup,
            steps,
            finish_file: pair.file.clone(),
            json_file: pair.json.clone(),
        };
        // The task's status goes by the usual file, wherever else the report is wanted.
        let usual = self.pair(Kind::Finish, &run.task_id, None);
        for pair in writing.output.iter().map(|_| &pair).chain([&usual]) {
            self.write(pair, &finished.outline(), &finished)?;
        }
        Ok(finished)
    }

    /// The exported patch, proved against the worktree or, if that has gone, the recorded work.
    fn proved_patch(&self, task: &Standing) -> Result<SavedPatch> {
        let (repo, run) = (self.repo()?, &task.run);
        let (base, work) = match (task.glance(), run.worktree.head) {
            (Some(glance), _) => (glance.base, glance.work),
            (None, Some(base)) => self.recorded_trees(base, &run.task_id)?,
            (None, None) => return Err(LandingError::NoWorktree(run.task_id.clone())),
        };
        Ok(repo.prove_patch(base, work, &self.workspace.path(&task.patch.file))?)
    }
}
