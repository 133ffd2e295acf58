//! Runs the checks on exact trees, and says what they do and do not prove.

use std::path::{Path, PathBuf};

use loopgate_check::Ran;
use loopgate_ecosystem::{Restore, TestGuard};
use loopgate_planning::Finding;
use loopgate_scope::Globs;
use loopgate_worktree::{Change, Edit, TreeId};

use crate::cache::Builder;
use crate::step::failure;
use crate::{Approval, Bench, ProofError, Purpose, Result, files, run_checks};

/// How each check went before the work, in the order of the rules.
#[derive(Clone, Debug)]
pub struct Baseline(pub Vec<Ran>);

/// What the engine found in the work.
#[derive(Clone, Debug, Default)]
pub struct Examination {
    /// How each check went on the work.
    pub runs: Vec<Ran>,
    /// Why the work is not proved. With none, it is.
    pub findings: Vec<Finding>,
    /// The files whose tests or test configuration were changed.
    pub edited_tests: Vec<String>,
    /// A reviewer's approval, if one was asked and gave it.
    pub approval: Option<Approval>,
}

type Restorations = Vec<(PathBuf, Edit)>;

pub(crate) struct Trial {
    pub(crate) runs: Vec<Ran>,
    failures: Vec<Finding>,
}

fn keys<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| files::key(path)).collect()
}

impl Bench<'_> {
    /// Like [`Self::prepare`], and then runs the checks on the tree that the worker started from.
    ///
    /// Later examinations also demand a change, and confirm that it is what makes the checks pass.
    pub fn prepare_with_baseline(&mut self) -> Result<()> {
        let Trial { runs, .. } = self.borrow(|bench| {
            bench.make_ready()?;
            bench.trial(bench.state.start, Purpose::Baseline)
        })?;
        if let Some(missing) = runs
            .iter()
            .find(|ran| ran.finished.could_not_start() && !self.rules.allow_missing_check)
        {
            return Err(ProofError::CheckMissing(missing.clone().into()));
        }
        self.baseline = Some(Baseline(runs));
        Ok(())
    }

    /// How the checks went before the work, if that was measured.
    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref()
    }

    /// Examines the work as it stands. Tracked files that a check rewrites join it.
    pub fn examine(&mut self) -> Result<Examination> {
        self.borrow(|bench| {
            let handed_in = bench.work;
            let mut examination = match bench.provide() {
                Err(ProofError::SetupFailed(ran)) => {
                    Examination { findings: vec![failure(&ran)], ..Default::default() }
                }
                provided => provided.and_then(|()| bench.run_until_settled())?,
            };
            bench.weigh_change(handed_in, &mut examination)?;
            bench.confirm_baseline(&examination)?;
            let flaky =
                bench.rules.checks.iter().filter(|check| bench.state.flaky.contains(*check));
            examination
                .findings
                .extend(flaky.map(|check| Finding::Flaky { command: check.clone() }));
            Ok(examination)
        })
    }

    fn run_until_settled(&mut self) -> Result<Examination> {
        let mut trial = self.trial(self.work, Purpose::Verify)?;
        if self.current != self.work {
            self.adopt_current("Files that the checks rewrote")?;
            trial = self.trial(self.work, Purpose::Settle)?;
        }
        let Trial { runs, failures: mut findings } = trial;
        if !findings.is_empty() && !self.extras().is_empty() {
            findings.push(Finding::RanWithout { paths: self.extras() });
        }
        if self.current != self.work {
            let rewritten = self.repo.changes(self.work, self.current)?;
            findings.push(Finding::Unsettled {
                paths: keys(rewritten.iter().map(|change| &change.path)),
            });
        }
        Ok(Examination { runs, findings, ..Examination::default() })
    }

    /// Holds the real difference against the scope, and against the tests as they were.
    fn weigh_change(&mut self, handed_in: TreeId, examination: &mut Examination) -> Result<()> {
        let Examination { findings, edited_tests, .. } = examination;
        let changes = self.repo.changes(self.base, self.work)?;
        if self.baseline.is_some() && (handed_in == self.state.start || changes.is_empty()) {
            findings.push(Finding::NothingChanged);
        }
        let scope = Globs::new(&self.rules.scope, &self.site.origin.folder)?;
        let mut strays = keys(changes.iter().map(|change| &change.path));
        strays.retain(|path| !scope.is_empty() && !scope.is_match(path));
        if !strays.is_empty() {
            findings.push(Finding::OutOfScope { paths: strays });
        }

        let (mut restorations, new_tests) = self.test_restorations(&changes)?;
        *edited_tests = keys(restorations.iter().map(|(path, _)| path));
        // A new test may well need the fixture or helper that is being taken back.
        let needs_one = |test: &&PathBuf| {
            restorations.iter().any(|(path, edit)| {
                matches!(edit, Edit::AsIn(_)) && path.extension() == test.extension()
            })
        };
        let dependants: Vec<_> = new_tests
            .iter()
            .filter(needs_one)
            .map(|test| (test.clone(), Edit::AsIn(self.base)))
            .collect();
        restorations.extend(dependants);
        if findings.is_empty() && !restorations.is_empty() && !self.rules.accept_test_edits {
            let restored = self.repo.edit(self.work, restorations)?;
            let Trial { failures, .. } = self.trial(restored, Purpose::OriginalTests)?;
            if let Some(output) = failures.iter().find_map(Finding::output) {
                findings.push(Finding::WeakenedTests {
                    paths: edited_tests.clone(),
                    output: output.to_owned(),
                });
            }
        }
        Ok(())
    }

    /// The edits that put the tests back as they were, and leave the rest of the work alone.
    /// Then the new test files that no check names.
    fn test_restorations(&self, changes: &[Change]) -> Result<(Restorations, Vec<PathBuf>)> {
        let folder = &self.site.origin.folder;
        let read_base = |path: &str| self.repo.read(self.base, Path::new(path)).ok().flatten();
        let guard = TestGuard::new(
            &self.rules.checks,
            folder,
            Globs::in_any_case(&self.rules.protect, folder)?,
            &read_base,
        );
        let (mut edits, mut new_tests) = (Vec::new(), Vec::new());
        for Change { path, .. } in
            changes.iter().filter(|change| guard.concerns(&files::key(&change.path)))
        {
            let (old, new) = (self.repo.read(self.base, path)?, self.repo.read(self.work, path)?);
            let name = files::key(path);
            match guard.restore(&name, old.as_deref(), new.as_deref()) {
                Some(Restore::Original | Restore::Absent) => {
                    edits.push((path.clone(), Edit::AsIn(self.base)))
                }
                Some(Restore::Content(content)) => edits.push((path.clone(), Edit::Write(content))),
                None if old.is_none() && guard.is_discovered_test(&name) => {
                    new_tests.push(path.clone())
                }
                None => {}
            }
        }
        Ok((edits, new_tests))
    }

    /// A check that failed before and passes now may have changed its mind for reasons of its own.
    fn confirm_baseline(&mut self, examination: &Examination) -> Result<()> {
        let has_failed =
            self.results.iter().any(|((tree, _), passed)| *tree == self.state.start && !passed);
        if self.baseline.is_some() && has_failed && examination.findings.is_empty() {
            self.trial(self.state.start, Purpose::Confirm)?;
        }
        Ok(())
    }

    /// Runs the checks on `tree`, and clears away the new files that they leave.
    pub(crate) fn trial(&mut self, tree: TreeId, purpose: Purpose) -> Result<Trial> {
        self.show(tree)?;
        for change in self.repo.changes(self.built, tree)? {
            files::touch(&self.in_worktree(&change.path))?;
        }
        let shell = self.shell(Builder::Checks)?;
        let outcome = run_checks(
            &shell,
            &self.rules.checks,
            self.rules.after_failed_check,
            purpose,
            self.context.observe,
        );

        let (survey, left) = self.survey()?;
        for path in &left.visible {
            self.state
                .check_outputs
                .insert(files::key(path), files::digest(&self.in_worktree(path)));
        }
        left.visible.iter().chain(&left.hidden).try_for_each(|path| self.delete(path))?;
        self.refresh_fingerprints();
        self.current = self.worktree.record(&survey, &[])?;
        self.built = self.current;

        let (runs, failures) = outcome?;
        for ran in &runs {
            if self.results.insert((tree, ran.command.clone()), ran.passed()) == Some(!ran.passed())
            {
                self.state.flaky.insert(ran.command.clone());
            }
        }
        Ok(Trial { runs, failures })
    }
}
