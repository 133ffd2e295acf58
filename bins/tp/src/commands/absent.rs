//! taskplane's commands that are not provided. They say so, and change nothing.

use clap::{Args, Subcommand};
use loopgate_cli::Failure;

use crate::failure::{Fault, Result};

/// Whatever follows such a command.
#[derive(Args)]
#[command(about = None, long_about = None, disable_help_flag = true)]
pub(crate) struct Rest {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    _rest: Vec<String>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(hide = true, aliases = [
        "dashboard", "findings", "gc", "kb", "north-star", "onboard", "repository", "review",
        "share", "target", "yield",
    ])]
    Ack(Rest),
    /// Hosts may take a failing hook for a refusal, so these only say it.
    #[command(hide = true, aliases = ["screen-render", "screen-skill"])]
    ScreenDispatch(Rest),
}

const MESSAGE: &str = "this command of taskplane is not provided; `tp --help` lists those that are";

pub(super) fn fault() -> Fault {
    Failure::new(MESSAGE).into()
}

impl Command {
    pub(crate) fn run(self) -> Result<u8> {
        match self {
            Self::Ack(_) => Err(fault()),
            Self::ScreenDispatch(_) => Err(Failure::new(MESSAGE).exit_code(0).into()),
        }
    }
}
