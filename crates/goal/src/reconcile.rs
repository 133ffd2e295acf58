//! Bringing the graph and the checklist into line with the reviews.

use std::collections::BTreeSet;

use loopgate_change::Result;
use loopgate_core::{Timestamp, sha256, text};
use loopgate_papers::{Decision, Projection, TaskGraph, locale_order, project_progress};
use serde::Serialize;

use crate::{Goal, Scope, files};

/// What reconciling has found.
#[derive(Clone, Debug, Default)]
pub struct Reconciled {
    /// Whether `tasks.md` is ambiguous, and so was left alone.
    pub is_blocked: bool,
    /// How.
    pub issues: Vec<String>,
    /// How many tasks are done and approved.
    pub accepted: usize,
    /// How many there are.
    pub total: usize,
    /// How many reviews the graph had wrong.
    pub review_repairs: usize,
    /// Why decisions do not count, and which usage files cannot be read.
    pub notes: Vec<String>,
    /// The tasks whose approval was taken from the graph, and not proved again.
    pub(crate) unproved: BTreeSet<usize>,
    /// The tasks whose review has a decision that does not count.
    pub(crate) lapsed: BTreeSet<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    version: &'a str,
    feature: &'a str,
    status: &'a str,
    sources: Sources,
    review_decisions_repaired: usize,
    #[serde(flatten)]
    projection: &'a Projection,
    projected_at: Timestamp,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sources {
    graph_path: &'static str,
    graph_hash: String,
    tasks_path: &'static str,
    tasks_hash: String,
}

#[derive(serde::Deserialize)]
struct Stored {
    status: String,
}

/// Changes when any task is finished or judged, and not when one is merely tried again.
pub(crate) fn progress_fingerprint(graph: &TaskGraph) -> String {
    let mut tasks: Vec<_> = graph.tasks().iter().collect();
    tasks.sort_by(|a, b| locale_order(&a.id, &b.id));
    let parts = tasks.iter().flat_map(|task| {
        let status = if task.status.is_done() { task.status.as_str() } else { "ACTIVE" };
        let review = task.review.filter(|_| task.status.is_done());
        ["|", &task.id, ":", status, ":", review.map_or("NONE", Decision::as_str)]
    });
    parts.skip(1).collect()
}

impl Goal {
    /// Sets each task's review in the graph to what counts, and ticks exactly the accepted tasks.
    pub fn reconcile(&mut self) -> Result<Reconciled> {
        self.reconcile_but(BTreeSet::new())
    }

    /// The same, but the graph's word is taken for the tasks that are `unproved`.
    pub(crate) fn reconcile_but(&mut self, unproved: BTreeSet<usize>) -> Result<Reconciled> {
        let mut notes = self.ingest_usage()?;
        let Some(graph) = self.graph()? else {
            return Ok(Reconciled { notes, ..Reconciled::default() });
        };
        let (mut repairs, mut lapsed) = (Vec::new(), BTreeSet::new());
        for (at, task) in graph.tasks().iter().enumerate().filter(|it| !unproved.contains(&it.0)) {
            let decision = if task.status.is_done() {
                let standing = self.standing(&Scope::Task(at))?;
                lapsed.extend(standing.void_because.as_ref().map(|_| at));
                notes.extend(standing.void_because);
                Some(standing.decision)
            } else {
                task.review.map(|_| Decision::Pending)
            };
            let artifact = || Scope::Task(at).artifact(&graph);
            repairs.extend(
                decision
                    .filter(|_| decision != task.review)
                    .map(|decision| (at, decision, artifact())),
            );
        }
        drop(graph);
        if !repairs.is_empty() {
            self.edit_graph(|graph| {
                repairs
                    .iter()
                    .for_each(|(at, decision, artifact)| graph.set_review(*at, *decision, artifact))
            })?;
        }
        let graph = self.tasks()?;
        let before = self.desk.text(files::TASKS)?.unwrap_or_default();
        let projection = project_progress(&before, &graph);
        let has_ticked = !projection.is_blocked && projection.text != before;
        if has_ticked {
            self.desk.write_text(files::TASKS, &projection.text)?;
        }
        self.record_projection(&projection, repairs.len(), has_ticked)?;

        Ok(Reconciled {
            is_blocked: projection.is_blocked,
            issues: projection.issues,
            accepted: graph.tasks().iter().filter(|task| task.is_accepted()).count(),
            total: graph.tasks().len(),
            review_repairs: repairs.len(),
            notes,
            unproved,
            lapsed,
        })
    }

    /// No gate reads this record, so it is written only when there is news.
    fn record_projection(
        &mut self,
        projection: &Projection,
        repaired: usize,
        has_ticked: bool,
    ) -> Result<()> {
        let status = if projection.is_blocked { "blocked" } else { "current" };
        let is_known = || {
            self.desk
                .read::<Stored>(files::PROJECTION)
                .is_ok_and(|it| it.is_some_and(|it| it.status == status))
        };
        if !has_ticked && repaired == 0 && !projection.is_blocked && is_known() {
            return Ok(());
        }
        let hash = |file| -> Result<_> {
            Ok(sha256(self.desk.transaction.peek(&self.desk.path(file)?)?.unwrap_or_default()))
        };
        let feature = self.desk.change.name().to_owned();
        let record = Record {
            version: "1.0",
            feature: &feature,
            status,
            sources: Sources {
                graph_path: files::GRAPH,
                graph_hash: hash(files::GRAPH)?,
                tasks_path: files::TASKS,
                tasks_hash: hash(files::TASKS)?,
            },
            review_decisions_repaired: repaired,
            projection,
            projected_at: self.now(),
        };
        self.desk.write(files::PROJECTION, &record)
    }

    /// The gate, if the checklist cannot be reconciled.
    pub(crate) fn checklist_obstacle(&self, reconciled: &Reconciled) -> Option<String> {
        reconciled.is_blocked.then(|| {
            let (issues, sync) = (text::listed(&reconciled.issues), self.command("execute sync"));
            format!("tasks.md does not match the task graph: {issues}. Give each task one line there, and run `{sync}`.")
        })
    }
}
