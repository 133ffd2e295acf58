//! One module for each family of commands.

mod contract;
mod graph;
mod knowledge;
mod run;
mod setup;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Contract(contract::Command),
    #[command(flatten)]
    Knowledge(knowledge::Command),
    #[command(flatten)]
    Graph(graph::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Setup(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Contract(command) => command.run(context),
            Self::Knowledge(command) => command.run(context),
            Self::Graph(command) => command.run(context),
        }
    }
}
