mod flags;

use loopgate_cli::{Failure, Tone};
use loopgate_landing::{Flow, Landing, LandingError, Patches, Report};
use loopgate_queue::NewTask;

use self::flags::{Autoflow, Confirm, PatchFile, Pick, RunTask, Tasks, Write};
use super::run::INTERRUPTED;
use crate::failure::{Explained, Result};
use crate::progress::Narrator;
use crate::{Context, stop_on_signals};

const TASKS: usize = 20;
const TASKS_TO_CLEAN: usize = 50;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List the latest runs that had a worktree
    #[command(name = "code-worktree-list")]
    List(Tasks),
    /// Show one such run
    #[command(name = "code-worktree-inspect")]
    Inspect(Pick),
    /// Print a task's whole change, as it is now
    #[command(name = "code-worktree-diff")]
    Diff(Pick),
    /// Save a task's whole change as a patch
    #[command(name = "code-worktree-export")]
    Export(Write),
    /// Say which worktrees may be removed
    #[command(name = "code-worktree-cleanup-plan")]
    CleanupPlan(Pick),
    /// Remove the worktrees whose work is saved and reviewed
    #[command(name = "code-worktree-cleanup")]
    Cleanup {
        #[command(flatten)]
        pick: Pick,
        /// Confirm that they are to be removed
        #[arg(long, required = true)]
        confirm_cleanup: bool,
        /// Also remove unchanged worktrees that belong to no task
        #[arg(long)]
        include_orphans: bool,
    },
    /// Check that a patch fits your checkout
    #[command(name = "code-patch-verify")]
    Verify(PatchFile),
    /// Say whether a patch may be applied, given your local edits
    #[command(name = "code-patch-apply-plan")]
    ApplyPlan(PatchFile),
    /// Apply a patch to your files, and stage nothing
    #[command(name = "code-patch-apply")]
    Apply {
        #[command(flatten)]
        file: PatchFile,
        /// Confirm that it is to be applied
        #[arg(long, required = true)]
        confirm_apply: bool,
    },
    /// Write a page for a task's reviewer
    #[command(name = "code-review-bundle")]
    Review(Write),
    /// Write a page that says what is left to do about a task
    #[command(name = "code-task-closeout")]
    Closeout(Write),
    /// Export a task and write its pages, without landing it
    #[command(name = "code-task-autoflow")]
    Autoflow(Autoflow),
    /// Apply a reviewed task's patch, and remove its worktree
    #[command(name = "code-task-finish")]
    Finish {
        #[command(flatten)]
        write: Write,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Queue a task, run it, land it and check the result
    #[command(name = "code-task-run")]
    Run(Box<RunTask>),
    /// Say how far each code task has come
    #[command(name = "code-task-status")]
    Status(Pick),
    /// Sort the code tasks by what they need
    #[command(name = "code-task-dashboard")]
    Dashboard(Tasks),
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let patches =
            |file: &PatchFile| Patches::new(&context.workspace, file.checkout.allow_dirty);
        match self {
            Self::List(tasks) => {
                let limit = tasks.limit(TASKS);
                show(context, &tasks.open(context)?.list(limit)?)
            }
            Self::Inspect(pick) => {
                let (landing, which) = pick.open(context)?;
                show(context, &landing.inspect(&which)?)
            }
            Self::Diff(pick) => diff(context, pick),
            Self::Export(write) => {
                let (landing, which, writing) = write.open(context)?;
                show(context, &landing.export(&which, &writing)?)
            }
            Self::CleanupPlan(pick) => {
                let (limit, (landing, which)) =
                    (pick.tasks.limit(TASKS_TO_CLEAN), pick.open(context)?);
                show(context, &landing.cleanup_plan(&which, limit)?)
            }
            Self::Cleanup { pick, include_orphans, .. } => {
                let (limit, (landing, which)) =
                    (pick.tasks.limit(TASKS_TO_CLEAN), pick.open(context)?);
                show(context, &landing.cleanup(&which, limit, include_orphans)?)
            }
            Self::Verify(file) => show(context, &patches(&file).verify(&file.patch)?),
            Self::ApplyPlan(file) => show(context, &patches(&file).apply_plan(&file.patch)?),
            Self::Apply { file, .. } => show(context, &patches(&file).apply(&file.patch)?),
            Self::Review(write) => {
                let (landing, which, writing) = write.open(context)?;
                show(context, &landing.review_bundle(&which, &writing)?)
            }
            Self::Closeout(write) => {
                let (landing, which, writing) = write.open(context)?;
                show(context, &landing.closeout(&which, &writing)?)
            }
            Self::Autoflow(flags) => autoflow(context, flags),
            Self::Finish { write, .. } => {
                let (landing, which, writing) = write.open(context)?;
                show(context, &landing.finish(&which, &writing)?)
            }
            Self::Run(flags) => run_task(context, *flags),
            Self::Status(pick) => {
                let (limit, (landing, which)) = (pick.tasks.limit(TASKS), pick.open(context)?);
                show(context, &landing.status(&which, limit)?)
            }
            Self::Dashboard(tasks) => {
                let limit = tasks.limit(TASKS);
                show(context, &tasks.open(context)?.dashboard(limit)?)
            }
        }
    }
}

fn show(context: &Context, report: &impl Report) -> Result<u8> {
    let outline = report.outline();
    context.output.print(report, |text, _| {
        text.add(Tone::of(outline.ok), &outline.headline).line("");
        for (label, value) in &outline.facts {
            for (place, line) in value.lines().enumerate() {
                text.field(if place == 0 { label } else { "" }, line);
            }
        }
    })?;
    Ok((!outline.ok).into())
}

fn diff(context: &Context, pick: Pick) -> Result<u8> {
    let (landing, which) = pick.open(context)?;
    let diff = landing.diff(&which)?;
    show(context, &diff)?;
    if !context.output.json {
        let mut printer = context.output.stream("patch");
        diff.patch.each_piece(|piece| printer.print(piece))?;
        printer.finish()?;
    }
    Ok(0)
}

fn autoflow(context: &Context, flags: Autoflow) -> Result<u8> {
    let Autoflow { pick, until, force, .. } = flags;
    let (limit, (landing, which)) = (pick.tasks.limit(TASKS), pick.open(context)?);
    if flags.all_actionable {
        return show(context, &landing.autoflow_all(limit, until, force)?);
    }
    let (patch, review, closeout) =
        (flags.patch_output, flags.review_output, flags.closeout_output);
    show(context, &landing.autoflow(&which, &Flow { until, force, patch, review, closeout })?)
}

fn run_task(context: &Context, flags: RunTask) -> Result<u8> {
    let workspace = &context.workspace;
    let body = context.given(flags.task, flags.file)?.unwrap_or_default();
    let task = NewTask::new(&flags.title, &body)?;
    let ((name, config), stop) = (flags.run.config(context)?, stop_on_signals()?);
    let landing = Landing::new(workspace, name.clone(), config.clone(), flags.allow_dirty);
    let report = landing.run_task(task, &stop, |id| {
        Narrator::if_watched(|observer| {
            loopgate_conversation::with_runner(workspace, name, config, &stop, observer, |runner| {
                runner.tick_task(id)
            })
        })
    })?;
    show(context, &report).map(|code| if stop.is_requested() { INTERRUPTED } else { code })
}

impl From<LandingError> for Explained {
    fn from(error: LandingError) -> Self {
        let hint = match error {
            LandingError::Runner(error) => return (*error).into(),
            LandingError::NoRun { .. } => {
                "`loop-engineering code-worktree-list` lists the runs that have one."
            }
            LandingError::NoWorktrees(_) => {
                "`loop-engineering code-queue-init` writes a config that does."
            }
            LandingError::Running(_) => "Wait for its run to end.",
            _ => return Failure::new(error).into(),
        };
        Failure::new(error).hint(hint).into()
    }
}
