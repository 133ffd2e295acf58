//! How a controller is told to start its subagents.

use std::{num::NonZeroU32, str::FromStr};

use loopgate_core::Timestamp;
use loopgate_core::json::{Opaque, Unknown};
use serde::{Deserialize, Serialize};

use crate::{Config, Target, read};

/// What a harness reports about itself, for one session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HarnessMetadata {
    target: String,
    controller_session_reported_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallelism: Option<ReportedParallelism>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_selection_control: Option<Opaque>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed_model_evidence: Option<Opaque>,
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReportedParallelism {
    supports_parallel: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    capacity: Option<NonZeroU32>,
    #[serde(flatten)]
    other: Unknown,
}

impl HarnessMetadata {
    pub(crate) fn belongs_to(&self, config: &Config) -> bool {
        self.target == config.target
            && config.session() == Some(self.controller_session_reported_at)
    }
}

impl FromStr for HarnessMetadata {
    type Err = String;

    fn from_str(json: &str) -> Result<Self, String> {
        read::parse(json.as_bytes())
    }
}

/// The one way to start subagents on a target, or why there is none.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeAdapter {
    version: &'static str,
    preference: &'static str,
    strict: bool,
    /// The harness.
    pub target: String,
    /// `<target>-harness-native`, unless it is blocked.
    pub selected_adapter_id: Option<String>,
    selected: Option<Candidate>,
    fallback_order: [String; 1],
    candidates: [Candidate; 1],
    /// Whether no subagent can be started.
    pub blocked: bool,
    warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    id: String,
    kind: &'static str,
    available: bool,
    verified: bool,
    supports_parallel: bool,
    reason: String,
    binary: (),
    workspace_owned: (),
    requires_controller_action: bool,
    command_templates: [(); 0],
    native_subagent: Option<NativeSubagent>,
    parallelism: Parallelism,
    model_selection: ModelSelection,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct NativeSubagent {
    target: String,
    primitive: &'static str,
    dispatch: String,
    wait: &'static str,
    result: &'static str,
    poll_interval_ms: u32,
    max_wait_ms: u32,
    idle_max_wait_ms: u32,
    heartbeat_before_due: bool,
    persist_results_incrementally: bool,
    retick_after_poll: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Parallelism {
    supports_parallel: bool,
    capacity: Option<NonZeroU32>,
    capacity_known: bool,
    source: &'static str,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ModelSelection {
    requested_model: Option<String>,
    configured_model: Option<String>,
    observed_model: Option<String>,
    configuration_source: &'static str,
    selection_control: Opaque,
    observation_evidence: Option<Opaque>,
}

impl RuntimeAdapter {
    /// Why it can be used or cannot, as a clause.
    pub fn reason(&self) -> &str {
        &self.candidates[0].reason
    }

    /// Whether subagents can run side by side.
    pub fn supports_parallel(&self) -> bool {
        self.candidates[0].supports_parallel
    }

    /// How many, if the harness said.
    pub fn capacity(&self) -> Option<u32> {
        self.candidates[0].parallelism.capacity.map(NonZeroU32::get)
    }
}

impl NativeSubagent {
    fn new(target: &str, primitive: &'static str) -> Self {
        Self {
            target: target.into(),
            primitive,
            dispatch: format!(
                "Start one new subagent for each action with {primitive}, and give it the action's \
                 prompt. Then run the action's heartbeatCommand with that subagent's id."
            ),
            wait: "Wait at most 60 seconds at a time, and leave the subagents running. Between \
                   waits run `ospec loop poll --json`, and tick when it says tickNow.",
            result: "As each subagent ends, run its action's resultCommand with the real exit \
                     code. Do not wait for the others first.",
            poll_interval_ms: 30_000,
            max_wait_ms: 60_000,
            idle_max_wait_ms: 600_000,
            heartbeat_before_due: true,
            persist_results_incrementally: true,
            retick_after_poll: true,
        }
    }
}

impl Parallelism {
    fn new(is_available: bool, metadata: Option<&HarnessMetadata>) -> Self {
        let (supports_parallel, capacity, source) =
            match metadata.and_then(|metadata| metadata.parallelism.as_ref()) {
                _ if !is_available => (false, None, "unavailable"),
                Some(reported) => (reported.supports_parallel, reported.capacity, "harness-report"),
                None => (true, None, "registered-contract"),
            };
        Self { supports_parallel, capacity, capacity_known: capacity.is_some(), source }
    }
}

impl ModelSelection {
    fn new(model: Option<String>, metadata: Option<&HarnessMetadata>) -> Self {
        let control = metadata.and_then(|metadata| metadata.model_selection_control.clone());
        let evidence = metadata.and_then(|metadata| metadata.observed_model_evidence.clone());
        Self {
            configuration_source: if model.is_some() { "profile" } else { "harness-default" },
            requested_model: model.clone(),
            configured_model: model,
            observed_model: Unknown::of(&evidence).get("model").ok().flatten(),
            selection_control: control.unwrap_or_else(|| "uncontrolled".into()),
            observation_evidence: evidence,
        }
    }
}

impl Config {
    /// The adapter of the loop's own target. `model` is the one that the project asks for.
    pub fn adapter(&self, now: Timestamp, model: Option<String>) -> RuntimeAdapter {
        let target = self.target.as_str();
        let primitive = target.parse().ok().and_then(Target::primitive);
        let obstacle = match primitive {
            Some(_) => self.session_obstacle(target, now),
            None => Some(format!("the target {target:?} has no native subagent capability")),
        };
        let available = obstacle.is_none();
        let metadata = self.native_harness_metadata.as_ref();
        let metadata = metadata.filter(|metadata| available && metadata.belongs_to(self));
        let parallelism = Parallelism::new(available, metadata);
        let ready = || format!("the {target} session can start native subagents");
        let candidate = Candidate {
            id: format!("{target}-harness-native"),
            kind: "native",
            available,
            verified: available,
            supports_parallel: parallelism.supports_parallel,
            reason: obstacle.clone().unwrap_or_else(ready),
            binary: (),
            workspace_owned: (),
            requires_controller_action: true,
            command_templates: [],
            native_subagent: primitive.map(|primitive| NativeSubagent::new(target, primitive)),
            parallelism,
            model_selection: ModelSelection::new(model, metadata),
        };
        RuntimeAdapter {
            version: "2.0",
            preference: "native",
            strict: true,
            target: target.into(),
            selected_adapter_id: available.then(|| candidate.id.clone()),
            selected: available.then(|| candidate.clone()),
            fallback_order: [candidate.id.clone()],
            candidates: [candidate],
            blocked: !available,
            warnings: obstacle.into_iter().collect(),
        }
    }

    fn session_obstacle(&self, target: &str, now: Timestamp) -> Option<String> {
        let Some(capability) = &self.capability else {
            return Some("no controller has reported its capability".into());
        };
        if capability.target != target {
            return Some(format!("the capability is for {}, not for {target}", capability.target));
        }
        capability.lack().or_else(|| match (capability.reported_at, capability.expires_at) {
            _ if capability.is_current(now) => None,
            (Some(from), _) if now < from => {
                Some(format!("the controller's capability is dated {from}, in the future"))
            }
            (Some(_), Some(to)) => Some(format!("the controller's capability expired at {to}")),
            (None, _) | (_, None) => Some("the controller's capability has no dates".into()),
        })
    }
}
