//! Agents act on todos in any order, with stale tokens and late answers, against a model of who
//! holds what.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::lease::Fence;
use loopgate_core::{Millis, Timestamp, json};
use loopgate_reservation::todo::{
    Board, Claimed, Effect, Facts, Holder, Id, PacketState, Release, State,
};
use proptest::prelude::*;
use proptest::sample::select;

const AGENTS: &[&str] = &["ada", "bob", "cy"];
const TERM: Millis = Millis(100);

/// A number picks one of the grants or offers that were ever made, counting from the newest.
#[derive(Clone, Debug)]
enum Step {
    Claim(&'static str),
    Renew(usize),
    Release(usize, bool),
    Offer(usize, &'static str),
    Answer(usize, &'static str, bool),
    Recover,
    Wait(u64),
    Action(Effect),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (agent, pick) = (|| select(AGENTS), || 0..4usize);
    let step = prop_oneof![
        3 => agent().prop_map(Step::Claim),
        1 => pick().prop_map(Step::Renew),
        2 => (pick(), prop::bool::weighted(0.2)).prop_map(|(n, done)| Step::Release(n, done)),
        3 => (pick(), agent()).prop_map(|(n, to)| Step::Offer(n, to)),
        5 => (pick(), agent(), any::<bool>()).prop_map(|(n, by, yes)| Step::Answer(n, by, yes)),
        2 => Just(Step::Recover),
        2 => select(&[1, 50, 100][..]).prop_map(Step::Wait),
        1 => select(&[Effect::Known, Effect::InFlight, Effect::Unknown][..]).prop_map(Step::Action),
    ];
    prop::collection::vec(step, 0..60)
}

fn id(text: &str) -> Id {
    text.parse().expect("a valid id")
}

fn read<T: serde::de::DeserializeOwned>(text: &str) -> T {
    json::parse(text.as_bytes()).expect("a valid document")
}

/// `pay` performs an action, and `ship` waits for `pay`.
fn board() -> Board {
    let (mut board, now) = (Board::default(), Timestamp::default());
    for agent in AGENTS {
        let agent = format!(r#"{{"id": "{agent}", "authority_grants": ["*"]}}"#);
        board.register(read(&agent), now).expect("a valid agent");
    }
    let common = r#""title": "T", "acceptance_contract": {}, "evidence_requirements": ["log"]"#;
    for own in [
        r#""id": "pay", "idempotency_keys": ["charge"]"#,
        r#""id": "ship", "dependencies": ["pay"]"#,
        r#""id": "tidy", "team": "ops""#,
    ] {
        board.create(read(&format!("{{{own}, {common}}}")), now).expect("a valid todo");
    }
    board.take_events();
    board
}

#[derive(Clone)]
struct Hold {
    holder: Holder,
    until: Timestamp,
    /// The open hand-off, and its target.
    offer: Option<(Id, Id)>,
}

#[derive(Default)]
struct Model {
    holds: BTreeMap<Id, Hold>,
    completed: BTreeSet<Id>,
    grants: Vec<Holder>,
    offers: Vec<Id>,
    /// Whether the holder of `pay` vanished while its action was unfinished.
    is_orphaned: bool,
}

fn pick<T: Clone>(all: &[T], n: usize) -> Option<T> {
    all.iter().rev().cycle().nth(n).cloned()
}

impl Model {
    fn grant(&mut self, holder: Holder, now: Timestamp) {
        assert!(self.grants.iter().all(|earlier| earlier.token < holder.token), "tokens only rise");
        self.grants.push(holder.clone());
        self.holds.insert(holder.todo.clone(), Hold { holder, until: now + TERM, offer: None });
    }

    fn may_act(&self, holder: &Holder, now: Timestamp) -> bool {
        let hold = self.holds.get(&holder.todo);
        hold.is_some_and(|hold| hold.holder == *holder && now < hold.until && hold.offer.is_none())
    }

    fn hold(&mut self, todo: &Id) -> &mut Hold {
        self.holds.get_mut(todo).expect("the todo is held")
    }

    fn orphan(&mut self, todo: &Id, effect: Effect) {
        self.holds.remove(todo);
        self.is_orphaned |= *todo == id("pay") && effect != Effect::Known;
    }

    fn is_safe(&self, todo: &Id, effect: Effect, is_orphaned: bool) -> bool {
        match todo.as_str() {
            "pay" => effect == Effect::Known || (effect == Effect::InFlight && !is_orphaned),
            "ship" => self.completed.contains(&id("pay")),
            _ => true,
        }
    }

    /// Applies a step to both, and requires the rules to allow exactly what the model does.
    fn apply(
        &mut self,
        step: &Step,
        board: &mut Board,
        now: Timestamp,
        effect: Effect,
    ) -> Option<()> {
        let facts = Facts { now, effect: &|_| effect };
        match *step {
            Step::Claim(agent) => {
                let next = ["pay", "ship", "tidy"].map(id).into_iter().find(|todo| {
                    let is_free = !self.holds.contains_key(todo) && !self.completed.contains(todo);
                    is_free && self.is_safe(todo, effect, self.is_orphaned)
                });
                match board.claim(&id(agent), None, TERM, facts).expect("a known agent") {
                    Claimed::Granted(todo, token) => {
                        assert_eq!(next.as_ref(), Some(&todo.id));
                        self.is_orphaned &= todo.id != id("pay");
                        self.grant(Holder { todo: todo.id, agent: id(agent), token }, now);
                    }
                    Claimed::Nothing(_) => assert_eq!(next, None),
                }
            }
            Step::Renew(n) => {
                let holder = pick(&self.grants, n)?;
                let renewed = board.renew(&holder, TERM, now);
                assert_eq!(renewed.is_ok(), self.may_act(&holder, now));
                self.hold(&renewed.ok()?.id).until = now + TERM;
            }
            Step::Release(n, completed) => {
                let holder = pick(&self.grants, n)?;
                let released =
                    board.release(&holder, &Release { completed, ..Release::default() }, now);
                assert_eq!(released.is_ok(), self.may_act(&holder, now));
                self.holds.remove(&released.ok()?.id);
                self.completed.extend(completed.then_some(holder.todo));
            }
            Step::Offer(n, target) => {
                let holder = pick(&self.grants, n)?;
                let packet = board.hand_off(&holder, &id(target), None, facts);
                let may = self.may_act(&holder, now) && self.is_safe(&holder.todo, effect, false);
                assert_eq!(packet.is_ok(), may);
                let offer = packet.ok()?.id;
                self.hold(&holder.todo).offer = Some((offer.clone(), id(target)));
                self.offers.push(offer);
            }
            Step::Answer(n, agent, accepts) => {
                let (offer, agent) = (pick(&self.offers, n)?, id(agent));
                let answer = if accepts {
                    board.accept(&offer, &agent, TERM, facts)
                } else {
                    board.reject(&offer, &agent, None, facts)
                };
                let open = Some((offer, agent.clone()));
                let hold =
                    self.holds.values().find(|hold| hold.offer == open).cloned().filter(|hold| {
                        !accepts || self.is_safe(&hold.holder.todo, effect, hold.until <= now)
                    });
                assert_eq!(answer.is_ok(), hold.is_some());
                let (answer, hold) = (answer.ok()?, hold?);
                let todo = hold.holder.todo;
                match answer.packet.target_fencing_token {
                    Some(token) => self.grant(Holder { todo, agent, token }, now),
                    None if hold.until <= now => self.orphan(&todo, effect),
                    None => self.hold(&todo).offer = None,
                }
            }
            Step::Recover => {
                board.recover(facts);
                for (todo, _) in self.holds.clone().iter().filter(|(_, hold)| hold.until <= now) {
                    self.orphan(todo, effect);
                }
            }
            Step::Wait(_) | Step::Action(_) => {}
        }
        Some(())
    }

    fn compare(&self, board: &Board) {
        for todo in board.todos() {
            let lease = todo.standing.claim().map(|claim| &claim.lease);
            let hold = self.holds.get(&todo.id);
            assert_eq!(
                lease.map(|lease| (&lease.owner, lease.fence, lease.expires_at)),
                hold.map(|hold| (&hold.holder.agent, hold.holder.token, hold.until))
            );
            assert_eq!(
                todo.standing.state() == State::Completed,
                self.completed.contains(&todo.id)
            );
        }
        let pending = board.handoffs().filter(|packet| packet.state == PacketState::Pending);
        let open = self.holds.values().filter_map(|hold| Some(&hold.offer.as_ref()?.0));
        assert_eq!(BTreeSet::from_iter(pending.map(|packet| &packet.id)), open.collect());
        assert_eq!(board.handoffs().count(), self.offers.len(), "no hand-off is overwritten");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn a_todo_has_one_holder_and_tokens_only_rise(steps in steps()) {
        let (mut board, mut model) = (board(), Model::default());
        let (mut now, mut effect) = (Timestamp::default(), Effect::Known);
        let mut event_ids = BTreeSet::new();
        for step in &steps {
            match *step {
                Step::Wait(millis) => now = now + Millis(millis),
                Step::Action(next) => effect = next,
                _ => {}
            }
            let before = board.clone();
            model.apply(step, &mut board, now, effect);
            let events = board.take_events();
            prop_assert_eq!(events.is_empty(), board == before, "each change, and no other, is logged");
            for event in events {
                prop_assert!(event_ids.insert(event.members.get::<String>("event_id").unwrap()));
            }
            model.compare(&board);
        }
        prop_assert_eq!(read::<Board>(&json::line(&board)), board);
    }
}

#[test]
fn renewals_do_not_grow_a_todo_for_ever() {
    let (mut board, now) = (board(), Timestamp::default());
    board.claim(&id("ada"), None, TERM, Facts { now, effect: &|_| Effect::Known }).unwrap();
    let holder = Holder { todo: id("pay"), agent: id("ada"), token: Fence(1) };
    for beat in 0..150 {
        board.renew(&holder, TERM, now + Millis(beat)).unwrap();
    }
    assert_eq!(board.todo(&holder.todo).unwrap().ownership_events.len(), 100);
    assert_eq!(board.take_events().len(), 151);
}
