//! The transitions. Each checks all that it needs before it changes anything.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::lease::{Fence, Lease, Owner, Processes};
use loopgate_core::{Millis, Timestamp, words};

use super::{Action, Claim, Event, Grant, Outcome, Reconciliation, Release, Settlement, State};

/// Why a transition is not allowed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// A text that has to say something does not.
    #[error("the {0} must not be blank")]
    Blank(&'static str),
    /// The request is past [`super::MAX_REQUEST_BYTES`].
    #[error("the request is larger than the limit of 1 MiB")]
    TooLarge,
    /// The key was reserved for something else.
    #[error("its key is already bound to another {0}")]
    Bound(&'static str),
    /// The token is missing, or is not that of the latest claim.
    #[error("the fencing token is not that of its latest claim")]
    StaleFence,
    /// Nobody knows whether it happened.
    #[error("its outcome is unknown, and has to be reconciled first")]
    NeedsReconciliation,
    /// Its worker may still report.
    #[error("it is claimed until {0}")]
    Held(Timestamp),
    /// The transition does not start from this state.
    #[error("it is {0}, so it cannot be {1}")]
    WrongState(State, &'static str),
}

words! {
    /// Why a claim was not granted, which is an ordinary answer among racing workers.
    pub enum Denial {
        /// Another worker has it.
        LeaseActive = "lease_active",
        /// An earlier worker may have performed it.
        ReconcileRequired = "reconcile_required",
        /// It has happened.
        Settled = "settled",
        /// It was given up.
        Released = "released",
    }
}

/// A worker that asks for a claim.
#[derive(Clone, Debug)]
pub struct Claimant {
    /// Its name.
    pub owner: String,
    /// How long the claim lasts unless it is renewed.
    pub term: Millis,
    /// The process whose end also ends the claim.
    pub process: Option<Owner>,
}

pub(super) fn require(name: &'static str, text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() { Err(Refusal::Blank(name)) } else { Ok(()) }
}

impl Action {
    /// Grants the one leave to perform it. Finding an expired claim makes the outcome unknown, so
    /// the record may change even when the claim is denied.
    pub fn claim(
        &mut self,
        claimant: &Claimant,
        now: Timestamp,
    ) -> Result<Result<Fence, Denial>, Refusal> {
        require("owner", &claimant.owner)?;
        self.expire(now);
        Ok(match self.state {
            State::Reserved => Ok(self.grant(claimant, now)),
            State::Claimed => Err(Denial::LeaseActive),
            State::Unknown => Err(Denial::ReconcileRequired),
            State::Settled => Err(Denial::Settled),
            State::Released => Err(Denial::Released),
        })
    }

    /// Extends a claim to `term` from now. It may be overdue, if nobody has acted on that yet.
    pub fn renew(&mut self, fence: Fence, term: Millis, now: Timestamp) -> Result<(), Refusal> {
        self.held_by(Some(fence), "renewed")?.lease_expires_at = now + term;
        self.updated_at = now;
        Ok(())
    }

    /// Records that it happened, and tells whether that is news.
    pub fn settle(
        &mut self,
        fence: Fence,
        evidence: Option<Opaque>,
        now: Timestamp,
    ) -> Result<bool, Refusal> {
        if self.state == State::Settled {
            return Ok(false);
        }
        self.held_by(Some(fence), "settled")?;
        self.consume(Some(fence), evidence, now);
        self.reconciliation = None;
        self.enter(State::Settled, "settled", now).fencing_token = Some(fence);
        Ok(true)
    }

    /// Gives it up for good, and tells whether that is news. A claimed one takes its token.
    pub fn release(
        &mut self,
        fence: Option<Fence>,
        reason: &str,
        evidence: Option<Opaque>,
        now: Timestamp,
    ) -> Result<bool, Refusal> {
        match self.state {
            State::Released => return Ok(false),
            State::Reserved => {}
            State::Claimed | State::Unknown | State::Settled => {
                self.held_by(fence, "released")?;
            }
        }
        require("reason", reason)?;
        self.authorization.state = Grant::Released;
        self.authorization.released_at = Some(now);
        let other = Unknown::default();
        self.release = Some(Release { reason: reason.into(), evidence, released_at: now, other });
        self.enter(State::Released, "released", now);
        Ok(true)
    }

    /// Records that the holder of a claim cannot tell whether it happened.
    pub fn mark_unknown(
        &mut self,
        fence: Fence,
        reason: &str,
        evidence: Option<Opaque>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.held_by(Some(fence), "marked unknown")?;
        self.doubt(reason, evidence, now);
        Ok(())
    }

    /// Whether it is claimed, under a lease that has time left.
    pub fn is_in_flight(&self, now: Timestamp) -> bool {
        self.state == State::Claimed && self.live_until(now).is_some()
    }

    /// Whether it is claimed by a process that has ended.
    pub fn has_crashed(&self, processes: &dyn Processes) -> bool {
        let process = self.claim.as_ref().and_then(|claim| claim.process.as_ref());
        self.state == State::Claimed && process.is_some_and(|it| processes.has_ended(it))
    }

    /// Makes the outcome unknown if the claim's process has ended, and tells whether it has.
    pub fn notice_crash(&mut self, processes: &dyn Processes, now: Timestamp) -> bool {
        let crashed = self.has_crashed(processes);
        if crashed {
            self.doubt("owner_ended", None, now);
        }
        crashed
    }

    /// Records what became of the claim `fence`, whose outcome is unknown or whose lease is over.
    ///
    /// The token keeps a finding about one attempt from being applied to a later one.
    pub fn reconcile(
        &mut self,
        fence: Fence,
        outcome: Outcome,
        evidence: Opaque,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        require("evidence", &evidence.to_text())?;
        match (self.state, self.live_until(now)) {
            (State::Claimed, Some(until)) => return Err(Refusal::Held(until)),
            (State::Claimed, None) | (State::Unknown, _) => {}
            (State::Reserved | State::Settled | State::Released, _) => {
                return Err(Refusal::WrongState(self.state, "reconciled"));
            }
        }
        if fence != self.fencing_counter {
            return Err(Refusal::StaleFence);
        }
        self.expire(now);
        self.reconciliation = Some(Reconciliation {
            outcome: Some(outcome),
            evidence: Some(evidence.clone()),
            reconciled_at: Some(now),
            ..Reconciliation::default()
        });
        match outcome {
            Outcome::Accepted => {
                self.consume(None, Some(evidence), now);
                self.enter(State::Settled, "reconciled_accepted", now);
            }
            Outcome::NotAccepted => {
                self.claim = None;
                self.enter(State::Reserved, "reconciled_not_accepted", now).evidence =
                    Some(evidence);
            }
        }
        Ok(())
    }

    fn live_until(&self, now: Timestamp) -> Option<Timestamp> {
        let lease = self.claim.as_ref()?.lease();
        (!lease.is_expired(now)).then_some(lease.expires_at)
    }

    fn expire(&mut self, now: Timestamp) {
        if self.state == State::Claimed && self.live_until(now).is_none() {
            self.doubt("stale_lease", None, now);
        }
    }

    fn held_by(&mut self, fence: Option<Fence>, verb: &'static str) -> Result<&mut Claim, Refusal> {
        match self.state {
            State::Claimed => (self.claim.as_mut())
                .filter(|claim| Some(claim.fencing_token) == fence)
                .ok_or(Refusal::StaleFence),
            State::Unknown => Err(Refusal::NeedsReconciliation),
            State::Reserved | State::Settled | State::Released => {
                Err(Refusal::WrongState(self.state, verb))
            }
        }
    }

    fn grant(&mut self, claimant: &Claimant, now: Timestamp) -> Fence {
        let Lease { owner, fence, expires_at } =
            Lease::grant(claimant.owner.clone(), self.fencing_counter, now, claimant.term);
        self.fencing_counter = fence;
        self.claim = Some(Claim {
            owner,
            fencing_token: fence,
            claimed_at: now,
            lease_expires_at: expires_at,
            process: claimant.process.clone(),
            other: Unknown::default(),
        });
        self.enter(State::Claimed, "claimed", now).fencing_token = Some(fence);
        fence
    }

    fn doubt(&mut self, reason: &str, evidence: Option<Opaque>, now: Timestamp) {
        self.reconciliation = Some(Reconciliation {
            required: true,
            reason: Some(reason.into()),
            marked_at: Some(now),
            evidence,
            ..Reconciliation::default()
        });
        self.enter(State::Unknown, "outcome_unknown", now).reason = Some(reason.into());
    }

    fn consume(&mut self, fence: Option<Fence>, evidence: Option<Opaque>, now: Timestamp) {
        self.authorization.state = Grant::Consumed;
        self.authorization.consumed_at = Some(now);
        self.settlement = Some(Settlement {
            status: "succeeded".into(),
            evidence,
            settled_at: now,
            fencing_token: fence,
            reconciled: fence.is_none(),
            other: Unknown::default(),
        });
    }

    pub(super) fn enter(&mut self, state: State, event: &str, now: Timestamp) -> &mut Event {
        self.state = state;
        self.updated_at = now;
        self.events.push_mut(Event {
            kind: event.into(),
            fencing_token: None,
            reason: None,
            evidence: None,
            at: now,
            other: Unknown::default(),
        })
    }
}
