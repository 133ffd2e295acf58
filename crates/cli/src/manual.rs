//! `help --md`, `help --man` and `help --completions`: the whole grammar, for other readers.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Arg, Command, Parser};
use clap_complete::Shell;

use crate::Failure;
use crate::help::listed;
use crate::output::unless_unread;

/// Describe every command
#[derive(Parser)]
#[command(name = "help", override_usage = "PROGRAM help --md | --man DIR | --completions SHELL")]
#[group(required = true, multiple = false)]
pub(crate) struct Request {
    /// Print a reference in Markdown
    #[arg(long)]
    md: bool,
    /// Write manual pages into this folder
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
    /// Print the script that completes commands in this shell
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
}

impl Request {
    /// What the arguments ask for, if they are `help` and a flag.
    pub(crate) fn given() -> Option<Result<Self, clap::Error>> {
        let words = || std::env::args_os().skip(1);
        let is_flag = |word: std::ffi::OsString| word.as_encoded_bytes().starts_with(b"--");
        (words().next()? == "help" && is_flag(words().nth(1)?))
            .then(|| Self::try_parse_from(words()))
    }

    pub(crate) fn answer(self, grammar: Command) -> Result<(), Failure> {
        let is_several = grammar.is_multicall_set();
        let programs = if is_several { listed(&grammar).cloned().collect() } else { vec![grammar] };
        let mut text = Vec::new();
        for mut program in programs {
            let name = program.get_name().to_owned();
            if let Some(folder) = &self.man {
                let written =
                    std::fs::create_dir_all(folder).and_then(|()| pages(&program, folder));
                written.map_err(|error| {
                    Failure::new(format!("cannot write into {}: {error}", folder.display()))
                })?;
            } else if let Some(shell) = self.completions {
                clap_complete::generate(shell, &mut program, name, &mut text);
            } else {
                text.extend(markdown(&program, &name, &[]).into_bytes());
            }
        }
        unless_unread(io::stdout().write_all(&text))
    }
}

fn pages(command: &Command, folder: &std::path::Path) -> io::Result<()> {
    clap_mangen::Man::new(command.clone()).generate_to(folder)?;
    listed(command).try_for_each(|inner| pages(inner, folder))
}

/// A section for `command` and for each below it. A flag that is `inherited` is not told again.
fn markdown(command: &Command, name: &str, inherited: &[&Arg]) -> String {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut text = format!("## `{name}`\n\n{about}.\n\n");
    let is_own = |arg: &&Arg| {
        let is_inherited = inherited.iter().any(|outer| outer.get_id() == arg.get_id());
        !(arg.is_hide_set() || is_inherited || ["help", "version"].contains(&arg.get_id().as_str()))
    };
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    if !rows.is_empty() {
        text += &format!("| Argument | Meaning |\n| --- | --- |\n{rows}\n");
    }
    if let Some((_, lines)) = command
        .get_after_help()
        .map(ToString::to_string)
        .as_deref()
        .and_then(|it| it.split_once('\n'))
    {
        let lines: String = lines.lines().map(|line| format!("{}\n", line.trim())).collect();
        text += &format!("```text\n{lines}```\n\n");
    }
    let global: Vec<_> = command.get_arguments().filter(|arg| arg.is_global_set()).collect();
    for inner in listed(command) {
        text += &markdown(inner, &format!("{name} {}", inner.get_name()), &global);
    }
    text
}

fn row(arg: &Arg) -> String {
    let mut notes = Vec::from_iter(arg.get_help().map(ToString::to_string));
    notes.extend(arg.is_required_set().then(|| "Required".to_owned()));
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values().into_iter().filter(|it| !it.is_hide_set());
        let values: Vec<_> = values.map(|it| format!("`{}`", it.get_name())).collect();
        notes.extend((!values.is_empty()).then(|| format!("One of {}", values.join(", "))));
        notes.extend(
            arg.get_default_values().iter().map(|it| format!("Default: `{}`", it.display())),
        );
    }
    let cell = |text: String| text.replace('|', "\\|").replace('\n', " ");
    format!("| `{}` | {} |\n", cell(arg.to_string()), cell(notes.join(". ")))
}
