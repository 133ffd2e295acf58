//! The commands that the programs have, by their own account.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

/// Every command of `program` that `--help` shows, such as `tp loop gate`.
pub(crate) fn of(folder: &Path, program: &str) -> Result<BTreeSet<String>> {
    let (mut commands, mut unasked) = (BTreeSet::new(), vec![program.to_owned()]);
    while let Some(command) = unasked.pop() {
        let mut ask = Command::new(folder.join(program));
        let output = ask.args(command.split(' ').skip(1)).arg("--help").output();
        let help =
            String::from_utf8(output.with_context(|| format!("cannot run {program}"))?.stdout)?;
        unasked.extend(subcommands(&help).map(|name| format!("{command} {name}")));
        let needs_more = subcommands(&help).next().is_some() && help.contains(" <COMMAND>\n");
        commands.extend((!needs_more).then_some(command));
    }
    Ok(commands)
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let is_list = |part: &&str| {
        !part.starts_with("Example") && part.lines().next().is_some_and(|head| head.ends_with(':'))
    };
    (help.split("\n\n").filter(is_list).flat_map(str::lines))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| name.starts_with(char::is_lowercase) && *name != "help")
}

/// Which of the `commands` a command line calls. One that asks for help calls none.
pub(crate) fn called(commands: &[&String], program: &str, arguments: &[String]) -> String {
    let mut name = program.to_owned();
    for argument in arguments {
        let (longer, group) = (format!("{name} {argument}"), format!("{name} {argument} "));
        if argument == "--help"
            || commands.iter().any(|known| **known == longer || known.starts_with(&group))
        {
            name = longer;
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_in_help_and_in_a_command_line() {
        let help = "Commands:\n  do    Give one task\n        to a worker\n  help  Print\n\nOptions:\n  -h\n\nEnvironment:\n  HOME";
        assert_eq!(Vec::from_iter(subcommands(help)), ["do"]);
        let commands = ["tp loop gate", "tp status"].map(String::from);
        let line = ["--workspace", "w", "loop", "gate", "status"].map(String::from);
        assert_eq!(called(&commands.each_ref(), "tp", &line), "tp loop gate");
    }
}
