//! The simple commands in a shell line or script, found without running it.

mod command;
mod programs;
mod syntax;

pub use command::Command;

/// Every simple command in `line`, in the order in which they are written.
///
/// That includes those in `sh -c '...'`, subshells, pipelines, functions and substitutions, but not
/// the conditions `[ ... ]` and `[[ ... ]]`. Broken syntax gives the commands that can be made out.
///
/// ```
/// let commands = loopgate_scope::shell::commands("cd web && CI=1 timeout 60 sh 'run all.sh'");
/// assert_eq!(commands[1].words, ["sh", "run all.sh"]);
/// assert_eq!(commands[1].folder, "web");
/// assert_eq!(commands[1].script(), Some("run all.sh"));
/// ```
pub fn commands(line: &str) -> Vec<Command> {
    syntax::commands(line, String::new(), 0)
}
