//! Agents and todos as people write them, and the defaults that complete them.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::Timestamp;
use loopgate_core::json::{Opaque, Unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agent, Cost, Id, Number, Parked, Refusal, Risk, Standing, Text, Todo};

/// Members that only the rules may set. A draft that was copied from a record has them.
const OURS: &[&str] = &[
    "version",
    "state",
    "blocked_reasons",
    "claim",
    "handoff_id",
    "ownership_events",
    "created_at",
    "registered_at",
    "updated_at",
];

fn without_ours(mut members: Unknown) -> Unknown {
    OURS.iter().for_each(|name| members.set(name, &()));
    members
}

/// An agent that is about to be registered.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(expecting = "an agent object")]
pub struct NewAgent {
    /// Its id.
    id: Option<Id>,
    /// The same as `id`, which wins.
    agent_id: Option<Id>,
    /// What it can do.
    capabilities: Option<BTreeSet<Text>>,
    /// The authority classes that it may act in; `*` stands for all.
    #[serde(alias = "authorityGrants")]
    authority_grants: Option<BTreeSet<Text>>,
    /// The most that one todo may cost it, by quota.
    #[serde(alias = "quotaGrants")]
    quota_grants: Option<BTreeMap<String, Number>>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl NewAgent {
    pub(super) fn into_agent(self, now: Timestamp) -> Result<Agent, Refusal> {
        Ok(Agent {
            id: self.id.or(self.agent_id).ok_or(Refusal::Invalid("an agent needs an `id`"))?,
            capabilities: self.capabilities.unwrap_or_default(),
            authority_grants: self.authority_grants.unwrap_or_default(),
            quota_grants: self.quota_grants.unwrap_or_default(),
            registered_at: now,
            updated_at: Some(now),
            unknown: without_ours(self.unknown),
        })
    }
}

/// A todo that is about to be created. Its members are those of a [`Todo`], or their camelCase.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a todo object")]
#[schemars(description = "A todo that is about to be created.")]
pub struct NewTodo {
    /// Its id.
    id: Id,
    /// What is to be done.
    title: Text,
    /// The project that it belongs to.
    #[serde(default, alias = "projectId")]
    project_id: Opaque,
    /// The todos that must be completed first.
    dependencies: Option<BTreeSet<Text>>,
    /// Higher goes first.
    priority: Option<Number>,
    /// How much harm it could do.
    risk: Option<Risk>,
    /// The grant that its holder needs. By default `local`.
    #[serde(alias = "authorityClass")]
    authority_class: Option<Text>,
    /// What its holder must be able to do.
    #[serde(alias = "requiredCapabilities")]
    required_capabilities: Option<BTreeSet<Text>>,
    /// When it counts as done. This is carried, and not checked.
    #[serde(alias = "acceptanceContract")]
    #[schemars(with = "Unknown")]
    acceptance_contract: Opaque,
    /// What its holder must hand in.
    #[serde(alias = "evidenceRequirements")]
    #[schemars(length(min = 1))]
    evidence_requirements: BTreeSet<Text>,
    /// The same as `cost_envelope.quota`, over which it wins.
    quota: Option<String>,
    /// The same as `cost_envelope.amount`, over which it wins.
    cost: Option<Number>,
    /// What it costs.
    #[serde(alias = "costEnvelope")]
    cost_envelope: Option<NewCost>,
    /// The human gate that it waits at.
    parked: Option<Parked>,
    /// Who allowed it.
    #[serde(default)]
    authorization: Opaque,
    /// The keys of the actions that it performs.
    #[serde(alias = "idempotencyKeys")]
    idempotency_keys: Option<BTreeSet<Text>>,
    /// The todos that it came from.
    lineage: Option<Opaque>,
    /// What its holder needs to know.
    context: Option<Opaque>,
    /// What has been handed in so far.
    evidence: Option<Vec<Opaque>>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(expecting = "an object with `quota` and `amount`")]
struct NewCost {
    /// The quota that it is measured against.
    quota: Option<String>,
    /// How much.
    amount: Option<Number>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Serialize)]
struct Lineage<'a> {
    root_todo_id: &'a Id,
    parent_todo_id: Option<Id>,
}

impl NewTodo {
    pub(super) fn into_todo(self, now: Timestamp) -> Result<Todo, Refusal> {
        let envelope = self.cost_envelope.unwrap_or_default();
        let cost = Cost {
            quota: self.quota.or(envelope.quota).unwrap_or_else(|| "default".into()),
            amount: self.cost.or(envelope.amount).unwrap_or_default(),
            unknown: envelope.unknown,
        };
        let dependencies = self.dependencies.unwrap_or_default();
        let rules = [
            (cost.amount.get() < 0.0, "the cost of a todo cannot be negative"),
            (self.evidence_requirements.is_empty(), "`evidence_requirements` needs an entry"),
            (dependencies.contains(&self.id.clone().into()), "a todo cannot wait for itself"),
            (
                !self.acceptance_contract.compact().starts_with(['{', '[']),
                "`acceptance_contract` must be an object",
            ),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(is_broken, _)| *is_broken) {
            return Err(Refusal::Invalid(rule));
        }
        let first_of_its_line = Lineage { root_todo_id: &self.id, parent_todo_id: None };
        Ok(Todo {
            version: 2,
            lineage: self.lineage.unwrap_or_else(|| Unknown::of(&first_of_its_line).into()),
            id: self.id,
            title: self.title,
            project_id: self.project_id,
            dependencies,
            priority: self.priority.unwrap_or_default(),
            risk: self.risk.unwrap_or(Risk::Low),
            authority_class: self.authority_class.unwrap_or_else(|| Text::literal("local")),
            required_capabilities: self.required_capabilities.unwrap_or_default(),
            acceptance_contract: self.acceptance_contract,
            evidence_requirements: self.evidence_requirements,
            cost_envelope: cost,
            standing: Standing::Runnable,
            blocked_reasons: Vec::new(),
            parked: self.parked,
            authorization: self.authorization,
            idempotency_keys: self.idempotency_keys.unwrap_or_default(),
            context: self.context.unwrap_or_else(|| Unknown::default().into()),
            evidence: self.evidence.unwrap_or_default(),
            created_at: now,
            updated_at: now,
            ownership_events: Vec::new(),
            unknown: without_ours(self.unknown),
        })
    }
}
