//! Python: an import is a dotted name, looked for where an interpreter could find it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use tree_sitter::Node;

use super::syntax::{Syntax, field, source};
use crate::tree::{Tree, ancestors, file_name, parent, within};

pub(super) const SYNTAX: Syntax = Syntax { keywords: &["import"], visit };

static STANDARD_LIBRARY: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("python-stdlib.txt").split_whitespace().collect());

/// `from a import b` gives `a` and `a.b`, since `b` may be a module too.
fn visit(node: Node<'_>, text: &str, found: &mut BTreeSet<String>) -> bool {
    let joined = |name: &str| name.replace([' ', '\t', '\\', '\n'], "");
    let prefix = match (node.kind(), field(node, "module_name", text).map(joined)) {
        ("import_statement", _) => String::new(),
        ("import_from_statement", Some(package)) => {
            found.insert(package.clone());
            if package.ends_with('.') { package } else { package + "." }
        }
        // A statement that the grammar could not finish still names its package.
        ("ERROR", _) => {
            let parts = Vec::from_iter(node.children(&mut node.walk()));
            let heads =
                parts.windows(3).filter(|run| run[0].kind() == "from" && run[2].kind() == "import");
            found.extend(heads.map(|run| joined(source(run[1], text))));
            return false;
        }
        _ => return false,
    };
    for name in node.children_by_field_name("name", &mut node.walk()) {
        let name = field(name, "name", text).unwrap_or_else(|| source(name, text));
        found.insert(format!("{prefix}{}", joined(name)));
    }
    true
}

pub(super) struct Modules<'a> {
    /// The folder of the code behind each importable path, which has no extension.
    folders: HashMap<&'a str, &'a str>,
    /// For each first name, the folders that hold it and are not inside a package.
    roots: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each file's bare name, the first folder that has such a file.
    loose: HashMap<&'a str, &'a str>,
    packages: HashSet<&'a str>,
}

impl<'a> Modules<'a> {
    pub(super) fn new(tree: &Tree<'a>) -> Self {
        let stems = || tree.paths.iter().filter_map(|path| path.strip_suffix(".py"));
        let packages: HashSet<_> =
            stems().filter(|stem| file_name(stem) == "__init__").map(parent).collect();
        let (mut folders, mut loose) = (HashMap::new(), HashMap::new());
        for stem in stems() {
            loose.entry(file_name(stem)).or_insert(parent(stem));
            if !packages.contains(stem) {
                folders.insert(stem, parent(stem));
            }
            for folder in ancestors(parent(stem)) {
                folders.entry(folder).or_insert(folder);
            }
        }
        let mut roots = HashMap::<_, BTreeSet<_>>::new();
        for (&path, &folder) in &folders {
            let root = parent(path);
            // Any folder is a package to Python, but only a source folder is likely to be searched.
            let is_source = matches!(file_name(root), "src" | "lib");
            let is_likely = path != folder || packages.contains(path) || is_source;
            if is_likely && (is_source || !packages.contains(root)) {
                roots.entry(file_name(path)).or_default().insert(root);
            }
        }
        Self { folders, roots, loose, packages }
    }

    pub(super) fn resolve(&self, import: &str, from: &str, tree: &Tree<'_>) -> Option<String> {
        let name = import.trim_start_matches('.');
        let way = name.replace('.', "/");
        if let Some(levels) = (import.len() - name.len()).checked_sub(1) {
            let base = ancestors(from).nth(levels)?;
            return Some(tree.names.of_folder(self.deepest(base, &way).map_or(base, |hit| hit.1)));
        }
        let first = name.split('.').next()?;
        let is_standard = STANDARD_LIBRARY.contains(first);
        // The standard library gives way only to a script's neighbours.
        let near = ancestors(from).take(if is_standard { 1 } else { usize::MAX });
        let near = near.filter(|root| root.is_empty() || !self.packages.contains(root));
        let far = self.roots.get(first).filter(|_| !is_standard).into_iter().flatten().copied();
        let hits = near.chain(far).filter_map(|root| self.deepest(root, &way));
        // Of equal hits `min` keeps the first, which is the nearest.
        match hits.min_by_key(|(missing, _)| *missing) {
            Some((_, folder)) => Some(tree.names.of_folder(folder)),
            None if is_standard || first != name => None,
            None => {
                let beside = self.deepest(from, name).map(|hit| hit.1);
                let folder = beside.or_else(|| self.loose.get(name).copied());
                Some(folder.map_or_else(|| tree.namesake(name), |at| tree.names.of_folder(at)))
            }
        }
    }

    /// The longest start of `way` that exists in `root`: how many names are left, and its folder.
    fn deepest(&self, root: &str, way: &str) -> Option<(usize, &'a str)> {
        let starts = ancestors(way).take_while(|start| !start.is_empty());
        starts.enumerate().find_map(|(missing, start)| {
            self.folders.get(within(root, start).as_str()).map(|folder| (missing, *folder))
        })
    }
}
