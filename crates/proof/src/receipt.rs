//! The record of a proof, and how it is checked later.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_check::Ran;
use loopgate_core::json::Opaque;
use loopgate_core::{Digest, TaskId, Timestamp, json};
use loopgate_store::{StoreError, local};
use loopgate_worktree::{Repo, SavedPatch, TreeId};
use serde::{Deserialize, Serialize};

use crate::replica::Replica;
use crate::{Baseline, Bench, Context, Examination, Origin, ProofError, Purpose, Result, Rules};

const CHANGED: &str = "the receipt has been changed since it was issued";

loopgate_core::words! {
    /// What passing checks show.
    pub enum Claim {
        /// A check failed without the change, and all pass with it.
        Fix = "fix",
        /// All passed before too. They show no regression, and do not prove the task.
        NoRegression = "no_regression",
        /// All pass with the change, and were not run without it.
        Passing = "passing",
    }
}

/// One check, before the work and after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CheckRecord {
    /// The command line.
    pub command: String,
    /// Its exit code on the work, if it was run on it.
    pub exit_code: Option<i32>,
    /// Whether it passed there.
    pub passed: bool,
    /// Its exit code before the work, if it was run then.
    pub exit_code_before: Option<i32>,
    /// Whether it failed then.
    pub failed_before: bool,
}

/// A reviewer's word that a patch is right.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    /// Who reviewed it.
    pub reviewer: String,
    verdict: String,
    remarks: String,
}

impl Approval {
    /// The approval of `reviewer`, who said `remarks`.
    pub fn new(reviewer: String, remarks: &str) -> Self {
        Self { reviewer, verdict: "approved".to_owned(), remarks: remarks.to_owned() }
    }
}

impl CheckRecord {
    /// Pairs the runs of `commands` before and after the work.
    pub fn list(commands: &[String], before: Option<&Baseline>, after: &[Ran]) -> Vec<Self> {
        let record = |(place, command): (usize, &String)| {
            let (before, after) = (before.and_then(|before| before.0.get(place)), after.get(place));
            Self {
                command: command.clone(),
                exit_code: after.map(|ran| ran.finished.exit_code),
                passed: after.is_some_and(Ran::passed),
                exit_code_before: before.map(|ran| ran.finished.exit_code),
                failed_before: before.is_some_and(|ran| !ran.passed()),
            }
        };
        commands.iter().enumerate().map(record).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    version: u32,
    task_id: TaskId,
    created_at: Timestamp,
    proves: Claim,
    meaning: String,
    #[serde(flatten)]
    origin: Origin,
    /// A file name: the patch lies beside the receipt.
    patch: String,
    patch_digest: Digest,
    tree: TreeId,
    checks: Vec<CheckRecord>,
    setup: Vec<String>,
    copy: Vec<String>,
    set_up_after_patch: bool,
    scope: Vec<String>,
    edited_tests: Vec<String>,
    test_edits_accepted: bool,
    review: Option<Approval>,
}

/// States that certain checks passed on the tree that a patch makes of a base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(flatten)]
    statement: Statement,
    /// Exposes an edit or damage. It is no signature.
    digest: Digest,
}

/// Whether a receipt still holds.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReceiptReport {
    /// Whether it does.
    pub valid: bool,
    /// Why not.
    pub problem: Option<String>,
    /// Its task.
    pub task_id: Option<TaskId>,
    /// What its checks show.
    pub proves: Option<Claim>,
    /// Whether the checks were run again.
    pub rerun: bool,
    /// The checks, with their new results if they were run again.
    pub checks: Vec<CheckRecord>,
}

impl Claim {
    /// What these checks show, given that they pass.
    pub fn of(checks: &[CheckRecord]) -> Self {
        if checks.iter().any(|check| check.failed_before) {
            Self::Fix
        } else if checks.iter().any(|check| check.exit_code_before.is_none()) {
            Self::Passing
        } else {
            Self::NoRegression
        }
    }

    /// The same in a sentence.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Fix => "A check failed without this change, and every check passes with it.",
            Self::Passing => "Every check passes with this change. They were not run without it.",
            Self::NoRegression => {
                "No check failed before the work, so the checks show no regression but do not prove the task."
            }
        }
    }
}

impl Bench<'_> {
    /// The receipt for `examination`, if it found nothing wrong with the tree that `patch` makes.
    pub fn receipt(
        &self,
        task: &TaskId,
        examination: &Examination,
        patch: &SavedPatch,
        now: Timestamp,
    ) -> Option<Receipt> {
        let passed_on_patch =
            |check: &String| self.results.get(&(patch.result(), check.clone())) == Some(&true);
        if !examination.findings.is_empty() || !self.rules.checks.iter().all(passed_on_patch) {
            return None;
        }
        let checks = CheckRecord::list(&self.rules.checks, self.baseline(), &examination.runs);
        let statement = Statement {
            version: 1,
            task_id: task.clone(),
            created_at: now,
            proves: Claim::of(&checks),
            meaning: Claim::of(&checks).meaning().to_owned(),
            origin: self.site.origin.clone(),
            patch: patch.path().file_name()?.to_owned(),
            patch_digest: patch.digest(),
            tree: patch.result(),
            checks,
            setup: self.rules.setup.clone(),
            copy: self.rules.copy.clone(),
            set_up_after_patch: self.state.provided_on_work,
            scope: self.rules.scope.clone(),
            edited_tests: examination.edited_tests.clone(),
            test_edits_accepted: self.rules.accept_test_edits,
            review: examination.approval.clone(),
        };
        Some(Receipt { digest: Digest::of(json::render(&statement)), statement })
    }
}

impl Receipt {
    /// Reads the receipt at `path`, and proves that its patch still makes its tree of its base.
    ///
    /// The inner error says why the receipt is void.
    pub fn open(path: &Utf8Path, repo: &Repo) -> Result<Result<(Self, SavedPatch), String>> {
        let receipt: Self = match local::read_json(path) {
            Err(error @ StoreError::Damaged { .. }) => return Ok(Err(error.to_string())),
            other => other?,
        };
        // Members that the type does not know are outside the digest, and so must not be there.
        if json::parse::<Opaque>(&json::render(&receipt)).ok() != Some(local::read_json(path)?) {
            return Ok(Err(CHANGED.to_owned()));
        }
        Ok(receipt.prove(path, repo).map(|patch| (receipt, patch)))
    }

    /// What its task started from.
    pub fn origin(&self) -> &Origin {
        &self.statement.origin
    }

    fn prove(&self, path: &Utf8Path, repo: &Repo) -> Result<SavedPatch, String> {
        let Statement { origin, patch, patch_digest, tree, .. } = &self.statement;
        if Digest::of(json::render(&self.statement)) != self.digest {
            return Err(CHANGED.to_owned());
        }
        let base = repo
            .tree_of(origin.base)
            .map_err(|_| format!("{} lacks the base commit {}", repo.top(), origin.base))?;
        let patch = path.with_file_name(patch);
        let digest = std::fs::File::open(&patch).and_then(Digest::of_reader);
        if digest.map_err(|error| format!("cannot read the patch {patch}: {error}"))?
            != *patch_digest
        {
            return Err(format!("the patch {patch} has been changed since it was verified"));
        }
        repo.prove_patch(base, *tree, &patch).map_err(|error| error.to_string())
    }

    /// Checks the receipt at `path`. With `rerun`, it also runs the checks in a new worktree there.
    pub fn verify(
        path: &Utf8Path,
        repo: &Repo,
        rerun: Option<(Utf8PathBuf, Context<'_>)>,
    ) -> Result<ReceiptReport> {
        let (Self { mut statement, .. }, patch) = match Self::open(path, repo)? {
            Ok(opened) => opened,
            Err(problem) => {
                return Ok(ReceiptReport { problem: Some(problem), ..Default::default() });
            }
        };
        let (is_rerun, mut problem) = (rerun.is_some(), None);
        if let Some((home, context)) = rerun {
            let runs = statement.rerun(repo, &patch, &home, context)?;
            problem = runs
                .iter()
                .find(|ran| !ran.passed())
                .map(|ran| format!("`{}` no longer passes", ran.command));
            for (check, ran) in statement.checks.iter_mut().zip(runs) {
                (check.exit_code, check.passed) = (Some(ran.finished.exit_code), ran.passed());
            }
        }
        Ok(ReceiptReport {
            valid: problem.is_none(),
            problem,
            task_id: Some(statement.task_id),
            proves: Some(statement.proves),
            rerun: is_rerun,
            checks: statement.checks,
        })
    }
}

impl Statement {
    /// Repeats the steps of the proof in their order.
    fn rerun(
        &self,
        repo: &Repo,
        patch: &SavedPatch,
        home: &Utf8Path,
        context: Context<'_>,
    ) -> Result<Vec<Ran>, ProofError> {
        let rules = Rules {
            checks: self.checks.iter().map(|check| check.command.clone()).collect(),
            setup: self.setup.clone(),
            copy: self.copy.clone(),
            ..Rules::default()
        };
        let tree = repo.store_result(repo.tree_of(self.origin.base)?, patch)?;
        let replica = Replica {
            origin: self.origin.clone(),
            rules,
            tree,
            set_up_after_patch: self.set_up_after_patch,
        };
        replica.with(repo, home, context, |bench| Ok(bench.trial(tree, Purpose::Verify)?.runs))
    }
}
