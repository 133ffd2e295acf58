//! Checks the connection to Hermes.

mod sibling;

fn main() -> std::process::ExitCode {
    sibling::exec("loop-engineering-host")
}
