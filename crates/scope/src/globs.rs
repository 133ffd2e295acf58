use std::{borrow::Cow, collections::BTreeSet};

use globset::{ErrorKind, Glob, GlobBuilder, GlobSet};
use loopgate_core::spelling::{composed, folded};

use crate::resolve;

/// Every character with a meaning in a glob.
const SPECIAL: &str = r"*?[]{}\";

/// Real names hold brackets and braces (`app/[id]`), so a pattern is also read with these as text.
const OFTEN_LITERAL: [&str; 2] = ["[]", r"[]{}\"];

/// A pattern that cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the pattern {pattern:?} {cause}")]
pub struct GlobError {
    pattern: String,
    cause: Cause,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error("is empty; write \".\" for the whole folder")]
    Empty,
    #[error("leads out of the repository")]
    Outside,
    #[error("is not a valid glob: {}", .0.kind())]
    Syntax(#[from] globset::Error),
}

/// A set of paths, as a person describes it on a command line. The default set is empty.
///
/// | Typed in `web` | Covers |
/// | --- | --- |
/// | `src`, `src/`, `web/src` | `web/src` and all beneath it |
/// | `src/*.ts` | `web/src/a.ts`, but not `web/src/a/b.ts` |
/// | `*.ts` | Such names at any depth under `web` |
/// | `../docs`, `/docs` | `docs` and all beneath it |
/// | `app/[id]` | That very name, and what it means as a glob |
#[derive(Clone, Debug, Default)]
pub struct Globs {
    set: GlobSet,
    ignores_case: bool,
}

impl Globs {
    /// Compiles `patterns` that were typed in `folder`.
    pub fn new(patterns: &[String], folder: &str) -> Result<Self, GlobError> {
        Self::compiled(patterns, folder, false)
    }

    /// The same in any letter case, for where it is safe to match more and unsafe to match less.
    pub fn in_any_case(patterns: &[String], folder: &str) -> Result<Self, GlobError> {
        Self::compiled(patterns, folder, true)
    }

    fn compiled(patterns: &[String], folder: &str, ignores_case: bool) -> Result<Self, GlobError> {
        let (mut all, folder) = (Vec::new(), compared(folder, ignores_case));
        for pattern in patterns {
            let error = |cause| GlobError { pattern: pattern.clone(), cause };
            all.extend(readings(&compared(pattern, ignores_case), &folder).map_err(error)?);
        }
        let error = |cause| GlobError { pattern: patterns.join(" "), cause: Cause::Syntax(cause) };
        GlobSet::new(all).map(|set| Self { set, ignores_case }).map_err(error)
    }

    /// Whether a pattern matches `path` or a folder above it.
    pub fn is_match(&self, path: &str) -> bool {
        let path = &*compared(path, self.ignores_case);
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        self.set.is_match(path) || folders.any(|folder| self.set.is_match(folder))
    }

    /// Whether there are no patterns, so that nothing matches.
    pub fn is_empty(&self) -> bool {
        self.set.is_empty()
    }
}

fn compared(text: &str, ignores_case: bool) -> Cow<'_, str> {
    if ignores_case { folded(text).into() } else { composed(text) }
}

/// Every glob, from the top of the repository, that `pattern` may stand for.
fn readings(pattern: &str, folder: &str) -> Result<Vec<Glob>, Cause> {
    if pattern.is_empty() {
        return Err(Cause::Empty);
    }
    let floats = pattern.contains(['*', '?']) && !pattern.trim_end_matches('/').contains('/');
    let mut starts = vec![match pattern.strip_prefix('/') {
        Some(rest) => ("", rest.to_owned()),
        None if floats => (folder, format!("**/{pattern}")),
        None => (folder, pattern.to_owned()),
    }];
    let from_top = pattern.strip_prefix(folder).filter(|rest| rest.starts_with('/'));
    starts.extend(from_top.map(|rest| (folder, rest.to_owned())));

    let mut globs = Vec::new();
    for (folder, rest) in starts {
        let (folder, rest) = (escape(folder, SPECIAL), rest.trim_start_matches('/'));
        match compile(&folder, rest) {
            // `[user-id]` is no character class, but it is a fine name.
            Err(Cause::Syntax(error)) if matches!(error.kind(), ErrorKind::InvalidRange(..)) => {}
            glob => globs.push(glob?),
        }
        let literal = BTreeSet::from(OFTEN_LITERAL.map(|special| escape(rest, special)));
        let different = literal.iter().filter(|&literal| literal != rest);
        globs.extend(different.flat_map(|literal| compile(&folder, literal)));
    }
    Ok(globs)
}

fn compile(folder: &str, pattern: &str) -> Result<Glob, Cause> {
    let whole = resolve(folder, pattern);
    if whole.split('/').next() == Some("..") {
        return Err(Cause::Outside);
    }
    let whole = if whole.is_empty() { "*" } else { &whole };
    Ok(GlobBuilder::new(whole).literal_separator(true).backslash_escape(true).build()?)
}

fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
