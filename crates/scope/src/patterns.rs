use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// Path patterns as `fnmatch` reads them: `*` crosses `/`, and `**` means no more than `*`.
///
/// Any text is a pattern. One that is no valid glob stands for itself.
///
/// ```
/// let scope = loopgate_scope::Patterns::from_iter(["src/*.py", "**/x"]);
/// assert!(scope.is_match("src/deep/a.py") && scope.is_match("top/x"));
/// assert!(!scope.is_match("x"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patterns(Vec<String>);

impl Patterns {
    /// The patterns as they were written.
    pub fn as_slice(&self) -> &[String] {
        &self.0
    }

    /// Whether there are none, so that nothing matches.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a pattern matches `path`. For many paths, use [`Self::matcher`].
    pub fn is_match(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| {
            // Compiling a glob costs more than all else that the hook does.
            if pattern.contains(['?', '[']) {
                Self::from_iter([pattern]).matcher()(path)
            } else {
                matches_stars(pattern, path).is_some()
            }
        })
    }

    /// Compiles the patterns once.
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let set = GlobSet::new(self.0.iter().filter_map(|pattern| glob(pattern))).ok();
        let literal = self.0.clone();
        move |path| {
            literal.iter().any(|pattern| pattern == path)
                || set.as_ref().is_some_and(|set| set.is_match(path))
        }
    }

    /// Whether some path is matched by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let head = |pattern: &String| pattern.split('*').next().unwrap_or_default().to_owned();
        let meet = |a: &str, b: &str| a.starts_with(b) || b.starts_with(a);
        self.0.iter().map(head).any(|a| other.0.iter().map(head).any(|b| meet(&a, &b)))
    }
}

fn matches_stars(pattern: &str, path: &str) -> Option<()> {
    let mut pieces = pattern.split('*');
    let rest = path.strip_prefix(pieces.next()?)?;
    let Some(last) = pieces.next_back() else { return rest.is_empty().then_some(()) };
    pieces
        .try_fold(rest.strip_suffix(last)?, |rest, piece| Some(rest.split_once(piece)?.1))
        .map(drop)
}

fn glob(pattern: &str) -> Option<Glob> {
    let mut single: Vec<_> = pattern.chars().collect();
    single.dedup_by(|next, last| *next == '*' && *last == '*');
    let pattern = String::from_iter(single).replace('{', "[{]").replace('}', "[}]");
    GlobBuilder::new(&pattern).backslash_escape(false).build().ok()
}

impl<S: Into<String>> FromIterator<S> for Patterns {
    fn from_iter<I: IntoIterator<Item = S>>(patterns: I) -> Self {
        Self(patterns.into_iter().map(Into::into).collect())
    }
}
