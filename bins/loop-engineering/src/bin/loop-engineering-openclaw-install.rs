//! Connects a queue to OpenClaw.

mod sibling;

fn main() -> std::process::ExitCode {
    sibling::exec("loop-engineering-host")
}
