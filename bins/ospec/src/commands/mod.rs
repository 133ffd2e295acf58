//! The commands, one family to a file.

mod changes;
mod closing;
mod controller;
mod execute;
mod projects;
mod setup;

use loopgate_change::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Projects(projects::Command),
    /// Install the skill that lets an agent drive a goal
    Setup(setup::Setup),
    #[command(flatten)]
    Changes(changes::Command),
    /// Run and steer a goal's loop
    #[command(subcommand)]
    Loop(controller::Command),
    /// Record and inspect the work on a goal
    Execute(execute::Args),
    #[command(flatten)]
    Closing(closing::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Projects(command) => command.run(context),
            Self::Setup(setup) => setup.run(context),
            Self::Changes(command) => command.run(context),
            Self::Closing(command) => command.run(context),
            Self::Loop(command) => command.run(context),
            Self::Execute(args) => args.run(context),
        }
    }
}
