//! One run, open for one operation.

use loopgate_core::json::{self, Opaque};
use loopgate_core::{Name, RelPath, canonical, sha256};
use loopgate_plane::Plane;
use loopgate_store::{StoreError, Transaction, View};
use serde::{Deserialize, Serialize};

use crate::Reference;
use crate::artifact::Shelf;
use crate::error::{Problems, Result, refused, unverified};
use crate::handoff::{Handoff, MAX_HANDOFF_BYTES};
use crate::manifest::{self, Dispatch, Effect, Head, Lineage, Manifest, ObjectRef, Receipt};
use crate::seal::{digest, schema, sealed, sorted};
use crate::stage::{Charter, Stage};

const MAX_SUMMARY_BYTES: usize = 16 << 10;
/// The member of `repository` that names the project whose lock guards the run.
const OWNER: &str = "project_key";

/// A row of `journal.jsonl`.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    event: String,
    pub(crate) operation_id: String,
    revision: u64,
    receipt_fingerprint: String,
}

impl From<&Receipt> for Entry {
    fn from(receipt: &Receipt) -> Self {
        Self {
            event: receipt.operation.clone(),
            operation_id: receipt.operation_id.clone(),
            revision: receipt.committed_revision,
            receipt_fingerprint: digest(receipt),
        }
    }
}

pub(crate) struct Book {
    pub(crate) shelf: Shelf,
    pub(crate) manifest: Manifest,
    /// What the operation in hand has done so far.
    pub(crate) effect: Effect,
}

impl Book {
    pub(crate) fn new(plane: &Plane, run_id: Name) -> Self {
        let shelf = Shelf::new(plane.home().join("runs").join(&run_id));
        Self { shelf, manifest: Manifest::new(run_id), effect: Effect::default() }
    }

    pub(crate) fn open(view: &View, plane: &Plane, run_id: &Name) -> Result<Option<Self>> {
        let book = Self::new(plane, run_id.clone());
        let path = book.manifest_path();
        let found = view.get::<Manifest>(&path).map_err(|error| match error {
            StoreError::Damaged { .. } => unverified(error),
            other => other.into(),
        })?;
        let Some(mut manifest) = found else { return Ok(None) };
        let known = [manifest::SCHEMA, manifest::SCHEMA_BEFORE_STAGES];
        if !known.contains(&manifest.schema.as_str()) || manifest.run_id != *run_id {
            return Err(unverified(format!("{path} is not the manifest of {run_id}")));
        }
        manifest.restore_projection();
        Ok(Some(Self { manifest, ..book }))
    }

    pub(crate) fn manifest_path(&self) -> RelPath {
        self.shelf.folder.json("manifest")
    }

    pub(crate) fn journal_path(&self) -> RelPath {
        self.shelf.folder.join("journal.jsonl")
    }

    pub(crate) fn object(&self, view: &View, object: &ObjectRef) -> Result<Stage> {
        let ObjectRef { stage_id, fingerprint, digest, bytes, locator, .. } = object;
        if fingerprint.parse::<Name>().is_err() || *locator != place(stage_id, fingerprint) {
            return Err(unverified(format!(
                "{locator:?} does not match its stage and fingerprint"
            )));
        }
        json::parse(&self.shelf.proved(view, locator, digest, *bytes)?)
            .map_err(|error| unverified(format!("{locator}: {error}")))
    }

    /// The head of a stage.
    pub(crate) fn stage(&self, view: &View, id: &Name) -> Result<Stage> {
        let unknown = || refused(format!("there is no stage {id}; see `tp stage history`"));
        let head = self.manifest.stage_heads.get(id).ok_or_else(unknown)?;
        let stage = self.object(view, &head.object)?;
        if stage.summary() != head.summary || stage.stage_id != *id {
            return Err(unverified(format!(
                "the head of {id} in {} has changed",
                self.manifest_path()
            )));
        }
        Ok(stage)
    }

    /// Makes `stage` its own head, unless the one before is terminal.
    pub(crate) fn advance(&mut self, stage: &Stage) -> Result<()> {
        let id = &stage.stage_id;
        if self.manifest.stage_heads.get(id).is_some_and(|head| head.summary.outcome.is_some()) {
            return Err(refused(format!("the stage {id} has ended, and cannot change")));
        }
        let summary = stage.summary();
        if canonical::utf8(&summary).len() > MAX_SUMMARY_BYTES {
            return Err(refused(format!("the summary of {id} is over 16 KiB; shorten its texts")));
        }
        let content = canonical::utf8(stage).into_bytes();
        let object = ObjectRef {
            schema: schema("stage-object-ref"),
            stage_id: id.clone(),
            fingerprint: stage.fingerprint.clone(),
            digest: sha256(&content),
            bytes: content.len() as u64,
            locator: place(id, &stage.fingerprint),
        };
        self.shelf.put(&object.locator, content);
        self.effect.objects.push(object.clone());
        self.manifest.stage_heads.insert(id.clone(), Head { object, summary });
        Ok(())
    }

    /// Keeps a hand-off, if it is within its bounds and all that it names verifies.
    pub(crate) fn keep_handoff(&mut self, view: &View, handoff: &Handoff) -> Result<Reference> {
        let mut problems = Problems::default();
        for reference in handoff.references() {
            problems.note(self.shelf.read(view, reference));
        }
        let kept = self.shelf.keep_object("stage-handoff", handoff)?;
        problems.unless(kept.bytes <= MAX_HANDOFF_BYTES, "the hand-off is over 64 KiB");
        problems.or_refuse().map(|()| kept)
    }

    /// Starts a stage, with its lineage.
    pub(crate) fn begin(
        &mut self,
        view: &View,
        id: Name,
        charter: Charter,
        input: &Handoff,
        split: Option<&str>,
    ) -> Result<Stage> {
        if self.manifest.stage_heads.contains_key(&id) {
            return Err(refused(format!("there is already a stage {id}; choose another id")));
        }
        let input = self.keep_handoff(view, input)?;
        let stage = Stage::new(&self.manifest.run_id, id, charter, input)?;
        self.advance(&stage)?;
        let mut parents: Vec<_> = stage.parent_stage_ids.iter().cloned().map(Some).collect();
        if parents.is_empty() && !stage.predecessor_stage_ids.is_empty() {
            parents.push(None);
        }
        for parent_stage_id in parents {
            let row = sealed!(Lineage {
                schema: schema("stage-lineage"),
                parent_stage_id,
                child_stage_id: stage.stage_id.clone(),
                predecessor_stage_ids: stage.predecessor_stage_ids.clone(),
                handoff_fingerprint: stage.input_manifest_ref.fingerprint.clone(),
                split_operation_id: split.map(str::to_owned),
                fingerprint: String::new(),
            });
            self.effect.lineage.push(row.fingerprint.clone());
            self.manifest.lineage.push(row);
        }
        Ok(stage)
    }

    /// Makes a fresh execution tree, which holds the stage's hand-off and its selected artifacts.
    pub(crate) fn dispatch(
        &mut self,
        view: &View,
        stage: &Stage,
        attempt: Option<Name>,
    ) -> Result<Dispatch> {
        let numbered =
            || format!("attempt-{}", self.manifest.revision + 1).parse().map_err(refused);
        let attempt_id: Name = attempt.map_or_else(numbered, Ok)?;
        let root = format!("stages/executions/execution-{}/{attempt_id}", stage.stage_id);
        if view.exists(&self.shelf.folder.join(&root).json("handoff"))? {
            return Err(refused(format!(
                "there is already an attempt {attempt_id}; choose another id"
            )));
        }
        let input = self.shelf.read(view, &stage.input_manifest_ref)?;
        self.shelf.put(&format!("{root}/handoff.json"), input);
        for artifact in &stage.selected_artifacts {
            let content = self.shelf.read(view, artifact)?;
            self.shelf.put(&format!("{root}/{}-{}", artifact.kind, artifact.fingerprint), content);
        }
        Ok(Dispatch {
            stage_id: stage.stage_id.clone(),
            attempt_id,
            execution_root_id: stage.execution_root_id.clone(),
            execution_root: root,
            input_manifest_ref: stage.input_manifest_ref.clone(),
            selected_artifacts: stage.selected_artifacts.clone(),
            declared_scope: Opaque::default(),
        })
    }

    pub(crate) fn choose(&mut self, stage: &Stage) {
        self.manifest.active_stage_projection.foreground_stage_id = Some(stage.stage_id.clone());
    }

    /// Ends the operation: one revision, and one receipt.
    pub(crate) fn conclude(
        &mut self,
        operation: &str,
        id: String,
        request_fingerprint: String,
    ) -> Receipt {
        let manifest = &mut self.manifest;
        manifest::SCHEMA.clone_into(&mut manifest.schema);
        manifest.revision += 1;
        manifest.active_stage_projection = manifest.projection();
        let result = Effect {
            active_stage_projection: manifest.projection(),
            ..std::mem::take(&mut self.effect)
        };
        let written = result.objects.iter().map(|object| &object.stage_id);
        let dispatched = result.dispatch.iter().map(|dispatch| &dispatch.stage_id);
        let receipt = Receipt {
            schema: schema("stage-operation-receipt"),
            operation_id: id.clone(),
            request_fingerprint,
            operation: operation.to_owned(),
            stage_ids: sorted(written.chain(dispatched).cloned()),
            committed_revision: manifest.revision,
            result_fingerprint: digest(&result),
            result,
        };
        manifest.stage_operations.insert(id, receipt.clone());
        receipt
    }

    /// Adds the concluded operation to `transaction`.
    pub(crate) fn write(
        mut self,
        transaction: &mut Transaction,
        plane: &Plane,
        receipt: &Receipt,
    ) -> Result<()> {
        let key = plane.project()?.file_name();
        let owner = self.manifest.repository.get::<String>(OWNER).map_err(unverified)?;
        if let Some(owner) = owner.filter(|owner| owner != key) {
            return Err(refused(format!(
                "the run belongs to the project {owner}; work on it there"
            )));
        }
        self.manifest.repository.set(OWNER, &key);
        transaction.put(self.manifest_path(), &self.manifest);
        let row = json::line(&Entry::from(receipt)) + "\n";
        transaction.append(self.journal_path(), row.as_bytes());
        self.shelf.write(transaction);
        Ok(())
    }
}

fn place(stage: &Name, fingerprint: &str) -> String {
    format!("stages/objects/{stage}/{fingerprint}.json")
}
