//! One module for each family of commands.

mod absent;
mod contract;
mod graph;
mod knowledge;
mod project;
mod run;
mod session;
mod setup;
mod stage;
mod track;

use clap::Subcommand;

pub(crate) use contract::screen;

use crate::context::Context;
use crate::failure::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Project(project::Command),
    #[command(flatten)]
    Setup(setup::Command),
    /// Drive a run from its goal to its retro
    #[command(subcommand)]
    Loop(run::Command),
    /// Keep several runs, and switch between them
    #[command(subcommand)]
    Track(track::Command),
    /// Migrate to stages, and start, end or split them
    #[command(subcommand)]
    Stage(stage::Command),
    #[command(flatten)]
    Contract(contract::Command),
    #[command(flatten)]
    Knowledge(knowledge::Command),
    #[command(flatten)]
    Graph(graph::Command),
    #[command(flatten)]
    Session(session::Command),
    #[command(flatten)]
    Absent(absent::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Setup(command) => command.run(context),
            Self::Project(command) => command.run(context),
            Self::Loop(command) => command.run(context),
            Self::Track(command) => command.run(context),
            Self::Stage(command) => command.run(context),
            Self::Session(command) => command.run(context),
            Self::Absent(command) => command.run(),
            Self::Contract(command) => command.run(context),
            Self::Knowledge(command) => command.run(context),
            Self::Graph(command) => command.run(context),
        }
    }
}
