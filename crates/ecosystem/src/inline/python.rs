//! Python: doctests, and tests at the top level of ordinary modules.

use tree_sitter::Node;

use super::outline::{HEADER, Item, Marks, Outline, Role};
use super::{Language, children};

pub(crate) static PYTHON: Language = Language {
    grammar: || tree_sitter_python::LANGUAGE.into(),
    hints: &[">>>", "test", "Test"],
    outline: |root, outline| body(root, "", outline),
};

/// The names by which a module tells the runners what to collect or skip.
const HOOKS: &[&str] = &["__test__", "load_tests", "pytestmark"];

/// Outlines a module, a class or a function.
fn body(node: Node, scope: &str, outline: &mut Outline) {
    let first = children(node).into_iter().find(|child| child.kind() != "comment");
    let is_docstring = |statement: &Node| {
        let value = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
        value.is_some_and(|value| matches!(value.kind(), "string" | "concatenated_string"))
    };
    let start = first.map_or(node.end_byte(), |first| first.start_byte());
    let mut header = Item::new(scope, HEADER, Role::Code, start..start);
    if let Some(docstring) = first.filter(is_docstring) {
        header.span = docstring.byte_range();
        let essence = examples(outline.text(docstring));
        header.docs = Marks { spans: vec![header.span.clone()], essence };
    }
    outline.items.push(header);
    statements(node, scope, outline);
}

fn statements(parent: Node, scope: &str, outline: &mut Outline) {
    for statement in children(parent).into_iter().filter(|child| child.kind() != "comment") {
        let node = statement.child_by_field_name("definition").unwrap_or(statement);
        let defined =
            node.kind().ends_with("_definition").then(|| outline.field(node, "name")).flatten();
        let assigned = node.named_child(0).filter(|child| child.kind() == "assignment");
        let bound = defined.or_else(|| outline.field(assigned?, "left"));
        let name = bound.or_else(|| outline.text(node).lines().next()).unwrap_or_default();

        let role = if parent.kind() == "module" { role(node, name, outline) } else { Role::Code };
        // Below the top level, only the docstrings matter.
        if parent.kind() == "module" {
            outline.items.push(Item::new(scope, name, role, statement.byte_range()));
        }
        match node.child_by_field_name("body").filter(|_| defined.is_some()) {
            _ if role != Role::Code => {}
            Some(inner) => body(inner, &format!("{scope}/{name}"), outline),
            None => statements(node, scope, outline),
        }
    }
}

fn role(node: Node, name: &str, outline: &Outline) -> Role {
    let mentions = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    let bases = outline.field(node, "superclasses").unwrap_or_default();
    match node.kind() {
        _ if HOOKS.contains(&name) => Role::Test,
        "function_definition" if name.starts_with("test_") => Role::NamedLikeTest,
        "class_definition" if name.starts_with("Test") || bases.contains("TestCase") => {
            Role::NamedLikeTest
        }
        "if_statement"
            if name.contains("__main__")
                && mentions(outline.text(node), &["testmod(", "unittest.main("]) =>
        {
            Role::NamedLikeTest
        }
        _ => Role::Code,
    }
}

/// The lines from each `>>>` to the next blank line.
fn examples(docstring: &str) -> Vec<String> {
    let mut inside = false;
    let lines = docstring.lines().map(str::trim).filter(|line| {
        inside = line.contains(">>>") || (inside && !matches!(*line, "" | "\"\"\"" | "'''"));
        inside
    });
    lines.map(str::to_owned).collect()
}
