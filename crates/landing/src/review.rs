//! The two pages that a person reads before a task lands: the review bundle and the closeout.

use std::fs::File;
use std::io::Read;

use loopgate_core::json::Opaque;
use loopgate_core::{RelPath, Timestamp};
use loopgate_proof::Glance;
use loopgate_store::StoreError;
use loopgate_worktree::TreeId;
use serde::Serialize;

use crate::papers::{Kind, Pair};
use crate::patches::{Fit, Plan, Verified};
use crate::rules::{Action, Advice, Facts, Paper, Progress, Tree};
use crate::runs::{About, Changes};
use crate::standing::Standing;
use crate::steps::StepError;
use crate::{Landing, Outline, Report, Result, Which, Writing};

/// How much of the patch a bundle quotes. The exported patch is never cut.
const QUOTED_BYTES: u64 = 60_000;

/// What both pages say of the run and of its patch.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Evidence {
    #[serde(flatten)]
    about: About,
    /// The work that the page is about.
    tree: Option<TreeId>,
    patch_export: PatchExport,
    patch_verify: Option<Verified>,
    apply_plan: Option<Plan>,
    keep_reasons: Vec<String>,
    errors: Vec<StepError>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PatchExport {
    patch_file: RelPath,
    exists: bool,
    current: bool,
    manifest_file: RelPath,
    manifest_exists: bool,
    manifest: Option<Opaque>,
}

impl Evidence {
    fn describe(&self, state: impl std::fmt::Display) -> Outline {
        let PatchExport { patch_file, current, .. } = &self.patch_export;
        let age = if *current { "" } else { ", but the work has changed since" };
        let patch = self.apply_plan.as_ref().map_or("not exported".to_owned(), |plan| {
            format!("{patch_file} ({}{age})", plan.patch.status)
        });
        self.about
            .run
            .describe(state)
            .fact("patch", patch)
            .each("problem", self.patch_verify.as_ref().map(Verified::complaint))
            .each("problem", &self.errors)
            .each("kept", &self.keep_reasons)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bundle {
    #[serde(flatten)]
    evidence: Evidence,
    generated_at: Timestamp,
    diff: Option<Quote>,
    review_file: RelPath,
    json_file: RelPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Quote {
    #[serde(flatten)]
    changes: Changes,
    patch: String,
    patch_truncated: bool,
}

impl Report for Bundle {
    fn outline(&self) -> Outline {
        let outline = self.evidence.describe("review bundle").fact("review", &self.review_file);
        self.diff.iter().fold(outline, |outline, quote| quote.changes.describe(outline))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Closeout {
    #[serde(flatten)]
    evidence: Evidence,
    closed_at: Timestamp,
    pub(crate) closeout_status: Progress,
    worktree_state: WorktreeState,
    review: ReviewFiles,
    cleanup: CleanupAdvice,
    actions: Vec<String>,
    closeout_file: RelPath,
    json_file: RelPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorktreeState {
    path: Option<String>,
    exists: bool,
    dirty: bool,
    current_diff_stat: Option<String>,
    current_diff_name_status: Option<String>,
    current_untracked: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReviewFiles {
    review_file: RelPath,
    exists: bool,
    json_file: RelPath,
    json_exists: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<Opaque>,
}

impl From<&Pair> for ReviewFiles {
    fn from(pair: &Pair) -> Self {
        Self {
            review_file: pair.file.clone(),
            exists: pair.exists,
            json_file: pair.json.clone(),
            json_exists: pair.json_exists,
            json: None,
        }
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CleanupAdvice {
    recommendation: Advice,
    exists: bool,
    patch_status: Option<Fit>,
    commands: Vec<String>,
}

impl From<&Standing> for CleanupAdvice {
    fn from(standing: &Standing) -> Self {
        Self {
            recommendation: standing.facts.advice(),
            exists: standing.has_worktree(),
            patch_status: standing.verified.as_ref().map(|patch| patch.status),
            commands: standing.cleanup_commands(),
        }
    }
}

impl Report for Closeout {
    fn outline(&self) -> Outline {
        self.evidence
            .describe(self.closeout_status)
            .fact("closeout", &self.closeout_file)
            .each("next", &self.actions)
    }
}

impl Landing<'_> {
    /// Writes a page with the task's checks, its change and the state of its patch.
    pub fn review_bundle(&self, which: &Which, writing: &Writing) -> Result<impl Report + use<>> {
        let (standing, pair) = self.prepare(which, Kind::Review, writing)?;
        let (bundle, markdown) = self.write_bundle(&standing, &pair)?;
        Ok(Bundle { markdown: Some(markdown), ..bundle })
    }

    /// Writes a page that says what is left to do about the task.
    pub fn closeout(&self, which: &Which, writing: &Writing) -> Result<impl Report + use<>> {
        let (standing, pair) = self.prepare(which, Kind::Closeout, writing)?;
        let (closeout, markdown) = self.write_closeout(&standing, &pair)?;
        Ok(Closeout { markdown: Some(markdown), ..closeout })
    }

    fn prepare(&self, which: &Which, kind: Kind, writing: &Writing) -> Result<(Standing, Pair)> {
        let run = self.find(which)?;
        self.recover_pages()?;
        let pair = self.pair(kind, &run.task_id, writing.output.as_ref());
        pair.require_free(writing.force)?;
        Ok((self.standing(run)?, pair))
    }

    fn evidence(&self, standing: &Standing) -> Result<Evidence> {
        let (patch, mut errors) = (&standing.patch, Vec::new());
        let damaged = |error: crate::LandingError| {
            errors.push(StepError { step: "read-patch-manifest", message: error.to_string() });
        };
        let manifest = self.read(patch).map_err(damaged).ok().flatten();
        Ok(Evidence {
            about: standing.run.about(),
            tree: standing.glance().map(|glance| glance.work),
            patch_export: PatchExport {
                patch_file: patch.file.clone(),
                exists: patch.exists,
                current: standing.facts.patch == Paper::Current,
                manifest_file: patch.json.clone(),
                manifest_exists: patch.json_exists,
                manifest,
            },
            patch_verify: standing.verified.clone(),
            apply_plan: standing
                .verified
                .clone()
                .map(|patch| self.patches.plan(patch))
                .transpose()?,
            keep_reasons: standing.holds.clone(),
            errors,
        })
    }

    fn quote(&self, glance: &Glance) -> Result<Quote> {
        let (path, mut bytes) = (glance.patch(self.repo()?)?, Vec::new());
        File::open(&path)
            .and_then(|file| file.take(QUOTED_BYTES + 1).read_to_end(&mut bytes))
            .map_err(StoreError::io("read", path.display()))?;
        Ok(Quote {
            changes: Changes::from(&glance.inspection),
            patch_truncated: bytes.len() as u64 > QUOTED_BYTES,
            patch: String::from_utf8_lossy(&bytes).into_owned(),
        })
    }

    pub(crate) fn write_bundle(
        &self,
        standing: &Standing,
        pair: &Pair,
    ) -> Result<(Bundle, String)> {
        // A page without the change would count as its review.
        if standing.facts.tree == Tree::Unreadable {
            let task = standing.run.task_id.clone();
            return Err(crate::LandingError::Unreadable(task, standing.holds.join("; ")));
        }
        let mut evidence = self.evidence(standing)?;
        let diff = standing.glance().map(|glance| self.quote(glance)).transpose()?;
        if diff.is_none() {
            let message = "the worktree is gone, or cannot be read".to_owned();
            evidence.errors.push(StepError { step: "code-worktree-diff", message });
        }
        let bundle = Bundle {
            evidence,
            generated_at: self.now(),
            diff,
            review_file: pair.file.clone(),
            json_file: pair.json.clone(),
            markdown: None,
        };
        let page = bundle.diff.iter().fold(bundle.outline(), |page, quote| {
            page.fact(
                if quote.patch_truncated { "start of the diff" } else { "diff" },
                &quote.patch,
            )
        });
        self.write(pair, &page, &bundle).map(|markdown| (bundle, markdown))
    }

    pub(crate) fn write_closeout(
        &self,
        standing: &Standing,
        pair: &Pair,
    ) -> Result<(Closeout, String)> {
        let seen = standing.glance().map(|glance| &glance.inspection);
        let closeout_status = standing.facts.closeout();
        let after = Facts {
            has_closeout: true,
            is_closed: closeout_status == Progress::Closed,
            ..standing.facts
        };
        let spell = |action: Action| standing.spell(action);
        let closeout = Closeout {
            evidence: self.evidence(standing)?,
            closed_at: self.now(),
            closeout_status,
            worktree_state: WorktreeState {
                path: standing.run.worktree.path.clone(),
                exists: standing.has_worktree(),
                dirty: standing.is_dirty(),
                current_diff_stat: seen.map(|seen| seen.diff_stat.clone()),
                current_diff_name_status: seen.map(|seen| seen.diff_name_status.clone()),
                current_untracked: seen.map(|seen| seen.untracked.clone()),
            },
            // A damaged review has been named already, and counts as none.
            review: ReviewFiles {
                json: self.read(&standing.review).ok().flatten(),
                ..(&standing.review).into()
            },
            cleanup: standing.into(),
            actions: after.actions().into_iter().map(spell).collect(),
            closeout_file: pair.file.clone(),
            json_file: pair.json.clone(),
            markdown: None,
        };
        self.write(pair, &closeout.outline(), &closeout).map(|markdown| (closeout, markdown))
    }
}
