//! The graph, in the shape of `graph.json`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use loopgate_core::{canonical, json::Unknown, sha256};
use loopgate_scope::Patterns;
use serde::{Deserialize, Serialize};

use crate::edge::{Edge, NodeKind, or_default};
use crate::naming::Names;
use crate::stored::Unsaved;

const SCHEMA: u32 = 2;

/// Modules, what they depend on, and the files from which that was read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Graph {
    #[serde(deserialize_with = "or_default")]
    pub(crate) modules: BTreeMap<String, Node>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) edges: Vec<Edge>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) files: BTreeMap<String, File>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) recorded: Vec<Edge>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) meta: Meta,
    #[serde(flatten)]
    pub(crate) other: Unknown,
    #[serde(skip)]
    pub(crate) unsaved: Unsaved,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    #[serde(deserialize_with = "or_default")]
    pub(crate) kind: String,
    #[serde(deserialize_with = "or_default")]
    pub(crate) files: usize,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct File {
    #[serde(deserialize_with = "or_default")]
    pub(crate) hash: String,
    #[serde(deserialize_with = "or_default")]
    pub(crate) imports: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) refs: Vec<String>,
    pub(crate) size: Option<u64>,
    pub(crate) mtime: Option<i64>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) artifact: bool,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

/// Which state of the graph this is, and what its scan left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// See [`Graph::fingerprint`].
    #[serde(deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub content_fingerprint: String,
    /// See [`Graph::scanned_head`].
    pub scanned_head: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schema: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scanned_at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) updated_at: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) source_counts: BTreeMap<String, usize>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Names::is_empty")]
    pub(crate) module_ids: Names,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scanners: Option<Unknown>,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

impl Graph {
    /// A digest of every file and edge, which is empty if nothing was ever scanned or recorded.
    pub fn fingerprint(&self) -> &str {
        &self.meta.content_fingerprint
    }

    /// The commit that was checked out during the scan.
    pub fn scanned_head(&self) -> Option<&str> {
        self.meta.scanned_head.as_deref()
    }

    /// Whether it comes from a scan, and not only from recorded edges.
    pub(crate) fn is_scanned(&self) -> bool {
        self.meta.scanned_at.is_some()
    }

    /// Whether it has this module, contract, requirement or other node.
    pub fn has_node(&self, id: &str) -> bool {
        self.modules.contains_key(id)
    }

    /// Every node, sorted.
    pub fn module_ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.modules.keys().map(String::as_str)
    }

    /// Every edge, as `from`, `to` and `kind`.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = (&str, &str, &str)> {
        self.edges.iter().map(Edge::key)
    }

    /// Whether it has this edge, scanned or recorded.
    pub fn has_edge(&self, from: &str, to: &str, kind: &str) -> bool {
        self.edges().any(|edge| edge == (from, to, kind))
    }

    /// How many files were scanned.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// The module to which a file belongs, whether or not it exists.
    pub(crate) fn module_of(&self, path: &str) -> String {
        self.meta.module_ids.of_typed_path(path)
    }

    /// For each pattern, the module of what comes before its first `*`, whether or not it exists.
    pub fn modules_of_scope(&self, scope: &Patterns) -> BTreeSet<String> {
        self.meta.module_ids.of_patterns(scope.as_slice())
    }

    /// Drops repeated edges, gives each end a node, and takes the fingerprint.
    pub(crate) fn settle(&mut self) {
        #[derive(Serialize)]
        struct Material<'a> {
            edges: Vec<[&'a str; 5]>,
            files: BTreeMap<&'a String, &'a String>,
        }
        let mut seen = HashSet::new();
        let is_first: Vec<_> = self.edges.iter().map(|edge| seen.insert(edge.key())).collect();
        let mut is_first = is_first.into_iter();
        self.edges.retain(|_| is_first.next() == Some(true));
        self.meta.source_counts.clear();
        let mut edges = Vec::new();
        for Edge { from, to, kind, source, confidence, .. } in &self.edges {
            add_node(&mut self.modules, from);
            add_node(&mut self.modules, to);
            *self.meta.source_counts.entry(source.clone()).or_default() += 1;
            edges.push([from, to, kind, source, confidence.as_str()]);
        }
        edges.sort_unstable();
        let files = self.files.iter().map(|(path, file)| (path, &file.hash)).collect();
        self.meta.content_fingerprint = sha256(canonical::ascii(&Material { edges, files }));
        self.meta.schema = Some(SCHEMA);
    }
}

pub(crate) fn add_node<'a>(nodes: &'a mut BTreeMap<String, Node>, id: &str) -> &'a mut Node {
    let new = || Node { kind: NodeKind::of(id).to_string(), ..Node::default() };
    nodes.entry(id.to_owned()).or_insert_with(new)
}
