//! Whether a review's decision counts.

use std::collections::HashMap;

use loopgate_change::{Error, Result};
use loopgate_core::{Millis, Timestamp, text};
use loopgate_harness::{Finding, findings};
use loopgate_papers::{Decision, Document, Snapshot, TaskGraph, hash, paths, snapshot_hash};

use super::ReviewDispatch;
use crate::{Goal, Scope, files};

/// The id of a planning review that the engine has settled itself holds this.
pub(super) const DETERMINISTIC: &str = "planning-deterministic";

/// What a review amounts to now.
#[derive(Clone, Debug)]
pub struct Standing {
    /// Its decision, which is pending unless it counts.
    pub decision: Decision,
    /// Why the decision in its file does not count.
    pub void_because: Option<String>,
    /// What it found.
    pub findings: Vec<Finding>,
    /// The record of the review that counts.
    pub dispatch: Option<ReviewDispatch>,
}

/// How far its reviewer must have come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Written,
    Recorded,
}

type Verdict<T> = std::result::Result<T, String>;

fn require(holds: bool, otherwise: &str) -> Verdict<()> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

impl ReviewDispatch {
    /// Whether `review` is the work of the executor that this record was given to.
    fn vouch_for(
        &self,
        review: &Document,
        decision: Decision,
        stage: Stage,
        now: Timestamp,
    ) -> Verdict<()> {
        for (key, expected) in self.provenance() {
            let found = review.get(key).filter(|text| !text.is_empty());
            let as_time = |text: &Option<String>| {
                text.as_ref().and_then(|text| text.parse::<Timestamp>().ok())
            };
            let is_same = found == expected
                || as_time(&found).is_some_and(|at| Some(at) == as_time(&expected));
            require(is_same, &format!("its `{key}` is not that of its dispatch"))?;
        }
        let claimed_at = self.reviewer_claimed_at.ok_or("no executor of the loop claimed it")?;
        let reviewed_at = review.get("reviewed_at").unwrap_or_default().parse::<Timestamp>();
        let reviewed_at = reviewed_at.map_err(|cause| format!("its `reviewed_at` {cause}"))?;
        // A time typed in whole seconds stands for any moment in that second.
        let latest = if reviewed_at.as_millis() % 1000 == 0 {
            reviewed_at + Millis(999)
        } else {
            reviewed_at
        };
        require(
            latest >= claimed_at.max(self.assigned_at),
            "it was written before its executor claimed it",
        )?;
        require(
            reviewed_at <= self.reviewer_completed_at.unwrap_or(now),
            "it was written after its executor ended",
        )?;
        require(
            self.recorded_decision.is_none_or(|recorded| recorded == decision),
            "its decision was changed afterwards",
        )?;
        require(
            stage == Stage::Written || self.reviewer_succeeded == Some(true),
            "its executor has no successful result",
        )
    }
}

impl Goal {
    /// What the review of `scope` amounts to now.
    pub fn standing(&self, scope: &Scope) -> Result<Standing> {
        self.standing_at(*scope, Stage::Recorded)
    }

    /// What it would amount to, if its executor's success were recorded.
    pub(crate) fn written_standing(&self, scope: Scope) -> Result<Standing> {
        self.standing_at(scope, Stage::Written)
    }

    fn standing_at(&self, scope: Scope, stage: Stage) -> Result<Standing> {
        let pending = |void_because| Standing {
            decision: Decision::Pending,
            void_because,
            findings: Vec::new(),
            dispatch: None,
        };
        let Some(graph) = self.graph()? else { return Ok(pending(None)) };
        let artifact = scope.artifact(&graph);
        let review = match self.desk.document(&artifact) {
            Ok(Some(review)) => review,
            Ok(None) => return Ok(pending(None)),
            Err(Error::Refused(cause)) => return Ok(pending(Some(cause))),
            Err(other) => return Err(other),
        };
        let written = review.get("decision").filter(|word| !word.trim().is_empty());
        let decision = match written.as_deref().map(str::parse) {
            None | Some(Ok(Decision::Pending)) => return Ok(pending(None)),
            Some(Ok(decision)) => decision,
            Some(Err(_)) => {
                return Ok(pending(Some(format!("{artifact} has an unknown decision"))));
            }
        };
        Ok(match self.check_review(scope, &graph, &review, decision, stage)? {
            Ok((dispatch, findings)) => {
                Standing { decision, void_because: None, findings, dispatch: Some(dispatch) }
            }
            Err(cause) => pending(Some(format!("{artifact} says {decision}, but {cause}"))),
        })
    }

    fn check_review(
        &self,
        scope: Scope,
        graph: &TaskGraph,
        review: &Document,
        decision: Decision,
        stage: Stage,
    ) -> Result<Verdict<(ReviewDispatch, Vec<Finding>)>> {
        let artifact = scope.artifact(graph);
        let current = self
            .current_dispatch(&scope.key(graph))?
            .filter(|id| review.get("review_dispatch_id").as_ref() == Some(id));
        let record = current.and_then(|id| self.review_dispatch(&id).ok().flatten()).filter(|it| {
            (it.task_id.as_deref(), &*it.stage, &*it.reviewer_role)
                == (scope.task_id(graph), scope.stage(), scope.role())
                && it.review_artifact_path.replace('\\', "/") == artifact
        });
        let Some(record) = record else {
            return Ok(Err("it answers no current dispatch of the loop".to_owned()));
        };
        let is_settled_by_rule = scope == Scope::Planning && record.id.contains(DETERMINISTIC);
        if (record.requires_executor_provenance || self.has_loop()?)
            && !is_settled_by_rule
            && let Err(cause) = record.vouch_for(review, decision, stage, self.now())
        {
            return Ok(Err(cause));
        }
        if let Some(cause) = self.drift(scope, graph, &record, decision)? {
            return Ok(Err(cause));
        }
        if scope == Scope::Final && decision.is_approved() && self.has_failed_since(&record)? {
            return Ok(Err("a verification has failed since".to_owned()));
        }
        let sidecar = files::findings_of(&artifact);
        let findings = match self.desk.bytes(&sidecar) {
            Err(Error::Refused(cause)) => return Ok(Err(cause)),
            read => read?.ok_or_else(|| "it is missing".to_owned()),
        };
        let findings = findings.and_then(|bytes| findings::parse_sidecar(&bytes));
        Ok(findings
            .map(|findings| (record, findings))
            .map_err(|cause| format!("{sidecar} cannot be used: {cause}")))
    }

    /// The paths, from the project's root, that a review of `scope` is of.
    pub(crate) fn review_targets(&self, scope: Scope, graph: &TaskGraph) -> Vec<String> {
        match scope {
            Scope::Planning => paths::targets(files::PLANNING.map(|file| self.in_project(file))),
            Scope::Final => graph.all_targets(),
            Scope::Task(at) => {
                let task = &graph.tasks()[at];
                paths::targets(
                    task.target_files
                        .iter()
                        .chain([&self.in_project(&files::worker_report(&task.id).1)]),
                )
            }
        }
    }

    /// The planning files by what they mean, so that bookkeeping changes none of them.
    pub(crate) fn planning_snapshots(
        &self,
        hash_text: fn(&str) -> String,
    ) -> Result<Vec<Snapshot>> {
        let snapshot = |file: &str| -> Result<_> {
            let hash = match file {
                files::TASKS => self.desk.exists(file)?.then(hash::planning_tasks),
                files::GRAPH => self.graph()?.map(|graph| graph.planning_hash()),
                _ => self.desk.text(file)?.as_deref().map(hash_text),
            };
            let path = self.in_project(file);
            Ok(hash.map_or_else(|| Snapshot::missing(&path), |hash| Snapshot::file(&path, hash)))
        };
        files::PLANNING.into_iter().map(snapshot).collect()
    }

    /// How the targets differ from those that were reviewed.
    fn drift(
        &self,
        scope: Scope,
        graph: &TaskGraph,
        record: &ReviewDispatch,
        decision: Decision,
    ) -> Result<Option<String>> {
        if snapshot_hash(&record.target_snapshots) != record.target_snapshot_hash {
            return Ok(Some("its dispatch's snapshots have been edited".to_owned()));
        }
        let targets = self.review_targets(scope, graph);
        let reviewed = record.target_snapshots.iter().rev().map(|then| (then.path.as_str(), then));
        let reviewed: HashMap<_, _> = reviewed.collect();
        let then = |path: &str| reviewed.get(path);
        let is_as_then = |now: &Snapshot| then(&now.path).is_some_and(|then| then.is_same(now));
        let mut now = if scope == Scope::Planning {
            self.planning_snapshots(hash::text)?
        } else {
            self.desk.snapshots(&targets)?
        };
        now.retain(|now| !is_as_then(now));
        if scope == Scope::Planning && !now.is_empty() {
            let unticked = self.planning_snapshots(hash::planning_text)?;
            let is_same = |it: &&Snapshot| {
                is_as_then(it)
                    || record
                        .unticked_hashes
                        .get(&it.path)
                        .is_some_and(|hash| Some(hash) == it.content_hash.as_ref())
            };
            now.retain(|changed| {
                !unticked.iter().filter(is_same).any(|same| same.path == changed.path)
            });
        }
        // A finding is about the file as it was, so only an approval outlives a dependent's work.
        if let Scope::Task(at) = scope
            && decision.is_approved()
            && !now.is_empty()
        {
            let later = self.later_targets(graph, at, record.assigned_at)?;
            now.retain(|changed| {
                then(&changed.path).is_none()
                    || !later.iter().any(|outer| paths::covers(outer, &changed.path))
            });
        }
        if !now.is_empty() {
            return Ok(Some(format!(
                "it is not of the present {}",
                text::listed(now.iter().map(|it| &it.path))
            )));
        }
        let has_moved = scope == Scope::Final && record.git_head != self.head()?;
        Ok(has_moved.then(|| "there has been a commit since".to_owned()))
    }

    /// The targets of the dependents that have been worked on since `since`. Their own reviews cover those.
    fn later_targets(&self, graph: &TaskGraph, at: usize, since: Timestamp) -> Result<Vec<String>> {
        let dependents = graph.dependents(at);
        let later = self
            .dispatches()?
            .iter()
            .filter(|it| it.completed_at.is_none_or(|ended| ended >= since));
        let places = later
            .filter_map(|it| graph.position(&it.task_id))
            .filter(|place| dependents.binary_search(place).is_ok());
        Ok(places.flat_map(|place| graph.tasks()[place].target_files.clone()).collect())
    }
}
