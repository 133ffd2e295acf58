//! Finds imports in a syntax tree, parsing and visiting no more of it than can hold one.

use std::collections::BTreeSet;

use tree_sitter::{Node, Parser};

pub(super) struct Syntax {
    /// Every import holds one of these.
    pub(super) keywords: &'static [&'static str],
    /// Collects the imports of a node, and tells whether it was all that the node holds.
    pub(super) visit: fn(Node<'_>, &str, &mut BTreeSet<String>) -> bool,
}

impl Syntax {
    pub(super) fn imports(&self, text: &str, parser: &mut Parser) -> Vec<String> {
        let mut marks: Vec<_> = self.keywords.iter().flat_map(|word| places(text, word)).collect();
        marks.sort_unstable();
        let Some(&last) = marks.last() else { return Vec::new() };
        // Imports mostly come first. A cut inside a string or a statement shows as an error.
        let head = &text[..next_item(text, last)];
        let tree = parser.parse(head, None);
        let tree = tree.filter(|tree| head.len() == text.len() || !tree.root_node().has_error());
        let Some(tree) = tree.or_else(|| parser.parse(text, None)) else { return Vec::new() };

        let is_marked = |node: &Node<'_>| {
            let next = marks.get(marks.partition_point(|mark| *mark < node.start_byte()));
            next.is_some_and(|mark| *mark < node.end_byte())
        };
        let mut found = BTreeSet::new();
        let (mut pending, mut cursor) = (vec![tree.root_node()], tree.walk());
        while let Some(node) = pending.pop() {
            if !(self.visit)(node, text, &mut found) {
                pending.extend(node.named_children(&mut cursor).filter(is_marked));
            }
        }
        found.into_iter().collect()
    }
}

/// Where `keyword` stands, other than as a part of a longer word.
fn places<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = usize> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(keyword).map(|(at, _)| at).filter(move |&at| {
        let (before, after) = (&text[..at], &text[at + keyword.len()..]);
        !keyword.starts_with(is_letter)
            || !(before.ends_with(is_letter) || after.starts_with(is_letter))
    })
}

/// The start of the first line after `from` that begins with a letter, or else the end.
fn next_item(text: &str, from: usize) -> usize {
    let mut starts = text[from..].match_indices('\n').map(|(at, _)| from + at + 1);
    starts.find(|&at| text[at..].starts_with(char::is_alphabetic)).unwrap_or(text.len())
}

pub(super) fn source<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn field<'a>(node: Node<'_>, name: &str, text: &'a str) -> Option<&'a str> {
    node.child_by_field_name(name).map(|child| source(child, text))
}

pub(super) fn unquoted(literal: &str) -> String {
    literal.trim_matches(['"', '\'', '`']).to_owned()
}
