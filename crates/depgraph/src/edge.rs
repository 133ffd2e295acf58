//! Edges, and the kinds of node that they join.

pub(crate) use loopgate_core::json::or_default;
use loopgate_core::{json::Unknown, words};
use serde::{Deserialize, Serialize};

words! {
    /// How sure it is that an edge exists.
    #[derive(Default)]
    pub enum Confidence {
        /// It was seen in the source, or declared.
        High = "high",
        /// It is likely.
        #[default]
        Medium = "medium",
        /// It is a guess.
        Low = "low",
    }
}

words! {
    pub(crate) enum NodeKind {
        Module = "module",
        Requirement = "requirement",
        Contract = "contract",
        Resource = "resource",
        Service = "infra",
        External = "external",
    }
}

impl NodeKind {
    pub(crate) fn of(node: &str) -> Self {
        match node.split_once(':').map(|(prefix, _)| prefix) {
            Some("req") => Self::Requirement,
            Some("contract") => Self::Contract,
            Some("resource") => Self::Resource,
            Some("svc") => Self::Service,
            Some("ext") => Self::External,
            _ => Self::Module,
        }
    }

    pub(crate) fn is_contract(self) -> bool {
        matches!(self, Self::Contract | Self::Resource)
    }

    pub(crate) fn is_boundary(self) -> bool {
        !matches!(self, Self::Module | Self::Requirement)
    }
}

/// The node of a requirement, given by its id or already as a node.
pub fn requirement_node(id: &str) -> String {
    format!("req:{}", id.strip_prefix("req:").unwrap_or(id))
}

/// The node of a contract, given by its name or already as a contract or resource node.
pub fn contract_node(name: &str) -> String {
    if NodeKind::of(name).is_contract() { name.to_owned() } else { format!("contract:{name}") }
}

/// One node's dependence on another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// The node that depends.
    pub from: String,
    /// The node on which it depends.
    pub to: String,
    /// How, such as `imports`, `runtime` or `consumes`.
    pub kind: String,
    /// Why it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether someone stated it, so that a scan cannot find it again.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "std::ops::Not::not")]
    pub recorded: bool,
    /// `scanner`, `recorded` or `requirement`.
    #[serde(default, deserialize_with = "or_default")]
    pub source: String,
    /// How sure it is.
    #[serde(default, deserialize_with = "or_default")]
    pub confidence: Confidence,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

impl Edge {
    /// An edge to record, with high confidence and no note.
    pub fn new(from: impl Into<String>, to: impl Into<String>, kind: impl Into<String>) -> Self {
        let edge = Self::found_by("recorded", (from.into(), to.into(), kind.into()));
        Self { note: Some(String::new()), recorded: true, ..edge }
    }

    /// The same edge with a note.
    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    /// The same edge with another confidence.
    pub fn with_confidence(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    pub(crate) fn found_by(source: &str, (from, to, kind): (String, String, String)) -> Self {
        let (source, confidence, other) = (source.to_owned(), Confidence::High, Unknown::default());
        Self { from, to, kind, note: None, recorded: false, source, confidence, other }
    }

    /// What tells it from every other edge: `from`, `to` and `kind`.
    pub fn key(&self) -> (&str, &str, &str) {
        (&self.from, &self.to, &self.kind)
    }
}
