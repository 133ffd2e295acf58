//! The `loop-engineering` program: it parses arguments, calls the runner, and prints.

mod commands;
mod failure;
mod guide;
mod progress;
mod store;

use std::process::ExitCode;

use camino::Utf8PathBuf;
use clap::Parser;
use etcetera::BaseStrategy;
use loopgate_cli::Output;
use loopgate_process::Stop;
use loopgate_runner::{Machine, Workspace};
use loopgate_store::local;

use crate::commands::Command;
use crate::failure::Result;

/// Hand a task to a coding agent, and get back a patch that your own checks prove.
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  loop-engineering do \"Make the date tests pass\" --agent claude --check \"cargo test\""
)]
struct Args {
    /// The workspace, from which all other paths are read
    #[arg(long, global = true, default_value = ".", value_name = "DIR", display_order = 900)]
    root: Utf8PathBuf,
    /// Where the records are: a postgres:// URL, or `files` [default: LOOP_STORE, or else files]
    #[arg(long, global = true, value_name = "URL", display_order = 902)]
    store: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 901)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

/// What every command is given.
struct Context {
    workspace: Workspace,
    output: Output,
}

impl Context {
    /// Text that was given as an argument, or else in a file, which is standard input for `-`.
    fn given(&self, text: Option<String>, file: Option<Utf8PathBuf>) -> Result<Option<String>> {
        Ok(match file {
            Some(file) if file == "-" => Some(local::read_standard_text()?),
            Some(file) => Some(local::read_text(&self.workspace.root().join(file))?),
            None => text,
        })
    }
}

fn main() -> ExitCode {
    // Bad usage is not the usual 2, which this program keeps for a verdict or a lock.
    loopgate_cli::main(&guide::GUIDE, 1, |args: Args| {
        let run = || -> Result<u8> {
            let mut workspace = Workspace::open(&args.root, machine())?;
            if !matches!(args.command, Command::StoreCopy(_) | Command::Setup(_)) {
                workspace = store::select(workspace, args.store)?;
            }
            args.command.run(&Context { workspace, output: Output { json: args.json } })
        };
        run().map_err(|failure| failure.0)
    })
}

fn machine() -> Option<Machine> {
    let folders = etcetera::base_strategy::Xdg::new().ok()?;
    let ours = |folder: std::path::PathBuf| Utf8PathBuf::try_from(folder.join("loopgate")).ok();
    Some(Machine {
        worktrees: ours(folders.state_dir()?)?.join("worktrees"),
        caches: ours(folders.cache_dir())?.join("build"),
    })
}

/// From here on, Ctrl-C stops the work in good order.
fn stop_on_signals() -> Result<Stop> {
    Ok(Stop::on_signals().map_err(|error| {
        loopgate_cli::Failure::new(format!("cannot watch for signals: {error}"))
    })?)
}
