//! What the subagents really did, and the rules that follow from it. It asks the engine nothing.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use loopgate_core::{Millis, Timestamp};
use loopgate_goal::{Item, Kind, Status, Tick};
use loopgate_papers::TaskStatus;
use serde_json::{Value, json};

use super::FILES;
use crate::world::{World, task};

/// No lease is shorter.
const LEASE: Millis = Millis::minutes(5);

/// A task of the plan.
pub(super) struct Part {
    files: Vec<&'static str>,
    after: Vec<usize>,
    shuns: Option<usize>,
    is_serial: bool,
}

impl Part {
    pub(super) fn random(at: usize, dice: &mut Rng) -> Self {
        let count = dice.usize(1..=2);
        Self {
            files: dice.choose_multiple(FILES, count),
            after: (0..at).filter(|_| dice.u8(..3) == 0).collect(),
            shuns: dice.choice(0..at).filter(|_| dice.u8(..5) == 0),
            is_serial: dice.u8(..6) == 0,
        }
    }

    pub(super) fn task(&self, at: usize) -> Value {
        let mut task = task(at, &self.files, &self.after);
        task["conflicts_with"] = self.shuns.iter().map(|other| id(*other)).collect();
        if self.is_serial {
            (task["parallelizable"], task["serial_reason"]) = (json!(false), json!("It is wide"));
        }
        task
    }
}

fn id(at: usize) -> String {
    format!("task-{at}")
}

/// A repair of the whole change has no place in the plan.
fn place(task: &str) -> Option<usize> {
    task.strip_prefix("task-")?.parse().ok()
}

type Contents = BTreeMap<&'static str, Option<String>>;

fn contents(world: &World) -> Contents {
    FILES.map(|file| (file, std::fs::read_to_string(world.root().join(file)).ok())).into()
}

#[derive(Default)]
pub(super) struct Ledger {
    parts: Vec<Part>,
    is_strict: bool,
    issued: BTreeSet<String>,
    /// The workers that are surely still entitled to their tasks, each with when it got its own.
    working: Vec<(Item, Timestamp)>,
    /// The claimed reviews, each with what has been approved under that claim.
    reviewing: Vec<(Item, Option<Contents>)>,
    approvals: Vec<(Item, Contents)>,
    done: BTreeSet<String>,
    passes: Vec<Contents>,
    /// For each cause of a blocker that has come about, the words that name it.
    causes: BTreeSet<String>,
}

/// The entries. A command that has crashed counts as if it had landed.
impl Ledger {
    pub(super) fn new(parts: Vec<Part>, is_strict: bool) -> Self {
        Self { parts, is_strict, ..Self::default() }
    }

    pub(super) fn files_of(&self, task: Option<&str>) -> Vec<&'static str> {
        let parts = task.and_then(place).map_or(&self.parts[..], |at| &self.parts[at..=at]);
        parts.iter().flat_map(|part| part.files.clone()).collect()
    }

    pub(super) fn approved_files(&self) -> Vec<String> {
        let tasks = self.approvals.iter().filter_map(|(item, _)| item.task_id.as_deref());
        tasks.flat_map(|task| self.files_of(Some(task))).map(str::to_owned).collect()
    }

    pub(super) fn claimed(&mut self, item: &Item) {
        self.reviewing.extend(item.kind.is_review().then(|| (item.clone(), None)));
    }

    pub(super) fn lets_go(&mut self, item: &Item) {
        self.working.retain(|(other, _)| other.id != item.id);
    }

    pub(super) fn release_all(&mut self) {
        self.working.clear();
    }

    pub(super) fn reported(&mut self, item: &Item, status: TaskStatus) {
        let task = item.task_id.clone().unwrap();
        if status.is_done() {
            self.done.insert(task);
        } else {
            self.causes.insert(format!("{task} is BLOCKED"));
        }
    }

    pub(super) fn ruled(&mut self, world: &World, item: &Item, decision: &str) {
        for (holder, approved) in &mut self.reviewing {
            if holder.id == item.id && decision == "APPROVED" {
                *approved = Some(contents(world));
            }
        }
        self.causes.insert(match (decision, item.kind, &item.task_id) {
            ("APPROVED", ..) => return,
            ("BLOCKED", _, Some(task)) => format!("review of {task} is BLOCKED"),
            ("BLOCKED", Kind::FinalReview, _) => "final review is BLOCKED".to_owned(),
            ("BLOCKED", ..) => "planning review is BLOCKED".to_owned(),
            (_, _, Some(task)) => format!("task:{task} has stalled"),
            (_, Kind::FinalReview, _) => "final:whole-change has stalled".to_owned(),
            _ => "planning review still wants changes".to_owned(),
        });
    }

    pub(super) fn succeeded(&mut self, item: &Item) {
        let own = self.reviewing.extract_if(.., |(holder, _)| holder.id == item.id);
        self.approvals.extend(own.filter_map(|(item, approved)| Some((item, approved?))));
    }

    pub(super) fn verified(&mut self, world: &World, passes: bool) {
        self.passes.extend(passes.then(|| contents(world)));
    }
}

/// The rules.
impl Ledger {
    pub(super) fn bears_out(&self, blocker: &str) -> bool {
        self.causes.iter().any(|cause| blocker.contains(cause))
    }

    pub(super) fn check(&mut self, world: &World, tick: &Tick) {
        let now = world.dials.now();
        self.working.retain(|(_, since)| now < *since + LEASE);
        for item in &tick.actions {
            assert!(self.issued.insert(item.id.clone()), "{} is issued twice", item.id);
            if item.kind == Kind::Implementation {
                self.check_start(item);
                self.working.push((item.clone(), now));
            }
        }
        if tick.status == Status::Done {
            self.check_done(&contents(world));
        }
    }

    fn check_start(&self, item: &Item) {
        let at = |item: &Item| place(item.task_id.as_ref()?);
        for (other, _) in &self.working {
            let get_along = at(item).zip(at(other)).is_some_and(|(a, b)| {
                let spares = |a: &Part, b: usize| !a.is_serial && a.shuns != Some(b);
                let (one, two) = (&self.parts[a], &self.parts[b]);
                spares(one, b)
                    && spares(two, a)
                    && !one.files.iter().any(|it| two.files.contains(it))
            });
            assert!(get_along, "{} runs beside {}", item.id, other.id);
        }
        for &needed in at(item).iter().flat_map(|at| &self.parts[*at].after) {
            let is_approved = self.approvals.iter().any(|(review, _)| at(review) == Some(needed));
            let is_ready = self.done.contains(&id(needed)) && (is_approved || !self.is_strict);
            assert!(is_ready, "{} starts before task-{needed} allows it", item.id);
        }
    }

    fn needs(&self, later: usize, earlier: usize) -> bool {
        later == earlier || self.parts[later].after.iter().any(|it| self.needs(*it, earlier))
    }

    fn check_done(&self, now: &Contents) {
        let approvals = |kind| self.approvals.iter().filter(move |(item, _)| item.kind == kind);
        for (at, part) in self.parts.iter().enumerate() {
            assert!(self.done.contains(&id(at)), "done, but task-{at} was never reported");
            let is_own = |(item, _): &(Item, _)| item.task_id == Some(id(at));
            assert!(approvals(Kind::TaskReview).any(is_own), "done, but task-{at} is unapproved");
            for file in &part.files {
                // A task that builds on it may change its file, under a review of its own.
                let covers = |(item, seen): &(Item, Contents)| {
                    let task = item.task_id.as_deref();
                    task.and_then(place).is_none_or(|later| self.needs(later, at))
                        && self.files_of(task).contains(file)
                        && seen[file] == now[file]
                };
                let is_covered = approvals(Kind::TaskReview).any(covers);
                assert!(is_covered, "done, but {file} of task-{at} is not as it was approved");
            }
        }
        let is_final = approvals(Kind::FinalReview).any(|(_, seen)| seen == now);
        assert!(is_final, "done, but no final review is of the present files");
        assert!(self.passes.contains(now), "done, but no test has passed on the present files");
    }
}
