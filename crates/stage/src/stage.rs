//! The stage aggregate and its rules.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Name, text, words};
use serde::{Deserialize, Serialize};

use crate::artifact::{LOOP_STATE, Reference};
use crate::authority::Authority;
use crate::error::{Problems, Result, refused};
use crate::seal::{schema, sealed, sorted};

/// The most items in any list of a stage.
pub(crate) const MAX_ITEMS: usize = 64;

words! {
    /// How a stage ended.
    pub enum Outcome {
        /// Everything was delivered.
        Done = "done",
        /// It was ended before that.
        Closed = "closed",
        /// Its work is not wanted.
        Discarded = "discarded",
    }
}

words! {
    pub(crate) enum State {
        Active = "active",
        Terminal = "terminal",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Requirement {
    pub(crate) id: Option<String>,
    pub(crate) revision: Opaque,
    pub(crate) fingerprint: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Design {
    pub(crate) revision: Opaque,
    pub(crate) fingerprint: Option<String>,
}

/// Who ended a stage, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Terminal {
    pub(crate) actor: String,
    pub(crate) terminalized_at: String,
    pub(crate) reason_code: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) completed_deliverables: Vec<String>,
    pub(crate) completion_evidence: Vec<Reference>,
}

/// What a stage is for. It is fixed when the stage starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Charter {
    pub(crate) kind: String,
    pub(crate) requirement: Requirement,
    pub(crate) design: Option<Design>,
    pub(crate) parents: Vec<Name>,
    pub(crate) predecessors: Vec<Name>,
    pub(crate) deliverables: Vec<String>,
    pub(crate) selected: Vec<Reference>,
    pub(crate) budget: Unknown,
    pub(crate) dependencies: Vec<String>,
    pub(crate) contracts: Vec<String>,
    pub(crate) authority: Authority,
    pub(crate) created_at: String,
}

/// One revision of a `taskplane.stage/v1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    schema: String,
    run_id: Name,
    pub(crate) stage_id: Name,
    pub(crate) requirement: Requirement,
    pub(crate) design: Option<Design>,
    pub(crate) stage_kind: String,
    pub(crate) parent_stage_ids: Vec<Name>,
    pub(crate) predecessor_stage_ids: Vec<Name>,
    pub(crate) input_manifest_ref: Reference,
    pub(crate) execution_root_id: String,
    pub(crate) deliverables: Vec<String>,
    pub(crate) selected_artifacts: Vec<Reference>,
    budget: Unknown,
    dependencies: Vec<String>,
    contracts: Vec<String>,
    pub(crate) authority: Authority,
    state: State,
    pub(crate) outcome: Option<Outcome>,
    default_consumable: bool,
    pub(crate) terminal: Option<Terminal>,
    created_at: String,
    aggregate_revision: u64,
    pub(crate) fingerprint: String,
}

impl Stage {
    pub(crate) fn new(
        run_id: &Name,
        stage_id: Name,
        charter: Charter,
        input: Reference,
    ) -> Result<Self> {
        let stage = sealed!(Self {
            schema: schema("stage"),
            run_id: run_id.clone(),
            execution_root_id: format!("execution-{stage_id}"),
            stage_id,
            authority: charter.authority.bound(run_id, &charter.requirement),
            requirement: charter.requirement,
            design: charter.design,
            stage_kind: charter.kind,
            parent_stage_ids: sorted(charter.parents),
            predecessor_stage_ids: sorted(charter.predecessors),
            input_manifest_ref: input,
            deliverables: sorted(charter.deliverables),
            selected_artifacts: sorted(charter.selected),
            budget: charter.budget,
            dependencies: sorted(charter.dependencies),
            contracts: sorted(charter.contracts),
            state: State::Active,
            outcome: None,
            default_consumable: true,
            terminal: None,
            created_at: charter.created_at,
            aggregate_revision: 1,
            fingerprint: String::new(),
        });
        let mut problems = Problems::default();
        problems.unless(
            stage.stage_kind.parse::<Name>().is_ok(),
            "stage_kind must be a name, such as build",
        );
        problems.unless(
            stage.authority.run_id.as_ref() == Some(run_id),
            "the stage's authority is for another run",
        );
        for (name, count) in [
            ("parent_stage_ids", stage.parent_stage_ids.len()),
            ("predecessor_stage_ids", stage.predecessor_stage_ids.len()),
            ("deliverables", stage.deliverables.len()),
            ("selected_artifacts", stage.selected_artifacts.len()),
            ("dependencies", stage.dependencies.len()),
            ("contracts", stage.contracts.len()),
        ] {
            problems.unless(count <= MAX_ITEMS, format!("{name} has more than {MAX_ITEMS} items"));
        }
        problems.or_refuse().map(|()| stage)
    }

    pub(crate) fn require_active(&self) -> Result<()> {
        let Some(outcome) = self.outcome else { return Ok(()) };
        let verb = if outcome == Outcome::Done { "start" } else { "reuse" };
        Err(refused(format!(
            "the stage {} has ended as {outcome}; make a successor with `tp stage {verb}`",
            self.stage_id
        )))
    }

    pub(crate) fn loop_state(&self) -> Option<&Reference> {
        self.selected_artifacts.iter().find(|artifact| artifact.kind.as_str() == LOOP_STATE)
    }

    /// The next revision, which holds this state of the loop.
    pub(crate) fn with_state(mut self, state: Reference) -> Self {
        self.selected_artifacts.retain(|artifact| artifact.kind != state.kind);
        self.selected_artifacts.push(state);
        self.selected_artifacts.sort();
        self.aggregate_revision += 1;
        sealed!(self)
    }

    /// The last revision.
    pub(crate) fn ended(self, outcome: Outcome, mut terminal: Terminal) -> Result<Self> {
        self.require_active()?;
        terminal.completed_deliverables = sorted(terminal.completed_deliverables);
        terminal.completion_evidence = sorted(terminal.completion_evidence);
        let Terminal {
            reason_code,
            reason,
            completed_deliverables: completed,
            completion_evidence: evidence,
            ..
        } = &terminal;
        let outside = |these: &[String], those: &[String]| {
            these.iter().filter(|item| !those.contains(item)).cloned().collect::<Vec<_>>()
        };
        let mut problems = Problems::default();
        let strays = outside(completed, &self.deliverables);
        problems.unless(
            strays.is_empty(),
            format!("the stage has no deliverable {}", text::listed(&strays)),
        );
        problems.unless(
            evidence.len() <= MAX_ITEMS,
            format!("completion_evidence has more than {MAX_ITEMS} items"),
        );
        if outcome == Outcome::Done {
            let owed = outside(&self.deliverables, completed);
            problems.unless(
                owed.is_empty(),
                format!("completed_deliverables lacks {}", text::listed(&owed)),
            );
            problems.unless(!evidence.is_empty(), "done needs completion_evidence");
            problems.unless(
                reason.is_none() && reason_code.is_none(),
                "done takes no reason or reason_code",
            );
        } else {
            for (name, given) in [("reason_code", reason_code), ("reason", reason)] {
                let is_given = given.as_ref().is_some_and(|text| !text.trim().is_empty());
                problems.unless(is_given, format!("{outcome} needs a {name}"));
            }
        }
        problems.or_refuse()?;
        Ok(sealed!(Self {
            state: State::Terminal,
            outcome: Some(outcome),
            default_consumable: outcome == Outcome::Done,
            terminal: Some(terminal),
            aggregate_revision: self.aggregate_revision + 1,
            ..self
        }))
    }

    pub(crate) fn summary(&self) -> Summary {
        let stage = self.clone();
        let terminal = stage.terminal.as_ref();
        Summary {
            schema: schema("stage-summary"),
            actor: terminal.map(|end| end.actor.clone()),
            terminalized_at: terminal.map(|end| end.terminalized_at.clone()),
            reason_code: terminal.and_then(|end| end.reason_code.clone()),
            reason: terminal.and_then(|end| end.reason.clone()),
            run_id: stage.run_id,
            stage_id: stage.stage_id,
            stage_kind: stage.stage_kind,
            requirement: stage.requirement,
            state: stage.state,
            outcome: stage.outcome,
            default_consumable: stage.default_consumable,
            parent_stage_ids: stage.parent_stage_ids,
            predecessor_stage_ids: stage.predecessor_stage_ids,
            execution_root_id: stage.execution_root_id,
            deliverables: stage.deliverables,
            aggregate_revision: stage.aggregate_revision,
            input_manifest_fingerprint: stage.input_manifest_ref.fingerprint,
            stage_fingerprint: stage.fingerprint.clone(),
            aggregate_fingerprint: stage.fingerprint,
        }
    }
}

/// What the manifest and the history show of a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Summary {
    schema: String,
    run_id: Name,
    pub(crate) stage_id: Name,
    stage_kind: String,
    requirement: Requirement,
    state: State,
    pub(crate) outcome: Option<Outcome>,
    default_consumable: bool,
    parent_stage_ids: Vec<Name>,
    predecessor_stage_ids: Vec<Name>,
    execution_root_id: String,
    deliverables: Vec<String>,
    actor: Option<String>,
    terminalized_at: Option<String>,
    reason_code: Option<String>,
    reason: Option<String>,
    aggregate_revision: u64,
    input_manifest_fingerprint: String,
    stage_fingerprint: String,
    aggregate_fingerprint: String,
}
