//! The `execute` actions that say where a goal stands, and what to do next.

use camino::Utf8PathBuf;
use loopgate_change::{Result, refuse};
use loopgate_goal::{Advice, Goal, Launch, Primitive, WorktreeAction, WorktreeRequest};
use loopgate_harness::Target;
use loopgate_papers::TaskStatus;

use crate::context::Context;

#[derive(clap::Args)]
pub(crate) struct Place {
    /// The goal's folder, or a project with one active goal
    path: Option<Utf8PathBuf>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the tasks, the evidence and the next step
    Status {
        #[command(flatten)]
        place: Place,
        /// Also correct the graph and tasks.md from the reviews
        #[arg(long)]
        repair: bool,
        /// Print six lines, for a controller
        #[arg(long)]
        brief: bool,
    },
    /// Show only the next step
    Next(Place),
    /// Bring every derived file up to date with the evidence
    Sync(Place),
    /// Work out the goal's stage, and store it
    Bootstrap(Place),
    /// Write down the way on from the present stage
    Route(Place),
    /// Write down what another controller needs to take over
    Handoff {
        #[command(flatten)]
        place: Place,
        /// The harness that takes over
        #[arg(long)]
        target: Option<Target>,
    },
    /// Write down what still stands before `finalize`, and what follows it
    Finish {
        #[command(flatten)]
        place: Place,
        /// The branch that the work is for
        #[arg(long, default_value = "main")]
        target: String,
        /// The remote that it goes to
        #[arg(long, default_value = "origin")]
        remote: String,
    },
    /// Write down how to start the worker of an open dispatch
    Launch(LaunchArgs),
    /// Write down what the final review asks for
    Feedback {
        #[command(flatten)]
        place: Place,
        /// A note of your own
        #[arg(long)]
        summary: Option<String>,
    },
    /// Plan, make or remove a separate checkout
    Worktree(WorktreeArgs),
    /// Complete an open dispatch whose worker did not
    Collect(CollectArgs),
}

#[derive(clap::Args)]
pub(crate) struct LaunchArgs {
    #[command(flatten)]
    place: Place,
    /// The task, if several are dispatched
    #[arg(long)]
    task: Option<String>,
    /// The harness, if not the configured one
    #[arg(long)]
    target: Option<Target>,
    /// subagent, goal or loop
    #[arg(long, default_value = "subagent")]
    primitive: Primitive,
    /// Write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true)]
    run: bool,
    #[arg(long, hide = true)]
    command: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct WorktreeArgs {
    #[command(flatten)]
    place: Place,
    /// Make it
    #[arg(long, conflicts_with = "cleanup")]
    create: bool,
    /// Remove it, unless it holds work; its branch stays
    #[arg(long)]
    cleanup: bool,
    /// Its branch [default: ospec/GOAL]
    #[arg(long)]
    branch: Option<String>,
    /// Its folder [default: one beside the repository]
    #[arg(long = "path")]
    folder: Option<Utf8PathBuf>,
    /// Where a new branch starts [default: HEAD]
    #[arg(long)]
    base: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct CollectArgs {
    #[command(flatten)]
    place: Place,
    /// The task, if several are dispatched
    #[arg(long)]
    task: Option<String>,
    /// The id of its dispatch
    #[arg(long)]
    run: Option<String>,
    /// DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED
    #[arg(long)]
    status: TaskStatus,
    /// What the worker said
    #[arg(long)]
    summary: Option<String>,
}

impl Place {
    /// Acts on the goal, and keeps what that wrote only if `writes`.
    fn with<T>(
        &self,
        context: &Context,
        writes: bool,
        act: impl FnOnce(&mut Goal) -> Result<T>,
    ) -> Result<T> {
        let change = context.change(self.path.as_deref())?;
        if writes { Goal::update(&change, act) } else { act(&mut Goal::rehearse(&change)?) }
    }

    fn advise(
        &self,
        context: &Context,
        file: &str,
        act: impl FnOnce(&mut Goal) -> Result<Advice>,
    ) -> Result<u8> {
        let advice = self.with(context, true, act)?;
        context.success(&format!("artifacts/agents/{file}.md is up to date\n{advice}"))
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Status { place, repair, brief } => {
                let overview = place.with(context, repair, Goal::overview)?;
                if brief {
                    context.brief(&overview.brief())
                } else {
                    context.prose(&overview.to_string())
                }
            }
            Self::Next(place) => {
                context.prose(&place.with(context, false, Goal::overview)?.advice.to_string())
            }
            Self::Sync(place) => {
                context.success(&format!("Synced\n{}", place.with(context, true, Goal::sync)?))
            }
            Self::Bootstrap(place) => place.advise(context, "bootstrap", Goal::sync),
            Self::Route(place) => place.advise(context, "workflow-route", Goal::route),
            Self::Handoff { place, target } => {
                place.advise(context, "handoff", |goal| goal.handoff(target))
            }
            Self::Finish { place, target, remote } => {
                place.advise(context, "finish-plan", |goal| goal.finish(&target, &remote))
            }
            Self::Feedback { place, summary } => {
                place.advise(context, "review-feedback-plan", |goal| {
                    goal.feedback(summary.as_deref())
                })
            }
            Self::Launch(args) => launch(context, &args),
            Self::Worktree(WorktreeArgs { place, create, cleanup, branch, folder, base }) => {
                let action = match (create, cleanup) {
                    (true, _) => WorktreeAction::Create,
                    (_, true) => WorktreeAction::Cleanup,
                    _ => WorktreeAction::Plan,
                };
                let request =
                    WorktreeRequest { branch, path: folder.map(|it| context.here.join(it)), base };
                place.advise(context, "worktree-plan", |goal| goal.worktree(action, request))
            }
            Self::Collect(CollectArgs { place, task, run, status, summary }) => {
                let collect = |goal: &mut Goal| {
                    goal.collect(task.as_deref(), run.as_deref(), status, summary)
                };
                context.success(&format!("{} is {status}", place.with(context, true, collect)?))
            }
        }
    }
}

fn launch(context: &Context, args: &LaunchArgs) -> Result<u8> {
    if args.run || args.command.is_some() {
        refuse!(
            "ospec starts no agent; leave out --run and --command, and give the prompt to a subagent"
        );
    }
    let launch =
        Launch { task: args.task.as_deref(), target: args.target, primitive: args.primitive };
    let plan = args.place.with(context, !args.dry_run, |goal| goal.launch(&launch))?;
    if args.json {
        context.json(&plan.file)
    } else {
        context.prose(&format!("{}\n{}", plan.advice, plan.prompt))
    }
}
