//! The blank design contract.

use serde::Serialize;

use super::{
    BOUNDARY_MODES, Facts, LENS, RELATIONS, SCHEMA, VISUAL_KINDS,
    shape::{
        Alternative, Contract, CurrentState, File, Graph, LensRun, Mapping, Modules, Observability,
        Policy, Tradeoffs, Visualization,
    },
};
use crate::{
    form::Form,
    member::{Count, Flag, List, Part, Text},
};

/// A contract that names the requirement, its criteria and contracts and the graph, and decides nothing.
pub fn template(facts: &Facts) -> impl Serialize + use<> {
    let no = Flag(Some(false));
    let tradeoffs =
        Part(Tradeoffs { gains: List::blank(), costs: List::blank(), ..Tradeoffs::default() });
    let alternative = Part(Alternative { tradeoffs, ..Alternative::default() });
    let contract = |id| Part(Contract { id, ..Contract::default() });
    let mapping = |criterion| Part(Mapping { criterion, ..Mapping::default() });
    let lens =
        LensRun { lens: Text::new(LENS), independent: no, self_attested: no, ..LensRun::default() };
    let blank = File {
        schema: Text::new(SCHEMA),
        requirement: Text::new(&facts.requirement),
        current_state: Part(CurrentState { sources: List::blank(), ..CurrentState::default() }),
        alternatives: List::from_iter([alternative.clone(), alternative]),
        modules: Part(Modules { existing: List::blank(), new: List::blank() }),
        contracts: if facts.required_contracts.is_empty() {
            List::blank()
        } else {
            Text::distinct(&facts.required_contracts).map(contract).collect()
        },
        graph: Part(Graph {
            baseline_fingerprint: Text::new(&facts.graph_fingerprint),
            proposed_modules: List::blank(),
            proposed_edges: List::blank(),
            depth_policy: Part(Policy {
                local_depth: Count::Is(3),
                boundary_mode: Text::new("contract-only"),
                contract_depth: Count::Is(1),
                requirement_depth: Count::Is(1),
            }),
            dor: List::blank(),
            dod: List::blank(),
        }),
        acceptance_map: Text::distinct(&facts.criteria).map(mapping).collect(),
        risks: List::blank(),
        failure_modes: List::blank(),
        observability: Part(Observability {
            signals: List::blank(),
            alerts: List::blank(),
            ..Observability::default()
        }),
        visualization: Part(Visualization { required: no, ..Visualization::default() }),
        open_questions: List::empty(),
        lens_evidence: List::from_iter([Part(lens)]),
        ..File::default()
    };
    Form::new(
        blank,
        &[
            ("contracts[].relation", RELATIONS),
            ("graph.depth_policy.boundary_mode", BOUNDARY_MODES),
            ("visualization.kind", VISUAL_KINDS),
            ("lens_evidence[].verdict", &["pass", "fail"]),
        ],
    )
}
