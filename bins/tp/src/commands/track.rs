//! `tp track`.

use clap::Subcommand;

use super::run::engine;
use crate::context::{Context, answer};
use crate::failure::Result;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make a track, which becomes live if no other is
    New {
        name: String,
        /// What it is for
        goal: Vec<String>,
        /// The requirement that it serves
        #[arg(long, value_name = "ID")]
        req: Option<String>,
    },
    /// Park the live run, and take up that of another track
    Switch { name: String },
    /// Close a track, and keep its run as it stands
    Close {
        name: String,
        /// How it ended
        #[arg(long, default_value = "done")]
        status: String,
    },
    /// List the tracks
    List,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        let engine = engine(context.plane()?);
        match self {
            Self::New { name, goal, req } => {
                answer(&engine.open_track(&name, &goal.join(" "), req.as_deref())?)
            }
            Self::Switch { name } => answer(&engine.switch_track(&name)?),
            Self::Close { name, status } => answer(&engine.close_track(&name, &status)?),
            Self::List => answer(&engine.tracks()?),
        }
    }
}
