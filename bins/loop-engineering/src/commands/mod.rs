//! One module for each family of commands.

mod action;
mod conversation;
mod copy;
mod dashboard;
mod direct;
mod health;
mod landing;
mod project;
mod queue;
mod receipt;
mod revision;
mod run;
mod schedule;
mod setup;
mod spec;
mod todo;
mod worker;

use clap::Subcommand;
use loopgate_core::{Name, RelPath};
use loopgate_queue::Queue;
use loopgate_runner::QueueConfig;

use crate::Context;
use crate::failure::Result;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Give one task to a worker, in a worktree, until your checks pass
    Do(Box<direct::Do>),
    /// Check that a receipt and its patch still hold
    ReceiptVerify(receipt::Verify),
    #[command(flatten)]
    Queue(queue::Command),
    /// Run the task whose turn it is
    RunQueue(Box<run::Flags>),
    /// Run tasks until the inbox is empty
    RunQueueDrain(Box<run::Drain>),
    #[command(flatten)]
    Conversation(Box<conversation::Command>),
    #[command(flatten)]
    Revision(revision::Command),
    #[command(flatten)]
    Schedule(schedule::Command),
    #[command(flatten)]
    Landing(Box<landing::Command>),
    #[command(flatten)]
    Project(Box<project::Command>),
    #[command(flatten)]
    Todo(Box<todo::Command>),
    #[command(flatten)]
    Action(Box<action::Command>),
    #[command(flatten)]
    Spec(spec::Command),
    #[command(flatten)]
    Health(health::Command),
    #[command(flatten)]
    Dashboard(dashboard::Command),
    /// Copy the records between files and PostgreSQL, and verify the copy
    StoreCopy(copy::Copy),
    /// Install the skill that tells an agent when to use this program
    Setup(setup::Setup),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Do(command) => command.run(context),
            Self::ReceiptVerify(command) => command.run(context),
            Self::Queue(command) => command.run(context).map(|()| 0),
            Self::RunQueue(flags) => run::tick(*flags, context),
            Self::RunQueueDrain(command) => command.run(context),
            Self::Conversation(command) => command.run(context),
            Self::Revision(command) => command.run(context),
            Self::Schedule(command) => command.run(context),
            Self::Landing(command) => command.run(context),
            Self::Project(command) => command.run(context),
            Self::Todo(command) => command.run(context),
            Self::Action(command) => command.run(context),
            Self::Spec(command) => command.run(context),
            Self::Health(command) => command.run(context),
            Self::Dashboard(command) => command.run(context),
            Self::StoreCopy(command) => command.run(context),
            Self::Setup(command) => command.run(context),
        }
    }
}

/// The two ways to name a queue.
#[derive(clap::Args)]
pub(crate) struct WhichQueue {
    /// The queue's name
    #[arg(long, value_name = "NAME")]
    queue: Option<Name>,
    /// Its config [default: configs/loops/queues/NAME.json, if that exists]
    #[arg(long, value_name = "FILE")]
    config: Option<RelPath>,
}

impl WhichQueue {
    fn config(self, context: &Context) -> Result<(Name, QueueConfig)> {
        Ok(context.workspace.queue_config(self.queue, self.config)?)
    }

    /// For commands that need no setting, and so work even while the queue's config is broken.
    fn open(self, context: &Context) -> Result<Queue> {
        let name = match self {
            Self { queue: Some(name), config: None } => name,
            by_config => by_config.config(context)?.0,
        };
        Ok(context.workspace.queue(name))
    }
}

/// A word as a shell must be given it.
fn quoted(word: &impl ToString) -> String {
    loopgate_core::text::shell_word(&word.to_string()).into_owned()
}
