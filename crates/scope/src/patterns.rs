use loopgate_core::spelling::composed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fnmatch::Pattern;

/// Path patterns as Python's `fnmatchcase` reads them: `*` crosses `/`, and `**` means no more than `*`.
///
/// Any text is a pattern. Braces, backslashes and an unclosed `[` stand for themselves. Unlike
/// in Python, it does not count whether accents are composed.
///
/// ```
/// let scope = loopgate_scope::Patterns::from_iter(["src/*.py", "**/x"]);
/// assert!(scope.is_match("src/deep/a.py") && scope.is_match("top/x"));
/// assert!(!scope.is_match("x"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "Globs, in which `*` also matches `/`.")]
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
        self.matcher()(path)
    }

    /// Compiles the patterns once.
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let patterns = self.compile();
        move |path| {
            let path: Vec<_> = composed(path).chars().collect();
            patterns.iter().any(|pattern| pattern.is_match(&path))
        }
    }

    /// Whether some text is matched by both. The answer is exact, whatever their size.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet =
            |a: &str, b: &str| !differ_at_start(a, b) && Pattern::new(a).overlaps(&Pattern::new(b));
        self.0.iter().any(|a| other.0.iter().any(|b| meet(a, b)))
    }

    fn compile(&self) -> Vec<Pattern> {
        self.0.iter().map(|pattern| Pattern::new(pattern)).collect()
    }
}

/// Tells most scopes apart without compiling them.
fn differ_at_start(a: &str, b: &str) -> bool {
    let is_literal = |byte| !matches!(byte, b'*' | b'?' | b'[');
    let (a, b) = (composed(a), composed(b));
    let pairs = a.bytes().zip(b.bytes());
    pairs.take_while(|&(a, b)| is_literal(a) && is_literal(b)).any(|(a, b)| a != b)
}

impl<S: Into<String>> FromIterator<S> for Patterns {
    fn from_iter<I: IntoIterator<Item = S>>(patterns: I) -> Self {
        Self(patterns.into_iter().map(Into::into).collect())
    }
}
