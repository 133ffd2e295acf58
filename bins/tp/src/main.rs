//! The `tp` program: it parses arguments, calls the libraries, and prints.

mod commands;
mod context;
mod failure;
mod guide;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use camino::Utf8PathBuf;
use clap::Parser;

use crate::commands::Command;
use crate::context::Context;

/// The exit code by which a driver tells a fault of ours from a refusal.
const CRASHED: u8 = 70;

/// Gate an agent's work, from a goal to its retro.
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  tp init\n  tp setup claude\n  tp loop init Add a CSV export\n  tp loop next"
)]
struct Args {
    /// The project [default: the one that holds the current folder]
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    workspace: Option<Utf8PathBuf>,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // The hook runs before every tool call, and building the whole grammar would slow it.
    if std::env::args_os().skip(1).eq(["screen"]) {
        return commands::screen().map_or(ExitCode::FAILURE, ExitCode::from);
    }
    loopgate_cli::main(&guide::GUIDE, 2, |args: Args| {
        let run = || args.command.run(&Context::new(args.workspace));
        catch_unwind(AssertUnwindSafe(run)).unwrap_or(Ok(CRASHED)).or_else(failure::Fault::report)
    })
}
