//! Turns a brief into a project: a spec, queues and a first backlog, and a status across them.
//!
//! [`Projects::intake`] drafts the spec, [`Projects::plan`] writes the configs that it calls for,
//! and [`Projects::status`] reads them back along with the queues.
//!
//! Invariant: nothing here queues or runs a task, and a config, backlog or spec that is replaced
//! is kept.

mod attention;
mod authority;
mod intake;
mod kind;
mod layout;
mod page;
mod plan;
mod queue_config;
mod spec;
mod status;
mod template;
#[cfg(test)]
mod tests;
mod totals;

use loopgate_core::RelPath;
use loopgate_runner::Workspace;
use loopgate_store::{Store, StoreError, Transaction, View};

pub use attention::Attention;
pub use authority::{Completion, Drift, Ledger};
pub use intake::{Intake, Request};
pub use kind::{ProjectType, QueueKind, TypeChoice};
pub use plan::{Plan, Record as IntakeRecord};
pub use spec::ProjectQueue;
pub use status::{BacklogFile, BacklogSummary, Config, Consistency, Status};
pub use totals::{QueueSummary, Totals};

use crate::layout::Layout;

/// The projects of one workspace.
pub struct Projects<'a> {
    workspace: &'a Workspace,
    /// People edit a project's files, and they change together with configs. So they are on this
    /// machine, wherever the queues' records are kept.
    files: Store,
}

impl<'a> Projects<'a> {
    /// The projects of `workspace`.
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, files: Store::in_folder(workspace.root()) }
    }

    fn view(&self) -> Result<View, StoreError> {
        self.files.view(&layout::scope())
    }

    fn begin(&self) -> Result<Transaction, StoreError> {
        self.files.begin(&layout::scope())
    }
}

/// Writes a file that a person may have edited, and tells where its former content is kept.
fn replace(
    change: &mut Transaction,
    layout: &Layout,
    path: &RelPath,
    content: Vec<u8>,
) -> Result<Option<RelPath>, StoreError> {
    let former = change.bytes(path)?;
    if former.as_ref() == Some(&content) {
        return Ok(None);
    }
    change.put_bytes(path.clone(), content);
    let Some(former) = former else { return Ok(None) };
    let ((), kept) = change.first_free(change.now(), |at| ((), layout.replaced(at, path)))?;
    change.put_bytes(kept.clone(), former);
    Ok(Some(kept))
}
