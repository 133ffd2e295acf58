//! Rust: test items, documentation examples, and conditions on `cfg(test)`.

use std::{collections::HashSet, ops::Range};

use tree_sitter::Node;

use super::outline::{HEADER, Item, Outline, Role};
use super::{Language, children};

pub(crate) static RUST: Language = Language {
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    hints: &["test", "bench", "quickcheck", "cfg", "path", "doc", "assert", "panic", "```", "~~~"],
    outline: |root, outline| Walk { outline, test_macros: HashSet::new() }.visit(root, ""),
};

/// The words that mark an attribute or a macro as making tests, as in `tokio::test` or `test_case`.
const TEST_WORDS: &[&str] = &["test", "tests", "rstest", "proptest", "quickcheck", "bench"];

/// The macros through which tests fail. Whatever takes one's name can make them pass.
const VERDICTS: &[&str] = &["assert", "assert_eq", "assert_ne", "panic"];

struct Walk<'a, 'o> {
    outline: &'o mut Outline<'a>,
    /// The macros of this file that expand to tests.
    test_macros: HashSet<&'a str>,
}

impl<'a> Walk<'a, '_> {
    /// Outlines what is inside `parent`.
    fn visit(&mut self, parent: Node<'a>, scope: &str) {
        let mut nodes = children(parent);
        let lists_items = matches!(parent.kind(), "source_file" | "declaration_list");
        if lists_items {
            let header = self.header(parent, &nodes, scope);
            let (is_test, end) = (header.is_test(), header.span.end);
            self.outline.items.push(header);
            if is_test {
                return;
            }
            nodes.extract_if(.., |node| node.start_byte() < end).for_each(|n| self.visit(n, scope));
        }
        self.probes(&nodes, scope);
        // The grammar makes attributes and documentation the siblings of what they describe.
        for group in nodes.split_inclusive(|&node| !is_leading(node)) {
            if let Some(scope) = self.declare(group, scope, lists_items) {
                group.iter().for_each(|&part| self.visit(part, &scope));
            }
        }
    }

    /// The inner attributes and documentation of `body`. Under `#![cfg(test)]`, all of it.
    fn header(&self, body: Node, nodes: &[Node], scope: &str) -> Item {
        let opening = nodes.iter().copied().take_while(|&node| is_inner(node) || is_comment(node));
        let inner: Vec<_> = opening.filter(|&node| is_inner(node)).collect();
        let start = body.start_byte() + usize::from(body.kind() == "declaration_list");
        let end = |nodes: &[Node]| nodes.last().map_or(start, |&last| self.span(last).end);
        let mut header = self.item(scope, HEADER, start..end(&inner), &inner, true);
        if header.is_test() {
            header.span.end = end(nodes);
        }
        header
    }

    /// Lists the node that ends `group`, and gives the scope of its parts unless it is a test.
    fn declare(&mut self, group: &[Node<'a>], scope: &str, is_item: bool) -> Option<String> {
        let (&node, leading) = group.split_last()?;
        let marks: Vec<_> =
            leading.iter().copied().filter(|&n| !is_comment(n) || is_doc(n)).collect();
        let name = self.name(node, is_item);
        if is_leading(node) || (name.is_none() && marks.is_empty()) {
            return Some(scope.to_owned());
        }
        let last =
            node.next_sibling().filter(|next| matches!(next.kind(), "," | "empty_statement"));
        let span = marks.first().unwrap_or(&node).start_byte()..last.unwrap_or(node).end_byte();
        let label = name.as_deref().unwrap_or(node.kind());
        let item = match self.is_test(node, is_item) {
            true => Item::new(scope, label, Role::Test, span),
            false => self.item(scope, label, span, &marks, node.kind() == "mod_item"),
        };
        let inner = name.map_or_else(|| scope.to_owned(), |name| format!("{scope}/{name}"));
        let inner = (!item.is_test()).then_some(inner);
        self.outline.items.push(item);
        inner
    }

    /// An item as its attributes and documentation describe it.
    fn item(
        &self,
        scope: &str,
        name: &str,
        span: Range<usize>,
        marks: &[Node],
        is_module: bool,
    ) -> Item {
        let mut item = Item::new(scope, name, Role::Code, span);
        let mut fenced = false;
        for &mark in marks {
            let text = self.outline.slice(&self.span(mark));
            let words: Vec<_> = words(text).collect();
            if is_doc(mark) || words.first() == Some(&"doc") {
                item.docs.spans.push(self.span(mark));
                for line in text.lines().map(str::trim) {
                    let fences = line.matches("```").count() + line.matches("~~~").count();
                    if fenced || fences > 0 || line.contains("include_str!") {
                        item.docs.essence.push(line.to_owned());
                    }
                    fenced ^= fences % 2 == 1;
                }
            } else if mark.named_child(0).is_some_and(|attribute| self.makes_test(attribute)) {
                return Item::new(scope, name, Role::Test, item.span);
            } else if is_module && words.iter().any(|word| matches!(*word, "cfg" | "path")) {
                item.gates.spans.push(self.span(mark));
                item.gates.essence.push(text.split_whitespace().collect());
            }
        }
        item
    }

    fn makes_test(&self, attribute: Node) -> bool {
        match attribute.named_child(0).map(|path| self.outline.text(path)) {
            Some("cfg") => {
                attribute.child_by_field_name("arguments").is_some_and(|all| self.needs_test(all))
            }
            path => path.is_some_and(names_test),
        }
    }

    /// Whether conditions that must all hold include `test`. Code under `any(test, ..)` is real.
    fn needs_test(&self, conditions: Node) -> bool {
        children(conditions).into_iter().any(|condition| match self.outline.text(condition) {
            "test" | "doctest" => true,
            "all" => condition.next_named_sibling().is_some_and(|all| self.needs_test(all)),
            _ => false,
        })
    }

    /// Whether `node` belongs to the tests even without an attribute that says so.
    fn is_test(&mut self, node: Node<'a>, is_item: bool) -> bool {
        let field = |name| self.outline.field(node, name).unwrap_or_default();
        let holds_tests = || self.outline.text(node).contains("#[test]");
        match node.kind() {
            "mod_item" => field("name") == "tests",
            "macro_definition" if holds_tests() => {
                self.test_macros.insert(field("name"));
                true
            }
            "macro_definition" => VERDICTS.contains(&field("name")),
            // `std::panic` is also a module, which real code imports.
            "use_declaration" => {
                words(field("argument")).any(|word| word != "panic" && VERDICTS.contains(&word))
            }
            _ => self.invoked(node).is_some_and(|name| {
                is_item && (holds_tests() || names_test(name) || self.test_macros.contains(name))
            }),
        }
    }

    /// Lists each `test` in the conditions of a `cfg`, `cfg_attr` or `cfg!` among `nodes`.
    fn probes(&mut self, nodes: &[Node], scope: &str) {
        for pair in nodes.windows(2) {
            if !matches!(self.outline.text(pair[0]), "cfg" | "cfg_attr")
                || pair[1].kind() != "token_tree"
            {
                continue;
            }
            let name: String = self.outline.text(pair[1]).split_whitespace().collect();
            // In a scope apart, so that no lost test is put back after one.
            let scope = format!("{scope}?");
            let mut pending = vec![pair[1]];
            while let Some(node) = pending.pop() {
                if node.kind() == "identifier"
                    && matches!(self.outline.text(node), "test" | "doctest")
                {
                    self.outline.items.push(Item::new(
                        &scope,
                        &name,
                        Role::Probe("any()"),
                        node.byte_range(),
                    ));
                }
                pending.extend(children(node));
            }
        }
    }

    /// What tells a declaration from its neighbours.
    fn name(&self, node: Node, is_item: bool) -> Option<String> {
        let field = |name| self.outline.field(node, name);
        let name = match node.kind() {
            "impl_item" => format!("{} for {}", field("trait").unwrap_or_default(), field("type")?),
            "use_declaration" => field("argument")?.to_owned(),
            "enum_variant"
            | "field_declaration"
            | "macro_definition"
            | "extern_crate_declaration" => field("name")?.to_owned(),
            kind if kind.ends_with("_item") => field("name")?.to_owned(),
            _ if is_item => self.invoked(node)?.to_owned(),
            _ => return None,
        };
        Some(format!("{} {name}", node.kind()))
    }

    /// The macro that `node` invokes.
    fn invoked(&self, node: Node) -> Option<&'a str> {
        let call = if node.kind() == "expression_statement" { node.named_child(0)? } else { node };
        self.outline.field(call, "macro")
    }

    /// Without the line break that the grammar counts as part of a documentation comment.
    fn span(&self, node: Node) -> Range<usize> {
        node.start_byte()..node.start_byte() + self.outline.text(node).trim_end().len()
    }
}

fn names_test(path: &str) -> bool {
    let name = path.rsplit("::").next().unwrap_or(path);
    name.split('_').any(|word| TEST_WORDS.contains(&word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_leading(node: Node) -> bool {
    node.kind() == "attribute_item" || is_comment(node)
}

fn is_comment(node: Node) -> bool {
    matches!(node.kind(), "line_comment" | "block_comment" | "shebang")
}

fn is_doc(node: Node) -> bool {
    is_comment(node)
        && node.child_by_field_name("inner").or(node.child_by_field_name("outer")).is_some()
}

fn is_inner(node: Node) -> bool {
    node.kind() == "inner_attribute_item"
        || (is_comment(node) && node.child_by_field_name("inner").is_some())
}
