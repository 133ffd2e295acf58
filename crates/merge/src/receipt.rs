//! The merge of a task's branch, and its proof.

use camino::Utf8PathBuf;
use loopgate_core::{Name, json::Unknown};
use loopgate_plane::Plane;
use loopgate_worktree::{CommitId, Repo};
use serde::{Deserialize, Serialize};

use crate::identity::Identity;
use crate::{MergeError, Registration, Result, fingerprint, registration, seconds};

const SCHEMA: &str = "taskplane.task-merge/v1";

/// Says that a task's evaluated commit is in the workspace's branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    schema: String,
    /// A fingerprint of all the rest but the time.
    pub receipt_id: String,
    pub(crate) run_id: String,
    /// The task.
    pub task_id: Name,
    repository: Identity,
    /// Where its worktree was.
    pub managed_path: Utf8PathBuf,
    /// The full name of its branch.
    pub branch_ref: String,
    /// The commit that was merged.
    pub branch_tip: CommitId,
    /// Where the workspace was.
    pub primary_checkout: Utf8PathBuf,
    /// The full name of the branch that got the work.
    pub primary_ref: String,
    /// Where that branch was afterwards.
    pub primary_tip: CommitId,
    pub(crate) merged_at: Option<i64>,
    #[serde(flatten)]
    other: Unknown,
}

impl Receipt {
    fn id(&self) -> String {
        format!("merge-{}", &fingerprint(self, &["receipt_id", "merged_at"])[..24])
    }

    /// Whether it is unchanged since it was made.
    pub fn is_intact(&self) -> bool {
        self.schema == SCHEMA && self.receipt_id == self.id()
    }
}

/// Merges the registered branch, which must be at `evaluated`, into the workspace's branch.
///
/// Work that is merged already still gets a receipt. A failure changes neither checkout.
pub fn merge(plane: &Plane, registration: &Registration, evaluated: CommitId) -> Result<Receipt> {
    let (repo, task) = (Repo::discover(plane.root())?, &registration.task_id);
    let primary = repo.branch()?;
    let branch = registration.branch_ref.clone().filter(|own| Some(own) != primary.as_ref());
    let branch = branch.ok_or_else(|| MergeError::NoOwnBranch(task.clone()))?;
    match repo.resolve(&branch)? {
        Some(tip) if tip == evaluated => {}
        Some(tip) => return Err(MergeError::TipMoved { branch, tip, evaluated }),
        None => return Err(MergeError::BranchGone { branch, evaluated }),
    }
    let repository = Identity::of(&repo, plane.root())?;
    // Git's own wording, which hooks that check messages know to let through.
    let message = format!("Merge branch '{}'", branch.trim_start_matches("refs/heads/"));
    let managed_path = registration::folder(plane, task);
    let (primary_ref, primary_tip) = repo.merge(evaluated, &managed_path, &message)?;
    let receipt = Receipt {
        schema: SCHEMA.to_owned(),
        receipt_id: String::new(),
        run_id: registration.run_id.clone(),
        task_id: task.clone(),
        repository,
        managed_path,
        branch_ref: branch,
        branch_tip: evaluated,
        primary_checkout: plane.root().to_owned(),
        primary_ref,
        primary_tip,
        merged_at: Some(seconds(plane)),
        other: Unknown::default(),
    };
    Ok(Receipt { receipt_id: receipt.id(), ..receipt })
}
