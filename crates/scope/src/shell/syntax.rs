//! From bash's syntax tree to commands and their effects.

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use super::command::{Command, assignment};
use super::variables::Variables;
use super::{Effect, Reach, Reading, effect};

/// How many levels of `sh -c` are opened. A deeper one is listed, but not what it runs.
const MAX_NESTED_SHELLS: usize = 16;

enum Step<'tree> {
    Visit { node: Node<'tree>, parent: &'tree str },
    ReturnTo(String),
}

/// What the grammar hangs on a statement, though it belongs to the last command in it.
#[derive(Default)]
struct Trailing<'tree> {
    words: Vec<Node<'tree>>,
    input: Option<String>,
}

struct Reader {
    found: Reading,
    /// With none, words stay as they are written and only commands are listed.
    variables: Option<Variables>,
    /// The folders to which `cd -` and `popd` go back.
    left: Vec<String>,
}

pub(super) fn read(line: &str, variables: Option<Variables>) -> Reading {
    let mut reader = Reader { found: Reading::default(), variables, left: Vec::new() };
    reader.line(line, String::new(), 0);
    reader.found
}

impl Reader {
    /// Reads `line`, which starts in `folder` inside `depth` other shells.
    fn line(&mut self, line: &str, mut folder: String, depth: usize) {
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .expect("the grammar fits the parser");
        let Some(tree) = parser.parse(line, None) else { return };
        if tree.root_node().has_error() {
            self.found.effects.push(Effect::Code("shell syntax that cannot be read".into()));
        }

        let mut trailing = HashMap::new();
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
            if let Some(variables) = &mut self.variables {
                variables.enter(&folder);
                trailing.extend(trailing_of(node, line));
                let output = output(node, line).map(|target| self.expand(target));
                self.found
                    .effects
                    .extend(output.map(|to| effect::write(&folder, &to, Reach::File)));
            }
            let mut children = children(node);
            let Trailing { words, input } = trailing.remove(&node.id()).unwrap_or_default();
            if let Some(mut parts) = parts(node, parent) {
                parts.extend(words);
                let command = self.command(&parts, line, &folder);
                folder = self.destination(&command).unwrap_or(folder);
                if let Some(inner) = command.inner_line().filter(|_| depth < MAX_NESTED_SHELLS) {
                    // Its substitutions are listed with it.
                    children.retain(|&child| unquote(child, line) != inner);
                }
                self.add(&command, input, depth);
            }
            let parent = node.kind();
            steps.extend(children.into_iter().rev().map(|node| Step::Visit { node, parent }));
        }
    }

    /// Lists `command` and what it runs.
    fn add(&mut self, command: &Command, input: Option<String>, depth: usize) {
        self.found.commands.push(command.clone());
        if depth >= MAX_NESTED_SHELLS {
            return self.found.effects.push(Effect::Sweep("a command nested this deep".into()));
        }
        let mut inner = command.inner_line().map(str::to_owned);
        if let Some(variables) = &mut self.variables {
            variables.learn(command);
            inner = inner.or(input.filter(|_| command.reads_commands()));
            if command.program() == "eval" {
                inner = Some(command.arguments().join(" "));
            }
            if inner.is_none() {
                self.found.effects.extend(effect::of(command));
            }
            command.started().iter().for_each(|started| self.add(started, None, depth + 1));
        }
        if let Some(inner) = inner {
            self.line(&inner, command.folder.clone(), depth + 1);
        }
    }

    fn command(&self, parts: &[Node], line: &str, folder: &str) -> Command {
        let mut command = Command { folder: folder.to_owned(), ..Command::default() };
        for &part in parts.iter().filter(|part| !part.kind().ends_with("_redirect")) {
            let written = unquote(part, line);
            let word = self.expand(written.clone());
            let is_bare = line.get(part.byte_range()).is_some_and(|text| text.starts_with('$'));
            if part.kind() == "variable_assignment" && command.words.is_empty() {
                command.assignments.extend(assignment(&word));
            } else if is_bare && word != written {
                command.words.extend(word.split_whitespace().map(str::to_owned));
            } else {
                command.words.push(word);
            }
        }
        command.unwrapped()
    }

    fn expand(&self, word: String) -> String {
        self.variables.as_ref().map(|variables| variables.expand(&word)).unwrap_or(word)
    }

    fn destination(&mut self, command: &Command) -> Option<String> {
        if self.variables.is_none() {
            return command.destination();
        }
        let target = match (command.program(), command.arguments().last().map(String::as_str)) {
            ("popd", _) | ("cd", Some("-")) => return self.left.pop(),
            ("cd", None) => self.expand("~".to_owned()),
            ("cd" | "pushd", Some(target)) => target.to_owned(),
            _ => return None,
        };
        self.left.push(command.folder.clone());
        command.destination().or_else(|| Some(effect::join(&command.folder, &target)))
    }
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

/// The words of the simple command that `node` is, if it is one.
fn parts<'tree>(node: Node<'tree>, parent: &str) -> Option<Vec<Node<'tree>>> {
    let stands_alone = !parent.ends_with("command") && parent != "variable_assignments";
    match node.kind() {
        "command" | "variable_assignments" => Some(children(node)),
        "declaration_command" | "unset_command" => Some(node.children(&mut node.walk()).collect()),
        "variable_assignment" if stands_alone => Some(vec![node]),
        _ => None,
    }
}

/// The file that `node` opens for writing, if it is such a redirection.
fn output(node: Node, line: &str) -> Option<String> {
    if node.kind() != "file_redirect" {
        return None;
    }
    let target = node.child_by_field_name("destination")?;
    let operator = line.get(node.start_byte()..target.start_byte())?.trim();
    let path = unquote(target, line);
    let copies = operator.ends_with('&') && path.chars().all(|c| c.is_ascii_digit() || c == '-');
    (operator.contains('>') && !copies && target.kind() != "process_substitution").then_some(path)
}

fn trailing_of<'tree>(node: Node<'tree>, line: &str) -> Option<(usize, Trailing<'tree>)> {
    if node.kind() != "redirected_statement" {
        return None;
    }
    let mut last = node.child_by_field_name("body")?;
    while matches!(last.kind(), "list" | "pipeline" | "negated_command") {
        last = children(last).pop()?;
    }
    let mut trailing = Trailing::default();
    for redirect in children(node) {
        let mut cursor = redirect.walk();
        trailing.words.extend(redirect.children_by_field_name("destination", &mut cursor).skip(1));
        let body = children(redirect).into_iter().find(|child| child.kind() == "heredoc_body");
        trailing.input = body.map(|body| unquote(body, line)).or(trailing.input);
    }
    Some((last.id(), trailing))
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
