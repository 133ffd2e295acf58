//! A source file as a list of the things that tests can be, or can hang on.

use std::ops::Range;

use tree_sitter::Node;

/// The name of the item that opens every scope, and holds what belongs to the scope itself.
pub(super) const HEADER: &str = "^";

pub(super) struct Outline<'a> {
    pub(super) source: &'a str,
    /// Within a scope, in the order of the source.
    pub(super) items: Vec<Item>,
}

/// A declaration or a statement. It is recognised in another version by its scope and name.
#[derive(Default)]
pub(super) struct Item {
    pub(super) scope: String,
    pub(super) name: String,
    pub(super) role: Role,
    /// With its attributes and documentation.
    pub(super) span: Range<usize>,
    /// Its documentation, and in it the lines that run as tests.
    pub(super) docs: Marks,
    /// The attributes that decide whether the tests inside it are compiled.
    pub(super) gates: Marks,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Code,
    /// Exists only for tests. A new one could sway the old ones, so it is taken out.
    Test,
    /// A test by its name alone. One with a new name may be real code, so it stays.
    NamedLikeTest,
    /// A word by which code asks if it is under test. A new one is replaced by this text for "no".
    Probe(&'static str),
}

/// Text that is attached to an item and is put back as a whole.
#[derive(Default)]
pub(super) struct Marks {
    pub(super) spans: Vec<Range<usize>>,
    /// What of it matters to the tests.
    pub(super) essence: Vec<String>,
}

impl Item {
    pub(super) fn new(scope: &str, name: &str, role: Role, span: Range<usize>) -> Self {
        Self { scope: scope.to_owned(), name: name.to_owned(), role, span, ..Self::default() }
    }

    pub(super) fn key(&self) -> (&str, &str) {
        (&self.scope, &self.name)
    }

    pub(super) fn is_test(&self) -> bool {
        matches!(self.role, Role::Test | Role::NamedLikeTest)
    }
}

impl<'a> Outline<'a> {
    pub(super) fn text(&self, node: Node) -> &'a str {
        self.slice(&node.byte_range())
    }

    pub(super) fn field(&self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|field| self.text(field))
    }

    pub(super) fn slice(&self, span: &Range<usize>) -> &'a str {
        self.source.get(span.clone()).unwrap_or_default()
    }

    /// A line break, and the indentation of the line that holds `position`.
    pub(super) fn break_at(&self, position: usize) -> String {
        let line = self.slice(&(0..position)).rsplit('\n').next().unwrap_or_default();
        let indent = line.chars().take_while(|c| matches!(c, ' ' | '\t'));
        let ending = if self.source.contains("\r\n") { "\r\n" } else { "\n" };
        ending.chars().chain(indent).collect()
    }
}
