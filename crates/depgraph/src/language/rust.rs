//! Rust: an import is a path that starts at a crate or at the module in which it stands.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tree_sitter::Node;

use super::syntax::{Syntax, field, source};
use crate::tree::{Tree, ancestors, external, file_name, join, parent, within};

pub(super) const SYNTAX: Syntax = Syntax { keywords: &["::", "use", "mod", "extern"], visit };

fn visit(node: Node<'_>, text: &str, found: &mut BTreeSet<String>) -> bool {
    let name = || field(node, "name", text);
    let paths = match node.kind() {
        "use_declaration" => used(node, text),
        "scoped_identifier" | "scoped_type_identifier" if !source(node, text).contains('<') => {
            vec![source(node, text).to_owned()]
        }
        "extern_crate_declaration" => Vec::from_iter(name().map(str::to_owned)),
        "mod_item" if node.child_by_field_name("body").is_none() => {
            Vec::from_iter(name().map(|name| format!("self::{name}")))
        }
        // A macro's arguments are only tokens, among which a path is still easy to see.
        "token_tree" => {
            found.extend(token_paths(node, text).iter().filter_map(|path| tidy(path, node, text)));
            return false;
        }
        _ => return false,
    };
    found.extend(paths.iter().filter_map(|path| tidy(path, node, text)));
    true
}

fn used(declaration: Node<'_>, text: &str) -> Vec<String> {
    let argument = declaration.child_by_field_name("argument");
    let mut pending = Vec::from_iter(argument.map(|node| (String::new(), node)));
    let mut paths = Vec::new();
    while let Some((head, node)) = pending.pop() {
        let path = field(node, "path", text).unwrap_or_default();
        match node.kind() {
            "use_list" => {
                let mut cursor = node.walk();
                let items = node.named_children(&mut cursor).filter(|item| !item.is_extra());
                pending.extend(items.map(|item| (head.clone(), item)));
            }
            "scoped_use_list" => {
                let list = node.child_by_field_name("list");
                pending.extend(list.map(|list| (format!("{head}{path}::"), list)));
            }
            "use_as_clause" => paths.push(head + path),
            _ => paths.push(head + source(node, text)),
        }
    }
    paths
}

fn token_paths(tokens: Node<'_>, text: &str) -> Vec<String> {
    let mut paths = vec![String::new()];
    for token in tokens.children(&mut tokens.walk()) {
        let is_name = matches!(token.kind(), "identifier" | "crate" | "self" | "super");
        let word = source(token, text);
        match paths.last_mut() {
            Some(path) if word == "::" || (is_name && path.ends_with("::")) => path.push_str(word),
            _ => paths.push(if is_name { word.to_owned() } else { String::new() }),
        }
    }
    paths.retain(|path| path.contains("::"));
    paths
}

/// Keeps the names that can be modules, joined by `/`, as seen from the top of the file.
fn tidy(path: &str, node: Node<'_>, text: &str) -> Option<String> {
    let names = path.split("::").map(|name| name.trim().trim_start_matches("r#"));
    let names = names.skip_while(|name| name.is_empty());
    let is_module = |name: &&str| name.starts_with(|c: char| c.is_lowercase() || c == '_');
    let mut names: Vec<_> = names.take_while(is_module).collect();
    if matches!(*names.first()?, "self" | "super") {
        let around = std::iter::successors(node.parent(), Node::parent);
        for inline in around.filter(|above| above.kind() == "mod_item") {
            names.insert(0, field(inline, "name", text)?);
        }
        names.insert(0, "self");
    }
    Some(names.join("/"))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Manifest {
    package: Option<Target>,
    lib: Target,
    workspace: Option<Box<Manifest>>,
    target: BTreeMap<String, Manifest>,
    dependencies: BTreeMap<String, Dependency>,
    dev_dependencies: BTreeMap<String, Dependency>,
    build_dependencies: BTreeMap<String, Dependency>,
}

#[derive(Default, Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Dependency {
    Detailed { path: Option<String>, workspace: Option<bool> },
    Version(serde::de::IgnoredAny),
}

impl Manifest {
    fn dependency(&self, name: &str) -> Option<&Dependency> {
        let tables = [&self.dependencies, &self.dev_dependencies, &self.build_dependencies];
        let own = tables.into_iter().flatten().find(|(key, _)| is_named(key, name));
        let targeted = || self.target.values().find_map(|target| target.dependency(name));
        own.map(|(_, dependency)| dependency).or_else(targeted)
    }

    fn is_library(&self, name: &str) -> bool {
        let own = self.lib.name.as_ref().or_else(|| self.package.as_ref()?.name.as_ref());
        own.is_some_and(|own| is_named(own, name))
    }
}

fn is_named(package: &str, name: &str) -> bool {
    package.bytes().map(|byte| if byte == b'-' { b'_' } else { byte }).eq(name.bytes())
}

/// Each `Cargo.toml`, by folder.
#[derive(Default)]
pub(super) struct Crates(BTreeMap<String, Manifest>);

impl Crates {
    pub(super) fn add(&mut self, folder: &str, manifest: &str) {
        self.0.extend(toml::from_str(manifest).ok().map(|parsed| (folder.to_owned(), parsed)));
    }

    pub(super) fn resolve(&self, import: &str, file: &str, tree: &Tree<'_>) -> Option<String> {
        let (first, rest) = import.split_once('/').unwrap_or((import, ""));
        let root = crate_root(file, tree);
        let is_top = matches!(file_name(file), "mod.rs" | "lib.rs" | "main.rs") || root.is_none();
        let own = if is_top { parent(file) } else { file.strip_suffix(".rs")? };
        match first {
            "std" | "core" | "alloc" => None,
            "crate" => deepest(root.unwrap_or(own), rest, tree),
            "self" => {
                let step = |name| match name {
                    "super" => "..",
                    "self" => ".",
                    name => name,
                };
                let way: Vec<_> = rest.split('/').map(step).collect();
                deepest("", &join(own, &way.join("/"))?, tree)
            }
            _ if module_at(&within(own, first), tree).is_some() => deepest(own, import, tree),
            _ => self.in_other_crate(first, rest, parent(file), tree),
        }
    }

    fn in_other_crate(
        &self,
        name: &str,
        rest: &str,
        from: &str,
        tree: &Tree<'_>,
    ) -> Option<String> {
        let mut above = ancestors(from).filter_map(|folder| Some((folder, self.0.get(folder)?)));
        let (folder, manifest) = above.next()?;
        let declared = match manifest.dependency(name) {
            Some(Dependency::Detailed { workspace: Some(true), .. }) => {
                let mut all = std::iter::once((folder, manifest)).chain(above);
                all.find_map(|(top, found)| {
                    Some((top, found.workspace.as_ref()?.dependency(name)?))
                })
            }
            Some(dependency) => Some((folder, dependency)),
            None if manifest.is_library(name) => return self.in_library(folder, rest, tree),
            None => return None,
        };
        let inside = match declared {
            Some((top, Dependency::Detailed { path: Some(path), .. })) => join(top, path),
            _ => None,
        };
        let module = inside.and_then(|folder| self.in_library(&folder, rest, tree));
        Some(module.unwrap_or_else(|| external(name)))
    }

    fn in_library(&self, folder: &str, way: &str, tree: &Tree<'_>) -> Option<String> {
        let top = join(folder, self.0.get(folder)?.lib.path.as_deref().unwrap_or("src/lib.rs"))?;
        deepest(parent(&top), way, tree).or_else(|| tree.module(&top))
    }
}

/// The folder of the `lib.rs` or `main.rs` above `file`. A test or an example has none.
fn crate_root<'a>(file: &'a str, tree: &Tree<'_>) -> Option<&'a str> {
    let has = |folder: &str, name| tree.file(&within(folder, name)).is_some();
    let stop = |folder: &&str| ["lib.rs", "main.rs", "Cargo.toml"].iter().any(|n| has(folder, n));
    let folder = ancestors(parent(file)).find(stop)?;
    (has(folder, "lib.rs") || has(folder, "main.rs")).then_some(folder)
}

/// The module of the longest start of `way` that is a file under `root`, or else of `root`.
fn deepest(root: &str, way: &str, tree: &Tree<'_>) -> Option<String> {
    ancestors(way).find_map(|start| module_at(&join(root, start)?, tree))
}

fn module_at(path: &str, tree: &Tree<'_>) -> Option<String> {
    let top = || ["mod.rs", "lib.rs", "main.rs"].iter().find_map(|n| tree.module(&within(path, n)));
    tree.module(&format!("{path}.rs")).or_else(top)
}
