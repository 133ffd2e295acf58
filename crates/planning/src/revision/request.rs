//! Turns a verdict of `needs_revision` into goals for the next try.

use loopgate_core::{TaskId, Timestamp};
use serde::Serialize;

use super::demand::FROM_ENGINE;
use crate::plans::{BLOCKED_ACTIONS, CHECKPOINT_FIELDS};
use crate::review::Gap;
use crate::{CheckpointNumber, CheckpointStatus, Evidence, FORMAT, Judgement, Outcome};

#[derive(Clone, Debug, Serialize)]
struct Goal {
    checkpoint_id: Option<String>,
    source: &'static str,
    #[serde(flatten)]
    gap: Gap,
}

#[derive(Clone, Debug, Serialize)]
struct CarryForward {
    blocked_actions: &'static [&'static str],
}

#[derive(Clone, Debug, Serialize)]
struct NextCheckpoint {
    suggested_id: CheckpointNumber,
    required_status: CheckpointStatus,
    required_fields: &'static [&'static str],
}

/// The file `revision_request.json`.
#[derive(Clone, Debug, Serialize)]
pub struct RevisionRequest {
    version: u32,
    task_id: TaskId,
    status: &'static str,
    summary: String,
    revision_goals: Vec<Goal>,
    carry_forward: CarryForward,
    next_checkpoint: NextCheckpoint,
    created_at: Timestamp,
}

impl RevisionRequest {
    /// The status that every request has.
    pub const STATUS: &str = "requested";

    /// The request that `judgement` calls for, if any. Only the latest checkpoint gives goals.
    pub fn after(judgement: &Judgement, evidence: Evidence<'_>) -> Option<Self> {
        if judgement.outcome != Outcome::NeedsRevision {
            return None;
        }
        let from_engine = evidence.engine.unwrap_or_default().iter().map(|finding| {
            let short = finding.shortened(2000);
            let shown = format!("{finding}\n{}", short.output().unwrap_or_default());
            let gap = Gap::new("engine_checks", shown.trim_end(), finding.remedy());
            Goal { checkpoint_id: None, source: FROM_ENGINE, gap }
        });
        let from_review = evidence.reviews.latest().into_iter().flat_map(|review| {
            review.failed.iter().map(|gap| Goal {
                checkpoint_id: Some(review.checkpoint_id.clone()),
                source: "acceptance_review.failed",
                gap: gap.clone(),
            })
        });
        let mut revision_goals: Vec<_> = from_engine.chain(from_review).collect();
        if revision_goals.is_empty() {
            revision_goals.extend(judgement.reasons.iter().map(|reason| Goal {
                checkpoint_id: None,
                source: "final_judgement.reason",
                gap: Gap::new(
                    "final_judgement",
                    reason,
                    "Remove this cause, and write a new checkpoint.",
                ),
            }));
        }
        Some(Self {
            version: FORMAT,
            task_id: evidence.task.clone(),
            status: Self::STATUS,
            summary: judgement.reasons.join(" "),
            revision_goals,
            carry_forward: CarryForward { blocked_actions: BLOCKED_ACTIONS },
            next_checkpoint: NextCheckpoint {
                suggested_id: evidence.reviews.next_number().max(CheckpointNumber(2)),
                required_status: CheckpointStatus::Ready,
                required_fields: CHECKPOINT_FIELDS,
            },
            created_at: judgement.created_at,
        })
    }

    /// How many goals it sets.
    pub fn goal_count(&self) -> usize {
        self.revision_goals.len()
    }

    /// The checkpoint that should answer it.
    pub fn next_checkpoint(&self) -> CheckpointNumber {
        self.next_checkpoint.suggested_id
    }
}
