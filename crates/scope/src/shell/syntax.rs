//! From bash's syntax tree to commands and their effects.

use std::collections::HashMap;

use tree_sitter::Node;

use super::command::{Command, assignment};
use super::quoting::in_backticks;
use super::room::{PARSING, Room};
use super::tree::{self, child, children};
use super::variables::Variables;
use super::word::{Word, words};
use super::{Effect, Reach, Reading, effect};

/// How many levels of `sh -c` are opened. A deeper one ends the reading.
const MAX_NESTED_SHELLS: usize = 16;

enum Step<'tree> {
    Visit { node: Node<'tree>, parent: &'tree str },
    ReturnTo(String),
}

/// Each method that returns an `Option<()>` stops once there is no more room.
struct Reader {
    found: Reading,
    /// With none, words stay as they are written and only commands are listed.
    variables: Option<Variables>,
    /// The folders to which `cd -` and `popd` go back.
    left: Vec<String>,
    room: Room,
}

pub(super) fn read(line: &str, variables: Option<Variables>) -> Reading {
    let room = Room::for_line(line);
    let mut reader = Reader { found: Reading::default(), variables, left: Vec::new(), room };
    if reader.line(line, String::new(), 0).is_none() {
        reader.found.effects.push(Effect::Unread("the command is too intricate to read"));
    }
    reader.found
}

impl Reader {
    /// Reads `line`, which starts in `folder` inside `depth` other shells.
    fn line(&mut self, line: &str, mut folder: String, depth: usize) -> Option<()> {
        if depth > MAX_NESTED_SHELLS {
            return None;
        }
        self.room.take(PARSING * (line.len() + 16))?;
        let (tree, line) = tree::parse(line)?;
        let line = &*line;
        if tree.root_node().has_error() {
            self.found
                .effects
                .push(Effect::Unread("the command has shell syntax that cannot be read"));
        }

        let mut trailing = HashMap::<_, Vec<_>>::new();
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
                self.room.take(folder.len())?;
                steps.push(Step::ReturnTo(folder.clone()));
            }
            let mut children = children(node);
            if let Some(variables) = &mut self.variables {
                variables.enter(&folder);
                if let Some(last) = redirected(node) {
                    trailing.entry(last.id()).or_default().extend(children.iter().skip(1).copied());
                }
                self.output(node, line, &folder)?;
                for inner in tree::backticked(node, line) {
                    self.line(&inner, folder.clone(), depth + 1)?;
                }
                children.retain(|_| !tree::is_backticked(node, line));
            }
            if let Some(parts) = parts(node, parent) {
                let parts = [parts, trailing.remove(&node.id()).unwrap_or_default()].concat();
                let command = self.command(&parts, line, &folder)?;
                folder = self.destination(&command).unwrap_or(folder);
                if let Some(inner) = command.inner_line().filter(|_| self.variables.is_none()) {
                    // Its substitutions are listed with it.
                    let mut text = |node| Word::new(&[node], line, None).text(&mut self.room);
                    children.retain(|&child| text(child).as_deref() != Some(inner));
                }
                let input = parts.iter().rev().find_map(|part| self.input(*part, line));
                self.add(&command, input, depth)?;
            }
            let parent = node.kind();
            steps.extend(children.into_iter().rev().map(|node| Step::Visit { node, parent }));
        }
        Some(())
    }

    /// Lists `command` and what it runs.
    fn add(&mut self, command: &Command, input: Option<String>, depth: usize) -> Option<()> {
        self.room.take(command.size())?;
        self.found.commands.push(command.clone());
        if depth >= MAX_NESTED_SHELLS {
            return None;
        }
        let mut inner = command.inner_line().map(str::to_owned);
        if let Some(variables) = &mut self.variables {
            variables.learn(command);
            inner = inner.or(input.filter(|_| command.reads_commands())).or(command.evaluated());
            if inner.is_none() {
                self.found.effects.extend(effect::of(command));
            }
            for started in command.started() {
                self.add(&started, None, depth + 1)?;
            }
        }
        inner.map_or(Some(()), |inner| self.line(&inner, command.folder.clone(), depth + 1))
    }

    fn command(&mut self, parts: &[Node], line: &str, folder: &str) -> Option<Command> {
        let mut command = Command { folder: folder.to_owned(), ..Command::default() };
        let mut nodes = Vec::new();
        for &part in parts {
            if part.kind().ends_with("_redirect") {
                nodes.extend(after_redirection(part, line));
            } else {
                nodes.push(part);
            }
        }
        for nodes in words(&nodes, line) {
            let word = Word::new(nodes, line, self.variables.as_ref());
            if nodes[0].kind() != "variable_assignment" {
                command.words.extend(word.fields(&mut self.room)?);
            } else if command.words.is_empty() {
                command.assignments.extend(assignment(&word.text(&mut self.room)?));
            } else {
                command.words.push(word.text(&mut self.room)?);
            }
        }
        Some(command.unwrapped())
    }

    /// Notes the file that `node` opens for writing, if it is such a redirection.
    fn output(&mut self, node: Node, line: &str, folder: &str) -> Option<()> {
        let destinations = destinations(node);
        let Some(target) = words(&destinations, line).next() else { return Some(()) };
        let operator =
            line.get(node.start_byte()..target[0].start_byte()).unwrap_or_default().trim();
        if !operator.contains('>') || target[0].kind() == "process_substitution" {
            return Some(());
        }
        // Before a command's name, the grammar may take the end of the path for that name.
        if line[target[target.len() - 1].end_byte()..].starts_with('\\') {
            return None;
        }
        for path in Word::new(target, line, self.variables.as_ref()).fields(&mut self.room)? {
            self.room.take(folder.len())?;
            if !(operator.ends_with('&') && path.chars().all(|c| c.is_ascii_digit() || c == '-')) {
                self.found.effects.push(effect::write(folder, &path, Reach::File));
            }
        }
        Some(())
    }

    /// The text that `node` gives a command to read, if it is a here-document or a here-string.
    fn input(&mut self, node: Node, line: &str) -> Option<String> {
        match node.kind() {
            "heredoc_redirect" => {
                let body = tree::text(child(node, "heredoc_body")?, line);
                Some(if tree::expands(node, line) { in_backticks(body) } else { body.to_owned() })
            }
            "herestring_redirect" => {
                let mut nodes = children(node);
                nodes.retain(|node| node.kind() != "file_descriptor");
                Word::new(&nodes, line, self.variables.as_ref()).text(&mut self.room)
            }
            _ => None,
        }
    }

    fn destination(&mut self, command: &Command) -> Option<String> {
        let Some(variables) = &self.variables else { return command.destination() };
        let target = match (command.program(), command.arguments().last().map(String::as_str)) {
            ("popd", _) | ("cd", Some("-")) => return self.left.pop(),
            ("cd", None) => variables.value("$HOME").unwrap_or("$HOME"),
            ("cd" | "pushd", Some(target)) => target,
            _ => return None,
        };
        self.left.push(command.folder.clone());
        command.destination().or_else(|| Some(effect::join(&command.folder, target)))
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

/// The command that the redirections of `node` belong to. The grammar hangs them on the statement.
fn redirected(node: Node) -> Option<Node> {
    let mut last =
        node.child_by_field_name("body").filter(|_| node.kind() == "redirected_statement")?;
    while matches!(last.kind(), "list" | "pipeline" | "negated_command") {
        last = children(last).pop()?;
    }
    Some(last)
}

fn destinations(node: Node) -> Vec<Node> {
    if node.kind() != "file_redirect" {
        return Vec::new();
    }
    node.children_by_field_name("destination", &mut node.walk()).collect()
}

/// The arguments that the grammar takes for part of the redirection before them.
fn after_redirection<'tree>(node: Node<'tree>, line: &str) -> Vec<Node<'tree>> {
    let mut after: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
    after.extend(words(&destinations(node), line).skip(1).flatten());
    after
}
