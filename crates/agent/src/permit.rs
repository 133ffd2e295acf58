//! Which shell commands an agent needs in order to run the checks.
//!
//! Hosts split a line into its simple commands, and compare the text of each with their rules.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use loopgate_core::text::shell_word;
use loopgate_scope::shell::{self, Command};
use regex_lite::Regex;

use crate::{Request, Role};

/// Words that name a check, so that what follows them only selects or configures it.
const CHECK_WORDS: &[&str] = &[
    "check",
    "clippy",
    "ctest",
    "eslint",
    "jest",
    "lint",
    "mocha",
    "mypy",
    "nextest",
    "phpunit",
    "pyright",
    "pytest",
    "rspec",
    "test",
    "tox",
    "tsc",
    "typecheck",
    "unittest",
    "vet",
    "vitest",
];

/// A stretch between operators. Unlike a parsed command, it keeps its wrappers and its quotes.
static AS_TYPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|\$\([^)]*\)|[^;&|()\n])+"#)
        .expect("the pattern is valid")
});

/// The text of a command that may be run. No character in it has a special meaning.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permit {
    /// Just this.
    Exact(String),
    /// This, with any further arguments.
    Prefix(String),
}

/// What it takes to run these lines, each of their parts, and the same checks with other arguments.
///
/// A worker also gets the two git commands that delete and rename, which no host's edit tool can
/// do, and which git keeps inside the working tree.
pub(crate) fn permits_for(request: &Request) -> BTreeSet<Permit> {
    let moves = ["git mv", "git rm"].into_iter().filter(|_| request.role == Role::Worker);
    moves
        .map(|command| Permit::Prefix(command.to_owned()))
        .chain(permits(request.commands))
        .collect()
}

fn permits(lines: &[String]) -> BTreeSet<Permit> {
    let mut permits = BTreeSet::new();
    for line in lines {
        let typed = AS_TYPED.find_iter(line).map(|part| part.as_str()).chain([line.as_str()]);
        permits.extend(typed.map(|text| Permit::Exact(text.trim().to_owned())));
        for command in shell::commands(line) {
            let assignments =
                command.assignments.iter().map(|(name, value)| format!("{name}={}", quote(value)));
            let whole = assignments.chain(command.words.iter().map(|word| quote(word)));
            let whole: Vec<_> = whole.collect();
            // Some hosts drop the assignments before they compare, and some do not.
            for start in [0, command.assignments.len()] {
                permits.insert(match stem(&command) {
                    Some(last) => {
                        Permit::Prefix(whole[start..=command.assignments.len() + last].join(" "))
                    }
                    None => Permit::Exact(whole[start..].join(" ")),
                });
            }
        }
    }
    permits.remove(&Permit::Exact(String::new()));
    permits
}

/// The position of the word that settles what `command` runs: its script, or the name of a check.
fn stem(command: &Command) -> Option<usize> {
    let script = command.script();
    let names_check = |word: &str| word.split(':').next().is_some_and(|w| CHECK_WORDS.contains(&w));
    command.words.iter().position(|word| script.map_or(names_check(word), |script| word == script))
}

/// Quotes a word only where a person would, since rules are compared with what the model types.
fn quote(word: &str) -> String {
    let needs_quotes = |c: char| c.is_whitespace() || "'\"\\;&|<>()#`".contains(c);
    if !word.is_empty() && !word.contains(needs_quotes) {
        return word.to_owned();
    }
    shell_word(word).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_line_are_permitted_as_typed() {
        let permits = permits(&[r#"timeout 9 gen 2>&1 | diff - "a; b""#.to_owned()]);
        for part in ["timeout 9 gen 2>&1", "gen", r#"diff - "a; b""#] {
            assert!(permits.contains(&Permit::Exact(part.to_owned())), "{permits:?}");
        }
    }

    #[test]
    fn only_a_named_check_or_script_takes_other_arguments() {
        for (line, expected) in [
            ("cargo test --workspace", &["cargo test"][..]),
            ("sh tests/check.sh quick", &["sh tests/check.sh"]),
            ("cd web && CI=1 npm run test:unit", &["CI=1 npm run test:unit", "npm run test:unit"]),
            ("python -m pytest -k 'a, (b)'", &["python -m pytest"]),
            ("sh -c 'go vet ./...'", &["go vet"]),
            ("rm -rf build; cat steps | sh", &[]),
            ("node -e 'process.exit(0)'", &[]),
            ("A=1", &[]),
        ] {
            let permits = permits(&[line.to_owned()]);
            let prefixes = permits.iter().filter_map(|permit| match permit {
                Permit::Prefix(text) => Some(text),
                Permit::Exact(_) => None,
            });
            assert_eq!(prefixes.collect::<Vec<_>>(), expected);
            assert!(permits.contains(&Permit::Exact(line.to_owned())));
        }
    }
}
