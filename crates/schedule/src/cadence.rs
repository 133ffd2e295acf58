//! When a queue is next due. Nothing here reads a file, a clock or a random number.

use loopgate_core::{Millis, Timestamp};
use loopgate_queue::{Folder, Status};
use loopgate_runner::TickStatus;
use loopgate_runner::cadence::Policy;

loopgate_core::words! {
    /// The kinds of ending that the cadence tells apart.
    pub enum Group {
        /// A task is done.
        Success = "success",
        /// There was no task.
        Idle = "idle",
        /// A task needs a person.
        HumanGate = "human_gate",
        /// A task fell short, or its worker was cut off.
        Failure = "failure",
        /// Another runner holds the queue.
        Locked = "locked",
        /// Nothing that calls for a change of pace.
        Neutral = "unknown",
    }
}

impl From<TickStatus> for Group {
    fn from(status: TickStatus) -> Self {
        match status {
            TickStatus::Empty => Self::Idle,
            TickStatus::Locked => Self::Locked,
            TickStatus::Ran(
                Status::NeedsHumanInput
                | Status::ReadyForHumanReview
                | Status::NeedsReview
                | Status::Blocked
                | Status::BlockedPreflight,
            ) => Self::HumanGate,
            // The task is queued again, but a rate limit only gets worse when pressed.
            TickStatus::Ran(Status::RuntimeInterrupted) => Self::Failure,
            TickStatus::Ran(status) => match status.folder() {
                Folder::Done => Self::Success,
                Folder::Waiting => Self::HumanGate,
                Folder::Failed => Self::Failure,
                Folder::Inbox | Folder::Active | Folder::Canceled => Self::Neutral,
            },
        }
    }
}

loopgate_core::words! {
    /// A rule that shaped an interval.
    pub enum Reason {
        /// A task is done, and more are queued.
        Speedup = "queued_work_after_success_speedup",
        /// There was no task.
        IdleBackoff = "empty_queue_idle_backoff",
        /// A task needs a person.
        HumanGateBackoff = "human_gate_backoff",
        /// A task fell short.
        FailureBackoff = "failure_backoff",
        /// Another runner holds the queue.
        LockedHold = "queue_locked_hold_interval",
        /// Work is queued, so an earlier back-off is dropped.
        KeepWarm = "queued_work_keep_warm",
        /// Nothing calls for a change.
        Steady = "steady_interval",
        /// A task is still being run.
        BusyGuard = "active_or_locked_queue_guard",
        /// The run took longer than the interval would have been.
        Headroom = "long_run_headroom",
        /// The stored interval has not yet passed.
        NotDue = "not_due",
    }
}

/// What the cadence needs to know of a tick.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// How it ended.
    pub group: Group,
    /// Whether tasks are left in the inbox.
    pub has_backlog: bool,
    /// Whether a runner is still at work.
    pub is_busy: bool,
    /// How long its task ran, if it ran one.
    pub run_length: Option<Millis>,
}

/// An interval, and the time at which it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cadence {
    /// The interval.
    pub interval: Millis,
    /// When the queue is next due.
    pub next_run_at: Timestamp,
}

impl Cadence {
    /// This cadence while it has time left at `now`, or `None` once the queue is due.
    ///
    /// Neither a clock that was set back nor a bound that was lowered leaves more than `policy.max`.
    pub fn pending(self, policy: &Policy, now: Timestamp) -> Option<Self> {
        (now < self.next_run_at).then(|| Self {
            interval: self.interval.clamp(policy.min, policy.max),
            next_run_at: self.next_run_at.min(now + policy.max),
        })
    }

    /// The cadence that follows a tick which began at `now`. Any random `seed` places the jitter.
    pub fn after(
        previous: Option<Millis>,
        facts: Facts,
        policy: &Policy,
        now: Timestamp,
        seed: u64,
    ) -> (Self, Vec<Reason>) {
        let (mut interval, reason) = paced(previous.unwrap_or(policy.initial), facts, policy);
        let mut reasons = vec![reason];
        if facts.is_busy {
            interval = interval.max(policy.initial);
            reasons.push(Reason::BusyGuard);
        }
        let headroom = facts.run_length.map(|length| policy.long_run_headroom_factor.scale(length));
        if let Some(headroom) = headroom.filter(|headroom| *headroom > interval) {
            interval = headroom;
            reasons.push(Reason::Headroom);
        }
        let interval = jittered(interval, policy.jitter, seed).clamp(policy.min, policy.max);
        (Self { interval, next_run_at: now + interval }, reasons)
    }
}

fn paced(interval: Millis, facts: Facts, policy: &Policy) -> (Millis, Reason) {
    match (facts.group, facts.has_backlog) {
        (Group::Success, true) => (policy.speedup_factor.scale(interval), Reason::Speedup),
        (Group::Idle, _) => (policy.idle_backoff_factor.scale(interval), Reason::IdleBackoff),
        (Group::HumanGate, _) => {
            (policy.human_gate_backoff_factor.scale(interval), Reason::HumanGateBackoff)
        }
        (Group::Failure, _) => (policy.backoff_factor.scale(interval), Reason::FailureBackoff),
        (Group::Locked, _) => (interval, Reason::LockedHold),
        (Group::Neutral, true) => (interval.min(policy.initial), Reason::KeepWarm),
        (Group::Success | Group::Neutral, false) => (interval, Reason::Steady),
    }
}

fn jittered(interval: Millis, jitter: Millis, seed: u64) -> Millis {
    let choices = jitter.0.saturating_mul(2).saturating_add(1);
    Millis(interval.0.saturating_add(seed % choices).saturating_sub(jitter.0))
}
