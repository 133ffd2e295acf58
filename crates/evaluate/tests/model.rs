//! Explores every state that workers and people can bring a small run to.
//!
//! Workers may send any command at any time, and the gate's examination may find anything.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use std::collections::{BTreeSet, HashSet};

use loopgate_core::json;
use loopgate_evaluate::{
    Approval, Ask, Checkpoint, Examined, NewRun, Outcome, Proof, Resolution, Run, Step, Submission,
    Task, TaskStatus,
};
use serde::Serialize;

const NAMES: [Option<&str>; 3] = [None, Some("a"), Some("b")];

/// A run, and what has really happened to it.
#[derive(Clone, Serialize)]
struct World {
    run: Run,
    is_authorized: bool,
    is_reviewed: bool,
    is_signed_off: bool,
    green: BTreeSet<usize>,
    accepted: BTreeSet<usize>,
}

fn plan(second: &str) -> Vec<Task> {
    let rows =
        format!(r#"[{{"id":"a","scope":["a/*"],"tests":"t"}},{{"id":"b","tests":"t",{second}}}]"#);
    json::parse(rows.as_bytes()).unwrap()
}

fn findings(tasks: &[Task]) -> Vec<Result<Proof, Vec<String>>> {
    let proofs = [
        Proof::Defined,
        Proof::Designed(String::new()),
        Proof::Planned(tasks.to_vec()),
        Proof::Built(Default::default()),
        Proof::NotBuilt,
        Proof::Accepted,
        Proof::Unmerged(String::new(), None),
        Proof::Rejected(Vec::new()),
        Proof::Unjudged(Default::default()),
        Proof::Reviewed(Default::default()),
        Proof::ChangesRequested(String::new()),
    ];
    proofs.into_iter().map(Ok).chain([Err(vec![String::new()])]).collect()
}

impl World {
    fn after(&self, command: impl FnOnce(&mut Self) -> Option<()>) -> Option<Self> {
        let mut next = self.clone();
        command(&mut next).map(|()| next)
    }

    fn submit(&mut self, name: Option<&str>, outcome: Outcome) -> Option<()> {
        let subject = self.run.subject(name).ok()?;
        let text =
            format!(r#"{{"step":"{}","outcome":"{outcome}","fingerprint":"same"}}"#, subject.step);
        self.run.submit(subject, json::parse::<Submission>(text.as_bytes()).unwrap()).ok()
    }

    fn gate(&mut self, name: Option<&str>, outcome: Outcome, examined: Examined) -> Option<()> {
        let subject = self.run.subject(name).ok()?;
        self.run.gate(subject, outcome, examined.clone()).ok()?;
        assert!(!subject.step.needs_submission() || examined.fingerprint.unwrap() == "same");
        match (examined.proof.unwrap(), subject.task) {
            (proof @ (Proof::Built(_) | Proof::NotBuilt), Some(task)) => {
                self.is_reviewed = false;
                self.accepted.remove(&task);
                self.green.remove(&task);
                self.green.extend(matches!(proof, Proof::Built(_)).then_some(task));
            }
            (Proof::Accepted, Some(task)) => drop(self.accepted.insert(task)),
            (Proof::Reviewed(_), _) => self.is_reviewed = true,
            _ => {}
        }
        Some(())
    }

    fn worker_moves(&self, tasks: &[Task]) -> Vec<Self> {
        let mut moves = vec![
            self.after(|it| it.run.take_up_built().then_some(())),
            self.after(|it| (it.run.step == Step::Retro).then(|| it.run.close(Default::default()))),
            self.after(|it| it.run.ask(None, Ask::Action("push".into()), "").ok()),
        ];
        for name in NAMES {
            moves.push(self.after(|it| {
                let at = it.run.claimable(name?).ok()?;
                it.run.tasks.as_mut()?[at].status = TaskStatus::Running;
                Some(())
            }));
            let Ok(subject) = self.run.subject(name) else { continue };
            for &outcome in Outcome::ALL {
                moves.push(self.after(|it| it.submit(name, outcome)));
                let prints = ["same", "edited"].into_iter();
                for print in
                    prints.filter(|it| self.run.admit_gate(subject, outcome, Some(it)).is_ok())
                {
                    moves.extend(findings(tasks).into_iter().map(|proof| {
                        let examined = Examined { fingerprint: Some(print.to_owned()), proof };
                        self.after(|it| it.gate(name, outcome, examined))
                    }));
                }
            }
        }
        moves.into_iter().flatten().collect()
    }

    fn human_moves(&self, tasks: &[Task]) -> Vec<Self> {
        let mut moves = vec![
            self.after(|it| {
                it.is_authorized = true;
                it.run.approve(Approval::Plan(tasks.to_vec()), "").ok()
            }),
            self.after(|it| {
                it.is_signed_off = true;
                it.run.approve(Approval::Result, "").ok()
            }),
            self.after(|it| it.run.decline("", "", Default::default()).ok()),
            self.after(|it| it.run.replan("", "", false, Default::default()).ok()),
        ];
        moves.extend(
            Resolution::ALL.iter().map(|&how| self.after(|it| it.run.resolve(how, None).ok())),
        );
        let settle = |mut world: Self| {
            if !std::mem::take(&mut world.run.replan_history).is_empty() {
                (world.is_authorized, world.green, world.accepted) = Default::default();
            }

            world
        };
        moves.into_iter().flatten().map(settle).collect()
    }

    fn key(&self) -> String {
        let mut run = Run { transitions: 0, ..self.run.clone() };
        // No rule reads these records, which would grow for ever.
        (run.suites, run.evaluation_warnings, run.signoff_evidence) = Default::default();
        for task in run.tasks.iter_mut().flatten() {
            (task.declined, task.evaluation, task.merge_error, task.rounds) = Default::default();
            task.failures.truncate(1);
        }
        json::line(&Self { run, ..self.clone() })
    }

    /// Rises with every step that workers take, and is bounded, so they cannot go round for ever.
    fn progress(&self) -> (usize, u32, usize) {
        let tasks = self.run.tasks();
        let order = [
            Step::Product,
            Step::Design,
            Step::Plan,
            Step::Execute,
            Step::Fix,
            Step::Evaluate,
            Step::Review,
        ];
        (
            tasks.iter().filter(|task| task.status.is_settled()).count(),
            tasks.iter().map(|task| task.fix_cycles).sum(),
            order
                .iter()
                .position(|step| *step == self.run.step)
                .unwrap_or(order.len() + self.run.step as usize),
        )
    }

    fn check(&self) {
        let run = &self.run;
        assert!(self.is_authorized || !run.step.needs_submission(), "built without authority");
        for (at, task) in run.tasks().iter().enumerate() {
            assert!(task.fix_cycles <= run.max_fix_cycles + 1, "fixed past the limit");
            assert!(!task.status.is_delivered() || self.green.contains(&at), "tests never passed");
            assert!(task.status != TaskStatus::Passed || self.accepted.contains(&at), "no verdict");
            let is_held = matches!(run.step, Step::Escalated | Step::Failed);
            let hides_failure = task.status == TaskStatus::Unavailable && task.fix_cycles > 0;
            assert!(is_held || !hides_failure, "an outage settled a failure");
        }
        if run.step == Step::Done {
            assert!(self.is_authorized && self.is_reviewed && self.is_signed_off);
            assert!(run.tasks().iter().all(|task| task.status.is_settled()));
        }
    }
}

/// The steps that can be reached.
fn explore(parallel: bool, tasks: &[Task], has_person: bool) -> BTreeSet<Step> {
    let checkpoints = Checkpoint::ALL.to_vec();
    let run =
        NewRun { design: true, parallel, max_fix_cycles: 1, checkpoints, ..NewRun::default() };
    let (is_authorized, is_reviewed, is_signed_off, green, accepted) = Default::default();
    let mut open =
        vec![World { run: run.into(), is_authorized, is_reviewed, is_signed_off, green, accepted }];
    let (mut seen, mut steps) = (HashSet::new(), BTreeSet::new());
    while let Some(world) = open.pop() {
        world.check();
        steps.insert(world.run.step);
        let decided = if has_person { world.human_moves(tasks) } else { Vec::new() };
        let worked = world.worker_moves(tasks);
        for next in worked.iter().filter(|next| next.run.transitions > world.run.transitions) {
            assert!(next.progress() > world.progress(), "a step led nowhere");
        }
        for next in worked.into_iter().chain(decided) {
            if seen.insert(next.key()) {
                open.push(next);
            }
        }
    }
    steps
}

#[test]
fn workers_alone_get_no_further_than_the_first_human_gate() {
    let steps = explore(false, &plan(r#""scope":["b/*"]"#), false);
    assert_eq!(
        steps,
        BTreeSet::from([Step::Product, Step::Design, Step::Plan, Step::PlanApproval])
    );
}

#[test]
fn a_serial_run_is_done_only_with_evidence_and_both_human_gates() {
    assert!(explore(false, &plan(r#""scope":["b/*"],"deps":["a"]"#), true).contains(&Step::Done));
}

#[test]
fn a_wave_is_done_only_with_evidence_and_both_human_gates() {
    assert!(explore(true, &plan(r#""scope":["b/*"]"#), true).contains(&Step::Done));
}
