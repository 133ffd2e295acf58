//! Random goals, whose subagents fail, lie, vanish and answer late, and whose commands crash.

mod ledger;

use fastrand::Rng;
use loopgate_change::Result;
use loopgate_core::Millis;
use loopgate_goal::{Ending, Goal, Item, Kind, Status, Tick};
use loopgate_harness::ReviewGating;
use loopgate_papers::TaskStatus;

use self::ledger::{Ledger, Part};
use crate::world::{World, capable, executor, exit, finding, task};

const FILES: [&str; 6] = ["a.txt", "b.txt", "c.txt", "d.txt", "e.txt", "f.txt"];

#[test]
fn no_fault_makes_the_loop_break_a_rule() {
    let verified = (0..10).filter(|seed| simulate(*seed)).count();
    assert!(verified >= 5, "only {verified} goals were verified, which tests too little");
}

#[test]
#[ignore = "takes minutes"]
fn nor_with_many_more_seeds() {
    println!("{} verified", (10..200).filter(|seed| simulate(*seed)).count());
}

/// Tells whether the goal was verified. If not, it has named a real blocker.
fn simulate(seed: u64) -> bool {
    println!("seed {seed}");
    let mut dice = Rng::with_seed(seed);
    let parts: Vec<_> = (0..dice.usize(1..=5)).map(|at| Part::random(at, &mut dice)).collect();
    let tasks: Vec<_> = parts.iter().enumerate().map(|(at, part)| part.task(at)).collect();
    let (world, is_strict) = (World::drafted(&tasks), dice.bool());
    world.configure(|config| {
        config.efficiency.max_parallel = dice.u32(1..=4);
        config.efficiency.review_gating =
            if is_strict { ReviewGating::Strict } else { ReviewGating::Optimistic };
    });
    let (steps, ledger) = (dice.u32(40..240), Ledger::new(parts, is_strict));
    let mut run =
        Run { world, dice, ledger, children: Vec::new(), has_faults: true, ticks_at_rest: 0 };
    // A goal that stays done or blocked has no more to show.
    for _ in 0..steps {
        run.step();
        if run.ticks_at_rest > 20 {
            break;
        }
    }
    run.calm_down()
}

/// A subagent, and what it does next.
enum Child {
    Claims(Item),
    Works(Item),
    Ends(Item),
}

struct Run {
    world: World,
    dice: Rng,
    ledger: Ledger,
    children: Vec<Child>,
    has_faults: bool,
    ticks_at_rest: u32,
}

impl Run {
    fn slips(&mut self, percent: u32) -> bool {
        self.has_faults && self.dice.u32(0..100) < percent
    }

    /// Runs a command that may crash. `None` if it has, since it may have landed all the same.
    fn command<T>(&mut self, command: impl FnOnce(&World) -> Result<T>) -> Option<Result<T>> {
        if self.slips(10) {
            self.world.dials.fail_after(self.dice.u32(0..20));
        }
        let answer = command(&self.world);
        (!self.world.dials.mend()).then_some(answer)
    }

    fn may_have<T>(&mut self, command: impl FnOnce(&World) -> Result<T>) -> bool {
        self.command(command).is_none_or(|answer| answer.is_ok())
    }

    fn step(&mut self) {
        match self.dice.u32(0..100) {
            0..2 => self.world.advance(Millis::minutes(self.dice.u64(1..12))),
            2..4 => self.tamper(),
            4..8 => drop(self.command(|world| world.attempt(Goal::poll)).map(Result::unwrap)),
            8 => {
                self.ledger.release_all();
                self.may_have(|world| world.attempt(|goal| goal.recover(true)));
            }
            9..85 if !self.children.is_empty() => self.move_child(),
            _ => drop(self.tick()),
        }
    }

    /// Someone edits a file that has been approved.
    fn tamper(&mut self) {
        if let Some(file) = self.dice.choice(self.ledger.approved_files()) {
            println!("  {file} is edited");
            self.world.write(&file, &format!("edit {}", self.dice.u64(..)));
        }
    }

    fn tick(&mut self) -> Option<Tick> {
        let tick = self.command(World::try_tick)?.unwrap();
        let ids: Vec<_> = tick.actions.iter().map(|item| &item.id).collect();
        println!("  {} {ids:?} {:?} {:?}", tick.status, tick.stop_reason, tick.feedback);
        self.ledger.check(&self.world, &tick);
        self.ticks_at_rest = if tick.stopped { self.ticks_at_rest + 1 } else { 0 };
        self.children.extend(tick.actions.iter().cloned().map(Child::Claims));
        let reason = tick.stop_reason.as_deref().unwrap_or_default();
        if reason.contains("capability") {
            let now = self.world.dials.now();
            self.world.configure(|config| config.apply(capable(), now).unwrap());
        } else if reason.contains("no-progress") {
            self.may_have(|world| world.attempt(Goal::resume));
        } else if tick.actions.is_empty() && self.children.is_empty() {
            self.world.advance(Millis::minutes(3));
        }
        Some(tick)
    }

    fn move_child(&mut self) {
        let child = self.children.swap_remove(self.dice.usize(..self.children.len()));
        if self.slips(3) {
            return;
        }
        if self.slips(2) {
            // It is so late that its work has been given to another.
            self.world.advance(Millis::minutes(7));
            self.tick();
            self.tick();
        }
        match child {
            Child::Claims(item) => {
                if self.may_have(|world| world.claim(&item)) {
                    self.ledger.claimed(&item);
                }
                self.children.push(Child::Works(item));
            }
            Child::Works(item) => {
                if !self.slips(8) {
                    self.work(&item);
                }
                self.children.push(Child::Ends(item));
            }
            Child::Ends(item) => self.end(&item),
        }
    }

    fn work(&mut self, item: &Item) {
        self.ledger.lets_go(item);
        match item.kind {
            Kind::Implementation => {
                if !self.slips(10) {
                    self.world.build(item);
                }
                let status = if self.slips(2) { TaskStatus::Blocked } else { TaskStatus::Done };
                if self.may_have(|world| world.complete(item, status)) {
                    self.ledger.reported(item, status);
                }
            }
            Kind::PlanningRepair => self.world.work(item),
            Kind::Verification => {
                let passes = !self.slips(25);
                if self.may_have(|world| world.verify(item, passes)) {
                    self.ledger.verified(&self.world, passes);
                }
            }
            Kind::PlanningReview | Kind::TaskReview | Kind::FinalReview => self.review(item),
        }
    }

    fn review(&mut self, item: &Item) {
        let files = self.ledger.files_of(item.task_id.as_deref());
        let file = if item.kind == Kind::PlanningReview { "design.md" } else { files[0] };
        let (decision, findings) = match () {
            () if self.slips(1) => ("BLOCKED", vec![finding("F-0", &[file])]),
            () if self.slips(20) => {
                ("NEEDS_CHANGES", vec![finding(&format!("F-{}", self.dice.u8(1..4)), &[file])])
            }
            () => ("APPROVED", Vec::new()),
        };
        // The packet's command names the review's dispatch.
        let is_open =
            |world: &World| world.attempt(|goal| goal.require_open_review(&item.usage_key));
        if self
            .may_have(|world| is_open(world).and_then(|()| world.rule(item, decision, &findings)))
        {
            println!("  {} says {decision}", item.id);
            self.ledger.ruled(&self.world, item, decision);
        }
    }

    fn end(&mut self, item: &Item) {
        self.ledger.lets_go(item);
        if self.slips(5) {
            let forge = |goal: &mut Goal| goal.record_result(&item.id, "other", &exit(0), false);
            let answer = self.command(|world| world.attempt(forge));
            assert!(answer.is_none_or(|it| it.is_err()), "a stranger has ended {}", item.id);
            return;
        }
        let ending = Ending { infra_failure: self.slips(3), ..exit(self.slips(6).into()) };
        // `ospec loop result` takes the executor's word, where `finalize` asks for evidence.
        let (executor, asks) = (executor(item), !self.slips(30));
        let record = |goal: &mut Goal| goal.record_result(&item.id, &executor, &ending, asks);
        if self.may_have(|world| world.attempt(record)) && ending.is_success() {
            self.ledger.succeeded(item);
        }
    }

    fn calm_down(mut self) -> bool {
        println!("  the faults stop");
        self.has_faults = false;
        // The breaker may count what went wrong before, and then once what was still under way.
        let mut stops = 0;
        for _ in 0..100 {
            while !self.children.is_empty() {
                self.move_child();
            }
            let tick = self.tick().unwrap();
            let reason = tick.stop_reason.unwrap_or_default();
            match tick.status {
                Status::Done => return true,
                Status::Running => {}
                Status::Stopped if stops < 2 => stops += 1,
                Status::Blocked if reason.contains("capability") => {}
                _ => {
                    assert!(self.ledger.bears_out(&reason), "no real blocker: {reason}");
                    return false;
                }
            }
        }
        panic!("the loop does not end");
    }
}

#[test]
fn a_late_reviewer_cannot_answer_for_its_successor() {
    let world = World::drafted(&[task(1, &["a.txt"], &[])]);
    let may_answer = |item: &Item| world.attempt(|goal| goal.require_open_review(&item.usage_key));
    let late = world.one(Kind::PlanningReview);
    world.claim(&late).unwrap();
    world.advance(Millis::minutes(7));
    let successor = world.one(Kind::PlanningReview);
    assert!(may_answer(&late).is_err() && may_answer(&successor).is_ok());
}
