//! From bash's syntax tree to commands.

use tree_sitter::{Node, Parser};

use super::command::{Command, assignment};

/// How many levels of `sh -c` are opened. A deeper one is listed, but not what it runs.
const MAX_NESTED_SHELLS: usize = 16;

enum Step<'tree> {
    Visit { node: Node<'tree>, parent: &'tree str },
    ReturnTo(String),
}

/// The commands of `line`, which starts in `folder` inside `depth` other shells.
pub(super) fn commands(line: &str, mut folder: String, depth: usize) -> Vec<Command> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the parser");
    let Some(tree) = parser.parse(line, None) else { return Vec::new() };

    let mut found = Vec::new();
    // The input decides how deep the tree is, so the walk keeps a stack of its own.
    let mut steps = vec![Step::Visit { node: tree.root_node(), parent: "" }];
    while let Some(step) = steps.pop() {
        let (node, parent) = match step {
            Step::Visit { node, parent } => (node, parent),
            Step::ReturnTo(outer) => {
                folder = outer;
                continue;
            }
        };
        if keeps_cd_to_itself(node, parent) {
            steps.push(Step::ReturnTo(folder.clone()));
        }
        let mut children = children(node);
        if let Some(command) = command(node, parent, line, &folder) {
            folder = command.destination().unwrap_or(folder);
            found.push(command.clone());
            if let Some(inner) = command.inner_line().filter(|_| depth < MAX_NESTED_SHELLS) {
                found.extend(commands(inner, command.folder.clone(), depth + 1));
                // Its substitutions have just been listed.
                children.retain(|&child| unquote(child, line) != inner);
            }
        }
        let parent = node.kind();
        steps.extend(children.into_iter().rev().map(|node| Step::Visit { node, parent }));
    }
    found
}

fn keeps_cd_to_itself(node: Node, parent: &str) -> bool {
    match node.kind() {
        "subshell" | "command_substitution" | "process_substitution" | "function_definition" => {
            true
        }
        // The grammar reads `cd a && b 2>&1 | c` as if the `cd` were part of the pipeline.
        "redirected_statement" => false,
        _ => parent == "pipeline",
    }
}

/// The simple command that `node` is, if it is one.
fn command(node: Node, parent: &str, line: &str, folder: &str) -> Option<Command> {
    let parts = match node.kind() {
        "command" | "variable_assignments" => children(node),
        "declaration_command" | "unset_command" => node.children(&mut node.walk()).collect(),
        "variable_assignment"
            if !parent.ends_with("command") && parent != "variable_assignments" =>
        {
            vec![node]
        }
        _ => return None,
    };
    let mut command = Command { folder: folder.to_owned(), ..Command::default() };
    for part in parts.into_iter().filter(|part| !part.kind().ends_with("_redirect")) {
        let word = unquote(part, line);
        if part.kind() == "variable_assignment" && command.words.is_empty() {
            command.assignments.extend(assignment(&word));
        } else {
            command.words.push(word);
        }
    }
    Some(command.unwrapped())
}

fn unquote(node: Node, line: &str) -> String {
    let text = line.get(node.byte_range()).unwrap_or_default();
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    match node.kind() {
        "command_name" | "concatenation" | "variable_assignment" => {
            node.children(&mut node.walk()).map(|part| unquote(part, line)).collect()
        }
        "word" => unescape(text, |_| true),
        "string" => unescape(between("\"", '"').unwrap_or(text), |c| "\"\\$`".contains(c)),
        "raw_string" => between("'", '\'').unwrap_or(text).to_owned(),
        "ansi_c_string" => unescape(between("$'", '\'').unwrap_or(text), |c| "'\\".contains(c)),
        _ => text.to_owned(),
    }
}

fn unescape(text: &str, escapable: fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\n' || escapable(next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
