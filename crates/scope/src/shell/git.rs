//! The git commands that change the files of a checkout. Those that only record change none.

use super::command::{split_options, value};
use super::effect::{join, write};
use super::writers::{Arguments, placed};
use super::{Command, Effect, Reach};

/// The options before the subcommand that take a value.
pub(super) const VALUED: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

pub(super) fn effects(command: &Command) -> Vec<Effect> {
    let (options, rest) = split_options(&command.words[1..], VALUED);
    let Some((verb, words)) = rest.split_first() else { return Vec::new() };
    let folder = value(options, &["-C"]).map(|folder| join(&command.folder, folder));
    let folder = folder.unwrap_or_else(|| command.folder.clone());
    let arguments = Arguments::new(words, &["-s", "--source", "-b", "-B", "-c", "-C"]);
    let operands = &*arguments.operands;
    let each =
        |paths: &[&str]| paths.iter().map(|path| write(&folder, path, Reach::Tree)).collect();
    let sweep = vec![Effect::Sweep(format!("`git {verb}`"))];
    let paths = words.iter().position(|word| word == "--").map(|at| &words[at + 1..]);
    match (verb.as_str(), operands) {
        _ if arguments.has(&["--help", "--dry-run"]) => Vec::new(),
        ("rm", _) => each(operands),
        ("mv", _) => placed(&Command { folder, ..Command::default() }, words, "mv"),
        ("restore", _)
            if arguments.has(&["--staged", "-S"]) && !arguments.has(&["--worktree", "-W"]) =>
        {
            Vec::new()
        }
        ("restore", _) => each(operands),
        ("checkout" | "switch", []) if arguments.has(&["-b", "-B", "-c", "-C"]) => Vec::new(),
        ("checkout", _) if paths.is_some() => {
            each(&Vec::from_iter(paths.into_iter().flatten().map(String::as_str)))
        }
        // Without `--`, only an extension tells a file from a branch.
        ("checkout", [path])
            if path.rsplit_once('/').is_some_and(|(_, name)| name.contains('.')) =>
        {
            each(operands)
        }
        ("reset", _) if arguments.has(&["--hard", "--merge", "--keep"]) => sweep,
        ("clean", _) if arguments.has(&["-n"]) => Vec::new(),
        ("clean", [_, ..]) if !arguments.has(&["-e", "--exclude"]) => each(operands),
        ("worktree", ["remove" | "move", paths @ ..]) => {
            // Git also finds a worktree by the last parts of its path, wherever it is.
            let is_name = |path: &&str| !["/", "./", "../"].iter().any(|it| path.starts_with(it));
            let is_unnamed =
                arguments.has(&["--force", "-f"]) && paths.first().is_some_and(is_name);
            [each(paths), if is_unnamed { sweep } else { Vec::new() }].concat()
        }
        ("submodule", ["deinit" | "update", ..]) if arguments.has(&["--force", "-f"]) => sweep,
        ("read-tree", _) if arguments.has(&["-u"]) => sweep,
        ("stash", ["list" | "show", ..]) => Vec::new(),
        ("apply", _) if arguments.has(&["--check", "--stat", "--numstat"]) => Vec::new(),
        (
            "checkout" | "switch" | "clean" | "stash" | "apply" | "am" | "merge" | "rebase"
            | "pull" | "cherry-pick" | "revert" | "checkout-index" | "filter-branch",
            _,
        ) => sweep,
        ("diff" | "log" | "show" | "archive", _) => {
            Vec::from_iter(value(words, &["--output"]).map(|to| write(&folder, to, Reach::File)))
        }
        _ => Vec::new(),
    }
}
