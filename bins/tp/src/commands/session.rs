//! The hooks for the start and the end of a session or a subagent.

use camino::Utf8Path;
use clap::Subcommand;
use loopgate_agent::hook::Event;
use loopgate_cli::{Failure, Output};
use loopgate_contract::active;
use loopgate_core::json::Unknown;
use loopgate_plane::Plane;
use serde::Serialize;

use super::contract::hook_event;
use super::project::describe;
use super::run::engine;
use crate::context::{Context, answer, home};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// The session-start hook: say where the run stands
    Context,
    /// The subagent-start hook: tell a worker its contract
    SubagentStart,
    /// The subagent-stop hook: keep a worker going until it has submitted
    SubagentStop,
    /// The stop hook: keep the agent going until it has submitted
    SessionVerify,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Greeting {
    hook_specific_output: Addition,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Addition {
    hook_event_name: &'static str,
    additional_context: String,
}

#[derive(Serialize)]
struct Block<'a> {
    decision: &'static str,
    reason: &'a str,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Context => introduce(context.plane()?),
            Self::SubagentStart => greet(&plane_of(&hook_event(), context)?),
            Self::SubagentStop | Self::SessionVerify => hold(&hook_event(), context),
        }
    }
}

fn plane_of(event: &Event, context: &Context) -> Result<Plane> {
    match event.cwd.as_deref().map(Utf8Path::new).filter(|folder| folder.is_dir()) {
        Some(folder) => Ok(Plane::find(folder, home()?)?),
        None => context.plane(),
    }
}

fn terms(plane: &Plane) -> Result<Option<String>> {
    Ok(active(&plane.view()?, plane.checkout())?.map(|active| active.contract.describe()))
}

fn introduce(plane: Plane) -> Result<u8> {
    let (terms, summary) = (terms(&plane)?, engine(plane).summary()?);
    Output { json: false }.print(&summary, |text, summary| {
        if summary.goal.is_some() {
            text.line("This project has a tp run; `tp loop next` says what comes next.");
            describe(text, summary);
        }
        if let Some(terms) = terms {
            text.line(terms);
        }
    })?;
    Ok(0)
}

fn greet(plane: &Plane) -> Result<u8> {
    let Some(additional_context) = terms(plane)? else { return answer(&Unknown::default()) };
    let hook_specific_output = Addition { hook_event_name: "SubagentStart", additional_context };
    answer(&Greeting { hook_specific_output })
}

fn hold(event: &Event, context: &Context) -> Result<u8> {
    // Some hosts obey for ever, so a worker is held once. The gate still wants its submission.
    let objection = match event.stop_hook_active {
        Some(true) => None,
        _ => engine(plane_of(event, context)?).objection_to_stopping()?,
    };
    let Some(reason) = objection else { return answer(&Unknown::default()) };
    answer(&Block { decision: "block", reason: &reason })?;
    // With this code, hosts read the reason from standard error.
    Err(Fault::Broken(Failure::new(reason).exit_code(2)))
}
