//! The gate of the engineering review, and the check that sign-off is about what was reviewed.

use std::collections::BTreeSet;

use loopgate_core::json::Unknown;
use loopgate_core::text;
use loopgate_evidence::design::edge_key;
use loopgate_evidence::review::{DesignFacts, Expected, Findings};
use loopgate_knowledge::lens;

use super::{Depth, Finding, unless};
use crate::scene::{Scene, build_contract};
use crate::{Outcome, Proof, Result, Signoff, Step, files};

impl Scene<'_> {
    pub(crate) fn expected_of_review(&self) -> Result<Expected> {
        let graph = self.graph()?;
        let designed = match &self.run.design_fingerprint {
            Some(fingerprint) => self.design()?.ok().map(|(design, _)| (fingerprint, design)),
            None => None,
        };
        Ok(Expected {
            lenses: lens::CATALOGUE.iter().map(|lens| lens.id.to_owned()).collect(),
            impact: Unknown::of(&self.impact()?).into(),
            design: designed.map(|(fingerprint, design)| DesignFacts {
                fingerprint: fingerprint.clone(),
                modules: design.modules(),
                edges: design.edges(),
                contracts: design.contracts(),
                realized_modules: graph.module_ids().map(str::to_owned).collect(),
                realized_edges: graph
                    .edges()
                    .map(|(from, to, kind)| edge_key(from, to, kind))
                    .collect(),
            }),
        })
    }

    pub(super) fn examine_review(&self, outcome: Outcome, depth: Depth) -> Result<Finding> {
        let report = self.bytes(files::REVIEW_REPORT)?.unwrap_or_default();
        let report = text::decode(&report);
        let unreadable =
            report.as_ref().err().map(|cause| format!("{}: {cause}", files::REVIEW_REPORT));
        let report = report.unwrap_or_default();
        if outcome != Outcome::Pass {
            let note = self.run.submission_of(self.subject).map_or("", |it| it.note.trim());
            let why = [note, text::first_line(&report)].into_iter().find(|why| !why.is_empty());
            let why = why.unwrap_or("the reviewer wants changes, and has not said which");
            return Ok(Ok(Proof::ChangesRequested(why.to_owned())));
        }
        let mut problems = Vec::from_iter(unreadable.into_iter().chain(self.trespass()?));
        problems.extend(self.faults_in_whole_diff()?);
        let mut tested = BTreeSet::new();
        for task in self.run.tasks().iter().filter(|task| task.status.is_delivered()) {
            if tested.insert(&task.tests) {
                self.test(task, depth, &mut problems)?;
            }
        }
        let mut notices = self.run.notices();
        match self.parsed(files::REVIEW_FINDINGS, Findings::parse)? {
            Err(problem) => problems.push(problem),
            Ok(findings) => {
                problems.extend(findings.problems(&self.expected_of_review()?, &report));
                notices.extend(findings.accepted_drift().iter().map(|row| {
                    format!(
                        "drift from the design, said to be accepted by {}: {} ({})",
                        row.accepted_by, row.drift, row.reason
                    )
                }));
            }
        }
        let evidence = Signoff {
            integration_revision: self.tree.head,
            review_fingerprint: Some(self.review_fingerprint()?),
            notices,
            ..Signoff::default()
        };
        Ok(unless(problems, Proof::Reviewed(evidence)))
    }

    fn faults_in_whole_diff(&self) -> Result<Vec<String>> {
        // What an earlier plan left was accepted with this one, whatever its scopes.
        let changed = self.tree.changes_since(&self.baseline())?;
        let unplanned = (self.run.tasks().iter())
            .fold(changed, |left, task| build_contract("", task).strays(&left));
        let uncommitted = self.tree.uncommitted_among(&self.delivered()?)?;
        let faults = [
            ("changed since the plan was authorized, and in no task's scope", unplanned),
            ("the review is of a commit, so commit these", uncommitted),
        ];
        let found = faults.into_iter().filter(|(_, paths)| !paths.is_empty());
        Ok(found.map(|(fault, paths)| format!("{fault}: {}", text::listed(paths))).collect())
    }

    fn review_fingerprint(&self) -> Result<String> {
        let paths: Vec<_> =
            files::evidence_at(Step::Review).iter().map(ToString::to_string).collect();
        self.tree.fingerprint(None, &paths)
    }

    /// How the workspace differs from what passed the review.
    pub(crate) fn changes_since_review(&self) -> Result<Vec<String>> {
        const WAY_OUT: &str = "put that back, or send the run back with `tp loop decline`";
        let mut changed = self.tree.changes_since(&self.mark)?;
        let reviewed =
            self.run.signoff_evidence.as_ref().and_then(|it| it.review_fingerprint.as_ref());
        if reviewed.is_some() && reviewed != Some(&self.review_fingerprint()?) {
            changed.push("the review itself".to_owned());
        }
        let listed = text::listed(&changed);
        let problem =
            (!changed.is_empty()).then(|| format!("changed since the review: {listed}; {WAY_OUT}"));
        Ok(problem.into_iter().chain(self.stale_design()?).collect())
    }
}
