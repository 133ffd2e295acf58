//! What a design must say about modules, contracts and the edges between them.

use std::collections::BTreeSet;

use super::{
    BOUNDARY_MODES, Facts, RELATIONS, is_boundary,
    shape::{File, Policy},
};
use crate::{
    member::Text,
    problems::{Problems, quoted},
};

const MAX_LOCAL_DEPTH: u32 = 10;

pub(super) fn check(file: &File, facts: &Facts, problems: &mut Problems) {
    let graph = &file.graph;
    problems.exactly(
        "graph.baseline_fingerprint",
        &graph.baseline_fingerprint,
        &facts.graph_fingerprint,
    );
    let proposed = graph.proposed_modules.iter().collect();
    modules(file, &proposed, problems);
    contracts(file, facts, problems);
    edges(file, facts, &proposed, problems);
    policy(&graph.depth_policy, problems);
    for (place, checks) in [("graph.dor", &graph.dor), ("graph.dod", &graph.dod)] {
        problems.some(place, checks, "{check, evidence}");
        problems
            .complete(place, checks, |row| [("check", &row.check), ("evidence", &row.evidence)]);
    }
}

fn modules(file: &File, proposed: &BTreeSet<&Text>, problems: &mut Problems) {
    problems.optional("modules.existing", &file.modules.existing);
    problems.optional("modules.new", &file.modules.new);
    let declared: BTreeSet<_> =
        file.modules.existing.iter().chain(file.modules.new.iter()).collect();
    if declared.is_empty() {
        problems.add("name at least one module in the lists `modules.existing` and `modules.new`");
    }
    problems.some("graph.proposed_modules", &file.graph.proposed_modules, "module");
    for module in declared.difference(proposed) {
        problems.add(format!(
            "add {} to `graph.proposed_modules`, since `modules` names it",
            quoted(module)
        ));
    }
}

fn contracts(file: &File, facts: &Facts, problems: &mut Problems) {
    problems.optional("contracts", &file.contracts);
    let ends: BTreeSet<_> =
        file.graph.proposed_edges.iter().flat_map(|edge| [&edge.from, &edge.to]).collect();
    for (at, row) in file.contracts.numbered() {
        let place = format!("contracts[{at}]");
        if !row.id.starts_with("contract:") && !row.id.starts_with("resource:") {
            problems.add(format!("start `{place}.id` with contract: or resource:"));
        } else if !ends.contains(&row.id) {
            problems.add(format!(
                "add an edge from or to {} to `graph.proposed_edges`",
                quoted(&row.id)
            ));
        }
        problems.one_of(&format!("{place}.relation"), &row.relation, RELATIONS);
        problems.filled(&place, &[("description", &row.description)]);
    }
    let named = file.contracts.by(|row| &row.id);
    for id in Text::distinct(&facts.required_contracts).filter(|id| !named.contains_key(id)) {
        problems.add(format!(
            "add a row to `contracts` with `id` {}, `relation` and `description`, since the requirement names it",
            quoted(&id)
        ));
    }
}

fn edges(file: &File, facts: &Facts, proposed: &BTreeSet<&Text>, problems: &mut Problems) {
    let edges = &file.graph.proposed_edges;
    problems.stated("graph.proposed_edges", edges);
    problems.complete("graph.proposed_edges", edges, |edge| {
        [("from", &edge.from), ("to", &edge.to), ("kind", &edge.kind), ("reason", &edge.reason)]
    });
    let ends: BTreeSet<_> = edges.iter().flat_map(|edge| [&edge.from, &edge.to]).collect();
    for node in ends.difference(proposed).map(|node| -> &str { node }) {
        if !node.is_empty() && !is_boundary(node) && !facts.known_nodes.contains(node) {
            problems.add(format!(
                "an edge ends at the unknown node {}; add it to `graph.proposed_modules`, \
                 or start it with contract:, resource:, svc: or ext:",
                quoted(node)
            ));
        }
    }
}

fn policy(policy: &Policy, problems: &mut Problems) {
    const PLACE: &str = "graph.depth_policy";
    if !matches!(policy.local_depth.get(), Some(1..=MAX_LOCAL_DEPTH)) {
        problems.add(format!(
            "set `{PLACE}.local_depth` to a whole number from 1 to {MAX_LOCAL_DEPTH}"
        ));
    }
    problems.one_of(&format!("{PLACE}.boundary_mode"), &policy.boundary_mode, BOUNDARY_MODES);
    for (name, depth) in
        [("contract", policy.contract_depth), ("requirement", policy.requirement_depth)]
    {
        if depth.get().is_none() {
            problems.add(format!("set `{PLACE}.{name}_depth` to a whole number, 0 or more"));
        }
    }
    if policy.boundary_mode.is("contract-only") && policy.contract_depth.get() > Some(1) {
        problems.add(format!(
            "set `{PLACE}.contract_depth` to 0 or 1, or `boundary_mode` to \"expand\""
        ));
    }
}
