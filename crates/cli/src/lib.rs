//! What the loopgate programs share: reports, errors, logging and live progress.
//!
//! Invariant: results go to standard output and all else to standard error, and no text from a
//! user or a worker reaches a terminal with its control characters.

mod failure;
mod logging;
mod output;
mod progress;
mod text;

use std::process::ExitCode;

pub use failure::Failure;
pub use output::{Output, Stream};
pub use progress::Progress;
pub use text::{Text, Tone};

/// Parses the arguments, runs `command`, and turns what it returns into the exit code.
pub fn main<Args: clap::Parser>(command: impl FnOnce(Args) -> Result<u8, Failure>) -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => {
            let _ = error.print();
            // Not the usual 2, which these programs keep for a verdict or a lock.
            return u8::from(error.use_stderr()).into();
        }
    };
    logging::start();
    command(args).unwrap_or_else(|failure| failure.report()).into()
}
