//! What the loopgate programs share: help, reports, errors, logging and live progress.
//!
//! Invariant: results go to standard output and all else to standard error, and no text from a
//! user or a worker reaches a terminal with its control characters.

mod failure;
mod help;
mod logging;
mod manual;
mod output;
mod progress;
mod text;

use std::io::Write;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};

pub use failure::Failure;
pub use help::{Group, Guide};
pub use logging::start_logging;
pub use output::{Output, Stream};
pub use progress::Progress;
pub use text::{Text, Tone, printable};

/// Parses the arguments, runs `command`, and turns what it returns into the exit code.
///
/// Bad usage ends with the code `misuse`, which each program's scripts expect to be another.
pub fn main<Args: clap::Parser>(
    guide: &Guide,
    misuse: u8,
    command: impl FnOnce(Args) -> Result<u8, Failure>,
) -> ExitCode {
    if let Some(code) = print_manual(guide, Args::command, misuse) {
        return code.into();
    }
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => {
            let grammar = Args::command();
            let illustrated = guide.illustrate(&grammar).try_get_matches().err();
            let error = without_hidden_tips(illustrated.unwrap_or(error), &grammar);
            return print_usage(&error, misuse).into();
        }
    };
    start_logging();
    command(args).unwrap_or_else(|failure| failure.report()).into()
}

/// Answers `help --md`, `help --man` or `help --completions`, if that was asked, with an exit code.
pub fn print_manual(guide: &Guide, grammar: fn() -> clap::Command, misuse: u8) -> Option<u8> {
    Some(match manual::Request::given()? {
        Ok(request) => {
            request.answer(guide.illustrate(&grammar())).map_or_else(Failure::report, |()| 0)
        }
        Err(error) => print_usage(&error, misuse),
    })
}

/// A hidden command may exist only to say that it is not provided, so it is never suggested.
fn without_hidden_tips(mut error: clap::Error, grammar: &clap::Command) -> clap::Error {
    if let Some(ContextValue::Strings(mut names)) = error.remove(ContextKind::SuggestedSubcommand) {
        names.retain(|name| !grammar.find_subcommand(name).is_some_and(clap::Command::is_hide_set));
        if !names.is_empty() {
            error.insert(ContextKind::SuggestedSubcommand, ContextValue::Strings(names));
        }
    }
    error
}

fn print_usage(error: &clap::Error, misuse: u8) -> u8 {
    // A URL in the wrong place may have a password in it.
    let words = std::env::args_os().flat_map(|word| word.into_string());
    let (said, urls) = (error.to_string(), words.filter(|word| word.contains("://")));
    let discreet = urls.fold(said.clone(), |said, url| said.replace(&url, "<a URL>"));
    let _ = if discreet == said {
        error.print()
    } else {
        std::io::stderr().write_all(discreet.as_bytes())
    };
    if error.use_stderr() { misuse } else { 0 }
}
