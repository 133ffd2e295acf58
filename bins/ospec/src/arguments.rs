//! OSpec's habits on the command line, brought into the form that the parser takes.

use clap::Command;
use clap::error::{ContextKind, ContextValue};
use loopgate_change::{Error, Result, refuse};

use crate::context::{Context, complain, print};
use crate::guide::GUIDE;

/// The commands that take an action, which is `status` if none is named.
const WITH_ACTIONS: [&str; 2] = ["loop", "execute"];
/// The commands whose first argument is a new name, so that `help` would be taken for one.
const WITH_NAMES: [&str; 3] = ["goal", "change", "new"];
/// Commands of OSpec that this program does not have.
const NOT_PROVIDED: &str = "batch brainstorm changes docs index layout plan plugins progress queue \
                            run skill skills triage workflow";

/// A command line that asks for more than help.
#[derive(Default)]
pub(crate) struct Line {
    /// What the parser gets. Each flag is joined to its value.
    pub(crate) words: Vec<String>,
    /// The command and its action.
    pub(crate) command: Vec<String>,
}

impl Line {
    /// Reads the program's arguments. If they only call for help, it is printed, and that is all.
    pub(crate) fn read(grammar: &Command) -> Result<Option<Self>> {
        let given: Result<Vec<_>, _> =
            std::env::args_os().skip(1).map(|it| it.into_string()).collect();
        let given = given.map_err(|word| Error::refused(format!("{word:?} is not UTF-8 text")))?;
        let wants_help = given.iter().any(|word| word == "--help" || word == "-h");
        // No flag has a blank in its name, so such a word is somebody's prose.
        let is_flag = |word: &str| {
            word.starts_with("--")
                && !word.split('=').next().unwrap_or(word).contains(char::is_whitespace)
        };
        let mut given = given.into_iter().peekable();
        let (mut line, mut rest, mut caps) = (Self::default(), Vec::new(), Vec::new());
        let mut current = grammar;
        while let Some(word) = given.next() {
            let flag = word.strip_prefix("--").and_then(|flag| flag.split('=').next());
            let named = |command: &Command| {
                let mut flags = command.get_arguments();
                flags.find(|it| it.get_long() == flag).map(|it| it.get_action().takes_values())
            };
            if flag.is_none() && rest.is_empty() {
                let top =
                    line.command.last().map(String::as_str).filter(|_| line.command.len() == 1);
                if let Some(inner) = current.find_subcommand(&word) {
                    current = inner;
                    line.command.push(word);
                    continue;
                }
                let is_action = top.is_some_and(|top| WITH_ACTIONS.contains(&top));
                if is_action && !word.starts_with('-') && word != "help" {
                    complain(&no_such_action(current, &word));
                }
                if is_action || word == "help" && top.is_some_and(|top| WITH_NAMES.contains(&top)) {
                    return help(grammar, &line.command);
                }
                if line.command.is_empty() && word == "help" {
                    return help(grammar, &Vec::from_iter(given));
                }
                if line.command.is_empty()
                    && !wants_help
                    && NOT_PROVIDED.split(' ').any(|it| it == word)
                {
                    refuse!(
                        "`ospec {word}` is not provided by this program, and no goal or change needs it; `ospec help` lists what is"
                    );
                }
            }
            if line.command.is_empty() && ["version", "-v", "-V", "--version"].contains(&&*word) {
                return print(&grammar.render_version()).map(|_| None);
            }
            if flag.is_none() {
                rest.push(word);
                continue;
            }
            // A command gets its flags only when it is built.
            let mut built = current.clone();
            built.build();
            let (is_cap, takes_value) =
                (named(grammar).is_some(), named(&built).or(named(grammar)));
            let wants_value = !word.contains('=') && takes_value == Some(true);
            let word = match given.next_if(|next| wants_value && !is_flag(next)) {
                Some(value) => format!("{word}={value}"),
                None => word,
            };
            if is_cap { &mut caps } else { &mut rest }.push(word);
        }
        if wants_help || line.command.is_empty() && rest.is_empty() {
            return help(grammar, &line.command);
        }
        if matches!(&line.command[..], [top] if WITH_ACTIONS.contains(&top.as_str()))
            && !rest.iter().any(|word| current.find_subcommand(word).is_some())
        {
            line.command.push("status".into());
        }
        line.words = [vec!["ospec".into()], line.command.clone(), rest, caps].concat();
        Ok(Some(line))
    }

    /// Cuts each long `--summary` as prose is cut, and tells whether there was one.
    pub(crate) fn shorten_summaries(&mut self, context: &Context) -> Result<bool> {
        let mut has_cut = false;
        for word in &mut self.words {
            let Some(summary) = word.strip_prefix("--summary=") else { continue };
            if let Some(short) = context.shortened(summary)? {
                (*word, has_cut) = (format!("--summary={short}"), true);
            }
        }
        Ok(has_cut)
    }
}

/// The warning for a `word` that is no action of `command`.
fn no_such_action(command: &Command, word: &str) -> String {
    let name = command.get_name();
    // Older releases of OSpec drove a goal with these.
    if matches!((name, word), ("execute", "orchestrate") | ("loop", "watch")) {
        return format!(
            "⚠ `ospec {name} {word}` is not provided by this program, so nothing was done; \
             `ospec loop run --once` takes a goal a step on"
        );
    }
    let tip = similar(command, word).map(|it| format!("; did you mean `{it}`?"));
    format!("⚠ there is no action `{word}`, so nothing was done{}", tip.unwrap_or_default())
}

/// The action of `command` that `word` is most like.
fn similar(command: &Command, word: &str) -> Option<String> {
    let error = command.clone().try_get_matches_from(["", word]).err()?;
    let ContextValue::Strings(names) = error.get(ContextKind::SuggestedSubcommand)? else {
        return None;
    };
    names.last().cloned()
}

fn help(grammar: &Command, names: &[String]) -> Result<Option<Line>> {
    let whole = GUIDE.illustrate(grammar);
    let inner =
        names.iter().fold(&whole, |outer, name| outer.find_subcommand(name).unwrap_or(outer));
    // Like the other programs, it takes a reader that has gone for no failure.
    let _ = inner.clone().print_help();
    Ok(None)
}
