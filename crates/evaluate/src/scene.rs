//! One piece of work with all that surrounds it, as a brief or a gate needs it.

use std::collections::BTreeSet;

use loopgate_contract::{Contract, active};
use loopgate_core::RelPath;
use loopgate_core::json::JsonError;
use loopgate_depgraph::{Graph, Impact};
use loopgate_knowledge::{Index, Requirement};
use loopgate_plane::Checkout;
use loopgate_scope::Patterns;
use loopgate_store::{View, local};

use crate::marks::Tree;
use crate::rules::plan::widest_policy;
use crate::{Loop, Mark, Result, Run, Step, Subject, Task, files};

/// A worker's file, or the problem to report in its place.
pub(crate) type Written<T> = std::result::Result<T, String>;

pub(crate) struct Scene<'a> {
    pub(crate) engine: &'a Loop,
    pub(crate) run: &'a Run,
    pub(crate) subject: Subject,
    pub(crate) task: Option<&'a Task>,
    pub(crate) checkout: Checkout,
    pub(crate) tree: Tree,
    /// The checkout as it was last accepted, from which this step's changes count.
    pub(crate) mark: Mark,
    pub(crate) index: Index,
    pub(crate) view: View,
    graph: std::cell::OnceCell<Graph>,
}

impl Loop {
    pub(crate) fn scene<'a>(&'a self, run: &'a Run, subject: Subject) -> Result<Scene<'a>> {
        let view = self.plane.view()?;
        let task = run.task_of(subject);
        let checkout = run.checkout_of(task);
        let tree = Tree::open(&self.plane, &checkout)?;
        // A look at the checkout hashes every changed file, however large.
        for file in files::written_at(subject.step, run.spec()) {
            local::require_within_limit(&tree.folder.join(file))
                .map_err(|error| run.not_done(subject.step, vec![error.to_string()]))?;
        }
        let stored =
            task.filter(|_| checkout.task().is_some()).map_or(&run.mark, |task| &task.mark);
        let mark = match stored {
            Some(mark) => mark.clone(),
            // A run begun elsewhere has no mark, but the contract that it left names a commit.
            None => {
                let snapshot = active(&view, &checkout)?.and_then(|active| active.snapshot);
                let reviewed = run.signoff_evidence.as_ref().and_then(|it| it.integration_revision);
                Mark { head: snapshot.or(reviewed).or(tree.head), uncommitted: None }
            }
        };
        let index = Index::load(&view, &self.plane)?;
        let graph = Default::default();
        Ok(Scene { engine: self, run, subject, task, checkout, tree, mark, index, view, graph })
    }

    /// The scene of the run as a whole, at `step`.
    pub(crate) fn scene_at<'a>(&'a self, run: &'a Run, step: Step) -> Result<Scene<'a>> {
        self.scene(run, Subject { step, task: None, in_wave: false })
    }
}

impl Scene<'_> {
    /// The graph of the checkout as it is now.
    pub(crate) fn graph(&self) -> Result<&Graph> {
        if let Some(graph) = self.graph.get() {
            return Ok(graph);
        }
        // The design's own files would be in a new scan, and so move the baseline that they cite.
        let baseline = self.run.design_graph_fingerprint.as_deref();
        let is_designing = self.subject.step == Step::Design;
        let stored =
            is_designing.then(|| Graph::load(&self.view, &self.engine.plane)).transpose()?;
        let graph = match stored.filter(|stored| Some(stored.fingerprint()) == baseline) {
            Some(unchanged) => unchanged,
            None => Graph::scan(&self.engine.plane, &self.checkout)?,
        };
        Ok(self.graph.get_or_init(|| graph))
    }

    /// The workspace's graph, if it has been scanned for this scene.
    pub(crate) fn scanned(&self) -> Option<Graph> {
        self.graph.get().filter(|_| self.checkout.task().is_none()).cloned()
    }

    pub(crate) fn requirement(&self) -> Option<&Requirement> {
        self.index.requirement(self.run.requirement_of(self.task)?)
    }

    /// A file of the checkout, if it exists.
    pub(crate) fn bytes(&self, file: &str) -> Result<Option<Vec<u8>>> {
        let Ok(file) = file.parse::<RelPath>() else { return Ok(None) };
        Ok(self.view.bytes(&self.checkout.path().join(file))?)
    }

    pub(crate) fn parsed<T>(
        &self,
        file: &str,
        parse: impl FnOnce(&[u8]) -> std::result::Result<T, JsonError>,
    ) -> Result<Written<T>> {
        Ok(match self.bytes(file)? {
            Some(bytes) => parse(&bytes).map_err(|error| format!("{file}: {error}")),
            None => Err(missing(file)),
        })
    }

    /// The contract under which the step's worker acts.
    pub(crate) fn contract(&self) -> Contract {
        let Subject { step, .. } = self.subject;
        let about = self.task.map_or(&*self.run.goal, |task| task.id.as_str());
        let title = format!("{}: {about}", step.as_str().to_uppercase());
        let read_only =
            |allowed: &[&str]| Contract::read_only(&title, allowed.iter().copied().collect());
        let contract = match (step, self.task) {
            (Step::Execute | Step::Fix, Some(task)) => build_contract(&title, task),
            (Step::Evaluate, Some(task)) => read_only(&[".eval/**"]).with_tests(&task.tests),
            (Step::Product, _) => read_only(&["specs/**", "docs/**"]),
            (Step::Design, _) => read_only(&["design/**"]),
            (Step::Plan, _) => read_only(&["plan/**"]),
            (Step::Review, _) => {
                let tests = self.run.tasks().iter().map(|task| task.tests.clone());
                read_only(&[".em-review/**"]).granting(tests)
            }
            _ => read_only(&[]),
        };
        if !step.needs_submission() {
            return contract;
        }
        contract.owing(step.as_str(), self.task.map(|task| task.id.as_str()))
    }

    /// What the step has changed that its contract does not allow.
    pub(crate) fn strays(&self) -> Result<Vec<String>> {
        let mut changed = self.tree.changes_since(&self.mark)?;
        if self.checkout.task().is_some() {
            // What came from the main branch, as when a conflict is settled, is not this task's.
            let own = self.tree.differing(self.tree.fork_point()?.or(self.mark.head))?;
            let is_building = matches!(self.subject.step, Step::Execute | Step::Fix);
            changed.retain(|path| !is_building || own.contains(path));
        }
        Ok(self.contract().strays(&changed))
    }

    /// The workspace as the present plan was authorized.
    pub(crate) fn baseline(&self) -> Mark {
        let bare = Mark { head: self.run.baseline.or(self.mark.head), uncommitted: None };
        self.run.baseline_mark.clone().unwrap_or(bare)
    }

    /// What the run has changed, under the present plan and under those that it gave up.
    fn whole_change(&self) -> Result<Vec<String>> {
        let mut changed = BTreeSet::from_iter(self.tree.changes_since(&self.baseline())?);
        if let Some(first) = self.run.earlier_baseline() {
            // A spec or a design that was rewritten between two plans is not work to review.
            let earlier = self.tree.changes_since(&first)?.into_iter();
            changed.extend(earlier.filter(|path| !files::is_definition(path)));
        }
        Ok(changed.into_iter().collect())
    }

    /// What the task has changed or, with no task, the whole run.
    pub(crate) fn delivered(&self) -> Result<Vec<String>> {
        let Some(task) = self.task else { return self.whole_change() };
        let mut since = self.baseline();
        since.head = task.base.or(since.head);
        let is_own = task.scope.matcher();
        // A fix that puts a file back as it was leaves no diff, and must still be judged.
        let changed = self.tree.changes_since(&since)?.into_iter().chain(task.last_changed.clone());
        Ok(BTreeSet::from_iter(changed.filter(|path| is_own(path))).into_iter().collect())
    }

    /// What depends on the work: on its scope while it is built, and then on what it changed.
    pub(crate) fn impact(&self) -> Result<Impact> {
        let graph = self.graph()?;
        let policy =
            self.task.map_or_else(|| widest_policy(self.run.tasks()), |task| task.impact_policy);
        Ok(match self.subject.step {
            Step::Evaluate | Step::Review => graph.impact(&self.delivered()?, &policy),
            _ => graph.impact_of_modules(&graph.modules_of_scope(&self.scope()), &policy),
        })
    }

    /// The paths that the work is about.
    pub(crate) fn scope(&self) -> Patterns {
        let tasks = self.task.map_or(self.run.tasks(), std::slice::from_ref);
        let planned = tasks.iter().flat_map(|task| task.scope.as_slice());
        let foreseen = self.requirement().filter(|_| tasks.is_empty());
        planned.chain(foreseen.into_iter().flat_map(|found| &found.context_files)).collect()
    }
}

/// The problem with a worker's `file` that is not there.
pub(crate) fn missing(file: &str) -> String {
    format!("{file} is missing; `tp loop next` shows its shape")
}

pub(crate) fn build_contract(title: &str, task: &Task) -> Contract {
    Contract::build(title, task.scope.clone(), &task.tests).granting(task.granted_actions.clone())
}
