//! Files that name other files, as a skill names an agent or code names its schema.

use std::collections::BTreeSet;

use crate::tree::{Tree, extension, join, parent};

/// Documents and declarations, which belong to a product without being code.
pub(crate) const ARTIFACT_EXTENSIONS: [&str; 6] = ["md", "json", "yml", "yaml", "sql", "tf"];

const MAX_STEM_LEN: usize = 181;
const MAX_EXTENSION_LEN: usize = 6;

/// Those at the top describe the project, and belong to no module.
pub(crate) fn is_artifact(path: &str) -> bool {
    path.contains('/') && ARTIFACT_EXTENSIONS.contains(&extension(path))
}

/// The words that look like paths. In code, only those of artifacts count: imports say the rest.
pub(crate) fn find(text: &str, is_code: bool) -> Vec<String> {
    let is_in_path = |byte: &u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'.' | b'/' | b'@' | b'+' | b'\\' | b'-')
    };
    let mut words = BTreeSet::new();
    for mut run in text.as_bytes().split(|byte| !is_in_path(byte)).filter(|run| run.contains(&b'.'))
    {
        while let [first, rest @ ..] = run {
            let is_dot = |&at: &usize| run[at] == b'.' && run[at + 1].is_ascii_alphanumeric();
            let dot = (1..(run.len() - 1).min(MAX_STEM_LEN + 1)).rfind(is_dot);
            let Some(dot) = dot.filter(|_| !b"/+\\-".contains(first)) else {
                run = rest;
                continue;
            };
            let tail = run[dot + 1..].iter().take(MAX_EXTENSION_LEN);
            let end = dot + 1 + tail.take_while(|byte| byte.is_ascii_alphanumeric()).count();
            let is_wanted = |wanted: &&str| wanted.as_bytes() == &run[dot + 1..end];
            if !is_code || ARTIFACT_EXTENSIONS.iter().any(is_wanted) {
                words.insert(&run[..end]);
            }
            run = &run[end..];
        }
    }
    words.into_iter().map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// The files that `words` name, from the top or from the folder of the file `from`.
pub(crate) fn resolve<'a>(words: &[String], from: &str, tree: &Tree<'a>) -> BTreeSet<&'a str> {
    let other = |path: &str| tree.file(path).filter(|path| *path != from && path.contains('/'));
    let named = |word: &String| {
        let word = word.replace('\\', "/");
        other(word.trim_start_matches(['.', '/'])).or_else(|| other(&join(parent(from), &word)?))
    };
    words.iter().filter_map(named).collect()
}

/// A skill, hook or workflow that names an agent or a command runs it. Any other file reads it.
pub(crate) fn kind(from: &str, to: &str) -> &'static str {
    let is_in = |path: &str, names: &[&str]| {
        let mut folders = parent(path).split('/');
        folders.any(|folder| names.contains(&folder.strip_suffix('s').unwrap_or(folder)))
    };
    let runs = is_in(from, &["agent", "command", "skill", "workflow"])
        || parent(from).split('/').any(|folder| folder == "hooks");
    if runs && is_in(to, &["agent", "command"]) { "calls" } else { "uses" }
}
