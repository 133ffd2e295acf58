//! JavaScript and TypeScript: an import is a path, an alias, or the name of a package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use loopgate_core::json;
use regex_lite::Regex;
use serde::Deserialize;
use tree_sitter::Node;

use super::syntax::{Syntax, field, source, unquoted};
use crate::naming::Names;
use crate::tree::{Tree, ancestors, extension, file_name, join, within};

pub(super) const SYNTAX: Syntax = Syntax { keywords: &["import", "require", "from"], visit };

const EXTENSIONS: [&str; 9] = ["js", "ts", "tsx", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];

fn visit(node: Node<'_>, text: &str, found: &mut BTreeSet<String>) -> bool {
    let target = match node.kind() {
        "import_statement" | "export_statement" | "import_require_clause" => {
            node.child_by_field_name("source")
        }
        "call_expression"
            if matches!(field(node, "function", text), Some("require" | "import")) =>
        {
            node.child_by_field_name("arguments").and_then(|list| {
                list.named_children(&mut list.walk()).find(|argument| !argument.is_extra())
            })
        }
        _ => None,
    };
    let literal = target.filter(|target| matches!(target.kind(), "string" | "template_string"));
    let name = literal.map(|literal| unquoted(source(literal, text)));
    found.extend(name.filter(|name| !name.is_empty() && !name.contains("${")));
    false
}

pub(super) fn is_config(path: &str) -> bool {
    let name = file_name(path);
    (name.starts_with("tsconfig") || name.starts_with("jsconfig")) && extension(name) == "json"
}

#[derive(Default)]
pub(super) struct Packages {
    /// The folder of each package, by name.
    folders: BTreeMap<String, String>,
    /// The compiler options in each folder.
    options: BTreeMap<String, Vec<Options>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    base_url: Option<String>,
    #[serde(default)]
    paths: BTreeMap<String, Vec<String>>,
}

impl Packages {
    pub(super) fn add(&mut self, folder: &str, manifest: &str, names: &mut Names) {
        #[derive(Deserialize)]
        struct Package {
            name: String,
        }
        if let (Ok(Package { name }), false) = (json::parse(manifest.as_bytes()), folder.is_empty())
        {
            names.declare(folder, &name);
            self.folders.insert(name.trim().to_owned(), folder.to_owned());
        }
    }

    pub(super) fn configure(&mut self, folder: &str, config: &str) {
        #[derive(Deserialize)]
        struct Config {
            #[serde(rename = "compilerOptions")]
            options: Options,
        }
        // These files may hold comments and trailing commas. The first group is what stays.
        static EXTRAS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"//[^\n]*|/\*(?s:.*?)\*/", r",(\s*[\]}])"].map(|extra| {
                Regex::new(&format!(r#"("(?:\\.|[^"\\])*")|{extra}"#)).expect("it is valid")
            })
        });
        let strip = |text: String, extra: &Regex| extra.replace_all(&text, "$1$2").into_owned();
        let plain = EXTRAS.iter().fold(config.to_owned(), strip);
        if let Ok(Config { options }) = json::parse(plain.as_bytes()) {
            self.options.entry(folder.to_owned()).or_default().push(options);
        }
    }

    pub(super) fn resolve(&self, import: &str, from: &str, tree: &Tree<'_>) -> Option<String> {
        if import.starts_with('.') {
            return module_at(&join(from, import)?, tree);
        }
        let aliased = ancestors(from).find_map(|folder| {
            self.options.get(folder)?.iter().find_map(|set| set.resolve(import, folder, tree))
        });
        let member = || ancestors(import).find_map(|name| self.folders.get(name));
        let first = import.split('/').next().filter(|first| !first.is_empty());
        aliased
            .or_else(|| member().map(|folder| tree.names.of_folder(folder)))
            .or_else(|| first.map(|first| tree.namesake(first)))
    }
}

impl Options {
    fn resolve(&self, import: &str, folder: &str, tree: &Tree<'_>) -> Option<String> {
        let base = join(folder, self.base_url.as_deref().unwrap_or("."))?;
        let matches = self.paths.iter().filter_map(|(pattern, targets)| {
            let rest = match pattern.split_once('*') {
                Some((head, tail)) => import.strip_prefix(head)?.strip_suffix(tail)?,
                None => (pattern == import).then_some("")?,
            };
            Some((rest, targets))
        });
        let best = matches.min_by_key(|(rest, _)| rest.len()).into_iter();
        let ways = best.flat_map(|(rest, targets)| targets.iter().map(|to| to.replace('*', rest)));
        let mut ways = ways.chain(self.base_url.as_ref().map(|_| import.to_owned()));
        ways.find_map(|way| module_at(&join(&base, &way)?, tree))
    }
}

fn module_at(path: &str, tree: &Tree<'_>) -> Option<String> {
    let completed =
        |stem: &str| EXTENSIONS.iter().find_map(|end| tree.module(&format!("{stem}.{end}")));
    // TypeScript names its files by what they are compiled to.
    let compiled = path.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end));
    (tree.module(path))
        .or_else(|| completed(path))
        .or_else(|| completed(&within(path, "index")))
        .or_else(|| completed(compiled?.0))
        .or_else(|| tree.module(&within(path, "package.json")))
}
