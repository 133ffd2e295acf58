//! An item's lease: short, renewed while its executor is watched, and never past a fixed deadline.

use loopgate_core::lease::{Fence, Lease};
use loopgate_core::{Millis, Timestamp};

use crate::{ItemState, ItemStatus};

pub(crate) const LEASE: Millis = Millis::minutes(5);
const LONGEST_LEASE: Millis = Millis::minutes(30);
const FIRST_HEARTBEAT: Millis = Millis::minutes(4);
/// A controller that is one wait late may still vouch for its child.
const ONE_WAIT: Millis = Millis::seconds(60);

/// How an executor ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ending {
    /// Its exit code. None is a failure.
    pub exit_code: Option<i32>,
    /// Whether its time ran out.
    pub timed_out: bool,
    /// The signal that ended it.
    pub signal: Option<String>,
    /// Whether the host failed, and not the work.
    pub infra_failure: bool,
    /// The tokens that it reports.
    pub tokens_used: Option<u64>,
    /// Its last words.
    pub summary: Option<String>,
}

impl Ending {
    /// Whether it claims success.
    pub fn is_success(&self) -> bool {
        self.exit_code == Some(0) && !self.timed_out
    }
}

impl ItemState {
    pub(crate) fn issue(id: &str, now: Timestamp, runtime: Millis, allowance: Option<u64>) -> Self {
        let deadline = now + runtime;
        Self {
            action_item_id: id.to_owned(),
            issued_at: now,
            heartbeat_due_at: Some(deadline.min(now + FIRST_HEARTBEAT)),
            lease_expires_at: deadline.min(now + LEASE),
            absolute_expires_at: Some(deadline),
            token_allowance: allowance,
            token_reservation: allowance,
            ..Self::default()
        }
    }

    fn lease(&self) -> Lease<Option<&str>> {
        let expires_at = self.evidence_result_deadline_at.unwrap_or(self.lease_expires_at);
        Lease { owner: self.executor_id.as_deref(), fence: Fence::default(), expires_at }
    }

    fn renew(&mut self, now: Timestamp, term: Millis) {
        let end = now + term.min(LONGEST_LEASE);
        self.lease_expires_at = self.absolute_expires_at.map_or(end, |deadline| end.min(deadline));
        self.heartbeat_due_at = Some(now + Millis(self.lease_expires_at.since(now).0 / 2));
    }

    fn is_past_deadline(&self, now: Timestamp) -> bool {
        self.absolute_expires_at.is_some_and(|deadline| deadline <= now)
    }

    /// Claims or renews it, and tells whether `executor` is new to it.
    pub(crate) fn beat(
        &mut self,
        executor: &str,
        term: Millis,
        now: Timestamp,
    ) -> Result<bool, String> {
        let lease = self.lease();
        let is_new = lease.owner != Some(executor);
        if self.status.has_ended() {
            return Err(format!("it is already {}", self.status));
        }
        if self.is_past_deadline(now) {
            return Err("it is past its deadline".to_owned());
        }
        if let Some(owner) = lease.owner.filter(|_| is_new && !lease.is_expired(now)) {
            return Err(format!("{owner} holds it until {}", lease.expires_at));
        }
        if self.executor_id.is_none() {
            self.claimed_late_by_ms =
                self.heartbeat_due_at.map(|due| now.since(due)).filter(|late| late.0 > 0);
        }
        (self.status, self.undelivered) = (ItemStatus::Running, false);
        (self.executor_id, self.heartbeat_at) = (Some(executor.to_owned()), Some(now));
        self.renew(now, term);
        Ok(is_new)
    }

    /// A controller has looked in on it. Tells whether that has kept a claimed lease alive.
    pub(crate) fn watch(&mut self, has_evidence: bool, grace: Millis, now: Timestamp) -> bool {
        if self.status.has_ended() {
            return false;
        }
        if has_evidence {
            self.evidence_ready_at.get_or_insert(now);
            self.evidence_result_deadline_at.get_or_insert(now + grace);
        } else {
            (self.evidence_ready_at, self.evidence_result_deadline_at) = (None, None);
        }
        let is_within_reach =
            now.since(self.lease_expires_at) <= ONE_WAIT && !self.is_past_deadline(now);
        let is_kept = self.status == ItemStatus::Running && is_within_reach;
        if is_kept {
            self.controller_observed_at = Some(now);
            if self.lease_expires_at < now + LEASE {
                self.renew(now, LEASE);
            }
        }
        is_kept
    }

    /// Why it can no longer be waited for.
    pub fn overdue(&self, now: Timestamp) -> Option<&'static str> {
        let is_lapsed = self.lease().is_expired(now);
        Some(match (self.status, self.evidence_ready_at) {
            (status, _) if status.has_ended() => return None,
            (_, Some(_)) if is_lapsed => {
                "its evidence was ready, but no result was recorded in time"
            }
            (_, None) if self.is_past_deadline(now) => "it reached its deadline",
            (ItemStatus::Issued, None) if is_lapsed => "nobody claimed it",
            (_, None) if is_lapsed => "its lease lapsed",
            _ => return None,
        })
    }

    pub(crate) fn expire(&mut self, why: &str, now: Timestamp) {
        (self.status, self.completed_at) = (ItemStatus::Expired, Some(now));
        self.summary = Some(why.to_owned());
    }

    fn ending(&self) -> Ending {
        Ending {
            exit_code: self.exit_code,
            timed_out: self.timed_out == Some(true),
            signal: self.signal.clone(),
            infra_failure: self.infra_failure == Some(true),
            tokens_used: self.tokens_used,
            summary: self.summary.clone(),
        }
    }

    /// Whether `ending` is news. The very same result again is harmless, and is not.
    pub(crate) fn admit(
        &self,
        executor: &str,
        ending: &Ending,
        now: Timestamp,
    ) -> Result<bool, String> {
        let lease = self.lease();
        match (self.status, lease.owner) {
            (ItemStatus::Expired, _) => {
                Err(format!("it was released: {}", self.summary.as_deref().unwrap_or("it expired")))
            }
            (_, None) => Err("nobody has claimed it with `ospec loop heartbeat`".to_owned()),
            (_, Some(owner)) if owner != executor => Err(format!("it belongs to {owner}")),
            (status, _) if status.has_ended() && self.ending() == *ending => Ok(false),
            (status, _) if status.has_ended() => Err("it already has another result".to_owned()),
            _ if lease.is_expired(now)
                || (self.evidence_ready_at.is_none() && self.is_past_deadline(now)) =>
            {
                Err("its lease has lapsed; if its evidence is written, run `ospec loop poll` and try again".to_owned())
            }
            _ => Ok(true),
        }
    }

    pub(crate) fn end(&mut self, ending: Ending, now: Timestamp) {
        self.status = if ending.is_success() { ItemStatus::Completed } else { ItemStatus::Failed };
        let Ending { exit_code, timed_out, signal, infra_failure, tokens_used, summary } = ending;
        (self.exit_code, self.timed_out, self.signal) = (exit_code, Some(timed_out), signal);
        (self.infra_failure, self.tokens_used) = (infra_failure.then_some(true), tokens_used);
        (self.summary, self.completed_at) = (summary, Some(now));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn nothing_keeps_an_item_past_its_deadline(moves in prop::collection::vec((0..400_u64, any::<bool>()), 0..60)) {
            let (mut now, runtime) = (Timestamp::default(), Millis::minutes(20));
            let deadline = now + runtime;
            let mut item = ItemState::issue("item", now, runtime, None);
            for (seconds, is_heartbeat) in moves {
                now = now + Millis::seconds(seconds);
                if is_heartbeat {
                    let _ = item.beat("child", Millis::minutes(90), now);
                } else {
                    item.watch(false, LEASE, now);
                }
                prop_assert!(item.lease_expires_at <= deadline);
                prop_assert!(now < deadline || item.overdue(now).is_some());
                prop_assert!(now < deadline || item.admit("child", &Ending::default(), now).is_err());
            }
        }
    }
}
