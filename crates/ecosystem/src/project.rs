//! Questions about a project's files.

use std::{collections::HashSet, sync::LazyLock};

use crate::Read;
use crate::index::{Index, regex, searchable};
use crate::manifest::strings_at;
use crate::row::{Expression, Paths, Sign};
use crate::table::ECOSYSTEMS;

static GENERATED: LazyLock<Index<Generated>> =
    LazyLock::new(|| Index::of(|row| row.generated.iter().copied()));
static MANIFESTS: LazyLock<Index<&Paths>> =
    LazyLock::new(|| Index::of(|row| row.manifests.iter().map(|(name, paths)| (*name, paths))));

/// A kind of file that a tool can make again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generated {
    /// What a build or a test run keeps to be faster next time, such as `target/`.
    BuildCache,
    /// Compiled Python.
    Bytecode,
    /// Installed packages, such as `node_modules/`.
    Dependencies,
}

/// What made an untracked or ignored path, if its name says so beyond doubt.
///
/// A trailing `/` marks a folder. What lies in a generated folder is of that folder's kind.
pub fn generated(path: &str) -> Option<Generated> {
    GENERATED.first(path).copied()
}

/// Whether the file at `path` can name [path dependencies](path_dependencies).
pub fn is_manifest(path: &str) -> bool {
    MANIFESTS.has(path)
}

/// The local paths that a manifest depends on, as written: relative to its folder, or absolute.
///
/// A manifest that cannot be parsed has none. The project's own tools will say what is wrong.
pub fn path_dependencies(path: &str, content: &[u8]) -> Vec<String> {
    let mut paths = match MANIFESTS.first(path) {
        Some(Paths::Values(format, keys, expression)) => {
            let document = format.parse(content).unwrap_or_default();
            captured(keys.iter().flat_map(|key| strings_at(&document, key)), &[expression])
        }
        Some(Paths::Lines(expressions)) => captured(searchable(content).lines(), expressions),
        None => Vec::new(),
    };
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}

fn captured<'a>(texts: impl Iterator<Item = &'a str>, expressions: &[Expression]) -> Vec<String> {
    let regexes: Vec<_> = expressions.iter().copied().map(regex).collect();
    texts
        .filter_map(|text| regexes.iter().find_map(|regex| regex.captures(text)))
        .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str().to_owned()))
        .collect()
}

/// The command that usually tests the project whose folder `read` is relative to.
pub fn usual_test_command(read: Read) -> Option<String> {
    let says =
        |file, what| read(file).is_some_and(|bytes| regex(what).is_match(&searchable(&bytes)));
    let shows = |sign: &Sign| match *sign {
        Sign::Has(files) => files.iter().any(|file| read(file).is_some()),
        Sign::Says(file, what) => says(file, what),
        Sign::Omits(file, what) => !says(file, what),
    };
    let mut commands = ECOSYSTEMS.iter().flat_map(|row| row.test_commands);
    commands.find(|(signs, _)| signs.iter().all(shows)).map(|&(_, command)| command.to_owned())
}
