use camino::Utf8PathBuf;
use loopgate_cli::Text;
use loopgate_core::{Name, TaskId};
use loopgate_queue::{Folder, Moved, NewTask, Peek, QueueStatus, Source};
use loopgate_runner::Spend;
use serde::Serialize;

use super::WhichQueue;
use super::spec::describe_starter;
use crate::failure::Result;
use crate::{Context, stop_on_signals};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Create a queue and its config
    QueueInit(Init),
    /// Create a queue whose tasks each run in a git worktree
    CodeQueueInit(Init),
    /// Add a task to a queue
    Enqueue(Box<Enqueue>),
    /// Count a queue's tasks
    QueueStatus(WhichQueue),
    /// List the tasks that wait for their turn
    QueuePeek {
        #[command(flatten)]
        queue: WhichQueue,
        /// How many to list
        #[arg(long, value_name = "N", default_value = "5")]
        limit: usize,
    },
    /// Show what a task's worker and checks have printed
    QueueLogs {
        /// The task's id
        #[arg(long, value_name = "ID")]
        task_id: TaskId,
        #[command(flatten)]
        queue: Option<WhichQueue>,
        /// Go on until the task has ended
        #[arg(long)]
        follow: bool,
    },
    /// Withdraw a task
    QueueCancel {
        #[command(flatten)]
        task: WhichTask,
        /// Why, for the record
        #[arg(long, allow_hyphen_values = true)]
        reason: Option<String>,
        /// Also if it is running; its worker is stopped
        #[arg(long)]
        include_active: bool,
    },
    /// Send a failed or canceled task back to the inbox
    QueueRequeue {
        #[command(flatten)]
        task: WhichTask,
        /// Only if it is in this folder: failed, canceled, waiting or active
        #[arg(long, value_name = "FOLDER")]
        from: Option<Folder>,
    },
    /// Judge a task again because a checkpoint came late
    QueueAcceptanceRefresh(WhichTask),
}

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The queue's name
    #[arg(long, value_name = "NAME")]
    queue: Name,
    /// Replace its config if it has one
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(crate) struct WhichTask {
    #[command(flatten)]
    queue: WhichQueue,
    /// The task's id
    #[arg(long, value_name = "ID")]
    task_id: TaskId,
}

#[derive(clap::Args)]
pub(crate) struct Enqueue {
    #[command(flatten)]
    queue: WhichQueue,
    /// A short name for the task
    #[arg(long, allow_hyphen_values = true)]
    title: String,
    /// What to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "file")]
    task: Option<String>,
    /// Read what to do from a file, or from standard input for `-`
    #[arg(long, conflicts_with = "task")]
    file: Option<Utf8PathBuf>,
    /// A command that the engine runs after the worker, and that must pass (repeatable)
    #[arg(long = "check", value_name = "CMD")]
    checks: Vec<String>,
    /// The commit that a code task starts from [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    source: Option<SourceFlags>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where the request came from")]
pub(super) struct SourceFlags {
    /// The kind of chat
    #[arg(long, value_name = "TEXT")]
    source_channel: Option<String>,
    /// The room or person in it
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    source_target: Option<String>,
    /// The account that received it
    #[arg(long, value_name = "TEXT")]
    source_account: Option<String>,
    /// The message that made it
    #[arg(long, value_name = "TEXT")]
    source_message_id: Option<String>,
    /// The message that answers should follow
    #[arg(long, value_name = "TEXT")]
    source_reply_to: Option<String>,
}

impl From<SourceFlags> for Source {
    fn from(flags: SourceFlags) -> Self {
        Self {
            channel: flags.source_channel,
            target: flags.source_target,
            account: flags.source_account,
            message_id: flags.source_message_id,
            reply_to: flags.source_reply_to,
            ..Self::default()
        }
    }
}

#[derive(Serialize)]
struct StatusReport {
    #[serde(flatten)]
    status: QueueStatus,
    usage: Option<Spend>,
}

#[derive(Serialize)]
struct Inbox<'a> {
    queue: &'a Name,
    tasks: Vec<Peek>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let Context { workspace, output } = context;
        match self {
            Self::QueueInit(Init { queue, force }) => {
                output.print(&workspace.init_queue(&queue, force)?, describe_starter)?
            }
            Self::CodeQueueInit(Init { queue, force }) => {
                output.print(&workspace.init_code_queue(&queue, force)?, describe_starter)?
            }
            Self::Enqueue(command) => command.run(context)?,
            Self::QueueStatus(queue) => {
                let queue = queue.open(context)?;
                output.print(
                    &StatusReport { status: queue.status()?, usage: workspace.usage(&queue)? },
                    describe_status,
                )?;
            }
            Self::QueueLogs { task_id, queue, follow } => {
                let queue = queue.map_or_else(
                    || Ok(workspace.queue_of(&task_id)?),
                    |queue| queue.open(context),
                )?;
                let stop = follow.then(stop_on_signals).transpose()?;
                let mut printer = output.stream("output");
                workspace
                    .read_log(&queue, &task_id, stop.as_ref(), |piece| printer.print(piece))?;
                printer.finish()?;
            }
            Self::QueuePeek { queue, limit } => {
                let queue = queue.open(context)?;
                output.print(
                    &Inbox { queue: queue.name(), tasks: queue.peek(limit)? },
                    describe_inbox,
                )?;
            }
            Self::QueueCancel { task, reason, include_active } => {
                let moved = workspace.cancel(
                    &task.queue.open(context)?,
                    &task.task_id,
                    reason.as_deref(),
                    include_active,
                )?;
                output.print(&moved, describe_move)?;
            }
            Self::QueueRequeue { task, from } => output
                .print(&task.queue.open(context)?.requeue(&task.task_id, from)?, describe_move)?,
            Self::QueueAcceptanceRefresh(task) => {
                let refreshed =
                    workspace.refresh_acceptance(&task.queue.open(context)?, &task.task_id)?;
                output.print(&refreshed, |text, refreshed| {
                    text.line(format_args!("{}: {}", refreshed.task_id, refreshed.outcome));
                    refreshed.status.map(|status| text.field("status", status));
                })?;
            }
        }
        Ok(())
    }
}

impl Enqueue {
    fn run(self, context: &Context) -> Result<()> {
        let body = context.given(self.task, self.file)?.unwrap_or_default();
        let mut task = NewTask::new(&self.title, &body)?.checked_by(self.checks)?;
        task.source = self.source.map(Source::from);
        let workspace = &context.workspace;
        let queued = if workspace.store().is_shared() || self.base.is_some() {
            let (name, config) = self.queue.config(context)?;
            workspace.enqueue_from(name, &config, task, self.base.as_deref())?
        } else {
            self.queue.open(context)?.enqueue(task)?
        };
        Ok(context.output.print(&queued, |text, queued| {
            text.field("queued", &queued.task.id).field("file", &queued.file);
        })?)
    }
}

fn describe_status(text: &mut Text, StatusReport { status, usage }: &StatusReport) {
    text.field("queue", &status.queue);
    for &folder in Folder::ALL {
        text.field(
            if folder == Folder::Inbox { "queued" } else { folder.as_str() },
            status.count(folder),
        );
    }
    text.field("runs", status.runs);
    usage.map(|usage| text.field("usage", usage));
    status
        .lock_pid
        .filter(|_| status.locked)
        .map(|pid| text.field("locked", format_args!("by process {pid}")));
    for task in &status.waiting_tasks {
        text.line(format_args!("  {}: {}", task.task_id, task.display_state));
    }
}

fn describe_inbox(text: &mut Text, inbox: &Inbox<'_>) {
    if inbox.tasks.is_empty() {
        text.line(format_args!("{}: no task is queued", inbox.queue));
    }
    for task in &inbox.tasks {
        text.line(format_args!("{}  {}", task.id, task.title));
    }
}

fn describe_move(text: &mut Text, moved: &Moved) {
    text.line(format_args!("Moved the task from {}/ to {}", moved.from, moved.file));
}
