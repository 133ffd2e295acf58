use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use loopgate_core::{Period, RelPath, RunId, TaskId};
use loopgate_landing::{Landing, Stage, Which, Writing};

use crate::Context;
use crate::commands::{WhichQueue, run};
use crate::failure::Result;

#[derive(clap::Args)]
pub(crate) struct Checkout {
    /// Let a patch go into files that have local edits
    #[arg(long)]
    pub(super) allow_dirty: bool,
    /// Accepted from older scripts; git is never cut off halfway
    #[arg(long, hide = true)]
    timeout_ms: Option<Period>,
}

#[derive(clap::Args)]
pub(crate) struct Tasks {
    #[command(flatten)]
    queue: WhichQueue,
    /// How many of the latest to look at [default: 20, or 50 for a clean-up]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    checkout: Checkout,
}

impl Tasks {
    pub(super) fn open(self, context: &Context) -> Result<Landing<'_>> {
        let (name, config) = self.queue.config(context)?;
        Ok(Landing::new(&context.workspace, name, config, self.checkout.allow_dirty))
    }

    pub(super) fn limit(&self, usual: usize) -> usize {
        self.limit.map_or(usual, NonZeroUsize::get)
    }
}

#[derive(clap::Args)]
pub(crate) struct Pick {
    #[command(flatten)]
    pub(super) tasks: Tasks,
    /// The task's id
    #[arg(long, value_name = "ID")]
    task_id: Option<TaskId>,
    /// The id of one of its runs
    #[arg(long, value_name = "ID")]
    run_id: Option<RunId>,
}

impl Pick {
    pub(super) fn open(self, context: &Context) -> Result<(Landing<'_>, Which)> {
        Ok((self.tasks.open(context)?, Which { task: self.task_id, run: self.run_id }))
    }
}

#[derive(clap::Args)]
pub(crate) struct Write {
    #[command(flatten)]
    pick: Pick,
    /// Write this file instead of the usual one
    #[arg(long, value_name = "FILE")]
    output: Option<RelPath>,
    /// Replace the file; for a finish, also land a task that is not accepted
    #[arg(long)]
    force: bool,
}

impl Write {
    pub(super) fn open(self, context: &Context) -> Result<(Landing<'_>, Which, Writing)> {
        let (landing, which) = self.pick.open(context)?;
        Ok((landing, which, Writing { output: self.output, force: self.force }))
    }
}

#[derive(clap::Args)]
pub(crate) struct PatchFile {
    /// The patch
    #[arg(long, value_name = "FILE")]
    pub(super) patch: RelPath,
    #[command(flatten)]
    pub(super) checkout: Checkout,
}

#[derive(clap::Args)]
pub(crate) struct Confirm {
    /// Confirm that the patch is to be applied to your files
    #[arg(long, required = true)]
    confirm_apply: bool,
    /// Confirm that the worktree is then to be removed
    #[arg(long, required = true)]
    confirm_cleanup: bool,
}

#[derive(clap::Args)]
pub(crate) struct Autoflow {
    #[command(flatten)]
    pub(super) pick: Pick,
    /// Take every task that lacks one of the files
    #[arg(long, conflicts_with_all = ["task_id", "run_id", "patch_output", "review_output", "closeout_output"])]
    pub(super) all_actionable: bool,
    /// The last step: export, verify, plan, review or closeout
    #[arg(long, value_name = "STEP", default_value = "review")]
    pub(super) until: Stage,
    /// Write the files again, even if they are up to date
    #[arg(long)]
    pub(super) force: bool,
    /// Where to write the patch
    #[arg(long, value_name = "FILE")]
    pub(super) patch_output: Option<RelPath>,
    /// Where to write the review bundle
    #[arg(long, value_name = "FILE")]
    pub(super) review_output: Option<RelPath>,
    /// Where to write the closeout
    #[arg(long, value_name = "FILE")]
    pub(super) closeout_output: Option<RelPath>,
}

#[derive(clap::Args)]
pub(crate) struct RunTask {
    /// A short name for the task
    #[arg(long, allow_hyphen_values = true)]
    pub(super) title: String,
    /// What to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "file")]
    pub(super) task: Option<String>,
    /// Read what to do from a file
    #[arg(long, conflicts_with = "task")]
    pub(super) file: Option<Utf8PathBuf>,
    #[command(flatten)]
    confirm: Confirm,
    /// Let the patch go into files that have local edits
    #[arg(long)]
    pub(super) allow_dirty: bool,
    /// Accepted from older scripts; a new task has no files to replace
    #[arg(long, hide = true)]
    force: bool,
    #[command(flatten)]
    pub(super) run: run::Flags,
}
