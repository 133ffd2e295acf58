//! The gate of Evaluate: a verdict must bear out what is claimed.

use loopgate_depgraph::requirement_node;
use loopgate_evidence::verdict::{Owed, Verdict};
use loopgate_knowledge::lens;
use loopgate_merge::Receipt;

use super::{Depth, Finding, unless};
use crate::rules::plan::criteria;
use crate::scene::Scene;
use crate::{Outage, Outcome, Proof, Result, Task, files};

impl Scene<'_> {
    /// The lenses that the work calls for: by its scope while it is built, and then by its diff.
    pub(crate) fn lenses(&self) -> Result<Vec<lens::Routed>> {
        let is_judged = self.subject.step == crate::Step::Evaluate;
        let paths = if is_judged { self.delivered()? } else { self.scope().as_slice().to_vec() };
        let task_type = self.task.and_then(|task| task.kind.as_deref());
        Ok(lens::route_change(lens::Change { paths: &paths, task_type }))
    }

    pub(crate) fn owed(&self, task: &Task) -> Result<Owed> {
        let requirement = self.run.requirement_of(Some(task));
        // A worktree lacks its siblings' work, so its graph is judged at the review, once merged.
        let impact = self.checkout.task().is_none().then(|| self.impact()).transpose()?;
        let own = requirement.map(requirement_node);
        let affected = impact.iter().flat_map(|impact| &impact.affected_requirements);
        Ok(Owed {
            task: task.id.to_string(),
            requirement: requirement.map(str::to_owned),
            criteria: criteria(task, self.requirement()),
            lenses: self.lenses()?.iter().map(|routed| routed.lens.to_owned()).collect(),
            nodes: impact
                .iter()
                .flat_map(|impact| impact.direct_dependents())
                .filter(|node| !files::is_definition(&format!("{node}/")))
                .collect(),
            contracts: task.contracts.iter().map(|contract| contract.id().to_owned()).collect(),
            requirements: affected.filter(|id| Some(*id) != own.as_ref()).cloned().collect(),
        })
    }

    pub(super) fn examine_verdict(&self, outcome: Outcome, depth: Depth) -> Result<Finding> {
        let Some(task) = self.task else { return Ok(Err(vec!["there is no task".to_owned()])) };
        let (mut problems, has_failed_build) = (Vec::new(), self.run.has_failed_build());
        if outcome != Outcome::Fail && !has_failed_build {
            problems.extend(self.trespass()?.into_iter().chain(self.unmergeable()?));
            self.test(task, depth, &mut problems)?;
        }
        let verdict = match self.parsed(files::VERDICT, Verdict::parse)? {
            Ok(verdict) => verdict,
            Err(problem) => return Ok(Err([problems, vec![problem]].concat())),
        };
        let owed = self.owed(task)?;
        let outage = verdict.as_outage(&owed);
        let proof = match (outcome, outage) {
            (Outcome::Pass, _) => {
                problems.extend(verdict.problems_as_pass(&owed));
                Proof::Accepted
            }
            (Outcome::Fail, Ok(_)) if !has_failed_build => {
                return Ok(Err(vec![
                    "the verdict reports an outage and no fault; submit unavailable".to_owned(),
                ]));
            }
            (Outcome::Fail, _) => {
                problems.extend(verdict.problems_as_failure(&owed));
                Proof::Rejected(verdict.failures())
            }
            (Outcome::Unavailable, _) if has_failed_build => {
                return Ok(Err(vec![
                    "the build has failed, which no outage hides; submit fail".to_owned(),
                ]));
            }
            (Outcome::Unavailable, Err(more)) => return Ok(Err([problems, more].concat())),
            (Outcome::Unavailable, Ok(outage)) => Proof::Unjudged(Outage {
                task: owed.task,
                status: "unavailable".to_owned(),
                verdict: "non-judged".to_owned(),
                reason_code: outage.reason_code,
                detail: outage.detail,
                ..Outage::default()
            }),
        };
        Ok(unless(problems, proof))
    }

    /// Merges a worktree's branch that has passed. Merging twice is harmless, so it comes before the commit.
    pub(super) fn merge(&self, finding: &mut Finding) -> Result<Option<Receipt>> {
        let has_passed = matches!(finding, Ok(Proof::Accepted))
            || (matches!(finding, Ok(Proof::Unjudged(_))) && !self.run.has_open_failure());
        let is_due =
            has_passed && !self.run.has_failed_build() && !self.engine.options.leaves_merging;
        let is_variant = self.task.is_some_and(|task| task.variant.is_some());
        let Some((task, tip)) =
            self.checkout.task().zip(self.tree.head).filter(|_| is_due && !is_variant)
        else {
            return Ok(None);
        };
        let outage = match finding {
            Ok(Proof::Unjudged(outage)) => Some(outage.clone()),
            _ => None,
        };
        let merged = self.engine.merge_task(task, Some(tip));
        Ok(merged.map_err(|error| *finding = Ok(Proof::Unmerged(error.to_string(), outage))).ok())
    }
}
