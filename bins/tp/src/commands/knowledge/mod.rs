//! `tp req`, `tp decision` and `tp lens`.

mod decision;
mod lens;
mod requirement;

use clap::Subcommand;
use loopgate_knowledge::Error;

use crate::context::Context;
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Record, score and sign off requirements, and track debt
    #[command(subcommand)]
    Req(requirement::Command),
    /// Record decisions, and keep track of which are in force
    #[command(subcommand)]
    Decision(decision::Command),
    /// Show the review lenses, and which of them a change calls for
    #[command(subcommand)]
    Lens(lens::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Req(command) => command.run(context),
            Self::Decision(command) => command.run(context),
            Self::Lens(command) => command.run(context),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::broken(error)
    }
}

/// The items of a flag that takes `A,B`.
fn items(list: Option<&str>) -> Vec<String> {
    let items = list.unwrap_or_default().split(',').map(str::trim);
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn title(text: &str) -> std::result::Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|title| !title.is_empty()).ok_or("it is blank")
}
