//! A model of several workers that share one action, while leases expire and workers crash.

use loopgate_core::lease::{Fence, Owner, Processes};
use loopgate_core::{Millis, Timestamp, json, sha256};
use loopgate_reservation::action::{
    Action, Claimant, Grant, Intent, Kind, MAX_REQUEST_BYTES, Outcome, Refusal, State,
};
use proptest::prelude::*;

const WORKERS: usize = 3;
const TERM: Millis = Millis(100);

fn intent(request: &str) -> Intent {
    let request = json::parse(request.as_bytes()).expect("a request");
    Intent { key: "k".parse().expect("a key"), kind: Kind::PaidApi, scope: "s".into(), request }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// A claim, which may be tied to the worker's process.
    Claim(usize, bool),
    Perform(usize),
    Renew(usize),
    Settle(usize),
    Doubt(usize),
    Release(usize),
    Crash(usize),
    Wait(u64),
    /// The operator asks the provider, which from then on refuses the tokens given out so far.
    Investigate,
    /// The operator files one of the findings, however old it is by now.
    Reconcile(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let worker = || 0..WORKERS;
    prop_oneof![
        8 => (worker(), any::<bool>()).prop_map(|(n, tied)| Step::Claim(n, tied)),
        4 => worker().prop_map(Step::Perform),
        2 => worker().prop_map(Step::Renew),
        4 => worker().prop_map(Step::Settle),
        2 => worker().prop_map(Step::Doubt),
        1 => worker().prop_map(Step::Release),
        3 => worker().prop_map(Step::Crash),
        5 => (0..2 * TERM.0).prop_map(Step::Wait),
        4 => Just(Step::Investigate),
        6 => (0..3usize).prop_map(Step::Reconcile),
    ]
}

#[derive(Clone, Copy, Default)]
struct Worker {
    pid: u32,
    token: Option<Fence>,
    performed: bool,
}

struct Ended(Vec<u32>);

impl Processes for Ended {
    fn current(&self) -> Owner {
        Owner { pid: 0, birth: None }
    }

    fn has_ended(&self, owner: &Owner) -> bool {
        self.0.contains(&owner.pid)
    }
}

struct World {
    action: Action,
    now: Timestamp,
    workers: [Worker; WORKERS],
    ended: Ended,
    findings: Vec<(Fence, Outcome)>,
    fenced_off: Fence,
    effects: usize,
    grants: u64,
    reopenings: u64,
    settlements: usize,
}

impl World {
    fn new() -> Self {
        Self {
            action: Action::reserve(&intent("{}"), Timestamp::default()).expect("an action"),
            now: Timestamp::default(),
            workers: std::array::from_fn(|n| Worker { pid: n as u32, ..Worker::default() }),
            ended: Ended(Vec::new()),
            findings: Vec::new(),
            fenced_off: Fence(0),
            effects: 0,
            grants: 0,
            reopenings: 0,
            settlements: 0,
        }
    }

    fn apply(&mut self, step: Step) -> Result<(), Refusal> {
        let (action, now) = (&mut self.action, self.now);
        let token = |n: usize| self.workers[n].token.unwrap_or_default();
        match step {
            Step::Claim(n, tied) => {
                let pid = self.workers[n].pid;
                let process = tied.then_some(Owner { pid, birth: None });
                let claimant = Claimant { owner: format!("w{n}"), term: TERM, process };
                if let Ok(fence) = action.claim(&claimant, now)? {
                    self.grants += 1;
                    assert_eq!(fence, Fence(self.grants));
                    self.workers[n] = Worker { pid, token: Some(fence), performed: false };
                }
            }
            // A worker looks at no clock, so it may act long after its lease.
            Step::Perform(n) if token(n) > self.fenced_off && !self.workers[n].performed => {
                self.workers[n].performed = true;
                self.effects += 1;
            }
            Step::Renew(n) => action.renew(token(n), TERM, now)?,
            // Those without the latest token try too, whatever they did.
            Step::Settle(n) if self.workers[n].performed || token(n).0 != self.grants => {
                self.settlements += usize::from(action.settle(token(n), None, now)?);
            }
            Step::Doubt(n) => action.mark_unknown(token(n), "no answer", None, now)?,
            Step::Release(n) if !self.workers[n].performed && self.workers[n].token.is_some() => {
                action.release(Some(token(n)), "not needed", None, now)?;
                self.workers[n].token = None;
            }
            Step::Crash(n) => {
                self.ended.0.push(self.workers[n].pid);
                let pid = (WORKERS + self.ended.0.len()) as u32;
                self.workers[n] = Worker { pid, ..Worker::default() };
            }
            Step::Wait(span) => self.now = now + Millis(span),
            Step::Investigate => {
                self.fenced_off = action.fencing_counter;
                let found = if self.effects > 0 { Outcome::Accepted } else { Outcome::NotAccepted };
                self.findings.insert(0, (self.fenced_off, found));
            }
            Step::Reconcile(age) if age < self.findings.len() => {
                let (fence, outcome) = self.findings[age];
                action.reconcile(fence, outcome, "the statement".into(), now)?;
                match outcome {
                    Outcome::Accepted => self.settlements += 1,
                    Outcome::NotAccepted => self.reopenings += 1,
                }
            }
            Step::Perform(_) | Step::Settle(_) | Step::Release(_) | Step::Reconcile(_) => {}
        }
        Ok(())
    }

    fn take(&mut self, step: Step) {
        self.action.notice_crash(&self.ended, self.now);
        let before = self.action.clone();
        if self.apply(step).is_err() || matches!(before.state, State::Settled | State::Released) {
            assert_eq!(self.action, before, "a refusal or a finished action changes nothing");
        }
        let action = &self.action;
        assert!(self.settlements <= 1 && self.effects <= 1);
        assert!(self.grants <= self.reopenings + 1, "a second claim without reconciliation");
        assert!(action.events.starts_with(&before.events));
        assert_eq!(action.confirm(&intent("{}")), Ok(()));
        assert_eq!(action.authorization.state == Grant::Consumed, self.settlements == 1);
        match action.state {
            State::Settled => assert_eq!((self.effects, self.settlements), (1, 1)),
            State::Reserved | State::Released => assert_eq!(self.effects, 0),
            State::Claimed | State::Unknown => assert!(action.settlement.is_none()),
        }
        assert_eq!(&json::parse::<Action>(&json::render(action)).expect("a record"), action);
    }
}

proptest! {
    #[test]
    fn an_action_takes_effect_once(steps in prop::collection::vec(step(), 0..60)) {
        use Step::{Claim, Investigate, Perform, Reconcile, Settle, Wait};
        let mut world = World::new();
        steps.into_iter().for_each(|step| world.take(step));
        // Once the faults stop, the work gets done.
        for step in [Wait(TERM.0), Investigate, Reconcile(0), Claim(0, true), Perform(0), Settle(0)] {
            world.take(step);
        }
        prop_assert!(matches!(world.action.state, State::Settled | State::Released));
    }

    #[test]
    fn member_order_does_not_change_a_fingerprint(
        members in prop::collection::btree_map("[0-9a😀Ａ]{0,3}", any::<i64>(), 0..8),
    ) {
        let mut members: Vec<_> = members.iter().map(|(k, v)| format!("\"{k}\":{v}")).collect();
        let forward = intent(&format!("{{{}}}", members.join(","))).fingerprint();
        members.reverse();
        prop_assert_eq!(intent(&format!("{{{}}}", members.join(" , "))).fingerprint(), forward);
    }
}

#[test]
fn fingerprints_follow_javascript_at_its_edges() {
    for (request, canonical) in [
        ("9007199254740993", "9007199254740992"),
        ("18446744073709551615", "18446744073709552000"),
        (r#"{"4294967295":1,"+1":2,"4294967294":3}"#, r#"{"4294967294":3,"+1":2,"4294967295":1}"#),
    ] {
        let text = format!(r#"{{"authorizationScope":"s","request":{canonical}}}"#);
        assert_eq!(intent(request).fingerprint(), sha256(text), "{request}");
    }
}

#[test]
fn a_request_past_the_limit_is_refused() {
    let large = intent(&format!("\"{}\"", "x".repeat(MAX_REQUEST_BYTES)));
    assert_eq!(Action::reserve(&large, Timestamp::default()), Err(Refusal::TooLarge));
}
