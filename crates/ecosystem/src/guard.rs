//! Which parts of a change concern the tests, and how to put them back.

use std::sync::LazyLock;

use loopgate_scope::Globs;
use regex_lite::Regex;

use crate::index::{Index, regex, searchable};
use crate::row::Parts;
use crate::scripts::Scripts;
use crate::{Read, inline, manifest};

static TESTS: LazyLock<Index<()>> =
    LazyLock::new(|| Index::of(|row| row.tests.iter().map(|&name| (name, ()))));
static CONFIG: LazyLock<Index<()>> =
    LazyLock::new(|| Index::of(|row| row.config.iter().map(|&name| (name, ()))));
static CONFIG_IF: LazyLock<Index<Regex>> = LazyLock::new(|| {
    Index::of(|row| row.config_if.iter().map(|&(name, what)| (name, regex(what))))
});
static MIXED: LazyLock<Index<&Parts>> =
    LazyLock::new(|| Index::of(|row| row.mixed.iter().map(|(name, parts)| (*name, parts))));

/// What a path must hold for its tests to be as they were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Restore {
    /// The file of the base tree.
    Original,
    /// Nothing: the file is new.
    Absent,
    /// The new file with the old test parts.
    ///
    /// It is for running the checks, not for keeping: a manifest loses its comments and layout.
    Content(Vec<u8>),
}

/// The test parts of a file cannot be told from the rest with confidence.
pub(crate) struct Inseparable;

/// A file with its test parts put back, or `None` if they have not changed.
pub(crate) type Merged = Result<Option<String>, Inseparable>;

/// Undoes what a change did to the tests, and nothing else.
///
/// If the checks still pass on the restored tree, the change did not pass by weakening them.
///
/// ```
/// use loopgate_ecosystem::{Restore, TestGuard};
///
/// let guard = TestGuard::new(&["cargo test".into()], "", Default::default(), &|_| None);
/// let old = b"fn two() -> u8 { 3 } #[test] fn t() { assert_eq!(two(), 2) }";
/// let new = b"fn two() -> u8 { 2 } #[test] #[ignore] fn t() {}";
/// let both = b"fn two() -> u8 { 2 } #[test] fn t() { assert_eq!(two(), 2) }";
/// let restore = guard.restore("src/lib.rs", Some(old), Some(new));
/// assert_eq!(restore, Some(Restore::Content(both.into())));
/// ```
#[derive(Clone, Debug)]
pub struct TestGuard {
    checks: Vec<String>,
    protect: Globs,
    scripts: Scripts,
}

impl TestGuard {
    /// Guards the usual tests, the paths in `protect`, and what `checks` execute from `folder`.
    pub fn new(checks: &[String], folder: &str, protect: Globs, base: Read) -> Self {
        Self { checks: checks.to_vec(), protect, scripts: Scripts::run_by(checks, folder, base) }
    }

    /// Whether a change to `path` could need restoring, judged by the path alone.
    pub fn concerns(&self, path: &str) -> bool {
        self.is_test(path) || self.is_config(path) || CONFIG_IF.has(path) || MIXED.has(path)
    }

    /// What to put at `path`, or `None` if no test part changed. A side without the file is `None`.
    pub fn restore(&self, path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<Restore> {
        if old == new {
            return None;
        }
        let whole = if old.is_some() { Restore::Original } else { Restore::Absent };
        let says =
            |what: &Regex| old.iter().chain(&new).any(|side| what.is_match(&searchable(side)));
        if self.is_config(path) || CONFIG_IF.all(path).any(says) {
            return Some(whole);
        }
        if self.is_test(path) && old.is_some() {
            return Some(whole);
        }
        if TESTS.has(path) {
            return None;
        }
        let (before, after) = (old.unwrap_or_default(), new.unwrap_or_default());
        let merged = match MIXED.first(path)? {
            Parts::Inline(language) => inline::merge(language, before, after),
            Parts::Sections(names) => manifest::merge_sections(names, before, after),
            Parts::Settings(format, settings) => {
                manifest::merge_settings(*format, settings, &self.scripts.names, before, after)
            }
        };
        match merged {
            Ok(None) => None,
            Ok(Some(text)) if new.is_some() => Some(Restore::Content(text.into_bytes())),
            Ok(Some(_)) | Err(Inseparable) => Some(whole),
        }
    }

    /// Whether a new file at `path` is a test that the checks find by themselves, without naming it.
    pub fn is_discovered_test(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        TESTS.has(path)
            && !self.scripts.files.contains(path)
            && !self.checks.iter().any(|check| check.contains(name))
    }

    fn is_test(&self, path: &str) -> bool {
        TESTS.has(path) || self.protect.is_match(path) || self.scripts.files.contains(path)
    }

    fn is_config(&self, path: &str) -> bool {
        CONFIG.has(path) || self.scripts.shadows.contains(path)
    }
}
