//! The paths of a checkout, and arithmetic on them. The top folder is the empty text.

use std::collections::HashSet;

use crate::naming::Names;

/// All that an import is resolved against.
pub(crate) struct Tree<'a> {
    /// Sorted.
    pub(crate) paths: &'a [String],
    pub(crate) names: Names,
    files: HashSet<&'a str>,
    modules: HashSet<String>,
}

impl<'a> Tree<'a> {
    /// `scanned` are those of `paths` that make their folders modules.
    pub(crate) fn new(
        paths: &'a [String],
        scanned: impl Iterator<Item = &'a str>,
        names: Names,
    ) -> Self {
        let folders: HashSet<_> = scanned.map(parent).collect();
        let modules = folders.into_iter().map(|folder| names.of_folder(folder)).collect();
        Self { paths, names, files: paths.iter().map(String::as_str).collect(), modules }
    }

    pub(crate) fn file(&self, path: &str) -> Option<&'a str> {
        self.files.get(path).copied()
    }

    /// The module of the file at `path`, if there is one.
    pub(crate) fn module(&self, path: &str) -> Option<String> {
        self.file(path).map(|path| self.names.of_file(path))
    }

    pub(crate) fn has_folder(&self, folder: &str) -> bool {
        let start = within(folder, "");
        let next = self.paths.get(self.paths.partition_point(|path| *path < start));
        next.is_some_and(|path| path.starts_with(&start))
    }

    /// For a name that no rule resolves: the module of that name, or else an outside package.
    pub(crate) fn namesake(&self, name: &str) -> String {
        if self.modules.contains(name) { name.to_owned() } else { external(name) }
    }
}

pub(crate) fn external(name: &str) -> String {
    format!("ext:{name}")
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `folder` itself, and each above it up to the top.
pub(crate) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

/// Appends a path that is already in normal form.
pub(crate) fn within(folder: &str, tail: &str) -> String {
    if folder.is_empty() { tail.to_owned() } else { [folder, "/", tail].concat() }
}

/// Follows a relative path from `folder`, unless it leaves the checkout.
pub(crate) fn join(folder: &str, way: &str) -> Option<String> {
    let path = format!("./{folder}/{way}").parse::<loopgate_core::RelPath>().ok()?;
    Some(path.as_str().to_owned())
}

/// What follows `head` in `path`, if `path` is `head` or lies under it.
pub(crate) fn under<'a>(path: &'a str, head: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(head)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
