//! Setting a project up, and beginning a run.

use camino::Utf8PathBuf;
use loopgate_depgraph::Graph;
use loopgate_knowledge::Index;
use loopgate_plane::{Audit, Checkout, WORKING_FOLDERS};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::event::Event;
use crate::ledger::Ledger;
use crate::marks::Tree;
use crate::{Checkpoint, Loop, LoopError, Refusal, Result, Run, Step};

/// What a run is to do, and how.
#[derive(Clone, Debug, Default)]
pub struct NewRun {
    /// What it is for. Without a `spec`, the path of a file is taken as that.
    pub goal: String,
    /// A spec that is already written, so that Product is left out.
    pub spec: Option<String>,
    /// The requirement that it serves.
    pub requirement: Option<String>,
    /// Whether a design comes before the plan.
    pub design: bool,
    /// Whether it ends with the design.
    pub design_only: bool,
    /// Whether tasks are built in waves.
    pub parallel: bool,
    /// How often a task may be fixed before a person is asked.
    pub max_fix_cycles: u32,
    /// Where it stops for a person.
    pub checkpoints: Vec<Checkpoint>,
}

/// The answer when a run has begun.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Started {
    initialized: bool,
    step: Step,
    previous_loop_archived: Option<Utf8PathBuf>,
    next: &'static str,
}

/// The answer when a project is set up.
#[derive(Serialize)]
pub struct Prepared {
    workspace: Utf8PathBuf,
    knowledge_store: Utf8PathBuf,
    graph: GraphSize,
    gitignored_runtime: &'static [&'static str],
    git: Option<String>,
    next: &'static str,
}

#[derive(Serialize)]
struct GraphSize {
    modules: usize,
    edges: usize,
}

impl From<NewRun> for Run {
    fn from(new: NewRun) -> Self {
        let design_required = new.design || new.design_only;
        Self {
            step: match new.spec {
                None => Step::Product,
                Some(_) if design_required => Step::Design,
                Some(_) => Step::Plan,
            },
            goal: new.goal,
            spec_path: new.spec,
            requirement_id: new.requirement,
            design_required,
            design_only: new.design_only,
            parallel: new.parallel,
            max_fix_cycles: new.max_fix_cycles,
            checkpoints: new.checkpoints.iter().map(ToString::to_string).collect(),
            ..Self::default()
        }
    }
}

impl Loop {
    /// Keeps the loop's working files out of git, and scans the graph. Doing it again is harmless.
    pub fn prepare(&self) -> Result<Prepared> {
        let tree = self.hide_working_files()?;
        let scanned = Graph::scan(&self.plane, &Checkout::default())?;
        let mut transaction = self.plane.begin()?;
        let graph = scanned.save(&mut transaction, &self.plane)?;
        transaction.commit()?;
        Ok(Prepared {
            workspace: self.plane.root().to_owned(),
            knowledge_store: self.plane.absolute(self.plane.records()?),
            graph: GraphSize { modules: graph.module_ids().len(), edges: graph.edges().len() },
            gitignored_runtime: if tree.repo.is_some() { &WORKING_FOLDERS } else { &[] },
            git: tree.head.map(String::from),
            next: match tree.head {
                Some(_) => "Run `tp setup HOST` if you have not yet, and then `tp loop init GOAL`.",
                None => {
                    "Gates compare work with a commit, so make one first, after `git init` if need be."
                }
            },
        })
    }

    fn hide_working_files(&self) -> Result<Tree> {
        let tree = Tree::open(&self.plane, &Checkout::default())?;
        tree.repo.iter().try_for_each(|repo| repo.exclude(&WORKING_FOLDERS))?;
        Ok(tree)
    }

    /// Begins a run. One that has not ended is replaced only with `force`; either way it is kept.
    pub fn start(&self, mut new: NewRun, force: bool) -> Result<Started> {
        // A bare word such as `deploy` is a goal, even where a script has that name.
        let goal = new.goal.trim();
        if new.spec.is_none() && goal.contains(['/', '.']) && self.plane.root().join(goal).is_file()
        {
            new.spec = Some(std::mem::take(&mut new.goal).trim().to_owned());
        }
        if let Some(spec) = &new.spec {
            if !self.plane.root().join(spec).is_file() {
                return Err(Refusal::new(format!(
                    "there is no spec at {spec} in {}",
                    self.plane.root()
                ))
                .into());
            }
            if new.goal.trim().is_empty() {
                new.goal = format!("Deliver {spec}");
            }
        }
        if new.goal.trim().is_empty() {
            return Err(Refusal::new("say what the run is for: `tp loop init GOAL`").into());
        }
        let spec = self.plane.root().join(new.spec.as_deref().unwrap_or(crate::files::SPEC));
        loopgate_store::local::require_within_limit(&spec)?;
        let tree = self.hide_working_files()?;
        if let Some(repo) = tree.repo.as_ref().filter(|_| new.parallel) {
            loopgate_merge::require_top(repo).map_err(|error| Refusal::new(error.to_string()))?;
        }
        let mark = tree.mark()?;
        let mut transaction = self.plane.begin()?;
        let ledger = Ledger::open(&transaction, &self.plane)?;
        let earlier = match ledger.load(&transaction) {
            Err(LoopError::Store(loopgate_store::StoreError::Damaged { .. })) if force => None,
            loaded => loaded?,
        };
        if let Some(live) = earlier.as_ref().filter(|run| !run.step.is_terminal() && !force) {
            let way_out = "end it with `tp loop resolve abort`, or replace it with --force";
            return Err(live
                .refuse(format!("the run {:?} is under way; {way_out}", live.goal))
                .into());
        }
        if let Some(id) = &new.requirement {
            known_requirement(&Index::load(&transaction, &self.plane)?, id)?;
        }
        if let Some(earlier) = &earlier {
            self.release_all(&mut transaction, earlier)?;
        }
        let other_goal = earlier.as_ref().filter(|run| run.goal != new.goal);
        let spec_fingerprint = other_goal.and_then(|run| run.spec_fingerprint);
        let run = Run {
            started_at: Some(transaction.now().into()),
            mark: Some(mark),
            spec_fingerprint,
            ..new.into()
        };
        let kept = ledger.replace(&mut transaction, &run)?;
        let kept = kept.map(|kept| self.plane.absolute(&kept));
        if let Some(kept) = &kept {
            let prior_step = earlier.map(|run| run.step);
            transaction.audit(&Event::LoopInitReplaced { prior_step, archived_to: kept.as_str() });
        }
        let Run { goal, step, checkpoints, .. } = &run;
        transaction.audit(&Event::LoopInit { goal, first_step: *step, checkpoints });
        transaction.commit()?;
        Ok(Started {
            initialized: true,
            step: run.step,
            previous_loop_archived: kept,
            next: "tp loop next",
        })
    }

    /// Names the requirement that the run serves. It cannot be swapped for another.
    pub fn attach(&self, id: &str) -> Result<()> {
        let attached = self.update(|transaction, run| {
            let index = Index::load(transaction, &self.plane)?;
            let requirement = known_requirement(&index, id)?;
            match &run.requirement_id {
                Some(own) if *own == requirement.id => return Ok(()),
                Some(own) => {
                    return Err(run
                        .refuse(format!("this run serves {own}; begin another for {id}"))
                        .into());
                }
                None if run.tasks.is_some() => {
                    return Err(run
                        .refuse("the plan is made without a requirement; replan first")
                        .into());
                }
                None => {}
            }
            let gaps = crate::briefs::gaps_before_design(requirement);
            if !gaps.is_empty() {
                return Err(run
                    .not_ready(
                        &format!("{id} cannot be attached yet"),
                        crate::error::Readiness::new(gaps, Vec::new()),
                    )
                    .into());
            }
            run.requirement_id = Some(requirement.id.clone());
            transaction.audit(&Event::RequirementAttached { id });
            Ok(())
        });
        attached.map(drop)
    }
}

fn known_requirement<'a>(
    index: &'a Index,
    id: &str,
) -> Result<&'a loopgate_knowledge::Requirement> {
    let unknown = || Refusal::new(format!("there is no requirement {id}; see `tp req list`"));
    Ok(index.requirement(id).ok_or_else(unknown)?)
}
