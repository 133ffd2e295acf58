//! Each language's imports: how they are written, and where they lead.

mod go;
mod python;
mod rust;
mod script;
mod syntax;

use std::collections::{BTreeSet, HashMap};

use tree_sitter::Parser;

use crate::naming::Names;
use crate::tree::{Tree, extension, file_name, parent};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Python,
    TypeScript,
    /// JavaScript, and TypeScript with JSX.
    Tsx,
    Go,
    Rust,
    /// Code that makes a module, but whose imports are not read.
    Unparsed,
}

impl Language {
    pub(crate) const UNPARSED_EXTENSIONS: [&str; 3] = ["cs", "java", "rb"];

    pub(crate) fn of(path: &str) -> Option<Self> {
        Some(match extension(path) {
            "py" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Self::Tsx,
            "go" => Self::Go,
            "rs" => Self::Rust,
            other if Self::UNPARSED_EXTENSIONS.contains(&other) => Self::Unparsed,
            _ => return None,
        })
    }

    /// The imports of a file, not yet resolved.
    pub(crate) fn imports(self, text: &str, parser: &mut Parser) -> Vec<String> {
        let (grammar, syntax) = match self {
            Self::Python => (tree_sitter_python::LANGUAGE, python::SYNTAX),
            Self::TypeScript => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, script::SYNTAX),
            Self::Tsx => (tree_sitter_typescript::LANGUAGE_TSX, script::SYNTAX),
            Self::Go => (tree_sitter_go::LANGUAGE, go::SYNTAX),
            Self::Rust => (tree_sitter_rust::LANGUAGE, rust::SYNTAX),
            Self::Unparsed => return Vec::new(),
        };
        parser.set_language(&grammar.into()).expect("the grammars are built for this parser");
        syntax.imports(text, parser)
    }
}

pub(crate) fn is_manifest(path: &str) -> bool {
    matches!(file_name(path), "package.json" | "go.mod" | "Cargo.toml") || script::is_config(path)
}

/// What a checkout's manifests declare. One that cannot be parsed declares nothing.
#[derive(Default)]
pub(crate) struct Manifests {
    scripts: script::Packages,
    go: go::Modules,
    crates: rust::Crates,
}

impl Manifests {
    pub(crate) fn read<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> (Self, Names) {
        let (mut all, mut names) = (Self::default(), Names::default());
        for (path, text) in files {
            match file_name(path) {
                "package.json" => all.scripts.add(parent(path), text, &mut names),
                "go.mod" => all.go.add(parent(path), text, &mut names),
                "Cargo.toml" => all.crates.add(parent(path), text),
                _ if script::is_config(path) => all.scripts.configure(parent(path), text),
                _ => {}
            }
        }
        (all, names)
    }
}

/// Turns imports into nodes.
pub(crate) struct Resolver<'a> {
    tree: &'a Tree<'a>,
    manifests: Manifests,
    python: python::Modules<'a>,
    /// Neighbours mostly import the same things.
    answers: HashMap<(Language, &'a str, &'a str), Option<String>>,
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(tree: &'a Tree<'a>, manifests: Manifests) -> Self {
        Self { tree, manifests, python: python::Modules::new(tree), answers: HashMap::new() }
    }

    pub(crate) fn resolve(&mut self, file: &'a str, imports: &'a [String]) -> BTreeSet<String> {
        let Some(language) = Language::of(file) else { return BTreeSet::new() };
        let Self { tree, manifests: Manifests { scripts, go, crates }, python, answers } = self;
        // Only in Rust does the file's own name matter.
        let from = if language == Language::Rust { file } else { parent(file) };
        let node = |import: &'a String| {
            let resolve = || match language {
                Language::Python => python.resolve(import, from, tree),
                Language::TypeScript | Language::Tsx => scripts.resolve(import, from, tree),
                Language::Go => go.resolve(import, from, tree),
                Language::Rust => crates.resolve(import, from, tree),
                Language::Unparsed => None,
            };
            answers.entry((language, from, import)).or_insert_with(resolve).clone()
        };
        imports.iter().filter_map(node).collect()
    }
}
