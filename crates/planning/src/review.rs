//! Acceptance: reads each checkpoint, and runs nothing.

use std::collections::BTreeMap;

use loopgate_core::json::Opaque;
use loopgate_core::{Name, TaskId, Timestamp};
use serde::Serialize;

use crate::checkpoint::{Report, Verification};
use crate::critic::{CriticReview, Objection};
use crate::{Checkpoint, CheckpointNumber, CheckpointStatus, CriticProfile, FORMAT};

loopgate_core::words! {
    /// What acceptance makes of a checkpoint, from best to worst.
    pub enum ReviewStatus {
        /// It has all the evidence that was asked for.
        Accepted = "accepted",
        /// The worker can mend it.
        Revise = "revise",
        /// It waits on someone else.
        Blocked = "blocked",
    }
}

impl ReviewStatus {
    fn next_action(self) -> &'static str {
        match self {
            Self::Accepted => "final_judge",
            Self::Revise => "development_revision",
            Self::Blocked => "human_or_external_input",
        }
    }
}

/// The check that a checkpoint fails if its file cannot be read.
const READABLE: &str = "checkpoint_readable";

/// One thing that is wrong with a checkpoint.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Gap {
    pub(crate) check: String,
    pub(crate) evidence: String,
    pub(crate) suggested_fix: String,
    #[serde(flatten)]
    pub(crate) objection: Option<Objection>,
}

impl Gap {
    pub(crate) fn new(check: &str, evidence: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            check: check.to_owned(),
            evidence: evidence.into(),
            suggested_fix: fix.into(),
            objection: None,
        }
    }
}

/// The review of one checkpoint.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    version: u32,
    task_id: TaskId,
    /// The checkpoint's id.
    pub checkpoint_id: String,
    /// The verdict on it.
    pub status: ReviewStatus,
    base_status: ReviewStatus,
    critic_reviews: Vec<CriticReview>,
    passed: Vec<String>,
    pub(crate) failed: Vec<Gap>,
    pub(crate) blocked: Vec<Opaque>,
    next_action: &'static str,
    created_at: Timestamp,
    #[serde(skip)]
    pub(crate) report: Report,
}

impl Review {
    /// The checkpoint's file and why it cannot be read, if it cannot.
    pub(crate) fn damage(&self) -> Option<&str> {
        self.failed.iter().find(|gap| gap.check == READABLE).map(|gap| gap.evidence.as_str())
    }

    fn of(task: &TaskId, checkpoint: &Checkpoint, profile: &CriticProfile, now: Timestamp) -> Self {
        let (report, mut failed, critic_reviews) = match &checkpoint.report {
            Ok(report) => {
                let critics = profile.critics.iter().map(|critic| critic.review(report));
                (report.clone(), own_gaps(task, report), critics.collect())
            }
            Err(cause) => {
                let evidence = format!("{}.json cannot be used: {cause}", checkpoint.file);
                let gap = Gap::new(
                    READABLE,
                    evidence,
                    "Write the checkpoint as one JSON object, with each member once.",
                );
                (Report::default(), vec![gap], Vec::new())
            }
        };
        let base_status = match report.status {
            Some(CheckpointStatus::Blocked | CheckpointStatus::NeedsHumanInput) => {
                ReviewStatus::Blocked
            }
            Some(CheckpointStatus::Ready) if failed.is_empty() => ReviewStatus::Accepted,
            Some(CheckpointStatus::Ready) | None => ReviewStatus::Revise,
        };
        let status = critic_reviews.iter().map(|critic| critic.status).fold(base_status, Ord::max);
        let (content, objecting): (Vec<_>, Vec<_>) =
            critic_reviews.iter().partition(|critic| critic.status == ReviewStatus::Accepted);
        failed.extend(objecting.into_iter().map(|critic| Gap {
            objection: Some(critic.objection()),
            ..Gap::new(
                &format!("critic_{}", critic.critic),
                critic.findings.join(" "),
                &critic.revision_hint,
            )
        }));
        Self {
            version: FORMAT,
            task_id: task.clone(),
            checkpoint_id: checkpoint.id().to_owned(),
            status,
            base_status,
            passed: content
                .iter()
                .map(|critic| format!("The {} critic is content.", critic.critic))
                .collect(),
            critic_reviews,
            failed,
            blocked: report.questions(),
            next_action: status.next_action(),
            created_at: now,
            report,
        }
    }
}

/// What is wrong with a checkpoint whoever its critics are.
fn own_gaps(task: &TaskId, report: &Report) -> Vec<Gap> {
    let rules = [
        (
            report.status.is_none(),
            "checkpoint_status",
            "The checkpoint's status is none of the three that exist.",
            "Set `status` to `ready_for_acceptance`, `blocked` or `needs_human_input`.",
        ),
        (
            report.task_id.as_ref().is_some_and(|named| named != task.as_str()),
            "checkpoint_task",
            "The checkpoint names another task.",
            "Set `task_id` to the value of LOOP_TASK_ID.",
        ),
        (
            report.verification.is_empty(),
            "verification_evidence",
            "The checkpoint lists no verification.",
            "Run a check, and list it with its result under `verification`.",
        ),
        (
            report.verification.iter().any(Verification::admits_failure),
            "verification_result",
            "The checkpoint lists a verification that failed.",
            "Make that verification pass, and run it again.",
        ),
    ];
    let broken = rules.into_iter().filter(|(broken, ..)| *broken);
    broken.map(|(_, check, evidence, fix)| Gap::new(check, evidence, fix)).collect()
}

/// How many reviews had each status.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    /// Those accepted.
    pub accepted: usize,
    /// Those to revise.
    pub revise: usize,
    /// Those blocked.
    pub blocked: usize,
}

impl Tally {
    fn count(&mut self, status: ReviewStatus) {
        *match status {
            ReviewStatus::Accepted => &mut self.accepted,
            ReviewStatus::Revise => &mut self.revise,
            ReviewStatus::Blocked => &mut self.blocked,
        } += 1;
    }

    pub(crate) fn of<'a>(reviews: impl IntoIterator<Item = &'a Review>) -> Self {
        let mut tally = Self::default();
        reviews.into_iter().for_each(|review| tally.count(review.status));
        tally
    }
}

/// The reviews of all of a task's checkpoints, oldest first, each with the name of its file.
#[derive(Clone, Debug, Default)]
pub struct Reviews(Vec<(String, Review)>);

impl Reviews {
    /// Reviews every checkpoint.
    pub fn of(
        task: &TaskId,
        checkpoints: &[Checkpoint],
        profile: &CriticProfile,
        now: Timestamp,
    ) -> Self {
        let review = |checkpoint: &Checkpoint| {
            (checkpoint.file.clone(), Review::of(task, checkpoint, profile, now))
        };
        let mut in_order = Vec::from_iter(checkpoints);
        in_order.sort_by_key(|checkpoint| checkpoint.age_order());
        Self(in_order.into_iter().map(review).collect())
    }

    /// Holds it against each checkpoint that does not record the amendment `version`.
    pub fn requiring(mut self, version: u32) -> Self {
        for (_, review) in
            self.0.iter_mut().filter(|(_, review)| review.report.amendment_version < version)
        {
            let fix = format!(
                "Meet the amendments in LOOP_AMENDMENTS_DIR, and set `amendment_version` to {version}."
            );
            review.failed.push(Gap::new(
                "amendment_version",
                "The checkpoint does not record the latest amendment.",
                fix,
            ));
            review.status = review.status.max(ReviewStatus::Revise);
            review.next_action = review.status.next_action();
        }
        self
    }

    /// The latest checkpoint that says it revises the checkpoint `id`.
    pub fn revising(&self, id: &str) -> Option<&str> {
        let revises = |review: &&Review| review.report.revises_checkpoint_id.as_deref() == Some(id);
        self.0.iter().map(|(_, review)| review).rfind(revises).map(|review| &*review.checkpoint_id)
    }

    /// Each checkpoint's file name, without its extension, and its review.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Review)> {
        self.0.iter().map(|(file, review)| (file.as_str(), review))
    }

    /// The one review that is judged.
    pub fn latest(&self) -> Option<&Review> {
        self.0.last().map(|(_, review)| review)
    }

    /// The number that the next checkpoint should have.
    pub fn next_number(&self) -> CheckpointNumber {
        CheckpointNumber::after(
            self.iter().flat_map(|(file, review)| [file, &review.checkpoint_id]),
        )
    }

    /// The statuses of the reviews.
    pub fn tally(&self) -> Tally {
        Tally::of(self.0.iter().map(|(_, review)| review))
    }

    /// The statuses that each critic gave.
    pub fn tally_by_critic(&self) -> BTreeMap<Name, Tally> {
        let mut tallies = BTreeMap::<_, Tally>::new();
        for critic in self.0.iter().flat_map(|(_, review)| &review.critic_reviews) {
            tallies.entry(critic.critic.clone()).or_default().count(critic.status);
        }
        tallies
    }
}
