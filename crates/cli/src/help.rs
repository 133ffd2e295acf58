//! Help with its commands in groups, and with examples.

use std::collections::BTreeSet;
use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// What a program's help shows beyond its grammar.
#[derive(Clone, Copy, Default)]
pub struct Guide {
    /// The headings of its long lists of commands.
    pub groups: &'static [Group],
    /// Whole command lines. Each is shown in the help of the command that it calls.
    pub examples: &'static [&'static str],
}

/// Commands that are listed together.
pub struct Group {
    /// The command that they belong to, or nothing for the program itself.
    pub under: &'static str,
    /// What they are for.
    pub heading: &'static str,
    /// Their names, separated by blanks.
    pub commands: &'static str,
}

/// The commands of `command` that its help lists.
pub(crate) fn listed(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help")
}

impl Guide {
    /// The whole of `grammar` with its help. That takes a while, so a command that runs does without.
    pub fn illustrate(&self, grammar: &Command) -> Command {
        let mut whole = grammar.clone();
        whole.build();
        self.dress(whole, Some(grammar), &[], grammar)
    }

    fn dress(
        &self,
        mut command: Command,
        declared: Option<&Command>,
        path: &[&str],
        grammar: &Command,
    ) -> Command {
        // Deferred arguments bring the doc comment of their struct, which is not for users.
        if let Some(about) = declared.and_then(Command::get_about) {
            command = command.about(about.clone()).long_about(None);
        }
        for inner in command.get_subcommands_mut() {
            let name = inner.get_name().to_owned();
            let declared = declared.and_then(|it| it.find_subcommand(&name));
            *inner =
                self.dress(std::mem::take(inner), declared, &[path, &[&name]].concat(), grammar);
        }
        let header = *command.get_styles().get_header();
        let examples = self.examples.iter().filter(|line| called(grammar, line) == path);
        let examples: String = examples.map(|line| format!("\n  {line}")).collect();
        if !examples.is_empty() {
            command = command.after_help(format!("{header}Examples:{header:#}{examples}"));
        }
        let mut lists = StyledStr::new();
        for group in self.groups.iter().filter(|group| group.under == path.join(" ")) {
            let members = group.commands.split_whitespace().zip(0..).filter_map(|(name, place)| {
                Some(command.find_subcommand(name)?.clone().display_order(place))
            });
            let list = Command::new("").subcommands(members).disable_help_subcommand(true);
            let list = list.help_template("{subcommands}").render_help();
            let _ = write!(lists, "{header}{}:{header:#}\n{}\n", group.heading, list.ansi());
        }
        if lists == StyledStr::new() {
            return command;
        }
        let name = grammar.get_name();
        let more = format!(
            "\n\n`{name} COMMAND --help` explains one command. `{name} help --help` offers a reference, \
             manual pages and shell completions."
        );
        let more = if path.is_empty() { more.as_str() } else { "" };
        command.help_template(format!(
            "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{header}Options:{header:#}\n{{options}}{{after-help}}{more}",
            lists.ansi()
        ))
    }

    /// What is wrong with it: examples that do not parse, and commands in no group or unknown.
    pub fn faults(&self, grammar: &Command) -> Vec<String> {
        let mut faults = Vec::new();
        for line in self.examples {
            let words = shlex::split(line).unwrap_or_default();
            let error = grammar.clone().try_get_matches_from(words).err();
            faults.extend(error.map(|error| format!("{line}: {error}")));
        }
        let whole = self.illustrate(grammar);
        for under in BTreeSet::from_iter(self.groups.iter().map(|group| group.under)) {
            let parent = whole.find_subcommand(under).unwrap_or(&whole);
            let groups = self.groups.iter().filter(|group| group.under == under);
            let grouped: BTreeSet<_> =
                groups.flat_map(|it| it.commands.split_whitespace()).collect();
            let known: BTreeSet<_> = listed(parent).map(Command::get_name).collect();
            faults.extend(known.difference(&grouped).map(|name| format!("{name} is in no group")));
            faults.extend(grouped.difference(&known).map(|name| format!("{name} is no command")));
        }
        faults
    }
}

/// The names of the command that `line` calls.
fn called<'a>(grammar: &Command, line: &'a str) -> Vec<&'a str> {
    let mut command = grammar;
    let is_inner = |word: &&str| command.find_subcommand(word).map(|it| command = it).is_some();
    line.split(' ').skip(1).take_while(is_inner).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GUIDE: Guide = Guide {
        groups: &[Group { under: "", heading: "Work", commands: "run gone" }],
        examples: &["tool run", "tool run --fast"],
    };

    fn grammar() -> Command {
        let run = Command::new("run").about("Run it").defer(|it| it.about("A struct's comment"));
        Command::new("tool").subcommands([run, Command::new("stop")])
    }

    #[test]
    fn help_has_groups_and_examples() {
        let mut tool = GUIDE.illustrate(&grammar());
        assert!(tool.render_help().to_string().contains("\nWork:\n  run  Run it\n\nOptions:\n"));
        let run = tool.find_subcommand_mut("run").unwrap().render_help().to_string();
        assert!(run.starts_with("Run it\n") && run.contains("Examples:\n  tool run\n"), "{run}");
    }

    #[test]
    fn a_guide_that_does_not_fit_is_found() {
        let faults = GUIDE.faults(&grammar());
        assert!(faults[0].starts_with("tool run --fast: error"));
        assert_eq!(faults[1..], ["stop is in no group", "gone is no command"]);
    }
}
