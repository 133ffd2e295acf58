//! The commands, one family to a file.

mod controller;
mod execute;

use loopgate_change::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run and steer a goal's loop
    #[command(subcommand)]
    Loop(controller::Command),
    /// Record and inspect the work on a goal
    Execute(execute::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Loop(command) => command.run(context),
            Self::Execute(args) => args.run(context),
        }
    }
}
