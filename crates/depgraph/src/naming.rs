//! Which module a path belongs to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::edge::NodeKind;
use crate::tree::{ancestors, file_name, join, parent};

/// Folders that name a convention, and no part of a product.
const SOURCE_ROOTS: [&str; 7] = ["src", "app", "lib", "packages", "pkg", "internal", "cmd"];
/// No folder has this name. Its value is the path of a Go module at the top.
const TOP_GO_MODULE: &str = "\0root_module";

/// The names that packages declare for themselves, by folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Names(BTreeMap<String, String>);

impl Names {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A name at the top is that of the whole project, and would make one module of it.
    pub(crate) fn declare(&mut self, folder: &str, name: &str) {
        let name = name.trim().trim_matches('/');
        if !folder.is_empty() && !name.is_empty() && NodeKind::of(name) == NodeKind::Module {
            self.0.insert(folder.to_owned(), name.to_owned());
        }
    }

    pub(crate) fn declare_go(&mut self, folder: &str, path: &str) {
        self.declare(if folder.is_empty() { TOP_GO_MODULE } else { folder }, path);
    }

    pub(crate) fn of_file(&self, path: &str) -> String {
        self.of_folder(parent(path))
    }

    pub(crate) fn of_folder(&self, folder: &str) -> String {
        if let Some(name) = ancestors(folder).find_map(|above| self.0.get(above)) {
            return name.clone();
        }
        if folder.is_empty() {
            return "(root)".to_owned();
        }
        let parts: Vec<_> = folder.split('/').collect();
        for set in ["main", "test"] {
            let start = parts.windows(4).position(|run| run[..3] == ["src", set, "java"]);
            if let Some(start) = start {
                return parts[(start + 3).max(parts.len() - 3)..].join("/");
            }
        }
        let telling = parts.into_iter().filter(|part| !SOURCE_ROOTS.contains(part));
        let telling: Vec<_> = telling.take(2).collect();
        if telling.is_empty() { file_name(folder).to_owned() } else { telling.join("/") }
    }

    pub(crate) fn of_typed_path(&self, path: &str) -> String {
        if path.ends_with('/') { self.of_folder(&tidy(path)) } else { self.of_file(&tidy(path)) }
    }

    pub(crate) fn of_patterns(&self, patterns: &[String]) -> BTreeSet<String> {
        let heads = patterns.iter().filter_map(|pattern| pattern.split('*').next()).map(tidy);
        let module = |head: String| {
            if file_name(&head).contains('.') { self.of_file(&head) } else { self.of_folder(&head) }
        };
        heads.filter(|head| !head.is_empty()).map(module).collect()
    }
}

fn tidy(path: &str) -> String {
    let path = path.replace('\\', "/");
    join("", &path).unwrap_or(path)
}
