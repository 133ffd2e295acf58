use std::iter::{empty, once};

use super::programs::{
    ENV_VALUED, INTERPRETERS, Interpreter, LAUNCHER_VALUED, LAUNCHERS, SCRIPT_ENDINGS, SHELL,
    SPLITS, WRAPPERS,
};
use crate::resolve;

/// One program with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The variables that are set for it, directly or through `env`.
    pub assignments: Vec<(String, String)>,
    /// The program and its arguments, unquoted, without leading wrappers such as `timeout 5`.
    ///
    /// Expansions such as `$X` stay as they are written. A bare assignment has no words.
    pub words: Vec<String>,
    /// Where earlier literal `cd`s lead, relative to where the line starts.
    pub folder: String,
}

impl Command {
    /// The name of the program without its folder, or `""` for a bare assignment.
    pub fn program(&self) -> &str {
        program(&self.words)
    }

    /// The value of the first option called one of `names`: `-C x`, `-Cx` or `--dir=x`.
    pub fn option(&self, names: &[&str]) -> Option<&str> {
        value(self.words.get(1..)?, names)
    }

    /// The file that it executes, as typed: an interpreter's script, or a program given as a path.
    pub fn script(&self) -> Option<&str> {
        let launched = LAUNCHERS.iter().find_map(|launcher| after(launcher, &self.words));
        let words = launched.map_or(&*self.words, |rest| split_options(rest, LAUNCHER_VALUED).1);
        let (first, arguments) = words.split_first()?;
        if let Some(interpreter) = INTERPRETERS.iter().find(|known| known.runs(words)) {
            let (options, operands) = split_options(arguments, interpreter.valued);
            let script = operands.first().filter(|&operand| operand != "-")?;
            return (!has_flag(options, interpreter.scriptless)).then_some(script);
        }
        let is_path = first.contains('/') && !first.starts_with('@');
        let is_script = launched.is_some() && SCRIPT_ENDINGS.iter().any(|end| first.ends_with(end));
        (is_path || is_script).then_some(first)
    }

    /// The subcommand of `git` and its arguments. Of any other program, all the arguments.
    pub fn arguments(&self) -> &[String] {
        let all = self.words.get(1..).unwrap_or_default();
        if self.program() == "git" { split_options(all, super::git::VALUED).1 } else { all }
    }

    /// Whether it is a shell or another interpreter.
    pub(super) fn interprets(&self) -> bool {
        INTERPRETERS.iter().any(|known| known.runs(&self.words))
    }

    /// Whether it is a shell that takes its commands from standard input.
    pub(super) fn reads_commands(&self) -> bool {
        SHELL.runs(&self.words) && self.script().is_none() && self.inner_line().is_none()
    }

    /// About how many bytes it and its effects take.
    pub(super) fn size(&self) -> usize {
        let set = self.assignments.iter().flat_map(|(name, value)| [name, value]);
        let own: usize = set.chain(&self.words).map(|text| size_of::<String>() + text.len()).sum();
        // A path that is written starts at the folder, and a copy or a download repeats its destination.
        let longest = self.words.iter().map(String::len).max().unwrap_or(0);
        let repeats = ["cp", "mv", "ln", "install", "rsync", "find", "xargs", "parallel"];
        let is_repeated = repeats.contains(&self.program())
            || self.arguments().first().is_some_and(|it| it == "mv");
        let marks = self.words.iter().map(|word| word.matches("{}").count()).sum::<usize>();
        let into = super::downloads::folder(self).map_or(0, str::len);
        let each = self.folder.len() + into + if is_repeated { longest } else { 0 };
        size_of::<Self>() + own + (self.words.len() + marks + 1) * each
    }

    /// The commands that it starts on others' behalf. What `xargs` will add is a variable.
    pub(super) fn started(&self) -> Box<dyn Iterator<Item = Self> + '_> {
        let start = |words: Vec<String>| {
            let (assignments, folder) = (self.assignments.clone(), self.folder.clone());
            Self { assignments, words, folder }.unwrapped()
        };
        let arguments = self.arguments();
        if let Some(rest) = LAUNCHERS.iter().find_map(|launcher| after(launcher, &self.words)) {
            return Box::new(once(start(split_options(rest, LAUNCHER_VALUED).1.to_vec())));
        }
        match self.program() {
            "xargs" | "parallel" => {
                let valued = ["-I", "-n", "-P", "-L", "-d", "-a", "-s", "-E", "-j"];
                let (options, words) = split_options(arguments, &valued);
                let words = match value(options, &["-I"]) {
                    Some(mark) => words.iter().map(|word| word.replace(mark, "$input")).collect(),
                    None if words.is_empty() => return Box::new(empty()),
                    None => [words, &["$input".to_owned()]].concat(),
                };
                Box::new(once(start(words)))
            }
            "find" => {
                let is_action = |word: &String| matches!(&**word, "-exec" | "-execdir" | "-ok");
                let actions = arguments.split(is_action).skip(1);
                let each = move |action: &[String], top: &str| {
                    let words = action.iter().take_while(|word| *word != ";" && *word != "+");
                    start(words.map(|word| word.replace("{}", &format!("{top}/"))).collect())
                };
                let tops = move || super::writers::searched(arguments).into_iter();
                Box::new(actions.flat_map(move |action| tops().map(move |top| each(action, top))))
            }
            _ => Box::new(empty()),
        }
    }

    /// The line that it has the shell itself run, now or later.
    pub(super) fn evaluated(&self) -> Option<String> {
        let arguments = self.arguments();
        let operands = if arguments.first()? == "--" { &arguments[1..] } else { arguments };
        match (self.program(), operands) {
            ("eval", _) => Some(operands.join(" ")),
            ("trap", [action, _, ..]) if !action.starts_with('-') => Some(action.clone()),
            ("watch", _) => Some(split_options(arguments, &["-n", "--interval"]).1.join(" ")),
            ("flock", _) => value(arguments, &["-c", "--command"]).map(str::to_owned),
            ("env", _) => {
                let (options, rest) = split_options(arguments, ENV_VALUED);
                let rest = shlex::try_join(rest.iter().map(String::as_str)).ok()?;
                Some(format!("env {} {rest}", value(options, SPLITS)?))
            }
            _ => None,
        }
    }

    /// The line that `sh -c` is given.
    pub(super) fn inner_line(&self) -> Option<&str> {
        let (options, operands) = split_options(self.words.get(1..)?, SHELL.valued);
        (SHELL.runs(&self.words) && has_flag(options, &["-c"])).then_some(operands.first()?)
    }

    /// Where a literal `cd` leads.
    pub(super) fn destination(&self) -> Option<String> {
        let target = split_options(after("cd", &self.words)?, &[]).1.first()?;
        let is_literal = target != "-" && !target.starts_with('~') && !target.contains(['$', '`']);
        is_literal.then(|| resolve(&self.folder, target))
    }

    /// Removes the leading wrappers, keeping the variables and the folder that they set.
    pub(super) fn unwrapped(mut self) -> Self {
        let mut words = &*self.words;
        while let Some(wrapper) = WRAPPERS.iter().find(|w| w.names.contains(&program(words))) {
            let (options, operands) = split_options(&words[1..], wrapper.valued);
            let rest = operands.get(wrapper.operands..).unwrap_or_default();
            // A lone dash empties the environment.
            let rest = rest.split_first().filter(|(it, _)| *it == "-").map_or(rest, |(_, it)| it);
            let takes_line = match program(words) {
                "env" => value(options, SPLITS).is_some(),
                "flock" => rest.first().is_some_and(|it| it == "-c" || it == "--command"),
                _ => false,
            };
            let assignments: Vec<_> = rest.iter().map_while(|word| assignment(word)).collect();
            let only_looks_up = program(words) == "command" && has_flag(options, &["-v", "-V"]);
            if assignments.len() == rest.len() || only_looks_up || takes_line {
                break;
            }
            if let Some(folder) = value(options, &["-C", "--chdir"]) {
                self.folder = resolve(&self.folder, folder);
            }
            words = &rest[assignments.len()..];
            self.assignments.extend(assignments);
        }
        Self { words: words.to_vec(), ..self }
    }
}

impl Interpreter {
    fn runs(&self, words: &[String]) -> bool {
        let is_version = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || c == '.');
        self.names.iter().any(|name| program(words).strip_prefix(name).is_some_and(is_version))
    }
}

/// Splits `NAME=value`.
pub(super) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    (!name.contains('/')).then(|| (name.trim_end_matches('+').to_owned(), value.to_owned()))
}

fn program(words: &[String]) -> &str {
    words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// What follows the space-separated words of `start`, if `words` begin with them.
fn after<'a>(start: &str, words: &'a [String]) -> Option<&'a [String]> {
    let (head, rest) = words.split_at_checked(start.split(' ').count())?;
    head.iter().eq(start.split(' ')).then_some(rest)
}

/// Splits `arguments` into the leading options, with their values, and the rest.
pub(super) fn split_options<'a>(
    arguments: &'a [String],
    valued: &[&str],
) -> (&'a [String], &'a [String]) {
    let mut end = 0;
    while let Some(option) = arguments.get(end).filter(|w| w.starts_with('-') && w.len() > 1) {
        // In a cluster such as `-euo pipefail`, only the last letter can take the next word.
        let takes_next = flags(option).position(|flag| valued.contains(&&*flag));
        end += if takes_next == Some(flags(option).count() - 1) { 2 } else { 1 };
        if option == "--" {
            break;
        }
    }
    arguments.split_at(end.min(arguments.len()))
}

/// The flags in one option: `--long` itself, or each letter of a short cluster.
pub(super) fn flags(option: &str) -> impl Iterator<Item = String> {
    let long = option.starts_with("--").then(|| option.to_owned());
    let letters = option.strip_prefix('-').filter(|_| long.is_none()).unwrap_or_default();
    long.into_iter().chain(letters.chars().map(|letter| format!("-{letter}")))
}

fn has_flag(options: &[String], names: &[&str]) -> bool {
    // Any other capital letter starts an attached value, as in `-Ilib` or `-Wignore`.
    let is_plain = |flag: &String| !flag.ends_with(char::is_uppercase) || names.contains(&&**flag);
    options.iter().flat_map(|o| flags(o).take_while(is_plain)).any(|flag| names.contains(&&*flag))
}

pub(super) fn value<'a>(arguments: &'a [String], names: &[&str]) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(at, word)| {
        names.iter().find_map(|name| match word.strip_prefix(name)? {
            "" => arguments.get(at + 1).map(String::as_str),
            attached if name.starts_with("--") => attached.strip_prefix('='),
            attached => Some(attached),
        })
    })
}
