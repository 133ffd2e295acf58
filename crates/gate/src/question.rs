//! A worker's question to a person, from being asked to being acted on.

use std::{fmt, str::FromStr};

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, RelPath, TaskId, Timestamp, sha256};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

const SECRET_WORDS: [&str; 14] = [
    "credential",
    "credentials",
    "key",
    "keys",
    "otp",
    "passcode",
    "passphrase",
    "password",
    "passwords",
    "pin",
    "secret",
    "secrets",
    "token",
    "tokens",
];
const SECRET_PHRASES: [&str; 11] = [
    "one-time",
    "one time",
    "verification code",
    "security code",
    "2fa",
    "apikey",
    "密码",
    "口令",
    "令牌",
    "密钥",
    "验证码",
];

/// Names a question, as `<task>:<checkpoint>`.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct GateId {
    /// The task that asks.
    pub task: TaskId,
    /// The checkpoint in which it does.
    pub checkpoint: Name,
}

impl fmt::Display for GateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.task, self.checkpoint)
    }
}

impl FromStr for GateId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(task, checkpoint): (&str, &str)| {
            Some(Self { task: task.parse().ok()?, checkpoint: checkpoint.parse().ok()? })
        };
        text.split_once(':').and_then(parse).ok_or("expected <task id>:<checkpoint id>")
    }
}

loopgate_core::words! {
    /// How far a question has come.
    pub enum GateStatus {
        /// It has no answer.
        Waiting = "waiting_for_human",
        /// It has one.
        Resolved = "resolved",
        /// A worker has been given the answer.
        Consumed = "consumed",
        /// A later checkpoint has acted on it.
        Satisfied = "satisfied",
        /// A newer request replaced its task.
        Superseded = "superseded",
        /// Its task no longer waits for it.
        Canceled = "canceled",
    }
}

loopgate_core::words! {
    /// What sort of answer a question got.
    pub enum InputKind {
        /// One that may be recorded.
        Attestation = "attestation",
        /// One that may not.
        Secret = "secret",
    }
}

/// An answer, in the form in which it may be recorded.
#[derive(Clone, Debug)]
pub enum Answer<'a> {
    /// Its text.
    Open(&'a str),
    /// The private file that holds it. Not even a digest is kept, since short codes can be guessed.
    Secret(RelPath),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Delivery {
    status: String,
    attempts: u32,
    idempotency_key: String,
    #[serde(flatten)]
    unknown: Unknown,
}

/// The file `human-input/gates/<task>.<checkpoint>.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    version: u32,
    /// Its id.
    pub gate_id: GateId,
    task_id: TaskId,
    checkpoint_id: Name,
    status: GateStatus,
    #[serde(default)]
    gate_kind: String,
    /// What is asked.
    #[serde(default)]
    pub blockers: Vec<Opaque>,
    notification_record: Option<Delivery>,
    /// What sort of answer it got.
    pub input_kind: Option<InputKind>,
    #[serde(default)]
    secret_received: bool,
    /// The answer, unless it is secret.
    pub response: Option<String>,
    response_sha256: Option<String>,
    response_ref: Option<RelPath>,
    #[serde(default)]
    secret_destroyed: bool,
    /// Members that no rule reads: where it was asked, and when each step came.
    #[serde(flatten)]
    pub notes: Unknown,
}

impl Question {
    /// A question that has yet to be sent.
    pub fn open(gate_id: GateId, asked: Vec<Opaque>, now: Timestamp) -> Self {
        let mut notes = Unknown::default();
        notes.set("created_at", &now);
        Self {
            version: 1,
            task_id: gate_id.task.clone(),
            checkpoint_id: gate_id.checkpoint.clone(),
            status: GateStatus::Waiting,
            gate_kind: "human_input".to_owned(),
            blockers: asked,
            notification_record: Some(Delivery {
                status: "pending".to_owned(),
                idempotency_key: gate_id.to_string(),
                ..Delivery::default()
            }),
            gate_id,
            input_kind: None,
            secret_received: false,
            response: None,
            response_sha256: None,
            response_ref: None,
            secret_destroyed: false,
            notes,
        }
    }

    /// How far it has come.
    pub fn status(&self) -> GateStatus {
        self.status
    }

    /// What is asked, a line for each point.
    pub fn text(&self) -> String {
        self.blockers.iter().map(Opaque::to_text).collect::<Vec<_>>().join("\n")
    }

    /// Whether its words call for a password, a token, a key or a one-time code.
    pub fn asks_for_secret(&self) -> bool {
        let text = self.text().to_lowercase();
        text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| SECRET_WORDS.contains(&word))
            || SECRET_PHRASES.iter().any(|phrase| text.contains(phrase))
    }

    /// Whether it still has to reach the person.
    pub fn is_owed(&self) -> bool {
        self.status == GateStatus::Waiting
            && self.notification_record.as_ref().is_some_and(|record| record.status != "sent")
    }

    /// Notes one try at sending it.
    pub fn record_send(&mut self, was_sent: bool) {
        let record = self.notification_record.get_or_insert_default();
        record.attempts = record.attempts.saturating_add(1);
        record.status = if was_sent { "sent" } else { "failed" }.to_owned();
    }

    fn step(&mut self, from: GateStatus, to: GateStatus, now: Timestamp) -> bool {
        let applies = self.status == from;
        if applies {
            self.status = to;
            self.notes.set(&format!("{to}_at"), &now);
        }
        applies
    }

    /// Takes the answer. Returns `false`, and changes nothing, unless it was waiting for one.
    pub fn resolve(&mut self, answer: Answer<'_>, now: Timestamp) -> bool {
        if !self.step(GateStatus::Waiting, GateStatus::Resolved, now) {
            return false;
        }
        match answer {
            Answer::Open(text) => {
                self.input_kind = Some(InputKind::Attestation);
                self.response = Some(text.trim().to_owned());
                self.response_sha256 = Some(sha256(text.trim()));
            }
            Answer::Secret(file) => {
                self.input_kind = Some(InputKind::Secret);
                self.secret_received = true;
                self.response_ref = Some(file);
            }
        }
        true
    }

    /// Hands the answer to a worker, if it has one that was not handed over yet.
    pub fn consume(&mut self, now: Timestamp) -> bool {
        self.step(GateStatus::Resolved, GateStatus::Consumed, now)
    }

    /// Notes that the checkpoint `by` has acted on the answer.
    pub fn satisfy(&mut self, by: &str, now: Timestamp) {
        if self.step(GateStatus::Consumed, GateStatus::Satisfied, now) {
            self.notes.set("satisfied_by_checkpoint_id", &by);
        }
    }

    /// Closes it because its task was canceled or superseded, so that no answer can revive that.
    pub fn close(&mut self, as_superseded: bool, now: Timestamp) {
        let end = if as_superseded { GateStatus::Superseded } else { GateStatus::Canceled };
        let _ =
            self.step(GateStatus::Waiting, end, now) || self.step(GateStatus::Resolved, end, now);
    }

    /// The file that holds a secret answer, while there is one.
    pub fn secret(&self) -> Option<&RelPath> {
        self.response_ref.as_ref().filter(|_| !self.secret_destroyed)
    }

    /// Notes that that file is gone.
    pub fn forget_secret(&mut self) {
        self.secret_destroyed = self.response_ref.is_some();
    }
}
