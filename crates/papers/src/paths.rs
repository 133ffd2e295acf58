//! The paths that tasks name, relative to the project.

use loopgate_core::spelling::folded;

use crate::plain_order;

/// A `targetFiles` list: sorted, each once, with `/` and without paths that leave the project.
pub fn targets(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let paths = paths.into_iter();
    let mut targets = Vec::with_capacity(paths.size_hint().0);
    targets.extend(paths.filter_map(|path| target(path.as_ref())));
    targets.sort_unstable_by(|a, b| plain_order(a, b));
    targets.dedup();
    targets
}

/// One member of a `targetFiles` list, unless `path` is blank or leaves the project.
pub fn target(path: &str) -> Option<String> {
    let path = path.trim();
    let path = if path.contains('\\') { &path.replace('\\', "/") } else { path };
    let rest = if path == "./" { "." } else { path.trim_start_matches("./") };
    (!rest.is_empty() && is_inside(rest)).then(|| rest.to_owned())
}

/// Whether `path` is relative, on every system, and has no `..`.
pub fn is_inside(path: &str) -> bool {
    let path = path.trim();
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    !has_drive && !path.starts_with(SEPARATORS) && path.split(SEPARATORS).all(|part| part != "..")
}

/// Whether `inner` is `outer` or lies below it. Both are in normal form, as git gives them.
pub fn is_at_or_below(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the paths are equal or one is a folder above the other, whatever their case.
pub fn overlap(a: &str, b: &str) -> bool {
    Key::new(a).overlaps(&Key::new(b))
}

/// Whether `inner` is `outer` or lies below it, whatever their case.
pub fn covers(outer: &str, inner: &str) -> bool {
    Key::new(outer).covers(&Key::new(inner))
}

const SEPARATORS: [char; 2] = ['/', '\\'];

/// A path as it is compared: in lower case, composed, with `/` after each part. The project is empty.
#[derive(Clone, Debug)]
pub(crate) struct Key(String);

impl Key {
    pub(crate) fn new(path: &str) -> Self {
        let path = folded(path.trim());
        let mut parts = Vec::from_iter(path.starts_with(SEPARATORS).then_some(""));
        for part in path.split(SEPARATORS) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| !matches!(*last, "" | "..")) => {
                    parts.pop();
                }
                _ => parts.push(part),
            }
        }
        Self(parts.into_iter().flat_map(|part| [part, "/"]).collect())
    }

    fn covers(&self, inner: &Self) -> bool {
        let leaves = |rest: &str| rest.starts_with('/') || rest.starts_with("../");
        inner.0.strip_prefix(&self.0).is_some_and(|rest| !leaves(rest))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// What a source file shares with its tests, stories and declarations.
    pub(crate) fn module(&self) -> Option<String> {
        let (folder, name) = self.0.trim_end_matches('/').rsplit_once('/')?;
        let (stem, _) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty())?;
        let folder = without(folder, &["src/", "dist/"]);
        let folder = without(folder, &["test/", "tests/", "__tests__/"]);
        let subject = (["test", "spec", "stories"].iter())
            .find_map(|ending| stem.strip_suffix(ending)?.strip_suffix(['.', '-', '_']))
            .or_else(|| stem.strip_suffix(".d"));
        Some(format!("{folder}/{}", subject.unwrap_or(stem)))
    }
}

fn without<'a>(folder: &'a str, prefixes: &[&str]) -> &'a str {
    prefixes.iter().find_map(|prefix| folder.strip_prefix(prefix)).unwrap_or(folder)
}
