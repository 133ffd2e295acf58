//! Reads and writes `graph.json`.

use std::collections::HashMap;
use std::sync::Arc;

use loopgate_core::json::{self, JsonError};
use loopgate_core::{Digest, RelPath, Timestamp};
use loopgate_plane::{Audit, Plane};
use loopgate_store::{Result, StoreError, Transaction, View};
use serde::Serialize;

use crate::graph::Graph;
use crate::reading::{INDEX_NAME, Index};

/// What a scan hands to [`Graph::save`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Unsaved {
    /// The index, if the scan changed it.
    pub(crate) index: Option<Arc<Index>>,
    /// The digest of a stored file that says the same as the scan.
    pub(crate) same_as: Option<Digest>,
}

#[derive(Serialize)]
#[serde(tag = "event")]
pub(crate) enum Event<'a> {
    #[serde(rename = "graph_scan")]
    Scanned { modules: usize, edges: usize, files: usize },
    #[serde(rename = "graph_edge_recorded")]
    Recorded { src: &'a str, dst: &'a str, kind: &'a str },
    #[serde(rename = "graph_req_link")]
    Linked(&'a crate::Link),
}

impl Graph {
    /// Where the project's graph is stored.
    pub fn path(plane: &Plane) -> Result<RelPath> {
        Ok(plane.knowledge()?.json("graph"))
    }

    /// The stored graph, which is empty if there is none.
    pub fn load(view: &View, plane: &Plane) -> Result<Self> {
        Self::parse(view.bytes(&Self::path(plane)?)?.as_deref(), plane)
    }

    pub(crate) fn parse(bytes: Option<&[u8]>, plane: &Plane) -> Result<Self> {
        let Some(bytes) = bytes else { return Ok(Self::default()) };
        let path = plane.absolute(&Self::path(plane)?).into_string();
        let mut graph: Self = json::parse(bytes).map_err(|cause| {
            let advice = "repair or restore it, since a scan cannot find its recorded edges again";
            StoreError::Damaged { path, cause: JsonError::Shape(format!("{cause}; {advice}")) }
        })?;
        for edge in &mut graph.recorded {
            edge.recorded = true;
            if edge.source.is_empty() {
                edge.source = "recorded".to_owned();
            }
        }
        Ok(graph)
    }

    /// Stores a scan, with the recorded edges as they are now. An unchanged graph is only traced.
    pub fn save(mut self, transaction: &mut Transaction, plane: &Plane) -> Result<Self> {
        let Unsaved { index, same_as } = std::mem::take(&mut self.unsaved);
        if let Some(index) = index {
            transaction.put_index(INDEX_NAME, Vec::new(), &*index);
        }
        let bytes = transaction.bytes(&Self::path(plane)?)?;
        if same_as.is_none() || same_as != bytes.as_ref().map(Digest::of) {
            let stored = Self::parse(bytes.as_deref(), plane)?;
            if !self.succeed(&stored, transaction.now()) {
                transaction.put(Self::path(plane)?, &self);
            }
        }
        let (modules, edges, files) = (self.modules.len(), self.edges.len(), self.files.len());
        transaction.audit(&Event::Scanned { modules, edges, files });
        Ok(self)
    }

    /// Takes from `stored` all that a scan cannot know, and tells whether the two then agree.
    pub(crate) fn succeed(&mut self, stored: &Self, now: Timestamp) -> bool {
        self.edges.retain(|edge| edge.source == "scanner" && !edge.recorded);
        let scanned = stored.edges.iter().filter(|edge| !edge.recorded);
        let scanned: HashMap<_, _> = scanned.map(|edge| (edge.key(), &edge.other)).collect();
        for edge in &mut self.edges {
            let other = scanned.get(&edge.key()).map(|other| (*other).clone());
            edge.other = other.unwrap_or_default();
        }
        self.recorded.clone_from(&stored.recorded);
        self.edges.extend_from_slice(&stored.recorded);
        self.modules.retain(|_, node| node.files > 0);
        self.settle();
        for (id, node) in &mut self.modules {
            node.other = stored.modules.get(id).map(|old| old.other.clone()).unwrap_or_default();
        }
        for (path, file) in &mut self.files {
            let Some(old) = stored.files.get(path) else { continue };
            file.other.clone_from(&old.other);
            if old.hash == file.hash {
                // A file that was only touched is no reason to write.
                (file.size, file.mtime) = (old.size, old.mtime);
            }
        }
        self.other.clone_from(&stored.other);
        self.meta.other.clone_from(&stored.meta.other);
        self.meta.scanned_at = stored.meta.scanned_at;
        self.meta.updated_at = stored.meta.updated_at;
        let is_same = stored.is_scanned()
            && (&self.meta, &self.modules) == (&stored.meta, &stored.modules)
            && (&self.edges, &self.files) == (&stored.edges, &stored.files);
        if !is_same {
            self.meta.scanned_at = Some(seconds(now));
            self.meta.updated_at = Some(seconds(now));
        }
        is_same
    }

    /// Changes the stored graph without a scan.
    pub(crate) fn edit<T>(
        transaction: &mut Transaction,
        plane: &Plane,
        change: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let mut graph = Self::load(transaction, plane)?;
        let result = change(&mut graph);
        graph.settle();
        graph.meta.updated_at = Some(seconds(transaction.now()));
        transaction.ensure(Self::path(plane)?, &graph)?;
        Ok(result)
    }
}

fn seconds(time: Timestamp) -> i64 {
    time.as_millis() / 1000
}
