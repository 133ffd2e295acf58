//! The gates before any code is written: Product, Design and Plan.

use std::collections::BTreeSet;

use loopgate_core::json::Unknown;
use loopgate_core::{Digest, RelPath, json, text};
use loopgate_depgraph::{Graph, LinkKind};
use loopgate_evidence::design::Facts;
use loopgate_plane::{Checkout, Seconds};
use loopgate_store::{StoreError, Transaction, local};
use serde::{Deserialize, Serialize};

use super::{Finding, unless};
use crate::rules::plan::Ground;
use crate::rules::spec::criteria_in;
use crate::scene::Scene;
use crate::{Proof, Result, Run, Step, Task, files, ledger, links};

/// The run that was last at its Plan step in this workspace.
#[derive(PartialEq, Serialize, Deserialize)]
struct Planner {
    goal: String,
    started_at: Option<Seconds>,
}

impl Planner {
    fn of(run: &Run) -> Self {
        Self { goal: run.goal.clone(), started_at: run.started_at }
    }
}

fn planner_file() -> RelPath {
    Checkout::default().runtime().json("planner")
}

impl Scene<'_> {
    fn spec_text(&self) -> loopgate_store::Result<String> {
        local::read_text(&self.engine.plane.root().join(self.run.spec()))
    }

    /// The problem, if the run has neither a requirement nor a spec with text in it.
    pub(crate) fn lack_of_spec(&self) -> Option<String> {
        let spec = self.run.spec();
        match self.spec_text() {
            _ if self.run.requirement_id.is_some() => None,
            Ok(text) if !text.trim().is_empty() => None,
            Err(error @ StoreError::Damaged { .. }) => Some(error.to_string()),
            _ => Some(format!(
                "{spec} is missing or empty; write it, or record a requirement with `tp req new` \
                 and name it with --req"
            )),
        }
    }

    pub(super) fn examine_product(&self) -> Result<Finding> {
        let mut problems = Vec::from_iter(self.lack_of_spec());
        let written = self.spec_text().ok().map(Digest::of);
        if written.is_some() && written == self.run.spec_fingerprint && self.requirement().is_none()
        {
            let spec = self.run.spec();
            problems.push(format!("{spec} is still that of the last goal; write it for this one"));
        }
        if let Some(requirement) = self.requirement() {
            let id = &requirement.id;
            problems.extend(requirement.product_gaps().iter().map(|gap| format!("{id}: {gap}")));
        }
        Ok(unless(problems, Proof::Defined))
    }

    pub(crate) fn design_facts(&self, files: Vec<(String, Vec<u8>)>) -> Result<Facts> {
        let (graph, requirement) = (self.graph()?, self.requirement());
        let baseline = self.run.design_graph_fingerprint.as_deref();
        Ok(Facts {
            requirement: self.run.requirement_id.clone().unwrap_or_default(),
            criteria: requirement.map(|it| it.acceptance.clone()).unwrap_or_default(),
            required_contracts: (requirement.iter().flat_map(|it| &it.contracts))
                .map(|contract| contract.id.clone())
                .collect(),
            graph_fingerprint: baseline.unwrap_or(graph.fingerprint()).to_owned(),
            known_nodes: graph.module_ids().map(str::to_owned).collect(),
            files,
        })
    }

    pub(crate) fn examine_design(&self) -> Result<Finding> {
        let mut problems = Vec::from_iter(self.trespass()?);
        let (design, files) = match self.design()? {
            Ok(found) => found,
            Err(problem) => return Ok(Err([problems, vec![problem]].concat())),
        };
        let facts = self.design_facts(files.others.clone())?;
        if facts.graph_fingerprint != self.graph()?.fingerprint() {
            problems.push("the graph has changed since the design began; `tp loop next` gives the new baseline".to_owned());
        }
        problems.extend(design.problems(&facts));
        Ok(unless(problems, Proof::Designed(self.design_fingerprint(files)?)))
    }

    /// Whether the plan's file is this run's. Tracks share it, so another may have written it since.
    fn owns_plan_file(&self) -> Result<bool> {
        Ok(match self.view.get::<Planner>(&planner_file()).ok().flatten() {
            Some(last) => last == Planner::of(self.run),
            None => !self.view.exists(&ledger::tracks_file(&self.engine.plane)?)?,
        } && self.bytes(files::PLAN)?.is_some())
    }

    /// Notes that the plan's file is now this run's.
    pub(crate) fn take_plan_file(&self, transaction: &mut Transaction) -> Result<()> {
        if self.run.step != Step::Plan {
            return Ok(());
        }
        Ok(transaction.ensure(planner_file(), &Planner::of(self.run))?)
    }

    fn plan_notes(&self) -> Result<Option<Digest>> {
        Ok(self.bytes(files::PLAN_NOTES)?.map(Digest::of))
    }

    /// The notice, if the plan's notes were edited after its gate and its `tasks` were not.
    pub(crate) fn idle_edit(&self, tasks: &[Task]) -> Result<Option<String>> {
        let Some(passed) = self.run.plan_notes_fingerprint else { return Ok(None) };
        let is_idle = self.plan_notes()?.is_some_and(|now| now != passed)
            && self.owns_plan_file()?
            && json::line(&tasks) == json::line(&self.run.tasks());
        Ok(is_idle.then(|| {
            let (notes, plan) = (files::PLAN_NOTES, files::PLAN);
            format!("{notes} has changed, but the tasks come from {plan}, where they have not")
        }))
    }

    pub(crate) fn examine_plan(&self) -> Result<Finding> {
        let is_frozen = self.run.step == Step::PlanApproval && !self.owns_plan_file()?;
        let bytes = match self.parsed(files::PLAN, |bytes| Ok(bytes.to_vec()))? {
            _ if is_frozen => json::render(&self.run.tasks()),
            Ok(bytes) => bytes,
            Err(problem) => return Ok(Err(vec![problem])),
        };
        let design = if self.run.design_required { self.design()?.ok() } else { None };
        let design = design.as_ref().map(|(design, _)| design);
        let spec = self.spec_text().ok().filter(|_| self.run.requirement_id.is_none());
        let spec_criteria = spec.as_deref().map(criteria_in).unwrap_or_default();
        let ground = Ground {
            run: self.run,
            index: &self.index,
            graph: self.graph()?,
            design,
            spec_criteria,
        };
        Ok(ground.check(&bytes).map(Proof::Planned))
    }

    /// The code that has changed with no gate, which an authorization would accept.
    pub(crate) fn ungated(&self) -> Result<Vec<String>> {
        let mut changed = BTreeSet::from_iter(self.tree.changes_since(&self.mark)?);
        changed.retain(|path| !files::is_definition(path) && !path.starts_with("docs/"));
        changed.extend(self.run.ungated.iter().cloned());
        Ok(changed.into_iter().collect())
    }

    /// The problem, if the step has changed what its contract does not allow.
    pub(crate) fn trespass(&self) -> Result<Option<String>> {
        let strays = self.strays()?;
        let way_out = match self.subject.step {
            Step::Execute | Step::Fix => {
                "undo that, or ask for those paths with `tp loop request --scope`"
            }
            Step::Evaluate | Step::Review => "this step only reads, so undo that, or submit fail",
            _ => "this step only reads the code, so undo that",
        };
        let listed = text::listed(&strays);
        Ok((!strays.is_empty())
            .then(|| format!("changed outside the contract: {listed}; {way_out}")))
    }

    /// Writes into the run and the graph what a passed definition step has settled.
    pub(crate) fn record_definition(
        &self,
        transaction: &mut Transaction,
        run: &mut Run,
    ) -> Result<()> {
        self.take_plan_file(transaction)?;
        if self.subject.step == Step::Plan {
            run.record_forecasts(&self.index);
            run.plan_notes_fingerprint = self.plan_notes()?;
        }
        let plane = &self.engine.plane;
        match (self.subject.step, self.requirement()) {
            (Step::Product, Some(it)) => {
                run.requirement_refinement = Some(Unknown::of(&it.refinement()));
                links::link_files(transaction, plane, it)?;
            }
            (Step::Product, None) => run.spec_fingerprint = self.spec_text().ok().map(Digest::of),
            (Step::Design, Some(it)) => {
                let contracts =
                    self.design()?.into_iter().flat_map(|(design, _)| design.contracts());
                let new = contracts.filter(|id| it.contracts.iter().all(|known| known.id != *id));
                Graph::record(transaction, plane, new.map(|id| links::edge(it, id, "changes")))?;
            }
            (Step::Plan, _) if run.step != Step::PlanApproval => {
                run.authorize_requirements(&self.index);
                let planned: Vec<_> = (run.tasks().iter())
                    .filter_map(|task| {
                        Some((run.requirement_of(Some(task))?, task.scope.as_slice().to_vec()))
                    })
                    .collect();
                Graph::link_all(transaction, plane, &planned, LinkKind::Planned)?;
            }
            _ => {}
        }
        Ok(())
    }
}
