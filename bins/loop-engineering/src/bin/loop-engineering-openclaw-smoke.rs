//! Sends a harmless task through OpenClaw.

mod sibling;

fn main() -> std::process::ExitCode {
    sibling::exec("loop-engineering-host")
}
