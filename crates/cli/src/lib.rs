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
pub use text::{Text, Tone, printable};

/// Parses the arguments, runs `command`, and turns what it returns into the exit code.
///
/// Bad usage ends with the code `misuse`, which each program's scripts expect to be another.
pub fn main<Args: clap::Parser>(
    misuse: u8,
    command: impl FnOnce(Args) -> Result<u8, Failure>,
) -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { misuse } else { 0 }.into();
        }
    };
    logging::start();
    command(args).unwrap_or_else(|failure| failure.report()).into()
}
