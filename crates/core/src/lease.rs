//! Time-limited ownership, with fencing tokens that expose a stale owner.

use serde::{Deserialize, Serialize};

use crate::{Millis, Timestamp};

/// A token that rises with each grant, so that an earlier owner can be told from the present one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fence(pub u64);

/// A process, named by more than its pid, because pids are used again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    /// The process id.
    pub pid: u32,
    /// What makes the pid unambiguous. Other programs' lock files lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub birth: Option<Birth>,
}

/// Names the process and, if that is known, its machine.
impl std::fmt::Display for Owner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "process {}", self.pid)?;
        self.birth.as_ref().map_or(Ok(()), |birth| write!(f, " on {}", birth.host))
    }
}

/// Where and when a process started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Birth {
    /// The machine's host name.
    pub host: String,
    /// The kernel's id for the boot.
    pub boot: String,
    /// The pid namespace.
    pub namespace: u64,
    /// Clock ticks from the boot to the start of the process.
    pub ticks: u64,
}

/// Answers questions about processes, so that rules need not ask the system themselves.
pub trait Processes: Send + Sync {
    /// The calling process.
    fn current(&self) -> Owner;

    /// Whether `owner` is known to have ended. One that cannot be seen from here is not.
    fn has_ended(&self, owner: &Owner) -> bool;
}

/// Ownership until a deadline, which the owner moves while it works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lease<O = Owner> {
    /// Who holds it.
    pub owner: O,
    /// The token of this grant.
    pub fence: Fence,
    /// When others may take over.
    pub expires_at: Timestamp,
}

impl<O> Lease<O> {
    /// Grants the lease that follows the one with the token `last`.
    pub fn grant(owner: O, last: Fence, now: Timestamp, term: Millis) -> Self {
        Self { owner, fence: Fence(last.0.saturating_add(1)), expires_at: now + term }
    }

    /// Moves the deadline to `term` from now.
    pub fn renew(&mut self, now: Timestamp, term: Millis) {
        self.expires_at = now + term;
    }

    /// Whether the deadline has passed.
    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.expires_at <= now
    }
}

impl Lease {
    /// Whether it has expired or its process has ended.
    pub fn is_dead(&self, now: Timestamp, processes: &dyn Processes) -> bool {
        self.is_expired(now) || processes.has_ended(&self.owner)
    }
}
