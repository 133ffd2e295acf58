//! Edges that people and agents state, because no scan can see them.

use std::collections::BTreeSet;

use loopgate_core::words;
use loopgate_plane::{Audit, Plane};
use loopgate_store::{Result, Transaction};
use serde::Serialize;

use crate::edge::{Edge, requirement_node};
use crate::graph::{Graph, add_node};
use crate::stored::Event;

words! {
    /// How a requirement is tied to a module.
    pub enum LinkKind {
        /// A plan means to change the module for it.
        Planned = "planned",
        /// The module was changed for it.
        Realizes = "realizes",
    }
}

/// The modules to which a requirement was linked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Link {
    /// The requirement's node.
    pub requirement: String,
    /// How.
    pub kind: LinkKind,
    /// The modules.
    pub modules: BTreeSet<String>,
}

impl Graph {
    /// Records edges, each in place of any with the same ends and kind.
    pub fn record(
        transaction: &mut Transaction,
        plane: &Plane,
        edges: impl IntoIterator<Item = Edge>,
    ) -> Result<Vec<Edge>> {
        let edges = Vec::from_iter(edges);
        if edges.is_empty() {
            return Ok(edges);
        }
        Self::edit(transaction, plane, |graph| edges.iter().for_each(|edge| graph.add(edge)))?;
        for (src, dst, kind) in edges.iter().map(Edge::key) {
            transaction.audit(&Event::Recorded { src, dst, kind });
        }
        Ok(edges)
    }

    /// Links a requirement to the modules of `files`, which are paths or patterns.
    ///
    /// Its earlier links of that kind go, unless `keep` is set.
    pub fn link(
        transaction: &mut Transaction,
        plane: &Plane,
        requirement: &str,
        files: &[String],
        kind: LinkKind,
        keep: bool,
    ) -> Result<Link> {
        let link = Self::edit(transaction, plane, |graph| {
            if !keep {
                let node = requirement_node(requirement);
                graph.remove(|edge| edge.from == node && edge.kind == kind.as_str());
            }
            graph.add_link(requirement, files, kind)
        })?;
        transaction.audit(&Event::Linked(&link));
        Ok(link)
    }

    /// Like [`Self::link`] with `keep` for each requirement and its files, in one rewrite.
    pub fn link_all(
        transaction: &mut Transaction,
        plane: &Plane,
        requirements: &[(&str, Vec<String>)],
        kind: LinkKind,
    ) -> Result<()> {
        if requirements.is_empty() {
            return Ok(());
        }
        let links: Vec<Link> = Self::edit(transaction, plane, |graph| {
            requirements.iter().map(|(id, files)| graph.add_link(id, files, kind)).collect()
        })?;
        links.iter().for_each(|link| transaction.audit(&Event::Linked(link)));
        Ok(())
    }

    fn add_link(&mut self, requirement: &str, files: &[String], kind: LinkKind) -> Link {
        let requirement = requirement_node(requirement);
        let modules = self.meta.module_ids.of_patterns(files);
        for module in &modules {
            let edge = Edge::new(&requirement, module, kind.as_str());
            self.add(&Edge { source: "requirement".to_owned(), ..edge });
        }
        add_node(&mut self.modules, &requirement);
        Link { requirement, kind, modules }
    }

    fn add(&mut self, edge: &Edge) {
        self.remove(|old| old.key() == edge.key());
        self.recorded.push(edge.clone());
        self.edges.push(edge.clone());
    }

    fn remove(&mut self, is_gone: impl Fn(&Edge) -> bool) {
        self.recorded.retain(|edge| !is_gone(edge));
        self.edges.retain(|edge| !is_gone(edge));
    }
}
