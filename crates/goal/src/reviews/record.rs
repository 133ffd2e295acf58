//! The record of a review that was asked for.

use std::collections::BTreeMap;

use loopgate_change::{Result, refuse};
use loopgate_core::Timestamp;
use loopgate_core::json::{Opaque, Unknown};
use loopgate_papers::{Decision, Document, Snapshot};
use serde::{Deserialize, Serialize};

use crate::goal::cached;
use crate::{Goal, files};

/// A review that was asked for, and who has made it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReviewDispatch {
    /// Its name.
    pub id: String,
    pub(crate) stage: String,
    pub(crate) task_id: Option<String>,
    pub(crate) task_title: Option<String>,
    pub(crate) reviewer_role: String,
    /// Advice that OSpec records here and in `worker_profile`. Nothing reads it.
    pub(crate) project_session: Option<Opaque>,
    pub(crate) status: String,
    /// When it was asked for.
    pub assigned_at: Timestamp,
    /// Its reviewer's packet, from the goal's folder.
    pub packet_path: String,
    pub(crate) record_path: String,
    pub(crate) review_artifact_path: String,
    pub(crate) review_package_path: Option<String>,
    pub(crate) worker_profile: Option<Opaque>,
    pub(crate) git_head: Option<String>,
    pub(crate) target_files: Vec<String>,
    /// What it is of.
    pub target_snapshots: Vec<Snapshot>,
    pub(crate) target_snapshot_hash: String,
    pub(crate) review_context_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) regression_task_ids: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) snapshot_contract: Option<String>,
    /// The hash of each planning document with its boxes unticked.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unticked_hashes: BTreeMap<String, String>,
    /// The last verification that its reviewer was told of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after_verification_id: Option<String>,
    pub(crate) runtime_adapter: Option<Unknown>,
    pub(crate) requires_executor_provenance: bool,
    pub(crate) requires_native_executor_provenance: bool,
    pub(crate) loop_action_id: Option<String>,
    pub(crate) loop_action_item_id: Option<String>,
    pub(crate) controller_session_reported_at: Option<Timestamp>,
    pub(crate) reviewer_executor_id: Option<String>,
    pub(crate) reviewer_claimed_at: Option<Timestamp>,
    pub(crate) reviewer_completed_at: Option<Timestamp>,
    pub(crate) reviewer_succeeded: Option<bool>,
    /// What its reviewer had decided when its result was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) recorded_decision: Option<Decision>,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

impl ReviewDispatch {
    /// The front matter that the review must share with this record.
    pub(super) fn provenance(&self) -> [(&'static str, Option<String>); 9] {
        let time = |at: Option<Timestamp>| at.map(|at| at.to_string());
        let adapter =
            self.runtime_adapter.as_ref().and_then(|it| it.get("selectedAdapterId").ok().flatten());
        [
            ("review_dispatch_id", Some(self.id.clone())),
            ("target_snapshot_hash", Some(self.target_snapshot_hash.clone())),
            ("loop_action_id", self.loop_action_id.clone()),
            ("loop_action_item_id", self.loop_action_item_id.clone()),
            ("runtime_adapter_id", adapter),
            ("controller_session_reported_at", time(self.controller_session_reported_at)),
            ("reviewer_executor_id", self.reviewer_executor_id.clone()),
            ("reviewer_claimed_at", time(self.reviewer_claimed_at)),
            ("reviewer_completed_at", time(self.reviewer_completed_at)),
        ]
    }

    pub(super) fn stamp(&self, review: &mut Document) {
        for (key, value) in self.provenance() {
            match value {
                Some(value) => review.set(key, &value),
                None => review.remove(key),
            };
        }
        match self.reviewer_succeeded {
            Some(succeeded) => review.set("reviewer_succeeded", &succeeded),
            None => review.remove("reviewer_succeeded"),
        };
    }
}

/// `current-review-dispatches.json`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CurrentReviews {
    version: String,
    updated_at: Timestamp,
    dispatches: BTreeMap<String, String>,
    #[serde(flatten)]
    other: Unknown,
}

impl Goal {
    fn current_reviews(&self) -> Result<&CurrentReviews> {
        let read = || Ok(self.desk.read(files::CURRENT_REVIEWS)?.unwrap_or_default());
        cached(&self.current_reviews, read)
    }

    /// The id of the review or preflight that counts for `scope`.
    pub(crate) fn current_dispatch(&self, scope: &str) -> Result<Option<String>> {
        Ok(self.current_reviews()?.dispatches.get(scope).cloned())
    }

    pub(crate) fn set_current_dispatch(&mut self, scope: &str, id: &str) -> Result<()> {
        self.current_dispatch(scope)?;
        let mut current = self.current_reviews.take().unwrap_or_default();
        (current.version, current.updated_at) = ("1.0".to_owned(), self.now());
        current.dispatches.insert(scope.to_owned(), id.to_owned());
        self.desk.write(files::CURRENT_REVIEWS, &current)?;
        self.current_reviews = current.into();
        Ok(())
    }

    pub(crate) fn review_dispatch(&self, id: &str) -> Result<Option<ReviewDispatch>> {
        self.desk.read(&files::pair(files::REVIEW_DISPATCHES, id).0)
    }

    /// Refuses a reviewer that is too late, whose decision would pass for that of its successor.
    pub fn require_open_review(&self, id: &str) -> Result<()> {
        let Some(record) = self.review_dispatch(id)? else {
            refuse!("there is no review dispatch {id:?}; copy the command from the packet");
        };
        let is_current = self.current_reviews()?.dispatches.values().any(|current| current == id);
        if !is_current || record.reviewer_completed_at.is_some() {
            refuse!("{id} has ended or is superseded, so stop working on it");
        }
        Ok(())
    }

    /// Changes a record, and the front matter of its review with it.
    pub(crate) fn amend_review(
        &mut self,
        id: &str,
        amend: impl FnOnce(&mut ReviewDispatch),
    ) -> Result<()> {
        let Some(mut record) = self.review_dispatch(id)? else { return Ok(()) };
        amend(&mut record);
        self.desk.write(&files::pair(files::REVIEW_DISPATCHES, id).0, &record)?;
        let review = self.desk.document(&record.review_artifact_path).ok().flatten();
        let Some(mut review) =
            review.filter(|it| it.get("review_dispatch_id").as_deref() == Some(id))
        else {
            return Ok(());
        };
        record.stamp(&mut review);
        self.desk.write_text(&record.review_artifact_path, &review.to_string())
    }
}
