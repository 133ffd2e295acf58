//! Bash's syntax tree, and the ways around what the grammar reads otherwise than bash.

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use super::quoting::{in_backticks, unescaped};

/// The tree of `line`, and the text that it is of. That text means the same to bash.
pub(super) fn parse(line: &str) -> Option<(Tree, Cow<'_, str>)> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the parser");
    let tree = parser.parse(line, None)?;
    let mut obstacles = obstacles(&tree, line);
    if obstacles.is_empty() {
        return Some((tree, line.into()));
    }
    obstacles.sort_unstable_by_key(|range| range.start);
    let (mut kept, mut start) = (String::new(), 0);
    for range in obstacles {
        kept += line.get(start..range.start).unwrap_or_default();
        start = start.max(range.end);
    }
    kept += &line[start..];
    Some((parser.parse(&kept, None)?, kept.into()))
}

/// The parts to leave out. The grammar ends a word at a continued line, joins a line that starts as
/// `\rm` does to the last, knows no `<>`, and overlooks an indented `$(` in a here-document.
fn obstacles(tree: &Tree, line: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for at in unescaped(line, '\\') {
        let (before, after) = (&line[..at], &line[at + 1..]);
        let is_idle = after.starts_with(|c: char| c.is_alphanumeric() || "./_-".contains(c));
        if after.starts_with('\n') {
            found.push(at..at + 2);
        } else if is_idle && before.ends_with(['\n', '\'', '"']) {
            found.push(at..at + 1);
        }
    }
    found.extend(line.match_indices("<>").map(|(at, _)| at..at + 1));
    if found.is_empty() && !line.contains("<<") {
        return found;
    }
    found.sort_unstable_by_key(|range| range.start);
    let (mut literal, mut indents) = (Vec::new(), Vec::new());
    let mut pending = vec![(tree.root_node(), false)];
    while let Some((node, is_expanded)) = pending.pop() {
        match node.kind() {
            "heredoc_body" if is_expanded => {
                let mut start = line[..node.start_byte()].rfind('\n').map_or(0, |at| at + 1);
                for row in line[start..node.end_byte()].split_inclusive('\n') {
                    let indent = row.len() - row.trim_start().len();
                    indents
                        .extend((indent > 0 && row.contains("$(")).then(|| start..start + indent));
                    start += row.len();
                }
            }
            "heredoc_body" | "raw_string" | "ansi_c_string" | "comment" | "string_content" => {
                literal.push(node.byte_range());
            }
            _ => {}
        }
        let is_expanded = expands(node, line);
        pending.extend(children(node).into_iter().rev().map(|child| (child, is_expanded)));
    }
    found.retain(|range| {
        let next = literal.partition_point(|text| text.end <= range.start);
        literal.get(next).is_none_or(|text| !text.contains(&range.start))
    });
    [found, indents].concat()
}

/// Whether `node` is a here-document whose end mark is not quoted, so that bash expands its text.
pub(super) fn expands(node: Node, line: &str) -> bool {
    node.kind() == "heredoc_redirect"
        && child(node, "heredoc_start")
            .is_some_and(|it| !text(it, line).contains(['\'', '"', '\\']))
}

/// The lines in backticks that `node` runs, and that the grammar overlooks or misreads.
pub(super) fn backticked(node: Node, line: &str) -> Vec<String> {
    let text = match node.kind() {
        "heredoc_redirect" if expands(node, line) => {
            child(node, "heredoc_body").map_or("", |body| text(body, line))
        }
        _ if is_backticked(node, line) => text(node, line),
        _ => "",
    };
    let marks: Vec<_> = unescaped(text, '`').collect();
    marks.chunks_exact(2).map(|pair| in_backticks(&text[pair[0] + 1..pair[1]])).collect()
}

/// Whether `node` is a substitution in backticks.
pub(super) fn is_backticked(node: Node, line: &str) -> bool {
    node.kind() == "command_substitution" && text(node, line).trim_start().starts_with('`')
}

pub(super) fn text<'a>(node: Node, line: &'a str) -> &'a str {
    line.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn child<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    node.named_children(&mut node.walk()).find(|child| child.kind() == kind)
}

pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
