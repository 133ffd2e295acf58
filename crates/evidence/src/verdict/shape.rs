//! The members of a verdict, and the blank one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DISPOSITIONS, Owed, REASON_CODES, SCHEMA};
use crate::{
    form::Form,
    member::{Count, List, Part, Rows, Text},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct File {
    #[schemars(extend("examples" = [SCHEMA]))]
    pub(super) schema: Text,
    /// The task's id.
    pub(super) task: Text,
    /// The task's own requirement, if it has one.
    pub(super) requirement: Text,
    /// The outcome. An outage is a `fail`.
    #[schemars(extend("examples" = ["pass", "fail"]))]
    pub(super) verdict: Text,
    /// One row for each acceptance criterion.
    pub(super) criteria: Rows<Criterion>,
    /// One row for each lens that is routed to the change.
    pub(super) lenses: Rows<Lens>,
    /// What the change means for the rest of the graph.
    pub(super) graph: Part<Graph>,
    /// What is wrong. A pass has none.
    pub(super) failures: Rows<FailureRow>,
    /// Filled in if the task could not be judged.
    pub(super) evaluation: Part<Evaluation>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Criterion {
    pub(super) criterion: Text,
    #[schemars(extend("examples" = ["met", "not-met", "cannot-verify"]))]
    pub(super) status: Text,
    pub(super) evidence: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Lens {
    pub(super) lens: Text,
    #[schemars(extend("examples" = ["pass", "fail"]))]
    pub(super) verdict: Text,
    pub(super) blockers: Count,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Graph {
    /// One row for each direct dependent of what changed.
    pub(super) dispositions: Rows<Disposition>,
    #[serde(skip_deserializing)]
    requirements_to_check: Vec<String>,
    /// The other affected requirements, once they are checked.
    pub(super) requirements_checked: List<Text>,
    #[serde(skip_deserializing)]
    contracts_to_check: Vec<String>,
    /// The task's contracts, once they are checked.
    pub(super) contracts_checked: List<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Disposition {
    pub(super) node: Text,
    #[schemars(extend("examples" = DISPOSITIONS))]
    pub(super) status: Text,
    pub(super) evidence: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct FailureRow {
    pub(super) what: Text,
    pub(super) repro: Text,
    pub(super) r#where: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Evaluation {
    #[schemars(extend("examples" = ["complete", "unavailable"]))]
    pub(super) status: Text,
    #[schemars(extend("examples" = REASON_CODES))]
    pub(super) reason_code: Text,
    pub(super) detail: Text,
}

/// A verdict that names all that is owed and judges none of it.
///
/// The `_checked` lists are claims, so they stay empty, each beside a `_to_check` list.
pub fn template(owed: &Owed) -> impl Serialize + use<> {
    let criterion = |criterion| Part(Criterion { criterion, ..Criterion::default() });
    let lens = |lens| Part(Lens { lens, ..Lens::default() });
    let disposition = |node| Part(Disposition { node, ..Disposition::default() });
    let blank = File {
        schema: Text::new(SCHEMA),
        task: Text::new(&owed.task),
        requirement: owed.requirement.as_ref().map(Text::new).unwrap_or_default(),
        criteria: Text::distinct(&owed.criteria).map(criterion).collect(),
        lenses: Text::distinct(&owed.lenses).map(lens).collect(),
        graph: Part(Graph {
            dispositions: Text::distinct(&owed.nodes).map(disposition).collect(),
            requirements_to_check: owed.requirements.clone(),
            contracts_to_check: owed.contracts.clone(),
            ..Graph::default()
        }),
        failures: List::blank(),
        ..File::default()
    };
    Form::new(
        blank,
        &[
            ("verdict", &["pass", "fail"]),
            ("criteria[].status", &["met", "not-met", "cannot-verify"]),
            ("lenses[].verdict", &["pass", "fail"]),
            ("graph.dispositions[].status", DISPOSITIONS),
            ("evaluation.status", &["complete", "unavailable"]),
            ("evaluation.reason_code", REASON_CODES),
        ],
    )
}
