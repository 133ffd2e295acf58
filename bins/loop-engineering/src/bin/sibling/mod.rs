//! Gives a program a second name at next to no cost in linking: Cargo installs no links.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Turns this process into `program` from the same folder, under our own name.
pub(crate) fn exec(program: &str) -> ExitCode {
    let error = match std::env::current_exe() {
        Ok(ours) => Command::new(ours.with_file_name(program))
            .arg0(env!("CARGO_BIN_NAME"))
            .args(std::env::args_os().skip(1))
            .exec(),
        Err(error) => error,
    };
    eprintln!("error: cannot start {program}, which belongs in the same folder: {error}");
    ExitCode::FAILURE
}
