//! What is kept about an action, in the shape of its file.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::lease::{Fence, Lease, Owner};
use loopgate_core::{Timestamp, words};
use serde::{Deserialize, Serialize};

use super::Key;

words! {
    /// What sort of effect an action has.
    pub enum Kind {
        /// A call that costs money.
        PaidApi = "paid_api",
        /// A notice to a person.
        Notification = "notification",
        /// A rollout.
        Deployment = "deployment",
        /// Starting or stopping a service.
        ProcessControl = "process_control",
        /// Making something public.
        Publication = "publication",
        /// A message to an outsider.
        ExternalMessage = "external_message",
        /// Any other change that needs approval.
        GatedMutation = "gated_mutation",
    }
}

words! {
    /// Where an action stood when it was last written.
    pub enum State {
        /// It has not happened, and may be claimed.
        Reserved = "reserved",
        /// A worker was allowed to perform it.
        Claimed = "claimed",
        /// It may or may not have happened.
        Unknown = "unknown",
        /// It happened.
        Settled = "settled",
        /// It was given up for good.
        Released = "released",
    }
}

words! {
    /// What became of the permission for an action.
    pub enum Grant {
        /// It is still to be used.
        Reserved = "reserved",
        /// It was used.
        Consumed = "consumed",
        /// It was handed back.
        Released = "released",
    }
}

words! {
    /// What the other side says about an action whose outcome was unknown.
    pub enum Outcome {
        /// It happened.
        Accepted = "accepted",
        /// It did not.
        NotAccepted = "not_accepted",
    }
}

/// One action, with its history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    /// The version of this format.
    pub version: u32,
    /// Its name.
    pub idempotency_key: Key,
    /// Its sort.
    pub kind: Kind,
    /// Where it stands.
    pub state: State,
    /// Binds the key to the request and the scope.
    pub request_fingerprint: String,
    /// What is to be done.
    #[serde(default)]
    pub request: Opaque,
    /// When it was reserved.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// The last token that was given out.
    pub fencing_counter: Fence,
    /// The latest claim, unless that was found to have had no effect.
    pub claim: Option<Claim>,
    /// The permission for it.
    pub authorization: Authorization,
    /// How it succeeded.
    pub settlement: Option<Settlement>,
    /// Why it was given up.
    pub release: Option<Release>,
    /// The latest doubt about its outcome, or the answer to that.
    pub reconciliation: Option<Reconciliation>,
    /// Every transition, oldest first.
    pub events: Vec<Event>,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}

/// A worker's leave to perform an action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The worker.
    pub owner: String,
    /// What it must show to settle or release.
    pub fencing_token: Fence,
    /// When it was granted.
    pub claimed_at: Timestamp,
    /// When the outcome becomes unknown.
    pub lease_expires_at: Timestamp,
    /// The process with which the claim ends, if it is tied to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process: Option<Owner>,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}

impl Claim {
    /// The lease that it stands for.
    pub fn lease(&self) -> Lease<&str> {
        Lease { owner: &self.owner, fence: self.fencing_token, expires_at: self.lease_expires_at }
    }
}

/// The permission under which an action is performed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Authorization {
    /// Who or what allowed it.
    pub scope: String,
    /// What became of it.
    pub state: Grant,
    /// When it was set aside.
    pub reserved_at: Timestamp,
    /// When it was used.
    pub consumed_at: Option<Timestamp>,
    /// When it was handed back.
    pub released_at: Option<Timestamp>,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}

/// The record that an action happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    /// Always `succeeded`.
    pub status: String,
    /// What shows it.
    pub evidence: Option<Opaque>,
    /// When it was recorded.
    pub settled_at: Timestamp,
    /// The claim that settled it, unless a reconciliation did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fencing_token: Option<Fence>,
    /// Whether a reconciliation settled it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reconciled: bool,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}

/// The record that an action was given up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// Why.
    pub reason: String,
    /// What supports that.
    pub evidence: Option<Opaque>,
    /// When.
    pub released_at: Timestamp,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}

/// A doubt about an outcome, or the answer to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reconciliation {
    /// Whether the answer is still missing.
    pub required: bool,
    /// Why the outcome is in doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Since when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marked_at: Option<Timestamp>,
    /// The answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// What the worker saw, or what the answer rests on.
    pub evidence: Option<Opaque>,
    /// When the answer was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reconciled_at: Option<Timestamp>,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}

/// One transition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// What happened. Other programs may add words of their own.
    #[serde(rename = "type")]
    pub kind: String,
    /// The claim concerned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fencing_token: Option<Fence>,
    /// Why an outcome became unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What a reconciliation rested on, kept here since the next one replaces it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Opaque>,
    /// When.
    pub at: Timestamp,
    /// Members that other programs added.
    #[serde(flatten)]
    pub other: Unknown,
}
