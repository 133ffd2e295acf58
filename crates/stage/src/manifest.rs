//! The run manifest: heads, lineage, receipts and the projection, which change together.

use std::collections::BTreeMap;

use loopgate_core::Name;
use loopgate_core::json::{Opaque, Unknown, or_default};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::{Result, refused};
use crate::seal::{schema, sealed};
use crate::stage::Summary;
use crate::{Conservation, Reference, Sentinel};

pub(crate) const SCHEMA: &str = "taskplane.run/v4";
pub(crate) const SCHEMA_BEFORE_STAGES: &str = "taskplane.run/v3";

/// Names one revision of a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ObjectRef {
    pub(crate) schema: String,
    pub(crate) stage_id: Name,
    pub(crate) fingerprint: String,
    pub(crate) digest: String,
    pub(crate) bytes: u64,
    pub(crate) locator: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Head {
    pub(crate) object: ObjectRef,
    pub(crate) summary: Summary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lineage {
    pub(crate) schema: String,
    pub(crate) parent_stage_id: Option<Name>,
    pub(crate) child_stage_id: Name,
    pub(crate) predecessor_stage_ids: Vec<Name>,
    pub(crate) handoff_fingerprint: String,
    pub(crate) split_operation_id: Option<String>,
    pub(crate) fingerprint: String,
}

/// Which stages are active, and which of them was chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Projection {
    schema: String,
    /// The stages that have not ended.
    pub active_stage_ids: Vec<Name>,
    /// The one that the loop works on.
    pub foreground_stage_id: Option<Name>,
    fingerprint: String,
}

/// Where a stage is worked on, and with what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dispatch {
    pub(crate) stage_id: Name,
    pub(crate) attempt_id: Name,
    pub(crate) execution_root_id: String,
    /// Relative to the run's folder in a receipt, and absolute in an answer.
    pub(crate) execution_root: String,
    pub(crate) input_manifest_ref: Reference,
    pub(crate) selected_artifacts: Vec<Reference>,
    pub(crate) declared_scope: Opaque,
}

/// What an operation did.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effect {
    /// For a migration, whether the live loop became a `stage` or a `legacy-unknown`.
    pub classification: Option<String>,
    pub(crate) source_fingerprint: Option<String>,
    pub(crate) source_ref: Option<Reference>,
    /// For a migration, what became of each source.
    pub conservation: Option<Conservation>,
    pub(crate) conservation_ref: Option<Reference>,
    /// The projection afterwards.
    pub active_stage_projection: Projection,
    pub(crate) head: Option<Head>,
    pub(crate) unknown: Option<Sentinel>,
    pub(crate) unknown_ref: Option<Reference>,
    pub(crate) unknown_reason: Option<String>,
    /// Every sentinel that it made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unknown_refs: Vec<Reference>,
    /// Every revision that it wrote, in order.
    pub(crate) objects: Vec<ObjectRef>,
    /// The fingerprint of each row that it added to the lineage.
    pub(crate) lineage: Vec<String>,
    /// The stage in which it left the loop's run at its end.
    pub(crate) final_stage_id: Option<Name>,
    pub(crate) handoff_ref: Option<Reference>,
    pub(crate) dispatch: Option<Dispatch>,
}

/// A `taskplane.stage-operation-receipt/v1`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    pub(crate) schema: String,
    /// The name under which it can be replayed.
    pub operation_id: String,
    pub(crate) request_fingerprint: String,
    pub(crate) operation: String,
    /// The stages that it concerned.
    pub stage_ids: Vec<Name>,
    /// The revision of the manifest that it made.
    pub committed_revision: u64,
    /// What it did.
    pub result: Effect,
    pub(crate) result_fingerprint: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) schema: String,
    pub(crate) run_id: Name,
    pub(crate) revision: u64,
    #[serde(default)]
    pub(crate) repository: Unknown,
    #[serde(flatten)]
    other: Unknown,
    #[serde(default)]
    pub(crate) stage_heads: BTreeMap<Name, Head>,
    #[serde(default)]
    pub(crate) lineage: Vec<Lineage>,
    #[serde(default)]
    pub(crate) stage_operations: BTreeMap<String, Receipt>,
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) active_stage_projection: Projection,
}

impl Manifest {
    pub(crate) fn new(run_id: Name) -> Self {
        let mut other = Unknown::default();
        other.set("status", &"ready");
        // The outbox stays empty, since the journal is written in the same commit.
        for name in ["target", "host", "preflight", "contract", "paths", "stage_journal_outbox"] {
            other.set(name, &Unknown::default());
        }
        Self {
            schema: SCHEMA.to_owned(),
            run_id,
            revision: 0,
            repository: Unknown::default(),
            other,
            stage_heads: BTreeMap::new(),
            lineage: Vec::new(),
            stage_operations: BTreeMap::new(),
            active_stage_projection: Projection::default(),
        }
    }

    pub(crate) fn foreground(&self) -> Option<&Name> {
        self.active_stage_projection.foreground_stage_id.as_ref()
    }

    /// The projection that follows from the heads and the chosen foreground.
    pub(crate) fn projection(&self) -> Projection {
        let active = self.stage_heads.iter().filter(|(_, head)| head.summary.outcome.is_none());
        let active_stage_ids: Vec<_> = active.map(|(id, _)| id.clone()).collect();
        sealed!(Projection {
            schema: schema("active-stage-projection"),
            foreground_stage_id: self
                .foreground()
                .filter(|id| active_stage_ids.contains(id))
                .cloned(),
            active_stage_ids,
            fingerprint: String::new(),
        })
    }

    /// Puts back a projection that is missing. The last receipt holds the choice of foreground.
    pub(crate) fn restore_projection(&mut self) {
        if self.active_stage_projection == Projection::default() {
            let last =
                self.receipts().pop().map(|last| last.result.active_stage_projection.clone());
            self.active_stage_projection = last.unwrap_or_default();
        }
    }

    /// Oldest first.
    pub(crate) fn receipts(&self) -> Vec<&Receipt> {
        let mut receipts: Vec<_> = self.stage_operations.values().collect();
        receipts.sort_by_key(|receipt| receipt.committed_revision);
        receipts
    }

    /// The receipt of this operation, if it has been done.
    pub(crate) fn replay(&self, id: &str, request_fingerprint: &str) -> Result<Option<&Receipt>> {
        match self.stage_operations.get(id) {
            Some(receipt) if receipt.request_fingerprint != request_fingerprint => Err(refused(
                format!("the operation id {id:?} was used for another request; choose a new one"),
            )),
            found => Ok(found),
        }
    }
}
