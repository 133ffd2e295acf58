//! What a worker is told.

use camino::Utf8PathBuf;
use loopgate_core::json::Unknown;
use loopgate_depgraph::Impact;
use loopgate_evidence::design::{self, Design};
use loopgate_evidence::{review, verdict};
use loopgate_knowledge::{DecisionBrief, Index, Requirement, lens};
use loopgate_scope::Patterns;
use loopgate_worktree::CommitId;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{role, words};
use crate::error::Readiness;
use crate::rules::plan::criteria;
use crate::scene::Scene;
use crate::{Loop, Result, Run, Step, SuiteRun, Task, files};

/// All that one worker needs.
#[derive(Serialize)]
pub struct Brief {
    step: Step,
    role: &'static str,
    instruction: &'static str,
    goal: String,
    spec: Option<String>,
    pub(crate) workspace: Utf8PathBuf,
    task: Option<TaskBrief>,
    contract: Terms,
    pub(crate) dor: Readiness,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<verdict::Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notices: Vec<String>,
    requirement: Option<Requirement>,
    design: Option<DesignBrief>,
    design_graph: Option<GraphBrief>,
    diff: Option<Diff>,
    impact: Option<Impact>,
    lenses: Vec<lens::Routed>,
    knowledge: Knowledge,
    evidence: Option<Evidence>,
}

/// A task without the engine's bookkeeping.
#[derive(Serialize)]
pub(crate) struct TaskBrief(Task);

impl TaskBrief {
    pub(crate) fn new(task: &Task, run: &Run, index: &Index) -> Self {
        let requirement = run.requirement_of(Some(task)).and_then(|id| index.requirement(id));
        Self(Task {
            criteria: criteria(task, requirement),
            rounds: None,
            mark: None,
            submission: None,
            failures: Vec::new(),
            declined: Vec::new(),
            last_changed: Vec::new(),
            ..task.clone()
        })
    }
}

#[derive(Serialize)]
struct Terms {
    read_only: bool,
    scope: Patterns,
    write_allow: Patterns,
    tests: Option<String>,
}

#[derive(Serialize)]
pub(super) struct DesignBrief {
    approved: bool,
    fingerprint: Option<String>,
    pub(super) contract: Design,
}

#[derive(Serialize)]
struct GraphBrief {
    baseline_fingerprint: String,
    modules: Vec<String>,
}

#[derive(Serialize)]
struct Diff {
    base: Option<CommitId>,
    files: Vec<String>,
}

#[derive(Serialize)]
struct Knowledge {
    governing_decisions: Vec<DecisionBrief>,
    decisions: Vec<DecisionBrief>,
}

#[derive(Serialize)]
struct Evidence {
    path: &'static str,
    template: Unknown,
}

/// What an evaluator or a reviewer owes.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct OwedEvidence {
    /// The template's members, which list each criterion, lens and dependent.
    #[serde(flatten)]
    owed: Option<Unknown>,
    suite: Option<SuiteRun>,
    diff: Option<Diff>,
    path: Utf8PathBuf,
    written: bool,
    verdict_template: Unknown,
}

const PLAN_TEMPLATE: &str = include_str!("plan.json");

impl Scene<'_> {
    pub(crate) fn brief(&self) -> Result<Brief> {
        let (step, contract, scope) = (self.subject.step, self.contract(), self.scope());
        let is_defining = matches!(step, Step::Design | Step::Plan);
        let graph = is_defining.then(|| self.graph()).transpose()?;
        Ok(Brief {
            step,
            role: role(step),
            instruction: words::instruction(step),
            goal: self.run.goal.clone(),
            spec: self.spec(),
            workspace: self.tree.folder.clone(),
            task: self.task.map(|task| TaskBrief::new(task, self.run, &self.index)),
            contract: Terms {
                read_only: contract.is_read_only(),
                scope: contract.scope().clone(),
                write_allow: contract.write_allow().clone(),
                tests: contract.tests().map(str::to_owned),
            },
            dor: self.readiness()?,
            failures: self.task.map(|task| task.failures.clone()).unwrap_or_default(),
            notices: self.notices(),
            requirement: self.requirement().cloned(),
            design: self.design_brief()?,
            design_graph: graph.map(|graph| GraphBrief {
                baseline_fingerprint: graph.fingerprint().to_owned(),
                modules: graph.module_ids().map(str::to_owned).collect(),
            }),
            diff: self.diff()?,
            impact: step.needs_submission().then(|| self.impact()).transpose()?,
            lenses: if self.task.is_some() { self.lenses()? } else { Vec::new() },
            knowledge: Knowledge {
                governing_decisions: self.index.governing(&scope),
                decisions: self.index.recall(&scope, &self.run.goal),
            },
            evidence: self.evidence()?,
        })
    }

    pub(super) fn spec(&self) -> Option<String> {
        let path = self.engine.plane.root().join(self.run.spec());
        path.exists().then(|| path.into_string())
    }

    fn notices(&self) -> Vec<String> {
        let mut notices = self.task.map(|task| task.declined.clone()).unwrap_or_default();
        if let Some(task) = self.task.filter(|_| self.subject.step == Step::Fix) {
            notices.extend(task.merge_error.iter().map(|cause| {
                format!(
                    "its branch did not merge, so merge the workspace's branch into it: {cause}"
                )
            }));
            if task.rounds.as_ref().is_some_and(|rounds| rounds.is_repeating()) {
                notices
                    .push("the last fix left the same failures; try another approach".to_owned());
            }
        }
        if matches!(self.subject.step, Step::Design | Step::Plan) {
            let last = self.run.replan_history.last();
            notices.extend(
                last.map(|it| format!("{} sent the last attempt back: {}", it.by, it.reason)),
            );
        }
        if self.subject.step == Step::Review {
            notices.extend(self.run.notices());
        }
        notices
    }

    pub(super) fn design_brief(&self) -> Result<Option<DesignBrief>> {
        let Some(fingerprint) = &self.run.design_fingerprint else { return Ok(None) };
        Ok(self.design()?.ok().map(|(contract, _)| DesignBrief {
            approved: self.run.is_design_approved(),
            fingerprint: Some(fingerprint.clone()),
            contract,
        }))
    }

    fn diff(&self) -> Result<Option<Diff>> {
        if !matches!(self.subject.step, Step::Evaluate | Step::Fix | Step::Review) {
            return Ok(None);
        }
        let base = match self.task {
            Some(task) => task.base,
            None => self.run.earlier_baseline().and_then(|mark| mark.head),
        };
        Ok(Some(Diff { base: base.or(self.run.baseline), files: self.delivered()? }))
    }

    fn evidence(&self) -> Result<Option<Evidence>> {
        let (path, template) = match (self.subject.step, self.task) {
            (Step::Design, _) => {
                let mut facts = self.design_facts(Vec::new())?;
                facts.graph_fingerprint = self.graph()?.fingerprint().to_owned();
                (files::DESIGN, Unknown::of(&design::template(&facts)))
            }
            (Step::Plan, _) => (
                files::PLAN,
                loopgate_core::json::parse(PLAN_TEMPLATE.as_bytes()).unwrap_or_default(),
            ),
            (Step::Evaluate, Some(task)) => {
                (files::VERDICT, Unknown::of(&verdict::template(&self.owed(task)?)))
            }
            (Step::Review, _) => (
                files::REVIEW_FINDINGS,
                Unknown::of(&review::template(&self.expected_of_review()?)),
            ),
            _ => return Ok(None),
        };
        Ok(Some(Evidence { path, template }))
    }
}

impl Loop {
    /// What the current evaluator or reviewer owes. `write` saves the blank form, never over a file.
    pub fn evidence(&self, task: Option<&str>, write: bool) -> Result<OwedEvidence> {
        let run = self.live_run()?;
        let mut subject = run.subject(self.named(task))?;
        if subject.task.is_some() {
            subject.step = Step::Evaluate;
        }
        let scene = self.scene(&run, subject)?;
        let Some(Evidence { path, template }) =
            scene.evidence()?.filter(|_| subject.step.needs_submission())
        else {
            return Err(run.refuse(format!("no verdict or review is owed at {}", run.step)).into());
        };
        let file = scene.checkout.path().join(path);
        let mut written = false;
        if write {
            let mut transaction = self.plane.begin()?;
            written = !transaction.exists(&file)?;
            if written {
                transaction.put(file.clone(), &template);
            }
            transaction.commit()?;
        }
        Ok(OwedEvidence {
            owed: scene.task.map(|_| template.clone()),
            suite: scene.task.and_then(|task| run.suites.get(&task.id)).cloned(),
            diff: scene.diff()?,
            path: self.plane.absolute(&file),
            written,
            verdict_template: template,
        })
    }
}
