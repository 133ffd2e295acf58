//! What people ask of `tp stage`, as they write it.

use std::collections::BTreeMap;

use loopgate_core::json::{self, Opaque, Unknown};
use loopgate_core::{Name, words};
use serde::{Deserialize, de::DeserializeOwned};
use serde_with::{DefaultOnNull, serde_as};

use crate::Reference;
use crate::authority::Authority;
use crate::error::{Problems, Result, refused};
use crate::handoff::Handoff;
use crate::seal::{fingerprint, schema};
use crate::stage::{Design, Outcome, Requirement, State};

/// The largest request.
pub const MAX_REQUEST_BYTES: u64 = 1 << 20;

words! {
    /// An operation that writes.
    pub enum Verb {
        /// Starts a first stage, or the successor of finished ones.
        Start = "start",
        /// Starts the successor of a closed or discarded stage.
        Reuse = "reuse",
        /// Makes a fresh execution tree for an active stage.
        Resume = "resume",
        /// Ends a stage.
        Terminalize = "terminalize",
        /// Ends a stage and starts its successor.
        TerminalizeAndStart = "terminalize-and-start",
        /// Closes a stage and starts its children.
        Split = "split",
    }
}

impl Verb {
    /// The request keys that it takes, besides those of every verb.
    fn keys(self) -> Vec<&'static str> {
        let head = ["stage_id", "expected_head_fingerprint"];
        let launch = ["foreground", "declared_scope"];
        let start = ["stage", "expected_predecessor_fingerprints"];
        let close = ["actor", "terminalized_at", "reason"];
        let end = [
            "outcome",
            "handoff_manifest",
            "reason_code",
            "completed_deliverables",
            "completion_evidence",
        ];
        match self {
            Self::Start => [&start[..], &launch].concat(),
            Self::Reuse => [&start[..], &launch, &["actor", "reason"]].concat(),
            Self::Resume => [&head[..], &launch, &["attempt_id"]].concat(),
            Self::Terminalize => [&head[..], &close, &end].concat(),
            Self::TerminalizeAndStart => {
                [&head[..], &close, &end, &launch, &["predecessor_stage_id", "successor_stage"]]
                    .concat()
            }
            Self::Split => [&head[..], &close, &["child_specs"]].concat(),
        }
    }
}

/// An artifact of the run, a file of the workspace, or the loop's state in a stage.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected an artifact reference, a path, or an object with loop_of")]
pub(crate) enum Given {
    File(String),
    Stored(Reference),
    LoopOf { loop_of: Name },
}

/// A stage as it is asked for. What follows from the rest may be left out.
#[serde_as]
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Draft {
    schema: Option<String>,
    pub(crate) run_id: Option<Name>,
    pub(crate) stage_id: Option<Name>,
    pub(crate) requirement: Option<Requirement>,
    pub(crate) design: Option<Design>,
    pub(crate) stage_kind: Option<String>,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) parent_stage_ids: Vec<Name>,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) predecessor_stage_ids: Vec<Name>,
    pub(crate) input_manifest_ref: Option<Reference>,
    execution_root_id: Option<String>,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) deliverables: Vec<String>,
    pub(crate) selected_artifacts: Option<Vec<Given>>,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) budget: Unknown,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) dependencies: Vec<String>,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) contracts: Vec<String>,
    pub(crate) authority: Option<Authority>,
    state: Option<State>,
    outcome: Option<Outcome>,
    default_consumable: Option<bool>,
    terminal: Option<Unknown>,
    pub(crate) created_at: Option<String>,
    aggregate_revision: Option<u64>,
    #[serde(rename = "fingerprint")]
    _fingerprint: Option<String>,
}

impl Draft {
    /// Refuses a stage that claims to be anything but a new one of `run`.
    pub(crate) fn check(&self, run: &Name, id: &Name) -> Result<()> {
        let mut problems = Problems::default();
        problems.note(check_schema(self.schema.as_deref(), "stage"));
        problems.unless(
            self.run_id.as_ref().is_none_or(|own| own == run),
            "the stage names another run",
        );
        let root = format!("execution-{id}");
        let has_own_root = self.execution_root_id.as_ref().is_none_or(|given| *given == root);
        problems.unless(has_own_root, format!("execution_root_id must be {root}"));
        let is_new = self.state != Some(State::Terminal)
            && self.outcome.is_none()
            && self.terminal.is_none()
            && self.default_consumable != Some(false)
            && self.aggregate_revision.is_none_or(|revision| revision == 1);
        problems.unless(is_new, "a stage must start active, at revision 1");
        problems.or_refuse()
    }
}

/// The keys of all the writing verbs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Request {
    schema: Option<String>,
    pub(crate) operation_id: String,
    pub(crate) expected_revision: u64,
    pub(crate) authority: Authority,
    pub(crate) run_id: Option<Name>,
    #[serde(alias = "predecessor_stage_id")]
    pub(crate) stage_id: Option<Name>,
    pub(crate) expected_head_fingerprint: Option<String>,
    #[serde(alias = "successor_stage")]
    pub(crate) stage: Option<Draft>,
    pub(crate) expected_predecessor_fingerprints: Option<BTreeMap<Name, String>>,
    pub(crate) foreground: Option<bool>,
    pub(crate) declared_scope: Opaque,
    pub(crate) attempt_id: Option<Name>,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) handoff_manifest: Option<Handoff>,
    pub(crate) actor: Option<String>,
    pub(crate) terminalized_at: Option<String>,
    pub(crate) reason_code: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) completed_deliverables: Option<Vec<String>>,
    pub(crate) completion_evidence: Option<Vec<Given>>,
    pub(crate) child_specs: Option<Vec<Draft>>,
}

impl Request {
    /// The request, and its fingerprint. The revision is no part of that, so a retry may update it.
    pub(crate) fn read(verb: Verb, bytes: &[u8]) -> Result<(Self, String)> {
        const NEEDED: [&str; 3] = ["operation_id", "expected_revision", "authority"];
        let mut members: Unknown = parse(bytes)?;
        let mut problems = Problems::default();
        let known = [&verb.keys()[..], &NEEDED, &["schema", "run_id"]].concat();
        for name in members.names() {
            problems.unless(known.contains(&name), format!("{verb} takes no {name:?}"));
        }
        for name in NEEDED {
            problems
                .unless(members.names().any(|given| given == name), format!("{verb} needs {name}"));
        }
        for name in ["stage", "successor_stage", "handoff_manifest"] {
            let Ok(Some(object)) = members.get::<Unknown>(name) else { continue };
            let (given, own) =
                (object.get::<String>("fingerprint").ok().flatten(), fingerprint(&object));
            problems.unless(
                given.is_none_or(|given| given == own),
                format!("the fingerprint of {name} is {own}; give that, or none"),
            );
        }
        problems.or_refuse()?;
        let request: Self = parse(bytes)?;
        let mut problems = Problems::default();
        problems.note(check_schema(request.schema.as_deref(), "stage-command"));
        problems.note(check_operation_id(&request.operation_id));
        problems.unless(!request.authority.actor.trim().is_empty(), "authority needs an actor");
        problems.or_refuse()?;
        members.set("expected_revision", &());
        members.set("command", &verb);
        Ok((request, fingerprint(&members)))
    }

    pub(crate) fn actor(&self) -> &str {
        self.actor
            .as_deref()
            .filter(|actor| !actor.trim().is_empty())
            .unwrap_or(&self.authority.actor)
    }
}

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    if bytes.len() as u64 > MAX_REQUEST_BYTES {
        return Err(refused("the request is over the limit of 1 MiB"));
    }
    let unusable = |error| refused(format!("cannot use the request: {error}"));
    // A list would be read as the members in their order.
    json::parse::<Unknown>(bytes).and_then(|_| json::parse(bytes)).map_err(unusable)
}

pub(crate) fn check_schema(given: Option<&str>, name: &str) -> Result<()> {
    match given.filter(|given| *given != schema(name)) {
        Some(other) => Err(refused(format!("the schema must be {}, not {other:?}", schema(name)))),
        None => Ok(()),
    }
}

pub(crate) fn check_operation_id(id: &str) -> Result<()> {
    if id.trim().is_empty() || id.len() > 200 || id.starts_with("tp:") {
        return Err(refused("an operation id has 1 to 200 bytes, and does not begin with `tp:`"));
    }
    Ok(())
}
