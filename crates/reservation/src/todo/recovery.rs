//! Freeing the todos whose holders have gone silent.

use serde::Serialize;

use super::event::Happened;
use super::{Board, Event, Facts, Id, PacketState, Standing, Todo};

loopgate_core::words! {
    /// What recovery did with a todo whose lease is over.
    pub enum Outcome {
        /// Others may take it.
        Runnable = "runnable",
        /// Others may take it when its actions have ended.
        Blocked = "blocked",
        /// Nothing, because it waits for a person.
        Parked = "parked_not_recovered",
    }
}

/// What recovery found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recovery {
    /// How many leases were over.
    pub recovered: usize,
    /// Their todos, oldest first.
    pub results: Vec<Recovered>,
}

/// One todo whose lease was over.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recovered {
    /// The todo.
    pub todo_id: Id,
    /// What was done with it.
    pub outcome: Outcome,
    /// What blocks it.
    pub blocked_reasons: Vec<String>,
}

impl Board {
    /// Ends each expired claim, and with it any hand-off that its holder had offered.
    pub fn recover(&mut self, facts: Facts) -> Recovery {
        let (mut results, mut transitions) = (Vec::new(), Vec::new());
        let mut todos: Vec<_> = self.todos.values_mut().collect();
        todos.sort_by_key(|todo| todo.created_at);
        for todo in todos {
            let claim = todo.standing.claim().filter(|claim| claim.lease.is_expired(facts.now));
            let Some(lease) = claim.map(|claim| claim.lease.clone()) else { continue };
            let mut outcome = Outcome::Parked;
            if !todo.is_parked() {
                if let Some(offer) =
                    todo.standing.handoff().and_then(|id| self.handoffs.get_mut(id))
                {
                    offer.close(PacketState::Expired, facts.now);
                }
                outcome = todo.free(facts);
                let what = Happened::TodoOrphanRecovered { previous: (&lease).into(), outcome };
                transitions.push(todo.note(&what, facts.now));
            }
            let blocked_reasons = todo.blocked_reasons.clone();
            results.push(Recovered { todo_id: todo.id.clone(), outcome, blocked_reasons });
        }
        if !transitions.is_empty() {
            let batch = Event::new(&Happened::RecoveryBatch { transitions }, None, facts.now);
            self.log(batch, facts.now);
        }
        Recovery { recovered: results.len(), results }
    }
}

impl Todo {
    /// Drops an expired claim.
    pub(super) fn free(&mut self, facts: Facts) -> Outcome {
        self.blocked_reasons = self.unsafe_actions(facts).iter().map(ToString::to_string).collect();
        let (standing, outcome) = if self.blocked_reasons.is_empty() {
            (Standing::Runnable, Outcome::Runnable)
        } else {
            (Standing::Blocked, Outcome::Blocked)
        };
        self.standing = standing;
        outcome
    }
}
