//! Runs a loop spec for cron.

mod sibling;

fn main() -> std::process::ExitCode {
    sibling::exec("loop-engineering-host")
}
