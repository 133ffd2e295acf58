//! Looking things up in the table.

use globset::{GlobBuilder, GlobSet};
use regex_lite::Regex;

use crate::row::{Ecosystem, Expression, Pattern};
use crate::table::ECOSYSTEMS;

/// One column of the table, by path.
pub(crate) struct Index<T> {
    patterns: GlobSet,
    values: Vec<T>,
}

impl<T> Index<T> {
    /// Indexes what `column` takes from each row.
    pub(crate) fn of<C>(column: impl Fn(&'static Ecosystem) -> C) -> Self
    where
        C: Iterator<Item = (Pattern, T)>,
    {
        let (patterns, values): (Vec<_>, _) = ECOSYSTEMS.iter().flat_map(column).unzip();
        let compile = |pattern| GlobBuilder::new(pattern).literal_separator(true).build();
        let globs: Result<Vec<_>, _> = patterns.into_iter().map(compile).collect();
        Self {
            patterns: globs.and_then(GlobSet::new).expect("the table's globs are valid"),
            values,
        }
    }

    /// The values that apply to `path`: the outermost match first, then in the table's order.
    pub(crate) fn all(&self, path: &str) -> impl Iterator<Item = &T> {
        let tails = std::iter::successors(Some(path), |tail| Some(tail.split_once('/')?.1));
        tails.flat_map(|tail| self.patterns.matches(tail)).map(|at| &self.values[at])
    }

    pub(crate) fn first(&self, path: &str) -> Option<&T> {
        self.all(path).next()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.first(path).is_some()
    }
}

pub(crate) fn regex(expression: Expression) -> Regex {
    Regex::new(expression).expect("the table's expressions are valid")
}

/// Whether `name` is `pattern`, in which one `*` stands for any text.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

/// The text to search in a file, whatever its encoding.
pub(crate) fn searchable(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    loopgate_core::text::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes))
}
