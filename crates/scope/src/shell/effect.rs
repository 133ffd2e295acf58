//! What a command does to files, as far as its words tell.

use super::{Command, downloads, git, writers};

/// How much a write takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// One file's content, through any link.
    File,
    /// A new, empty folder.
    Folder,
    /// A name, which is removed or replaced with all that is under it.
    Tree,
}

/// One thing that a line does to files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Writes this path, which is absolute or starts where the line does.
    Write(String, Reach),
    /// Copies or moves something called `name` to `to`, or into it if that is a folder.
    Place {
        /// The destination as it is written.
        to: String,
        /// The last part of the source.
        name: String,
    },
    /// Overwrites or removes files that the line does not name. The text says what does.
    Sweep(String),
    /// Runs a script, or writes to a place that is only known once the line runs.
    Unseen(String),
    /// Runs code that is in the line itself, but cannot be read as shell.
    Code(String),
    /// May do anything, since a part of the line cannot be read. The text says why.
    Unread(&'static str),
}

pub(super) fn is_computed(word: &str) -> bool {
    word.starts_with(['$', '`'])
}

/// Keeps `..`, since only the file system knows where it leads after a link.
pub(super) fn join(folder: &str, path: &str) -> String {
    let stands_alone = folder.is_empty() || path.starts_with('/') || is_computed(path);
    if stands_alone { path.to_owned() } else { format!("{folder}/{path}") }
}

pub(super) fn write(folder: &str, path: &str, reach: Reach) -> Effect {
    match join(folder, path) {
        path if !is_computed(&path) => Effect::Write(path, reach),
        path if reach == Reach::Tree || path.starts_with("$input") => {
            Effect::Sweep(format!("changing `{path}`"))
        }
        path => Effect::Unseen(format!("a write to `{path}`")),
    }
}

pub(super) fn of(command: &Command) -> Vec<Effect> {
    let Some(first) = command.words.first() else { return Vec::new() };
    let mut effects = match command.program() {
        "curl" | "wget" => downloads::effects(command),
        "git" => git::effects(command),
        _ => writers::effects(command),
    };
    let is_installed = ["/bin/", "/usr/"].iter().any(|folder| first.starts_with(folder));
    let only_tells = matches!(command.arguments(), [flag] if flag == "--version" || flag == "-V");
    let interprets = command.interprets() && !only_tells;
    match command.script() {
        Some(script) if interprets || !(is_installed || only_tells) => {
            effects.push(Effect::Unseen(format!("the script `{script}`")));
        }
        None if interprets || is_computed(first) => {
            effects.push(Effect::Code(format!("code run by `{first}`")));
        }
        _ => {}
    }
    effects
}
