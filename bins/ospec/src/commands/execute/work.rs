//! The actions with which workers and reviewers report, and with which tasks are moved by hand.

use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use loopgate_change::Result;
use loopgate_goal::{Completion, Dispatch, Goal};
use loopgate_harness::{Report, Ruling, Usage};
use loopgate_papers::TaskStatus;

use crate::commands::controller::At;
use crate::context::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Worker: report how an attempt at a task has ended
    Complete {
        /// The task
        task: String,
        #[command(flatten)]
        at: At,
        /// The attempt, as its packet names it
        #[arg(long, value_name = "ID")]
        dispatch: Option<String>,
        /// DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED
        #[arg(long, default_value = "DONE")]
        status: TaskStatus,
        /// What was done, or what stands in the way
        #[arg(long)]
        summary: Option<String>,
        /// The full report as JSON, which overrides both; `-` for standard input
        #[arg(long, value_name = "FILE")]
        report_file: Option<Utf8PathBuf>,
        /// The tokens that were used, as JSON
        #[arg(long, value_name = "FILE")]
        usage_file: Option<Utf8PathBuf>,
    },
    /// Reviewer: write down a decision and its findings
    ReviewDecision {
        #[command(flatten)]
        at: At,
        /// The review, under artifacts/reviews/
        #[arg(long, value_name = "FILE")]
        review: Utf8PathBuf,
        /// The decision as JSON; `-` for standard input
        #[arg(long, value_name = "FILE")]
        decision_file: Utf8PathBuf,
        /// The review's dispatch, as its packet names it; refused if that is over
        #[arg(long, value_name = "ID")]
        dispatch: Option<String>,
    },
    /// Dispatch ready tasks by hand, with no loop action
    Dispatch {
        #[command(flatten)]
        at: At,
        /// This task
        #[arg(long, value_name = "ID", conflicts_with = "limit")]
        task: Option<String>,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<NonZeroUsize>,
    },
    /// Reopen a blocked task, and dispatch it by hand
    Retry {
        #[command(flatten)]
        at: At,
        /// The task
        #[arg(long, value_name = "ID")]
        task: String,
        /// The attempt that this follows, which must be the last
        #[arg(long, value_name = "ID")]
        run: Option<String>,
        /// What has changed
        #[arg(long)]
        summary: Option<String>,
        /// Even if it is not blocked
        #[arg(long)]
        force: bool,
    },
    /// Let a blocked task's dependents start; the final review still waits for it
    DeferBlocker {
        /// The task
        task: String,
        #[command(flatten)]
        at: At,
        /// Who has allowed this, and why
        #[arg(long)]
        reason: String,
    },
    /// Ask for a review by hand, in a goal that has no loop
    Review {
        #[command(flatten)]
        at: At,
        /// The task [default: the whole change]
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        /// Accepted; one review covers every stage
        #[arg(long)]
        stage: Option<String>,
    },
    /// Start a repair of the final review's findings by hand
    Repair(At),
}

fn hand_over(
    context: &Context,
    at: &At,
    start: impl FnOnce(&mut Goal) -> Result<Vec<Dispatch>>,
) -> Result<u8> {
    let folder = at.change(context)?.path();
    let line = |it: &Dispatch| {
        format!(
            "Dispatched {} as {}. Give a fresh worker {}",
            it.task_id,
            it.id,
            folder.join(&it.packet_path)
        )
    };
    context.success(&at.update(context, start)?.iter().map(line).collect::<Vec<_>>().join("\n✓ "))
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Complete { task, at, dispatch, status, summary, report_file, usage_file } => {
                let report = report_file
                    .map(|file| context.parse_input(&file, Report::parse))
                    .transpose()?;
                let usage =
                    usage_file.map(|file| context.parse_input(&file, Usage::parse)).transpose()?;
                let completion = Completion { dispatch, status, summary, report, usage };
                let (ended, untouched) = at.update(context, |goal| {
                    Ok((goal.complete(&task, completion)?, goal.untouched_documents(&task)?))
                })?;
                for document in untouched.iter().filter(|_| ended.is_done()) {
                    context.warn(&format!("{task} was to update {document}, which is unchanged; the goal cannot be finalized so"))?;
                }
                context.success(&format!("{task} is {}", ended.status))
            }
            Self::ReviewDecision { at, review, decision_file, dispatch } => {
                let ruling = context.parse_input(&decision_file, Ruling::parse)?;
                let (written, is_claimed) = at.update(context, |goal| {
                    dispatch.iter().try_for_each(|id| goal.require_open_review(id))?;
                    goal.record_ruling(&review, &ruling)
                })?;
                if !is_claimed {
                    context.warn("this will not count, since nobody has claimed the review; have the controller claim it, and run this again")?;
                }
                context.success(&format!("Wrote {} to {written}", ruling.decision))
            }
            Self::Dispatch { at, task, limit } => hand_over(context, &at, |goal| {
                goal.dispatch(task.as_deref(), limit.map(NonZeroUsize::get))
            }),
            Self::Retry { at, task, run, summary, force } => hand_over(context, &at, |goal| {
                Ok(vec![goal.retry(&task, run.as_deref(), summary.as_deref(), force)?])
            }),
            Self::DeferBlocker { task, at, reason } => {
                at.update(context, |goal| goal.defer_blocker(&task, &reason))?;
                context.success(&format!("{task} stays BLOCKED, and its dependents may start"))
            }
            Self::Review { at, task, .. } => {
                let asked =
                    at.update(context, |goal| goal.request_review_by_hand(task.as_deref()))?;
                context.success(&format!(
                    "Give a fresh reviewer {}",
                    at.change(context)?.path().join(asked.packet_path)
                ))
            }
            Self::Repair(at) => hand_over(context, &at, |goal| Ok(vec![goal.repair_by_hand()?])),
        }
    }
}
