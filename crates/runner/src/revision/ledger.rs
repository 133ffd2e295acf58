//! Where people's decisions are kept, out of the workers' folders.

use loopgate_core::{RelPath, TaskId, Timestamp};
use loopgate_planning::revision::Demand;
use loopgate_queue::{Layout, Task};
use loopgate_store::{Transaction, View};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Result, TaskFiles};

loopgate_core::words! {
    /// What a person makes of a task's work.
    pub enum Decision {
        /// It is done.
        Approve = "approve",
        /// It needs another round.
        RequestChanges = "request_changes",
        /// It is not wanted.
        Reject = "reject",
    }
}

impl TaskFiles {
    /// The copy of a person's decision.
    pub(crate) fn human_decision(&self) -> RelPath {
        self.folder.json("human_review_decision")
    }

    /// The copy of a person's request for changes.
    pub(crate) fn human_revision_request(&self) -> RelPath {
        self.folder.json("human_revision_request")
    }
}

/// A document of a person's, as the record that counts and the copy that a worker may read.
pub(super) struct Entry {
    record: RelPath,
    pub(super) copy: RelPath,
}

impl Entry {
    pub(super) fn decision(layout: &Layout, task: &TaskId) -> Self {
        Self::new(layout, task, TaskFiles::new(layout, task).human_decision())
    }

    pub(super) fn request(layout: &Layout, task: &TaskId) -> Self {
        Self::new(layout, task, TaskFiles::new(layout, task).human_revision_request())
    }

    fn new(layout: &Layout, task: &TaskId, copy: RelPath) -> Self {
        Self {
            record: layout.home().join("human-decisions").join(task).join(copy.file_name()),
            copy,
        }
    }

    pub(super) fn write(&self, documents: &mut Transaction, document: &impl Serialize) {
        documents.put(self.record.clone(), document);
        documents.put(self.copy.clone(), document);
    }

    pub(super) fn erase(self, documents: &mut Transaction) -> Result<()> {
        for path in [self.record, self.copy] {
            if documents.exists(&path)? {
                documents.delete(path);
            }
        }
        Ok(())
    }

    fn read<T: DeserializeOwned>(&self, view: &View, task: &Task) -> Result<Option<T>> {
        Ok(match view.get(&self.record)? {
            // An adopted task that was never leased here has only the one file.
            None if task.fence.is_none() => view.get(&self.copy)?,
            record => record,
        })
    }
}

#[derive(Deserialize)]
struct StoredDecision {
    decision: Decision,
}

/// What a person has decided about `task`.
pub(super) fn decision(view: &View, layout: &Layout, task: &Task) -> Result<Option<Decision>> {
    let stored = Entry::decision(layout, &task.id).read::<StoredDecision>(view, task)?;
    Ok(stored.map(|stored| stored.decision))
}

/// Whether a person has approved or rejected `task`.
pub fn is_settled(view: &View, layout: &Layout, task: &Task) -> Result<bool> {
    Ok(matches!(decision(view, layout, task)?, Some(Decision::Approve | Decision::Reject)))
}

/// Whether a person has rejected `task`, and has not sent it back since.
pub(crate) fn is_rejected(view: &View, layout: &Layout, task: &Task) -> bool {
    #[derive(Deserialize)]
    struct Dated {
        decision: Decision,
        created_at: Timestamp,
    }
    // A run must be filed even if the record is damaged. Landing refuses such a task.
    let stored = Entry::decision(layout, &task.id).read::<Dated>(view, task);
    stored.inspect_err(|error| tracing::warn!("{error}")).ok().flatten().is_some_and(|stored| {
        stored.decision == Decision::Reject
            && task.revived_at().is_none_or(|at| at <= stored.created_at)
    })
}

/// The changes that a person has asked for, unless a later decision replaced that.
pub(super) fn request(view: &View, layout: &Layout, task: &Task) -> Result<Option<Demand>> {
    match decision(view, layout, task)? {
        Some(Decision::Approve | Decision::Reject) => Ok(None),
        Some(Decision::RequestChanges) | None => Entry::request(layout, &task.id).read(view, task),
    }
}
