//! What a requirement puts into the graph.

use loopgate_depgraph::{Confidence, Edge, Graph, LinkKind, requirement_node};
use loopgate_knowledge::Requirement;
use loopgate_plane::Plane;
use loopgate_store::{Result, Transaction};

pub(crate) fn edge(requirement: &Requirement, to: String, kind: &str) -> Edge {
    Edge::new(requirement_node(&requirement.id), to, kind).with_confidence(Confidence::High)
}

/// Records the requirements that `requirement` depends on, and the contracts that it names.
pub fn link_relations(transaction: &mut Transaction, plane: &Plane, requirement: &Requirement) -> Result<()> {
    let needs = requirement.depends_on.iter().map(|id| edge(requirement, requirement_node(id), "depends"));
    let names = requirement.contracts.iter().map(|it| edge(requirement, it.id.clone(), &it.relation));
    let edges: Vec<_> = needs.chain(names).collect();
    if edges.is_empty() { Ok(()) } else { Graph::record(transaction, plane, edges).map(drop) }
}

/// Records the modules in which `requirement` is expected to be met.
pub fn link_files(transaction: &mut Transaction, plane: &Plane, requirement: &Requirement) -> Result<()> {
    let Requirement { id, context_files, .. } = requirement;
    if context_files.is_empty() {
        return Ok(());
    }
    Graph::link(transaction, plane, id, context_files, LinkKind::Planned, false).map(drop)
}
