//! The simple commands in a shell line or script, found without running it.

mod command;
mod downloads;
mod effect;
mod git;
mod programs;
mod quoting;
mod room;
mod syntax;
mod tree;
mod variables;
mod word;
mod writers;

pub use command::Command;
pub use effect::{Effect, Reach};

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
    syntax::read(line, None).commands
}

/// What a line runs, and what that does to files.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Its commands, with those that `eval`, `xargs`, `find -exec` and launchers start.
    pub commands: Vec<Command>,
    /// What its redirections and its well-known programs do.
    pub effects: Vec<Effect>,
}

/// Reads `line`, filling in `variables` and those that the line itself sets.
///
/// Time and memory grow only with its length. One that stands for more is an [`Effect::Unread`].
///
/// ```
/// use loopgate_scope::shell::{Effect, Reach, read};
///
/// let reading = read("cd ~ && f=a; echo x>$f", &[("HOME", "/home/me")]);
/// assert_eq!(reading.effects, [Effect::Write("/home/me/a".into(), Reach::File)]);
/// ```
pub fn read(line: &str, variables: &[(&str, &str)]) -> Reading {
    syntax::read(line, Some(variables::Variables::new(variables)))
}
