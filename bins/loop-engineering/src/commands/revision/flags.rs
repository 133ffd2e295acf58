use camino::Utf8PathBuf;
use loopgate_core::{Millis, RelPath, TaskId};
use loopgate_runner::revision::{Action, Decision, Wishes};

use crate::Context;
use crate::commands::WhichQueue;
use crate::failure::Result;

#[derive(clap::Args)]
pub(super) struct WishFlags {
    /// The next round's title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Its text, in place of the generated one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// What it should do differently
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    strategy: Option<String>,
    /// Read that from a file
    #[arg(long, value_name = "FILE", conflicts_with = "strategy")]
    strategy_file: Option<Utf8PathBuf>,
}

impl WishFlags {
    pub(super) fn read(self, context: &Context) -> Result<Wishes> {
        let strategy = context.given(self.strategy, self.strategy_file)?;
        Ok(Wishes { title: self.title, body: self.task, strategy })
    }
}

#[derive(clap::Args)]
pub(crate) struct Next {
    #[command(flatten)]
    pub(super) queue: WhichQueue,
    /// The task to revise
    #[arg(long, value_name = "ID")]
    pub(super) task_id: TaskId,
    #[command(flatten)]
    pub(super) wishes: WishFlags,
    /// Override the revision policy
    #[arg(long)]
    pub(super) force: bool,
}

#[derive(clap::Args)]
pub(crate) struct Planning {
    #[command(flatten)]
    pub(super) queue: WhichQueue,
    /// The task to revise
    #[arg(long, value_name = "ID")]
    pub(super) task_id: TaskId,
    #[command(flatten)]
    pub(super) wishes: WishFlags,
    /// Save the plan as a .json or .md file
    #[arg(long, value_name = "FILE")]
    pub(super) output: Option<RelPath>,
    /// Save it as both [default: the queue's revision-plans/]
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub(super) output_dir: Option<Option<RelPath>>,
    /// Replace files that exist, and let the plan override the revision policy
    #[arg(long)]
    pub(super) force: bool,
}

#[derive(clap::Args)]
pub(crate) struct Apply {
    #[command(flatten)]
    pub(super) queue: WhichQueue,
    /// A plan that was saved as JSON
    #[arg(long, value_name = "FILE", required_unless_present = "from_review")]
    #[arg(conflicts_with_all = ["from_review", "action", "output"])]
    pub(super) plan: Option<RelPath>,
    /// A review that was saved as JSON
    #[arg(long, value_name = "FILE")]
    pub(super) from_review: Option<RelPath>,
    /// Which of its plans to apply
    #[arg(long, value_delimiter = ',', default_value = "apply_ready,apply_or_refresh_stale")]
    pub(super) action: Vec<Action>,
    /// Save what became of each as a .json or .md file
    #[arg(long, value_name = "FILE")]
    pub(super) output: Option<RelPath>,
    /// With --plan, override the revision policy; with --output, replace the file
    #[arg(long)]
    pub(super) force: bool,
}

#[derive(clap::Args)]
pub(crate) struct Review {
    #[command(flatten)]
    pub(super) queue: WhichQueue,
    /// Where the plans are [default: the queue's revision-plans/]
    #[arg(long, value_name = "DIR")]
    pub(super) plans_dir: Option<RelPath>,
    /// Leave out those that are applied
    #[arg(long)]
    pub(super) needs_action: bool,
    /// The age from which a plan is stale, such as 24h
    #[arg(long, value_name = "DURATION")]
    pub(super) stale_after: Option<Millis>,
    /// Show what this report of queue-revision-apply-plan says of each
    #[arg(long, value_name = "FILE")]
    pub(super) applied_report: Option<RelPath>,
    /// How many to list
    #[arg(long, value_name = "N", default_value = "20")]
    pub(super) limit: usize,
    /// Save the list as a .json or .md file
    #[arg(long, value_name = "FILE")]
    pub(super) output: Option<RelPath>,
    /// Replace that file if it exists
    #[arg(long)]
    pub(super) force: bool,
}

#[derive(clap::Args)]
pub(crate) struct Decide {
    #[command(flatten)]
    pub(super) queue: WhichQueue,
    /// The task's id
    #[arg(long, value_name = "ID")]
    pub(super) task_id: TaskId,
    /// approve, request_changes or reject
    #[arg(long)]
    pub(super) decision: Decision,
    /// Why, or what to change
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) comment: Option<String>,
    /// Who decides
    #[arg(long, value_name = "NAME", default_value = "human")]
    pub(super) reviewer: String,
    /// With request_changes, queue the next round at once
    #[arg(long)]
    pub(super) enqueue_revision: bool,
    #[command(flatten)]
    pub(super) wishes: WishFlags,
    /// Override an earlier decision, the judge and the revision policy
    #[arg(long)]
    pub(super) force: bool,
}
