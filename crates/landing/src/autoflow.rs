//! Prepares all that a reviewer needs, and lands nothing.

use std::collections::BTreeMap;

use loopgate_core::text::counted;
use loopgate_core::{Name, RelPath, RunId, TaskId, Timestamp};
use serde::Serialize;

use crate::export::Manifest;
use crate::papers::{Artifacts, Kind, Pair};
use crate::patches::{Plan, Verified};
use crate::review::{Bundle, Closeout};
use crate::rules::{Action, Paper, Progress};
use crate::runs::Run;
use crate::standing::Standing;
use crate::steps::{Heading, Safety, Steps, ending};
use crate::{Landing, Outline, Report, Result, Which};

const SKIPPED: &str = "skipped_exists";

loopgate_core::words! {
    /// The steps of a flow, in their order.
    #[derive(Default)]
    pub enum Stage {
        /// The patch is saved.
        Export = "export",
        /// It is tried against the checkout.
        Verify = "verify",
        /// Local edits are looked for.
        Plan = "plan",
        /// The review bundle is written.
        #[default]
        Review = "review",
        /// The closeout is written.
        Closeout = "closeout",
    }
}

/// How far a flow goes, and where it writes.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// Its last step.
    pub until: Stage,
    /// Whether it replaces files that are up to date.
    pub force: bool,
    /// The patch, if not the usual file.
    pub patch: Option<RelPath>,
    /// The review bundle, likewise.
    pub review: Option<RelPath>,
    /// The closeout, likewise.
    pub closeout: Option<RelPath>,
}

/// A file that was written, or was already there.
#[derive(Serialize)]
#[serde(untagged)]
enum Made<T> {
    Written(Box<T>),
    Found { status: &'static str },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Flowed {
    #[serde(flatten)]
    pub(crate) heading: Heading,
    until: Stage,
    safety: Safety,
    artifacts: Artifacts,
    patch_export: Option<Made<Manifest>>,
    patch_verify: Option<Verified>,
    apply_plan: Option<Plan>,
    review: Option<Made<Bundle>>,
    closeout: Option<Made<Closeout>>,
    #[serde(flatten)]
    pub(crate) steps: Steps,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    version: u32,
    queue: Name,
    generated_at: Timestamp,
    until: Stage,
    inspected_tasks: usize,
    candidate_tasks: usize,
    ok: bool,
    status: &'static str,
    counts: BTreeMap<&'static str, usize>,
    safety: Safety,
    skipped: Vec<Skipped>,
    results: Vec<Flowed>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Skipped {
    task_id: TaskId,
    run_id: RunId,
    overall_status: Progress,
    reason: &'static str,
}

impl Report for Flowed {
    fn outline(&self) -> Outline {
        self.steps.outline(&self.heading.task_id, self.heading.status)
    }
}

impl Report for Batch {
    fn outline(&self) -> Outline {
        let outline = Outline::new(&self.queue, self.status, self.ok)
            .fact("skipped", counted(self.skipped.len(), "task"));
        self.results.iter().map(Report::outline).fold(outline, |outline, task| {
            let mut outline = outline.fact("task", task.headline);
            outline.facts.extend(task.facts);
            outline
        })
    }
}

/// Writes a file unless it `is_current`, and notes the step.
fn make<T>(
    steps: &mut Steps,
    name: &'static str,
    pair: &Pair,
    is_current: bool,
    write: impl FnOnce() -> Result<(String, T)>,
) -> Option<Made<T>> {
    let (status, made) = if is_current {
        (SKIPPED.to_owned(), Made::Found { status: SKIPPED })
    } else {
        steps.attempt(name, write()).map(|(status, made)| (status, Made::Written(made.into())))?
    };
    let step = steps.note(name, status, true);
    (step.artifact, step.sidecar) = (Some(pair.file.clone()), Some(pair.json.clone()));
    Some(made)
}

impl Landing<'_> {
    /// Takes one task as far as `flow` says. Files that the work has outdated are written again.
    pub fn autoflow(&self, which: &Which, flow: &Flow) -> Result<impl Report + use<>> {
        self.flow(self.find(which)?, flow)
    }

    /// The same for each of the latest tasks that lacks one of those files.
    pub fn autoflow_all(
        &self,
        limit: usize,
        until: Stage,
        force: bool,
    ) -> Result<impl Report + use<>> {
        let (mut results, mut skipped, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
        for Standing { run, facts, .. } in self.standings(&Which::default(), limit)? {
            let is_ours = |action: &Action| match action {
                Action::Export | Action::Review => true,
                Action::Closeout => until == Stage::Closeout,
                Action::Finish | Action::Cleanup | Action::Look => false,
            };
            let overall_status = facts.progress();
            if overall_status != Progress::PatchRejected && facts.actions().iter().any(is_ours) {
                self.fetch(&run)?;
                let flowed = self.flow(run, &Flow { until, force, ..Flow::default() })?;
                *counts.entry(flowed.heading.status).or_default() += 1;
                results.push(flowed);
            } else {
                let reason = "not_actionable_for_autoflow";
                skipped.push(Skipped {
                    task_id: run.task_id,
                    run_id: run.run_id,
                    overall_status,
                    reason,
                });
            }
        }
        let ok = results.iter().all(|result| result.heading.ok);
        Ok(Batch {
            version: 1,
            queue: self.name(),
            generated_at: self.now(),
            until,
            inspected_tasks: results.len() + skipped.len(),
            candidate_tasks: results.len(),
            ok,
            status: ending(ok, "completed"),
            counts,
            safety: Safety::default(),
            skipped,
            results,
        })
    }

    /// The work of `run` must have been fetched, as [`Self::find`] does.
    pub(crate) fn flow(&self, run: Run, flow: &Flow) -> Result<Flowed> {
        self.take_turn()?;
        let (started_at, mut steps, Flow { until, force, .. }) =
            (self.now(), Steps::default(), flow);
        let look = |run| self.standing_with(run, flow.patch.as_ref(), flow.review.as_ref());
        let mut task = look(run)?;

        let (patch, is_faithful) = (&task.patch, task.facts.patch == Paper::Current);
        let patch_export =
            make(&mut steps, "export", patch, is_faithful && patch.is_whole() && !force, || {
                patch.require_free(*force || is_faithful || self.is_untouched(patch))?;
                Ok((task.run.status.clone(), self.export_to(&task.run, patch)?))
            });
        let is_new = matches!(patch_export, Some(Made::Written(_)));
        if is_new {
            task = look(task.run)?;
        }
        let patch_verify = task.verified.clone().filter(|_| *until >= Stage::Verify);
        if let Some(patch) = &patch_verify {
            steps.note("verify", patch.status, patch.ok).artifact = Some(task.patch.file.clone());
        }
        let to_plan = patch_verify.clone().filter(|_| *until >= Stage::Plan);
        let apply_plan =
            to_plan.and_then(|patch| steps.attempt("apply-plan", self.patches.plan(patch)));
        if let Some(plan) = &apply_plan {
            let step = steps.note("apply-plan", plan.patch.status, plan.patch.ok);
            (step.artifact, step.can_apply) = (Some(task.patch.file.clone()), Some(plan.can_apply));
        }

        let (pair, state) = (&task.review, task.facts.review);
        let review = (*until >= Stage::Review)
            .then(|| {
                make(&mut steps, "review", pair, state == Paper::Current && !force, || {
                    pair.require_free(*force || state == Paper::Stale || pair.is_leftover())?;
                    Ok((task.run.status.clone(), self.write_bundle(&task, pair)?.0))
                })
            })
            .flatten();
        let pair = self.pair(Kind::Closeout, &task.run.task_id, flow.closeout.as_ref());
        let mut closeout = None;
        if *until >= Stage::Closeout {
            if matches!(review, Some(Made::Written(_))) {
                task = look(task.run)?;
            }
            let is_outdated = flow.closeout.is_none()
                && (is_new || task.facts.actions().contains(&Action::Closeout));
            closeout = make(
                &mut steps,
                "closeout",
                &pair,
                pair.is_whole() && !is_outdated && !force,
                || {
                    pair.require_free(*force || is_outdated)?;
                    let (closeout, _) = self.write_closeout(&task, &pair)?;
                    Ok((closeout.closeout_status.to_string(), closeout))
                },
            );
        }
        Ok(Flowed {
            heading: self.heading(&task.run, started_at, &steps, "completed"),
            until: *until,
            safety: Safety::default(),
            artifacts: Artifacts::new(&task.patch, &task.review, &pair),
            patch_export,
            patch_verify,
            apply_plan,
            review,
            closeout,
            steps,
        })
    }
}
