//! The files in a task's own folder: plans, checkpoints, reviews and verdicts.

use loopgate_core::{RelPath, TaskId};
use loopgate_planning::{Checkpoint, CheckpointNumber, Judgement, Plans, Reviews, RevisionRequest};
use loopgate_queue::Layout;
use loopgate_store::{Result, Transaction, View};

use crate::Questions;

/// Where one task's files are.
#[derive(Clone, Debug)]
pub struct TaskFiles {
    pub(crate) task: TaskId,
    /// The folder that holds them.
    pub folder: RelPath,
    secrets: RelPath,
}

impl TaskFiles {
    pub(crate) const PATCH: &str = "change.patch";

    /// Those of the task `task`.
    pub fn new(layout: &Layout, task: &TaskId) -> Self {
        Self {
            task: task.clone(),
            folder: layout.evidence(task),
            secrets: Questions::of(layout).secrets(),
        }
    }

    /// The contract.
    pub fn contract(&self) -> RelPath {
        self.folder.json("task_contract")
    }

    /// The acceptance plan.
    pub fn acceptance_plan(&self) -> RelPath {
        self.folder.json("acceptance_plan")
    }

    /// The development plan.
    pub fn dev_plan(&self) -> RelPath {
        self.folder.json("dev_plan")
    }

    pub(crate) fn human_input_context(&self) -> RelPath {
        self.folder.json("human_input_context")
    }

    /// The folder of checkpoints.
    pub fn checkpoints(&self) -> RelPath {
        self.folder.join("checkpoints")
    }

    /// The folder of amendments.
    pub fn amendments(&self) -> RelPath {
        self.folder.join("amendments")
    }

    /// The request to give way to another task.
    pub fn supersede_request(&self) -> RelPath {
        self.folder.json("supersede_request")
    }

    pub(crate) fn reviews(&self) -> RelPath {
        self.folder.join("reviews")
    }

    /// The final judgement.
    pub fn judgement(&self) -> RelPath {
        self.folder.json("final_judgement")
    }

    pub(crate) fn revision_request(&self) -> RelPath {
        self.folder.json("revision_request")
    }

    /// The whole text for the round, where that is more than the task's body.
    pub(crate) fn prompt(&self) -> RelPath {
        self.folder.join("prompt.md")
    }

    /// What its workers and checks printed.
    pub fn log(&self) -> RelPath {
        self.folder.join("output.log")
    }

    /// What agents printed, as they printed it.
    pub(crate) fn events(&self) -> RelPath {
        self.folder.join("events.jsonl")
    }

    pub(crate) fn patch(&self) -> RelPath {
        self.folder.join(Self::PATCH)
    }

    /// The receipt of its patch.
    pub fn receipt(&self) -> RelPath {
        self.folder.json("receipt")
    }

    pub(crate) fn next_checkpoint(&self, view: &View) -> Result<CheckpointNumber> {
        Ok(CheckpointNumber::after(view.names(&self.checkpoints())?))
    }

    /// Writes the plans, or puts them back if a worker has changed them.
    pub(crate) fn store_plans(&self, documents: &mut Transaction, plans: &Plans) -> Result<()> {
        documents.ensure(self.contract(), &plans.contract)?;
        documents.ensure(self.acceptance_plan(), &plans.acceptance)?;
        documents.ensure(self.dev_plan(), &plans.development)?;
        documents.create_folder(self.checkpoints())?;
        documents.create_folder(self.reviews())
    }

    /// The secret answers that the task holds now.
    pub(crate) fn secrets(&self, view: &View) -> Result<Vec<String>> {
        let mut secrets = Vec::new();
        for name in view.entries(&self.secrets)? {
            if name.strip_prefix(self.task.as_str()).is_some_and(|rest| rest.starts_with('.')) {
                let bytes = view.bytes(&self.secrets.join(name))?;
                secrets.extend(bytes.and_then(|bytes| String::from_utf8(bytes).ok()));
            }
        }
        Ok(secrets)
    }

    /// Every checkpoint, in no order, with any secret answer that it quotes blanked.
    pub fn read_checkpoints(&self, view: &View) -> Result<Vec<Checkpoint>> {
        let (folder, secrets) = (self.checkpoints(), self.secrets(view)?);
        let conceal = |bytes: Vec<u8>| Checkpoint::conceal(&bytes, &secrets).unwrap_or(bytes);
        let read = |name: &String| match view.bytes(&folder.json(name)) {
            Ok(bytes) => bytes.map(|bytes| Checkpoint::read(name, Ok(&conceal(bytes)))),
            Err(error) => Some(Checkpoint::read(name, Err(error.to_string()))),
        };
        Ok(view.names(&folder)?.iter().filter_map(read).collect())
    }

    /// The checkpoint that is judged.
    pub fn latest_checkpoint(&self, view: &View) -> Result<Option<Checkpoint>> {
        Ok(self.read_checkpoints(view)?.into_iter().max_by_key(Checkpoint::age_order))
    }

    pub(crate) fn store_verdict(
        &self,
        documents: &mut Transaction,
        reviews: &Reviews,
        judgement: &Judgement,
        request: Option<&RevisionRequest>,
    ) -> Result<()> {
        for (file, review) in reviews.iter() {
            documents.put(self.reviews().json(file), review);
        }
        documents.put(self.judgement(), judgement);
        match request {
            Some(request) => documents.put(self.revision_request(), request),
            None if documents.exists(&self.revision_request())? => {
                documents.delete(self.revision_request())
            }
            None => {}
        }
        Ok(())
    }
}
