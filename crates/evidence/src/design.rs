//! The design contract: how a requirement is to be met, settled before any plan.

mod graph;
mod rules;
mod shape;
mod template;

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::{
    canonical,
    json::{self, JsonError, Unknown},
    sha256,
};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use self::shape::File;
pub use self::template::template;
use crate::member;

/// Where the designer writes the contract.
pub const PATH: &str = "design/contract.json";
/// Where the designer explains it.
pub const NARRATIVE: &str = "design/design.md";

const SCHEMA: &str = "taskplane.design/v1";
const LENS: &str = "solution-design";
const RELATIONS: &[&str] = &["provides", "consumes", "changes"];
const BOUNDARY_MODES: &[&str] = &["stop", "contract-only", "expand"];
const VISUAL_KINDS: &[&str] =
    &["dependency-graph", "sequence", "state-transition", "data-flow", "ui-flow"];

/// What a design is checked against.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The id of the loop's requirement.
    pub requirement: String,
    /// Its acceptance criteria.
    pub criteria: Vec<String>,
    /// The ids of the contracts that it names.
    pub required_contracts: Vec<String>,
    /// The fingerprint of the graph on which the design builds.
    pub graph_fingerprint: String,
    /// The nodes of that graph.
    pub known_nodes: BTreeSet<String>,
    /// The narrative and the visual, by path, where they exist.
    pub files: Vec<(String, Vec<u8>)>,
}

/// `from->to:kind`, by which plans and reviews name an edge.
pub fn edge_key(from: &str, to: &str, kind: &str) -> String {
    format!("{from}->{to}:{kind}")
}

/// How far the effects of a change must be followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DepthPolicy {
    /// Steps through modules.
    pub local_depth: u32,
    /// `stop`, `contract-only` or `expand`.
    pub boundary_mode: String,
    /// Steps through contracts.
    pub contract_depth: u32,
    /// Steps through requirements.
    pub requirement_depth: u32,
}

/// A contract as written, not yet checked. It serializes as the worker wrote it.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "File", description = "How a requirement is to be met.")]
pub struct Design {
    written: Unknown,
    file: File,
    visual: Option<String>,
}

impl Serialize for Design {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(output)
    }
}

impl Design {
    /// Reads any JSON object.
    pub fn parse(bytes: &[u8]) -> Result<Self, JsonError> {
        let written: Unknown = json::parse(bytes)?;
        let file: File = member::view(&written);
        let path = file.visualization.path.replace('\\', "/");
        let is_inside = path.starts_with("design/")
            && !path.contains(char::is_control)
            && path.split('/').all(|part| part != "..");
        let visual = (file.visualization.required.is_set() && is_inside).then_some(path);
        Ok(Self { written, file, visual })
    }

    /// The visual, if one is required and its path stays under `design/`.
    pub fn visual_path(&self) -> Option<&str> {
        self.visual.as_deref()
    }

    /// What the lens row must cite: a hash of the rest of the contract, the narrative and the visual.
    pub fn content_fingerprint(&self, files: &[(String, Vec<u8>)]) -> String {
        let mut body = self.written.clone();
        body.set("lens_evidence", &None::<()>);
        let paths = [NARRATIVE].into_iter().chain(self.visual_path()).filter(|path| *path != PATH);
        let run = run_of(paths.map(|path| (path, content(files, path).unwrap_or(b"\0MISSING\0"))));
        sha256([b"\0contract-body\0", canonical::ascii(&body).as_bytes(), &run].concat())
    }

    /// All that keeps this from being put up for approval.
    pub fn problems(&self, facts: &Facts) -> Vec<String> {
        rules::problems(self, facts)
    }

    /// The proposed modules, old and new.
    pub fn modules(&self) -> Vec<String> {
        self.file.graph.proposed_modules.iter().map(ToString::to_string).collect()
    }

    /// The ids of its contracts.
    pub fn contracts(&self) -> Vec<String> {
        self.file.contracts.iter().map(|row| row.id.to_string()).collect()
    }

    /// The [`edge_key`] of each proposed edge.
    pub fn edges(&self) -> Vec<String> {
        let rows = self.file.graph.proposed_edges.iter();
        rows.map(|row| edge_key(&row.from, &row.to, &row.kind)).collect()
    }

    /// The narrowest policy that a plan may have. A depth that is not given is 0.
    pub fn depth_policy(&self) -> DepthPolicy {
        let policy = &self.file.graph.depth_policy;
        DepthPolicy {
            local_depth: policy.local_depth.get().unwrap_or(0),
            boundary_mode: policy.boundary_mode.to_string(),
            contract_depth: policy.contract_depth.get().unwrap_or(0),
            requirement_depth: policy.requirement_depth.get().unwrap_or(0),
        }
    }

    /// Whether the designer ran a lens on their own work, which the approver should be told.
    pub fn is_self_attested(&self) -> bool {
        self.file.lens_evidence.iter().any(|row| row.self_attested.is_set())
    }
}

/// What an approval is bound to. `files` are the contract, the narrative and the visual, in any order.
pub fn approved_fingerprint(
    files: &[(String, Vec<u8>)],
    requirement_id: &str,
    requirement_hash: &str,
) -> String {
    let run = run_of(files.iter().map(|(path, content)| (path.as_str(), content.as_slice())));
    sha256(
        [run, format!("\0requirement\0{requirement_id}{requirement_hash}").into_bytes()].concat(),
    )
}

/// Whether `node` lies outside the code, where no scan can see it.
pub(crate) fn is_boundary(node: &str) -> bool {
    ["contract:", "resource:", "svc:", "ext:"].iter().any(|prefix| node.starts_with(prefix))
}

fn content<'a>(files: &'a [(String, Vec<u8>)], path: &str) -> Option<&'a [u8]> {
    files.iter().find(|(name, _)| name == path).map(|(_, content)| content.as_slice())
}

/// The bytes that stand for some files in a fingerprint.
fn run_of<'a>(files: impl Iterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let sorted: BTreeMap<_, _> = files.collect();
    let parts =
        sorted.into_iter().flat_map(|(path, content)| [b"\0path\0", path.as_bytes(), content]);
    parts.collect::<Vec<_>>().concat()
}
