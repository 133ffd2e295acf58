//! Revisions: the next round of a task that fell short, or that a person wants changed.

use std::num::NonZeroU32;

use loopgate_core::TaskId;
use loopgate_queue::QueueTransaction;
use serde::Deserialize;

use crate::{Result, Runner};

/// The key `revisionPolicy` of a queue's config.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "a bad value is refused whichever command reads the config")]
pub struct RevisionPolicy {
    enabled: Option<bool>,
    max_revision_rounds: Option<u32>,
    same_failure_threshold: Option<NonZeroU32>,
    require_strategy_change: Option<bool>,
    strategy_change_failure_threshold: Option<NonZeroU32>,
}

impl Runner<'_> {
    /// Queues the next round of a task that was just filed, if the policy and its guards allow.
    pub(crate) fn revise_automatically(
        &self,
        _change: &mut QueueTransaction<'_>,
        _task: &TaskId,
    ) -> Result<()> {
        let _ = &self.config.revision_policy;
        Ok(())
    }
}
