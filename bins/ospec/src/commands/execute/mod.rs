//! `ospec execute`: its actions come in three families.

mod progress;
mod proofs;
mod work;

use loopgate_change::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print less, where the action has a short form
    #[arg(long, global = true)]
    brief: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    #[command(flatten)]
    Progress(progress::Command),
    #[command(flatten)]
    Proofs(proofs::Command),
    #[command(flatten)]
    Work(work::Command),
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self.action {
            Action::Progress(command) => command.run(context),
            Action::Proofs(command) => command.run(context),
            Action::Work(command) => command.run(context),
        }
    }
}
