//! Tests that live in the same file as the code that they test.
//!
//! Each language reduces a file to an [outline](outline::Outline), and one merge serves them all.

mod merge;
mod outline;
mod python;
mod rust;
mod vitest;

use tree_sitter::{Node, Parser, Tree};

use crate::guard::{Inseparable, Merged};
use outline::Outline;
pub(crate) use {
    python::PYTHON,
    rust::RUST,
    vitest::{TSX, TYPESCRIPT},
};

/// The depth of the deepest syntax tree that is walked.
const MAX_DEPTH: usize = 400;

/// How to find the tests in one language.
pub(crate) struct Language {
    grammar: fn() -> tree_sitter::Language,
    /// A file with none of these holds no tests, even if it cannot be parsed.
    hints: &'static [&'static str],
    outline: for<'a> fn(Node<'a>, &mut Outline<'a>),
}

/// `new` with the tests of `old`.
pub(crate) fn merge(language: &Language, old: &[u8], new: &[u8]) -> Merged {
    let hinted = |side| {
        let text = String::from_utf8_lossy(side);
        language.hints.iter().any(|hint| text.contains(hint))
    };
    if !hinted(old) && !hinted(new) {
        return Ok(None);
    }
    let (old, new) = str::from_utf8(old).ok().zip(str::from_utf8(new).ok()).ok_or(Inseparable)?;
    let old_tree = language.parse(old)?;
    let old = language.read(&old_tree, old);
    let merge = |new: &str| merge::put_back(&old, &language.read(&language.parse(new)?, new));

    let Some(merged) = merge(new)? else { return Ok(None) };
    // Splicing text can go wrong, so trust only a result that reads back with the old tests.
    if merge(&merged)?.is_none() { Ok(Some(merged)) } else { Err(Inseparable) }
}

impl Language {
    fn parse(&self, source: &str) -> Result<Tree, Inseparable> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).expect("the grammar fits the parser");
        let is_sound = |tree: &Tree| !tree.root_node().has_error() && is_shallow(tree.root_node());
        parser.parse(source, None).filter(is_sound).ok_or(Inseparable)
    }

    fn read<'a>(&self, tree: &'a Tree, source: &'a str) -> Outline<'a> {
        let mut outline = Outline { source, items: Vec::new() };
        (self.outline)(tree.root_node(), &mut outline);
        outline
    }
}

fn is_shallow(root: Node) -> bool {
    let below = |level: &Vec<_>| Some(level.iter().copied().flat_map(children).collect());
    std::iter::successors(Some(vec![root]), below).take(MAX_DEPTH).any(|level| level.is_empty())
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
