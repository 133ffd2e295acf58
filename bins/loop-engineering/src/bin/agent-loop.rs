//! A second name for `loop-engineering`.

mod sibling;

fn main() -> std::process::ExitCode {
    sibling::exec("loop-engineering")
}
