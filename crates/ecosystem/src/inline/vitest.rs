//! JavaScript and TypeScript: Vitest's `if (import.meta.vitest)` blocks.

use tree_sitter::Node;

use super::outline::{HEADER, Item, Outline, Role};
use super::{Language, children};

const GUARD: &str = "import.meta.vitest";

pub(crate) static TYPESCRIPT: Language = Language {
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    hints: &[GUARD],
    outline,
};

/// This grammar also reads JavaScript, with or without JSX.
pub(crate) static TSX: Language =
    Language { grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(), hints: &[GUARD], outline };

fn outline(root: Node, outline: &mut Outline) {
    outline.items.push(Item::new("", HEADER, Role::Code, root.start_byte()..root.start_byte()));
    for node in children(root) {
        if outline.field(node, "condition").is_some_and(|condition| condition.contains(GUARD)) {
            outline.items.push(Item::new("", GUARD, Role::Test, node.byte_range()));
        } else {
            let first_line = outline.text(node).lines().next().unwrap_or_default();
            outline.items.push(Item::new("", first_line, Role::Code, node.byte_range()));
            probes(node, outline);
        }
    }
}

fn probes(node: Node, outline: &mut Outline) {
    if node.kind() == "member_expression" && outline.text(node) == GUARD {
        outline.items.push(Item::new("?", GUARD, Role::Probe("undefined"), node.byte_range()));
    }
    children(node).into_iter().for_each(|child| probes(child, outline));
}
