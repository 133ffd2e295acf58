//! An evaluator's verdict on one task.

mod shape;

use loopgate_core::json::JsonError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::shape::template;
use self::shape::{FailureRow, File};
use crate::{
    member::{self, Text},
    problems::{Problems, quoted},
};

/// Where the evaluator writes it.
pub const PATH: &str = ".eval/verdict.json";

const SCHEMA: &str = "taskplane.evaluator-output/v1";
const REPLAN: &str = "requires-replan";
const DISPOSITIONS: &[&str] = &["tested", "contract-verified", "unaffected", "follow-up", REPLAN];
const REASON_CODES: &[&str] = &[
    "host_unavailable",
    "agent_timeout",
    "transport_unavailable",
    "producer_receipt_unavailable",
    "orchestration_unavailable",
];

/// What a verdict must speak to.
#[derive(Clone, Debug, Default)]
pub struct Owed {
    /// The task's id.
    pub task: String,
    /// The task's own requirement, which the template shows.
    pub requirement: Option<String>,
    /// The acceptance criteria.
    pub criteria: Vec<String>,
    /// The lenses routed to the change.
    pub lenses: Vec<String>,
    /// The direct dependents of what changed.
    pub nodes: Vec<String>,
    /// The task's contracts.
    pub contracts: Vec<String>,
    /// The other requirements that the change affects.
    pub requirements: Vec<String>,
}

/// Something that the evaluator found wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "FailureRow")]
pub struct Failure {
    /// What is wrong.
    pub what: String,
    /// How to see it.
    pub repro: String,
    /// Where it is.
    pub r#where: String,
}

impl From<FailureRow> for Failure {
    fn from(FailureRow { what, repro, r#where }: FailureRow) -> Self {
        Self { what: what.to_string(), repro: repro.to_string(), r#where: r#where.to_string() }
    }
}

/// Why the task could not be judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    /// The kind of outage, such as `agent_timeout`.
    pub reason_code: String,
    /// The evaluator's own words.
    pub detail: String,
}

/// A verdict file as written, not yet checked.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "File", description = "An evaluator's verdict on one task.")]
pub struct Verdict(File);

impl Verdict {
    /// Reads any JSON object.
    pub fn parse(bytes: &[u8]) -> Result<Self, JsonError> {
        member::parse(bytes).map(Self)
    }

    /// All that keeps this from proving that the task passed.
    pub fn problems_as_pass(&self, owed: &Owed) -> Vec<String> {
        let mut problems = self.heading(owed, "pass");
        self.check_criteria(owed, &mut problems);
        self.check_lenses(owed, &mut problems);
        self.check_graph(owed, &mut problems);
        problems.optional("failures", &self.0.failures);
        if !self.0.failures.is_empty() {
            problems.add("a pass has no `failures`; while one stands, submit fail");
        }
        if self.0.evaluation.status.is("unavailable") {
            problems.add(
                "`evaluation.status` reports an outage, so submit unavailable or finish judging",
            );
        }
        problems.finish()
    }

    /// All that keeps this from giving a fixer something to work on.
    pub fn problems_as_failure(&self, owed: &Owed) -> Vec<String> {
        let mut problems = self.heading(owed, "fail");
        if !self.0.failures.iter().any(|row| !row.what.is_empty() && !row.repro.is_empty()) {
            problems.add("add a row to `failures` with `what` is wrong, a `repro` that shows it, and `where`");
        }
        problems.finish()
    }

    /// The outage that this reports, unless it is incomplete or also finds fault with the work.
    pub fn as_outage(&self, owed: &Owed) -> Result<Outage, Vec<String>> {
        let File { evaluation, criteria, lenses, failures, .. } = &self.0;
        let mut problems = self.heading(owed, "fail");
        if !evaluation.status.is("unavailable") {
            problems.exactly("evaluation.status", &evaluation.status, "unavailable");
        }
        problems.one_of("evaluation.reason_code", &evaluation.reason_code, REASON_CODES);
        if failures.iter().all(|row| row.what.is_empty()) {
            problems.add("add a row to `failures` whose `what` says what stopped the evaluation");
        }
        problems.optional("criteria", criteria);
        problems.optional("lenses", lenses);
        let unmet = criteria.iter().filter(|row| !row.status.is_any(&["", "met", "cannot-verify"]));
        let unmet = unmet
            .map(|row| format!("criterion {} is {}", quoted(&row.criterion), quoted(&row.status)));
        let failed = lenses
            .iter()
            .filter(|row| !row.verdict.is_any(&["", "pass"]) || !row.blockers.is_none());
        let failed = failed.map(|row| format!("lens {} did not pass", quoted(&row.lens)));
        for fault in unmet.chain(failed).chain(self.replans()) {
            problems.add(format!("{fault}, which is no outage; submit fail"));
        }
        let problems = problems.finish();
        if !problems.is_empty() {
            return Err(problems);
        }
        Ok(Outage {
            reason_code: evaluation.reason_code.to_string(),
            detail: evaluation.detail.to_string(),
        })
    }

    /// The failure rows that say something.
    pub fn failures(&self) -> Vec<Failure> {
        let failures = self.0.failures.iter().map(|row| Failure::from(row.0.clone()));
        failures.filter(|failure| *failure != Failure::default()).collect()
    }

    fn replans(&self) -> impl Iterator<Item = String> {
        let rows = self.0.graph.dispositions.iter().filter(|row| row.status.is(REPLAN));
        rows.map(|row| format!("dependent {} requires a new plan", quoted(&row.node)))
    }

    fn heading(&self, owed: &Owed, verdict: &str) -> Problems {
        let mut problems = Problems::of(PATH);
        problems.exactly("schema", &self.0.schema, SCHEMA);
        problems.exactly("task", &self.0.task, &owed.task);
        if !self.0.verdict.is(verdict) {
            problems.add(format!(
                "`verdict` is {}, but the outcome submitted needs \"{verdict}\"",
                quoted(&self.0.verdict)
            ));
        }
        problems
    }

    fn check_criteria(&self, owed: &Owed, problems: &mut Problems) {
        problems.optional("criteria", &self.0.criteria);
        let rows = self.0.criteria.by(|row| &row.criterion);
        for criterion in Text::distinct(&owed.criteria) {
            let name = quoted(&criterion);
            let Some(rows) = rows.get(&criterion) else {
                problems.add(format!(
                    "add a row to `criteria` with `criterion` {name}, `status` and `evidence`"
                ));
                continue;
            };
            if let Some(row) = rows.iter().find(|row| !row.status.is("met")) {
                let status = quoted(&row.status);
                problems
                    .add(format!("criterion {name} has `status` {status}; a pass needs \"met\""));
            }
            if rows.iter().all(|row| row.evidence.is_empty()) {
                problems.add(format!("fill in the `evidence` for criterion {name}"));
            }
        }
    }

    fn check_lenses(&self, owed: &Owed, problems: &mut Problems) {
        problems.optional("lenses", &self.0.lenses);
        let rows = self.0.lenses.by(|row| &row.lens);
        for lens in Text::distinct(&owed.lenses) {
            let name = quoted(&lens);
            let Some(rows) = rows.get(&lens) else {
                problems.add(format!(
                    "add a row to `lenses` with `lens` {name}, `verdict` and `blockers`"
                ));
                continue;
            };
            if !rows.iter().all(|row| row.verdict.is("pass") && row.blockers.is_none()) {
                problems.add(format!(
                    "a pass needs lens {name} at `verdict` \"pass\" with 0 `blockers`"
                ));
            }
        }
    }

    fn check_graph(&self, owed: &Owed, problems: &mut Problems) {
        let graph = &self.0.graph;
        let rows = graph.dispositions.by(|row| &row.node);
        for node in Text::distinct(&owed.nodes) {
            let name = quoted(&node);
            let Some(rows) = rows.get(&node) else {
                problems.add(format!(
                    "add a row to the list `graph.dispositions` with `node` {name}, `status` and `evidence`"
                ));
                continue;
            };
            if !rows.iter().all(|row| row.status.is_any(DISPOSITIONS)) {
                let words = DISPOSITIONS.join(", ");
                problems.add(format!("set the `status` of dependent {name} to one of {words}"));
            }
            if rows.iter().all(|row| row.evidence.is_empty()) {
                problems.add(format!("fill in the `evidence` for dependent {name}"));
            }
        }
        for replan in self.replans() {
            problems.add(format!("{replan}, which is no pass; submit fail"));
        }
        problems.checked(
            "graph.requirements_checked",
            &graph.requirements_checked,
            &owed.requirements,
        );
        problems.checked("graph.contracts_checked", &graph.contracts_checked, &owed.contracts);
    }
}
