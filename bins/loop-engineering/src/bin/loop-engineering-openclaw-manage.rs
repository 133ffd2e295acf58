//! Upgrades or removes the connection to OpenClaw.

mod sibling;

fn main() -> std::process::ExitCode {
    sibling::exec("loop-engineering-host")
}
