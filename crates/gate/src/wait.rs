//! A parked task, with its reminders, its escalations and its one resume.

use loopgate_core::json::Unknown;
use loopgate_core::{Millis, Name, Timestamp, sha256};
use serde::{Deserialize, Serialize};

loopgate_core::words! {
    /// What a task waits for.
    pub enum WaitKind {
        /// A person.
        HumanInput = "human_input",
        /// Something in the world.
        ExternalCondition = "external_condition",
    }
}

loopgate_core::words! {
    /// What a person is told about a wait.
    pub enum NoticeKind {
        /// That it goes on.
        Reminder = "reminder",
        /// That it has gone on for too long.
        Escalation = "escalation",
    }
}

/// When people hear of a wait. No limit here ever fails or wakes the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WaitPolicy {
    /// From when on it is escalated.
    pub timeout_ms: Millis,
    /// The time from any notice to the next reminder.
    pub reminder_interval_ms: Millis,
    /// The time from any notice to the next escalation.
    pub escalation_interval_ms: Millis,
    /// How many reminders there are.
    pub max_reminders: u32,
}

impl Default for WaitPolicy {
    fn default() -> Self {
        let day = Millis::minutes(24 * 60);
        Self {
            timeout_ms: day,
            reminder_interval_ms: Millis::minutes(60),
            escalation_interval_ms: day,
            max_reminders: 3,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Recovery {
    verification_required: bool,
    signal_sha256: Option<String>,
    verified_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct ExecutionBoundary {
    key: String,
    action_executed: bool,
    resumed_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// The member `parked` of a task file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parked {
    #[serde(default)]
    version: u32,
    /// The name of this wait.
    pub wait_id: Name,
    /// What it waits for.
    pub kind: WaitKind,
    #[serde(default)]
    state: String,
    /// The same in a person's words.
    #[serde(default)]
    pub reason: String,
    /// When it began.
    pub parked_at: Timestamp,
    #[serde(default)]
    policy: WaitPolicy,
    /// How many reminders were sent.
    #[serde(default)]
    pub reminder_count: u32,
    /// How many escalations were sent.
    #[serde(default)]
    pub escalation_count: u32,
    last_notification_at: Option<Timestamp>,
    #[serde(default)]
    recovery: Recovery,
    #[serde(default)]
    execution_boundary: ExecutionBoundary,
    /// What the task was allowed to do when it was parked. It is carried, and not interpreted.
    pub authorization: Option<Unknown>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// A notice that is owed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Due {
    /// Its kind.
    #[serde(rename = "type")]
    pub kind: NoticeKind,
    /// Its number among those of that kind, from 1.
    pub sequence: u32,
}

impl Parked {
    /// The member of a task file that holds it.
    pub const MEMBER: &str = "parked";

    /// A fresh wait. `execution_key` names the action that must not happen twice.
    pub fn new(
        wait_id: Name,
        kind: WaitKind,
        reason: String,
        policy: WaitPolicy,
        execution_key: Option<String>,
        now: Timestamp,
    ) -> Self {
        let state = match kind {
            WaitKind::HumanInput => "waiting_for_human",
            WaitKind::ExternalCondition => "external_condition_wait",
        };
        Self {
            version: 2,
            execution_boundary: ExecutionBoundary {
                key: execution_key.unwrap_or_else(|| wait_id.to_string()),
                ..Default::default()
            },
            wait_id,
            kind,
            state: state.to_owned(),
            reason,
            parked_at: now,
            policy,
            reminder_count: 0,
            escalation_count: 0,
            last_notification_at: None,
            recovery: Recovery { verification_required: true, ..Recovery::default() },
            authorization: None,
            unknown: Unknown::default(),
        }
    }

    fn is_timed_out(&self, now: Timestamp) -> bool {
        now >= self.parked_at + self.policy.timeout_ms
    }

    /// Where it stands, in a word.
    pub fn state(&self, now: Timestamp) -> &str {
        if self.escalation_count > 0 || self.is_timed_out(now) {
            "timed_out_or_escalated"
        } else {
            &self.state
        }
    }

    /// Whether the action behind it has already happened.
    pub fn is_action_executed(&self) -> bool {
        self.execution_boundary.action_executed
    }

    /// The digest of the signal that resumed it, if one has.
    pub fn signal(&self) -> Option<&str> {
        self.execution_boundary.resumed_at.and(self.recovery.signal_sha256.as_deref())
    }

    /// The notice that is owed now. It stays so until [`Self::record`] hears of it.
    pub fn due(&self, now: Timestamp) -> Option<Due> {
        let has_passed =
            |interval| self.last_notification_at.is_none_or(|last| now >= last + interval);
        if self.signal().is_some() {
            None
        } else if self.is_timed_out(now) && has_passed(self.policy.escalation_interval_ms) {
            Some(Due {
                kind: NoticeKind::Escalation,
                sequence: self.escalation_count.saturating_add(1),
            })
        } else {
            let is_owed = self.reminder_count < self.policy.max_reminders
                && has_passed(self.policy.reminder_interval_ms);
            is_owed.then(|| Due { kind: NoticeKind::Reminder, sequence: self.reminder_count + 1 })
        }
    }

    /// Notes that a notice was sent. Hearing of the same one again changes no count.
    pub fn record(&mut self, sent: Due, now: Timestamp) {
        let count = match sent.kind {
            NoticeKind::Reminder => &mut self.reminder_count,
            NoticeKind::Escalation => &mut self.escalation_count,
        };
        *count = sent.sequence.max(*count);
        self.last_notification_at = Some(now);
    }

    /// Ends the wait on a signal, of which only the digest is kept. Returns `false` if it had ended.
    pub fn resume(&mut self, signal: &str, now: Timestamp) -> bool {
        if self.signal().is_some() {
            return false;
        }
        self.state = "runnable".to_owned();
        self.recovery.signal_sha256 = Some(sha256(signal.trim()));
        self.recovery.verified_at = Some(now);
        self.execution_boundary.resumed_at = Some(now);
        true
    }
}
