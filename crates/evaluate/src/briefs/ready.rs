//! Each step's Definition of Ready.

use loopgate_core::text;
use loopgate_knowledge::Requirement;

use crate::error::Readiness;
use crate::scene::Scene;
use crate::{Result, Step, Task};

/// Why `requirement` is not yet something to design or plan from.
pub(crate) fn gaps_before_design(requirement: &Requirement) -> Vec<String> {
    let id = &requirement.id;
    let untestable = requirement.acceptance.is_empty().then(|| {
        format!("{id} has no acceptance criteria; add them with `tp req amend {id} --acceptance`")
    });
    let open = requirement.open_questions.iter().map(|question| {
        format!("{id} still asks {question:?}; settle it, and run `tp req amend {id} --clear-open`")
    });
    untestable.into_iter().chain(open).collect()
}

impl Scene<'_> {
    pub(crate) fn readiness(&self) -> Result<Readiness> {
        Ok(Readiness::new(self.blockers()?, self.warnings()?))
    }

    pub(crate) fn blockers(&self) -> Result<Vec<String>> {
        let mut blockers = Vec::from_iter(self.stale_design()?);
        blockers.extend(self.run.changed_authority(&self.index).map(|it| it.to_string()));
        if let Some(id) =
            self.run.requirement_of(self.task).filter(|_| self.requirement().is_none())
        {
            blockers.push(format!("there is no requirement {id}; see `tp req list`"));
        }
        match self.subject.step {
            Step::Design if self.run.requirement_id.is_none() => blockers.push(
                "a design serves a requirement: record one with `tp req new`, and run \
                 `tp loop next --req ID`"
                    .to_owned(),
            ),
            Step::Design => {
                blockers.extend(self.requirement().into_iter().flat_map(gaps_before_design))
            }
            Step::Plan => blockers.extend(self.lack_of_spec()),
            Step::Review => blockers.extend(self.unmerged()?),
            _ => {}
        }
        if self.subject.step.needs_submission() && self.tree.head.is_none() {
            blockers.push(
                "work is compared with a commit, and there is none; run `git init` and commit"
                    .to_owned(),
            );
        }
        if let Some(task) = self.task {
            blockers.extend(
                self.run.unmet(task).map(|id| format!("it needs {id}, which has not passed")),
            );
            if task.scope.is_empty() || task.tests.trim().is_empty() {
                blockers
                    .push("the task lacks its scope or its tests; run `tp loop replan`".to_owned());
            }
        }
        Ok(blockers)
    }

    /// Tasks that passed in a worktree, and were left for the user to merge.
    fn unmerged(&self) -> Result<Vec<String>> {
        let Some((repo, head)) = self.tree.repo.as_ref().zip(self.tree.head) else {
            return Ok(Vec::new());
        };
        let mut blockers = Vec::new();
        for task in self.run.tasks().iter().filter(|task| task.status.is_delivered()) {
            let Some(tip) = task.mark.as_ref().and_then(|mark| mark.head) else { continue };
            if !repo.is_ancestor(tip, head)? {
                blockers.push(format!(
                    "the work of {} is not on this branch; run `git merge {tip}`",
                    task.id
                ));
            }
        }
        Ok(blockers)
    }

    fn warnings(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let is_unbounded = |task: &Task| {
            task.scope.as_slice().iter().any(|glob| glob.chars().all(|c| "*/".contains(c)))
        };
        if self.task.is_some_and(is_unbounded) {
            warnings.push("the scope covers everything, so it guards nothing".to_owned());
        }
        if matches!(self.subject.step, Step::Evaluate | Step::Review) {
            let uncommitted = self.tree.uncommitted_among(&self.delivered()?)?;
            if !uncommitted.is_empty() {
                warnings
                    .push(format!("commit these before the review: {}", text::listed(uncommitted)));
            }
        }
        if self.subject.step == Step::Evaluate && self.run.has_failed_build() {
            warnings.push(
                "the builder gave up, so this round cannot pass; say what is wrong".to_owned(),
            );
        }
        Ok(warnings)
    }
}
