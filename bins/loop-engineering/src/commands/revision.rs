//! Revisions, lineages and people's decisions.

mod flags;

use loopgate_cli::Text;
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_queue::Lineage;
use loopgate_runner::RunnerError;
use loopgate_runner::revision::{
    Destination, Plan, ReviewFilters, Revised, Reviser, Ruling, Saved, SavedPlan, SavedReview,
};

use self::flags::{Apply, Decide, Next, Planning, Review};
use super::WhichQueue;
use crate::Context;
use crate::failure::Result;

/// The exit code of a plan that cannot be queued.
const BLOCKED: u8 = 2;

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[expect(clippy::enum_variant_names, reason = "each variant spells the name of its command")]
pub(crate) enum Command {
    /// Queue the next round of a task that fell short
    QueueRevisionNext(Next),
    /// Show or save that round without queuing it
    QueueRevisionPlan(Planning),
    /// Queue a saved plan, or those that a saved review lists
    QueueRevisionApplyPlan(Apply),
    /// List the saved plans, and what to do about each
    QueueRevisionReview(Review),
    /// Show all the rounds of a task
    QueueLineage {
        #[command(flatten)]
        queue: WhichQueue,
        /// The id of any of them
        #[arg(long, value_name = "ID")]
        task_id: TaskId,
    },
    /// Write all the rounds of a task as a page for review
    QueueLineageBundle {
        #[command(flatten)]
        queue: WhichQueue,
        /// The id of any of them
        #[arg(long, value_name = "ID")]
        task_id: TaskId,
        /// Where the page goes; FILE.json gets the same facts
        #[arg(long, value_name = "FILE")]
        output: Option<RelPath>,
        /// Replace files that exist
        #[arg(long)]
        force: bool,
    },
    /// Approve a task's work, reject it, or ask for changes
    QueueHumanDecision(Decide),
    #[command(hide = true, disable_help_flag = true, aliases = LEFT_OUT)]
    QueueRevisionAuditChain {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
}

/// The other commands that old scripts may call, and that only say that they are gone.
const LEFT_OUT: [&str; 15] = [
    "queue-revision-ci-apply-repair-plan",
    "queue-revision-ci-baseline-update",
    "queue-revision-ci-bootstrap",
    "queue-revision-ci-check",
    "queue-revision-ci-dashboard",
    "queue-revision-ci-doctor",
    "queue-revision-ci-health-summary",
    "queue-revision-ci-install-guide",
    "queue-revision-ci-readme-update",
    "queue-revision-ci-release-checklist",
    "queue-revision-ci-repair-plan",
    "queue-revision-ci-self-test",
    "queue-revision-ci-status-badge",
    "queue-revision-ci-workflow-template",
    "queue-revision-drift-allow-template",
];

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::QueueRevisionNext(Next { queue, task_id, wishes, force }) => {
                let wishes = wishes.read(context)?;
                let revised = revise(queue, context, |it| it.next(&task_id, &wishes, force))?;
                context.output.print(&revised, describe_revised)?;
            }
            Self::QueueRevisionPlan(command) => return command.run(context),
            Self::QueueRevisionApplyPlan(command) => command.run(context)?,
            Self::QueueRevisionReview(command) => command.run(context)?,
            Self::QueueLineage { queue, task_id } => {
                let queue = queue.open(context)?;
                context
                    .output
                    .print(&queue.lineage(&queue.view()?, &task_id)?, describe_lineage)?;
            }
            Self::QueueLineageBundle { queue, task_id, output, force } => {
                let bundle = revise(queue, context, |it| it.bundle(&task_id, output, force))?;
                context.output.print(&bundle, |text, bundle| {
                    text.line(&bundle.verdict);
                    text.field("page", &bundle.bundle_file).field("json", &bundle.json_file);
                })?;
            }
            Self::QueueHumanDecision(command) => command.run(context)?,
            Self::QueueRevisionAuditChain { .. } => {
                return Err(RunnerError::refused_unless(
                    "the queue-revision-ci-*, audit-chain and drift commands are left out on purpose",
                    "A plan cannot be applied twice, and `queue-revision-review` shows which have been.",
                )
                .into());
            }
        }
        Ok(0)
    }
}

/// Does one thing under the revision policy of `queue`.
fn revise<T>(
    queue: WhichQueue,
    context: &Context,
    act: impl FnOnce(Reviser<'_>) -> loopgate_runner::Result<T>,
) -> Result<T> {
    let (name, config) = queue.config(context)?;
    let workspace = &context.workspace;
    Ok(act(Reviser { workspace, queue: &workspace.queue(name), policy: config.revision_policy })?)
}

/// The queue that the flags name, or else the one that a saved file does.
fn or_saved(WhichQueue { queue, config }: WhichQueue, saved: &Name) -> WhichQueue {
    WhichQueue { queue: queue.or_else(|| config.is_none().then(|| saved.clone())), config }
}

impl Planning {
    fn run(self, context: &Context) -> Result<u8> {
        let wishes = self.wishes.read(context)?;
        let saved = revise(self.queue, context, |reviser| {
            let in_folder = self.output_dir.map(|folder| Destination::Folder {
                folder: folder.unwrap_or_else(|| reviser.plans_folder()),
                stem: self.task_id.to_string(),
            });
            let destination = self.output.map(Destination::File).or(in_folder);
            let plan = || reviser.plan(&self.task_id, &wishes, self.force);
            context.workspace.save_report(destination, self.force, plan)
        })?;
        context.output.print(&saved, describe_plan)?;
        Ok(if saved.report.can_enqueue { 0 } else { BLOCKED })
    }
}

impl Apply {
    fn run(self, context: &Context) -> Result<()> {
        let Context { workspace, output } = context;
        if let Some(file) = self.plan {
            let plan = SavedPlan::read(workspace, &file)?;
            let queue = or_saved(self.queue, &plan.queue);
            let revised = revise(queue, context, |it| it.apply(file, plan, self.force))?;
            output.print(&revised, describe_revised)?;
        } else if let Some(file) = self.from_review {
            let review = SavedReview::read(workspace, &file)?;
            let saved = revise(or_saved(self.queue, &review.queue), context, |reviser| {
                let apply = || reviser.apply_review(file, review, self.action);
                workspace.save_report(self.output.map(Destination::File), self.force, apply)
            })?;
            output.print(&saved, |text, saved| describe_list(text, saved, saved.report.lines()))?;
        }
        Ok(())
    }
}

impl Review {
    fn run(self, context: &Context) -> Result<()> {
        let Self { needs_action, stale_after, applied_report, limit, .. } = self;
        let filters =
            ReviewFilters { needs_action, stale_after_ms: stale_after, applied_report, limit };
        let saved = revise(self.queue, context, |reviser| {
            let folder = self.plans_dir.unwrap_or_else(|| reviser.plans_folder());
            let review = || reviser.review(folder, filters);
            context.workspace.save_report(self.output.map(Destination::File), self.force, review)
        })?;
        Ok(context.output.print(&saved, |text, saved| {
            let plans = saved.report.plans.iter();
            describe_list(
                text,
                saved,
                plans.map(|it| format!("{}: {}", it.file, it.recommended_action)),
            );
        })?)
    }
}

impl Decide {
    fn run(self, context: &Context) -> Result<()> {
        let Self { decision, comment, reviewer, force, .. } = self;
        let revision = self.enqueue_revision.then(|| self.wishes.read(context)).transpose()?;
        let ruling = Ruling { decision, comment, reviewer, revision, force };
        let decided = revise(self.queue, context, |it| it.decide(&self.task_id, &ruling))?;
        Ok(context.output.print(&decided, |text, decided| {
            text.line(format_args!("{}: {}", decided.task_id, decided.decision));
            if let Some(revised) = &decided.revision_next {
                describe_revised(text, revised);
            }
        })?)
    }
}

fn describe_revised(text: &mut Text, revised: &Revised) {
    text.field("queued", &revised.next_task.id).field("file", &revised.file);
}

fn describe_plan(text: &mut Text, saved: &Saved<Plan>) {
    let body = saved.report.body().lines().map(String::from);
    let obstacles = saved.report.obstacles.iter().map(|obstacle| format!("Blocked: {obstacle}"));
    describe_list(text, saved, body.chain([String::new()]).chain(obstacles));
}

fn describe_list<R>(text: &mut Text, saved: &Saved<R>, lines: impl Iterator<Item = String>) {
    let mut lines = lines.peekable();
    if lines.peek().is_none() {
        text.line("There are no such plans.");
    }
    for line in lines {
        text.line(line);
    }
    for file in saved.files() {
        text.field("saved", file);
    }
}

fn describe_lineage(text: &mut Text, lineage: &Lineage) {
    for attempt in &lineage.attempts {
        text.line(format_args!(
            "{}  {}  {}",
            attempt.revision_round, attempt.task_id, attempt.status
        ));
    }
}
