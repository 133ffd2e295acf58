//! The gate of Execute and Fix: the real diff is in scope, and the engine's own test run passes.

use loopgate_contract::run_suite;
use loopgate_core::text;
use loopgate_worktree::Repo;

use super::{Depth, Finding, unless};
use crate::scene::Scene;
use crate::{Outcome, Proof, Result, SuiteRun, Task};

impl Scene<'_> {
    pub(super) fn examine_build(&self, outcome: Outcome, depth: Depth) -> Result<Finding> {
        let Some(task) = self.task.filter(|_| outcome == Outcome::Pass) else {
            return Ok(Ok(Proof::NotBuilt));
        };
        let mut problems = Vec::from_iter(self.trespass()?);
        problems.extend(self.unmergeable()?);
        let suite = self.test(task, depth, &mut problems)?;
        Ok(unless(problems, Proof::Built(suite)))
    }

    /// The problem, if a task's branch does not carry all that is in its worktree.
    pub(super) fn unmergeable(&self) -> Result<Option<String>> {
        if self.checkout.task().is_none() {
            return Ok(None);
        }
        let uncommitted = self.tree.differing(self.tree.head)?;
        let listed = text::listed(&uncommitted);
        Ok((!uncommitted.is_empty())
            .then(|| format!("only commits are merged, so commit these in the worktree: {listed}")))
    }

    /// Runs the tests of `task` on the checkout as it is, and notes a failure in `problems`.
    pub(super) fn test(
        &self,
        task: &Task,
        depth: Depth,
        problems: &mut Vec<String>,
    ) -> Result<SuiteRun> {
        if depth == Depth::Checklist {
            return Ok(SuiteRun::default());
        }
        let options = &self.engine.options;
        let suite = run_suite(
            &self.engine.plane,
            &self.checkout,
            &task.tests,
            &options.suite,
            &options.stop,
        )?;
        if !suite.passed() {
            let (id, command, code) = (&task.id, &suite.command, suite.returncode);
            let failure =
                format!("the tests of {id}, `{command}`, exited with {code}\n{}", suite.tail);
            problems.push(failure.trim_end().to_owned());
            let empty = self.tree.repo.as_ref().map(Repo::empty_submodules).transpose()?;
            problems.extend(empty.filter(|empty| !empty.is_empty()).map(|empty| {
                format!(
                    "these submodules are empty: {}; if the tests need them, run \
                     `git submodule update --init --recursive` in {}",
                    text::listed(empty.iter().map(|path| path.display())),
                    self.tree.folder
                )
            }));
        }
        let loopgate_contract::Suite { command, returncode, tail, .. } = suite;
        Ok(SuiteRun { command, returncode, tail, ..SuiteRun::default() })
    }
}
