//! The common programs that write the files which their arguments name.

use super::command::{flags, value};
use super::effect::{is_computed, join, write};
use super::{Command, Effect, Reach};

/// A program's arguments, with options allowed anywhere before `--`.
pub(super) struct Arguments<'a> {
    flags: Vec<String>,
    /// Each option that takes a value, with the one that it was given.
    values: Vec<(String, &'a str)>,
    pub(super) operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(words: &'a [String], valued: &[&str]) -> Self {
        let mut found = Self { flags: Vec::new(), values: Vec::new(), operands: Vec::new() };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if word == "--" {
                found.operands.extend(words.by_ref().map(String::as_str));
            } else if word.starts_with('-') && word.len() > 1 {
                for flag in flags(word.split('=').next().unwrap_or_default()) {
                    found.flags.push(flag.clone());
                    if valued.contains(&flag.as_str()) {
                        let given =
                            attached(word, &flag).or_else(|| words.next().map(String::as_str));
                        found.values.extend(given.map(|given| (flag, given)));
                        break;
                    }
                }
            } else if !word.is_empty() {
                found.operands.push(word);
            }
        }
        found
    }

    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|flag| names.contains(&&**flag))
    }

    /// The value of the first option called one of `names`, which may end a cluster such as `-rt`.
    fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.values(names).first().copied()
    }

    /// The values of all the options called one of `names`.
    pub(super) fn values(&self, names: &[&str]) -> Vec<&'a str> {
        let named = self.values.iter().filter(|(flag, _)| names.contains(&flag.as_str()));
        named.map(|(_, given)| *given).collect()
    }
}

/// The value that `flag` has in its own `word`, as in `-rtdir` or `--to=dir`.
fn attached<'a>(word: &'a str, flag: &str) -> Option<&'a str> {
    if flag.starts_with("--") {
        return word.split_once('=').map(|(_, rest)| rest);
    }
    word.split_once(&flag[1..]).map(|(_, rest)| rest).filter(|rest| !rest.is_empty())
}

/// The options of `program` that take a value.
fn valued(program: &str) -> &'static [&'static str] {
    match program {
        "cp" | "mv" | "ln" => &["-t", "--target-directory", "-S"],
        "install" => &["-t", "--target-directory", "-m", "--mode", "-o", "-g"],
        "rsync" => &["-e", "--exclude", "--include", "--filter"],
        "mkdir" | "mkfifo" => &["-m", "--mode"],
        "touch" => &["-d", "--date", "-r", "--reference", "-t"],
        "truncate" | "shred" => &["-s", "--size", "-r", "-n"],
        "sed" | "gsed" => &["-e", "--expression", "-f", "--file"],
        "perl" | "ruby" => &["-e", "-E", "-I", "-M", "-m", "-r"],
        "awk" | "gawk" => &["-i", "-v", "-F", "-f"],
        "tar" => &["-f", "--file", "-C", "--directory"],
        "unzip" => &["-d"],
        "sort" => &["-o", "--output", "-k", "-t", "-S", "-T"],
        _ => &[],
    }
}

/// The folders in which `find` starts.
pub(super) fn searched(words: &[String]) -> Vec<&str> {
    let words =
        words.iter().map(String::as_str).skip_while(|word| matches!(*word, "-L" | "-H" | "-P"));
    let tops: Vec<_> = words.take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
    if tops.is_empty() { vec!["."] } else { tops }
}

pub(super) fn effects(command: &Command) -> Vec<Effect> {
    let (program, words) = (command.program(), command.arguments());
    let arguments = Arguments::new(words, valued(program));
    let operands = &*arguments.operands;
    let each = |paths: &[&str], reach| -> Vec<Effect> {
        let files = paths.iter().filter(|path| **path != "-");
        files.map(|path| write(&command.folder, path, reach)).collect()
    };
    let unpacked = |names: &[&str]| match arguments.value(names) {
        Some(folder) => each(&[&format!("{folder}/")], Reach::Tree),
        None => vec![Effect::Sweep(format!("unpacking with `{program}`"))],
    };
    let after_first = operands.get(1..).unwrap_or_default();
    match program {
        _ if arguments.has(&["--help", "--version", "--dry-run"]) => Vec::new(),
        "rm" | "rmdir" | "unlink" | "shred" | "rimraf" => each(operands, Reach::Tree),
        "tee" | "touch" | "truncate" | "sponge" | "mkfifo" => each(operands, Reach::File),
        "mkdir" => each(operands, Reach::Folder),
        "install" if arguments.has(&["-d"]) => each(operands, Reach::Folder),
        "chmod" if arguments.has(&["-x", "-w", "-r"]) => each(operands, Reach::File),
        "chmod" | "chown" | "chgrp" => each(after_first, Reach::File),
        "cp" | "mv" | "ln" | "install" | "rsync" => placed(command, words, program),
        "sed" | "gsed" | "perl" | "ruby" if arguments.has(&["-i", "--in-place"]) => {
            let has_script = arguments.has(&["-e", "--expression", "-f", "--file"])
                || (program == "perl" && arguments.has(&["-E"]));
            each(if has_script { operands } else { after_first }, Reach::File)
        }
        "awk" | "gawk" if value(words, &["-i"]) == Some("inplace") => {
            each(after_first, Reach::File)
        }
        "dd" => each(value(words, &["of="]).as_slice(), Reach::File),
        "sort" => each(arguments.value(&["-o", "--output"]).as_slice(), Reach::File),
        "uniq" => each(
            Arguments::new(words, &["-f", "-s", "-w"]).operands.get(1..).unwrap_or_default(),
            Reach::File,
        ),
        "gzip" | "gunzip" | "bzip2" | "xz" if !arguments.has(&["-c", "--stdout", "-l", "-t"]) => {
            each(operands, Reach::File)
        }
        "find" if words.iter().any(|word| word == "-delete") => searched(words)
            .iter()
            .flat_map(|top| each(&[&format!("{top}/")], Reach::Tree))
            .collect(),
        "tar" => {
            let old_style = words.first().filter(|word| !word.starts_with('-'));
            let does = |letter: char, long| {
                old_style.is_some_and(|word| word.contains(letter))
                    || arguments.has(&[&format!("-{letter}"), long])
            };
            if does('x', "--extract") && !does('O', "--to-stdout") {
                unpacked(&["-C", "--directory"])
            } else if does('c', "--create") {
                let second = old_style.filter(|word| word.contains('f')).and(words.get(1));
                let archive = second.map(String::as_str).or(arguments.value(&["-f", "--file"]));
                each(archive.as_slice(), Reach::File)
            } else {
                Vec::new()
            }
        }
        "unzip" if !arguments.has(&["-l", "-t", "-p", "-v", "-Z"]) => unpacked(&["-d"]),
        _ if rewrites(program, &arguments) => {
            vec![Effect::Unseen(format!("what `{program}` rewrites"))]
        }
        "patch" => vec![Effect::Sweep("`patch`".into())],
        _ => Vec::new(),
    }
}

/// Whether it is a formatter or a linter that is asked to change the sources.
fn rewrites(program: &str, arguments: &Arguments) -> bool {
    let formats = match (program, arguments.operands.first()) {
        ("cargo" | "go" | "ruff", Some(&("fmt" | "fix" | "format"))) => true,
        ("tp", _) => false,
        ("black" | "isort" | "rustfmt", _) => true,
        ("gofmt" | "goimports" | "clang-format", _) => arguments.has(&["-w", "-i"]),
        _ => arguments.has(&["--fix", "--write"]),
    };
    formats
        && !["--check", "--diff"]
            .iter()
            .any(|it| arguments.has(&[it]) || arguments.operands.contains(it))
}

/// The effects of `program`, which is one that copies or moves, when it is given `words`.
pub(super) fn placed(command: &Command, words: &[String], program: &str) -> Vec<Effect> {
    let arguments = Arguments::new(words, valued(program));
    let folder = arguments.value(&["-t", "--target-directory"]);
    let mut sources = arguments.operands;
    let beside = (program == "ln" && sources.len() == 1).then_some(".");
    let Some(to) = folder.or(beside).or_else(|| sources.pop()) else { return Vec::new() };
    let to = join(&command.folder, to);
    let mut effects = Vec::new();
    for source in sources {
        if program == "mv" {
            effects.push(write(&command.folder, source, Reach::Tree));
        }
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        effects.push(if is_computed(&to) {
            write("", &to, Reach::File)
        } else {
            Effect::Place { to: to.clone(), name }
        });
    }
    effects
}
