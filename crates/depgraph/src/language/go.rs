//! Go: an import is the path of a module, and then a folder in it.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::syntax::{Syntax, field, unquoted};
use crate::naming::Names;
use crate::tree::{Tree, external, file_name, join, under};

pub(super) const SYNTAX: Syntax = Syntax { keywords: &["import"], visit };

fn visit(node: Node<'_>, text: &str, found: &mut BTreeSet<String>) -> bool {
    match node.kind() {
        "import_spec" => found.extend(field(node, "path", text).map(unquoted)),
        "import_declaration" | "import_spec_list" => {
            for child in node.named_children(&mut node.walk()) {
                visit(child, text, found);
            }
        }
        _ => return false,
    }
    true
}

/// The path and the folder of each `go.mod`.
#[derive(Default)]
pub(super) struct Modules(Vec<(String, String)>);

impl Modules {
    pub(super) fn add(&mut self, folder: &str, manifest: &str, names: &mut Names) {
        let declared = manifest.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            (words.next()? == "module").then(|| words.next().map(unquoted))?
        });
        if let Some(path) = declared {
            names.declare_go(folder, &path);
            self.0.push((path, folder.to_owned()));
        }
    }

    pub(super) fn resolve(&self, import: &str, from: &str, tree: &Tree<'_>) -> Option<String> {
        let owners = self.0.iter().filter_map(|(path, top)| Some((under(import, path)?, top)));
        let folder = match owners.min_by_key(|(rest, _)| rest.len()) {
            _ if import.starts_with('.') => join(from, import),
            Some((rest, top)) => join(top, rest),
            None if self.0.is_empty() && import.contains('/') => {
                return Some(tree.namesake(file_name(import)));
            }
            None => return Some(external(file_name(import))),
        };
        folder.filter(|folder| tree.has_folder(folder)).map(|folder| tree.names.of_folder(&folder))
    }
}
