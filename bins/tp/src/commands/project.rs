//! Setting a project up, and looking at it.

use clap::Subcommand;
use loopgate_cli::{Output, Text, Tone};
use loopgate_evaluate::Summary;
use serde::Serialize;

use super::contract::slot;
use super::run::{Standing, engine};
use crate::context::{Context, answer};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Set this project up: hide the loop's working files from git, and scan the graph
    Init {
        #[arg(long, hide = true)]
        plan: Option<String>,
    },
    /// Say whether the run needs you, and for what
    Summary {
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the active contract and the run
    Status,
    /// Finish removing the worktrees of merged tasks
    #[command(subcommand)]
    WorktreeCleanup(Cleanup),
    /// Print the version
    #[command(hide = true)]
    Version,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Cleanup {
    /// Go once through the merge receipts; no other worktree is looked at
    Replay,
}

#[derive(Serialize)]
struct Overview {
    #[serde(flatten)]
    contract: loopgate_contract::Status,
    r#loop: Standing,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Init { plan: Some(plan) } if plan != "personal" => Err(Fault::refused(
                "tp init sets up no shared plan; to share the records, commit a .taskplane-kb/config.json that holds {}",
            )),
            Self::Init { .. } => answer(&engine(context.plane()?).prepare()?),
            Self::Summary { json } => {
                Output { json }.print(&engine(context.plane()?).summary()?, describe)?;
                Ok(0)
            }
            Self::Status => {
                let plane = context.plane()?;
                let contract = loopgate_contract::status(&plane, slot()?.as_ref())?;
                let run = engine(plane).run()?;
                answer(&Overview {
                    contract,
                    r#loop: run.map(|run| run.status_with_receipts()).into(),
                })
            }
            Self::WorktreeCleanup(Cleanup::Replay) => {
                answer(&engine(context.plane()?).replay_cleanups()?)
            }
            Self::Version => {
                Output { json: false }.print(&env!("CARGO_PKG_VERSION"), |text, version| {
                    text.line(version);
                })?;
                Ok(0)
            }
        }
    }
}

pub(super) fn describe(text: &mut Text, summary: &Summary) {
    text.add(if summary.action_required { Tone::Warning } else { Tone::Plain }, &summary.headline)
        .line("");
    let labelled = [
        ("goal", summary.goal.as_slice()),
        ("decide", summary.decision.as_slice()),
        ("note", &summary.notices),
    ];
    for (label, values) in labelled {
        for value in values {
            text.field(label, value);
        }
    }
}
