//! The `ospec` program: it parses arguments, calls the libraries, and prints.

mod arguments;
mod commands;
mod context;
mod guide;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use loopgate_change::{Error, Result};

use crate::arguments::Line;
use crate::commands::Command;
use crate::context::{Caps, Context};

// A tick on a large goal is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Drive a goal's task graph with your own agent.
#[derive(Parser)]
#[command(
    name = "ospec",
    version,
    args_override_self = true,
    after_help = "Example:\n  ospec init\n  ospec setup claude\n  ospec goal add-search\n  ospec status"
)]
struct Args {
    #[command(flatten)]
    caps: Caps,
    #[command(subcommand)]
    command: Command,
}

fn run() -> Result<u8> {
    let mut grammar = Args::command();
    let Some(mut line) = Line::read(&grammar)? else { return Ok(0) };
    let mut parse = |line: &Line| {
        let matches = grammar.try_get_matches_from_mut(&line.words);
        matches.and_then(|matches| Args::from_arg_matches(&matches)).map_err(|error| {
            Error::refused(error.to_string().trim_start_matches("error: ").trim_end())
        })
    };
    let mut args = parse(&line)?;
    let context = Context::new(args.caps, line.command.join("-"))?;
    if line.shorten_summaries(&context)? {
        args = parse(&line)?;
    }
    args.command.run(&context)
}

fn main() -> ExitCode {
    if let Some(code) = loopgate_cli::print_manual(&guide::GUIDE, Args::command, 1) {
        return code.into();
    }
    loopgate_cli::start_logging();
    let fail = |error| {
        context::complain(&format!("✗ {error}"));
        1
    };
    let code = run().unwrap_or_else(fail);
    let _ = std::io::stdout().flush();
    // At an ordinary exit, the allocator would hand its pages back one by one.
    signal_hook::low_level::exit(code.into())
}
