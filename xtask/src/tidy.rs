//! Enforces which crate may depend on which.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use cargo_metadata::{DependencyKind, Package};

use crate::workspace::Workspace;

/// The crates that may do I/O, from the top. Each depends only on those after it, and on `PURE`.
const EFFECTFUL: &[&str] = &[
    "xtask",
    "loop-engineering",
    "ospec",
    "tp",
    "loopgate-cli",
    "loopgate",
    "loopgate-dashboard",
    "loopgate-evaluate",
    "loopgate-stage",
    "loopgate-merge",
    "loopgate-evidence",
    "loopgate-contract",
    "loopgate-knowledge",
    "loopgate-depgraph",
    "loopgate-plane",
    "loopgate-goal",
    "loopgate-change",
    "loopgate-landing",
    "loopgate-project",
    "loopgate-install",
    "loopgate-setup",
    "loopgate-schedule",
    "loopgate-conversation",
    "loopgate-runner",
    "loopgate-todo",
    "loopgate-action",
    "loopgate-queue",
    "loopgate-proof",
    "loopgate-check",
    "loopgate-agent",
    "loopgate-worktree",
    "loopgate-postgres",
    "loopgate-store",
    "loopgate-process",
];

/// The rules and their base, in the same order.
const PURE: &[&str] = &[
    "loopgate-harness",
    "loopgate-papers",
    "loopgate-reservation",
    "loopgate-gate",
    "loopgate-planning",
    "loopgate-breaker",
    "loopgate-taskgraph",
    "loopgate-ecosystem",
    "loopgate-scope",
    "loopgate-core",
];

/// The libraries that `PURE` crates may use. No list of those that do I/O could be complete.
const PURE_LIBRARIES: &[&str] = &[
    "aho-corasick",
    "blake3",
    "camino",
    "encoding_rs",
    "foldhash",
    "globset",
    "jiff",
    "jsonptr",
    "pulldown-cmark",
    "regex-lite",
    "ryu-js",
    "saphyr-parser",
    "schemars",
    "serde",
    "sha2",
    "shlex",
    "thiserror",
    "toml",
    "tree-sitter",
    "unicode-normalization",
];

/// Git, HTTP and PostgreSQL, none of which an embedded queue may bring along.
const HEAVY: &[&str] = &["gix", "axum", "tokio-postgres"];

const GIT_ADAPTER: &str = "loopgate-worktree";

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let mut faults: Vec<_> = workspace.packages().iter().flat_map(faults).collect();
    let embedded = ["loopgate", "loopgate-queue"].map(|name| needed_by(workspace.packages(), name));
    let heavy = HEAVY.iter().filter(|name| embedded.iter().any(|it| it.contains(**name)));
    faults.extend(heavy.map(|name| format!("embedding the queue would build {name}")));
    ensure!(faults.is_empty(), "the rules in {} are broken:\n{}", file!(), faults.join("\n"));
    println!("{} crates are in order", workspace.packages().len());
    Ok(())
}

/// All that `name` needs whatever its features, as far as the workspace's own manifests tell.
fn needed_by<'a>(packages: &'a [Package], name: &str) -> BTreeSet<&'a str> {
    let used = packages.iter().filter(|it| *it.name == name).flat_map(|it| &it.dependencies);
    let used = used.filter(|it| it.kind == DependencyKind::Normal && !it.optional);
    used.flat_map(|it| needed_by(packages, &it.name).into_iter().chain([&*it.name])).collect()
}

fn faults(package: &Package) -> Vec<String> {
    let name = package.name.as_str();
    if depth(name).is_none() {
        return vec![format!("{name} has no place in the order")];
    }
    (package.dependencies.iter())
        .filter_map(|used| {
            let reason = objection(name, &used.name, used.kind)?;
            Some(format!("{name} depends on {}, {reason}", used.name))
        })
        .collect()
}

fn objection(user: &str, used: &str, kind: DependencyKind) -> Option<&'static str> {
    // The facade names itself, to turn on its features in its own tests.
    if used == user {
        return None;
    }
    if depth(used).is_some() {
        return (depth(used) <= depth(user)).then_some("which is not below it");
    }
    if is_of_family(used, "gix") && user != GIT_ADAPTER {
        return Some("but only the worktree crate may use git");
    }
    let must_be_pure = PURE.contains(&user) && kind != DependencyKind::Development;
    let is_pure = PURE_LIBRARIES.iter().any(|family| is_of_family(used, family));
    (must_be_pure && !is_pure).then_some("which is not listed as free of I/O")
}

fn depth(name: &str) -> Option<usize> {
    EFFECTFUL.iter().chain(PURE).position(|listed| *listed == name)
}

/// `serde_json` is of the family `serde`.
fn is_of_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '_']))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(user: &str, used: &str, kind: &str) -> String {
        let package = json!({
            "name": user, "version": "0.1.0", "id": user, "manifest_path": "Cargo.toml",
            "targets": [], "features": {},
            "dependencies": [{
                "name": used, "kind": kind, "req": "*", "features": [],
                "optional": false, "uses_default_features": true,
            }],
        });
        faults(&serde_json::from_value(package).unwrap()).join("\n")
    }

    #[test]
    fn allowed_dependencies_pass() {
        for (user, used, kind) in [
            ("loopgate-runner", "loopgate-queue", "normal"),
            ("loopgate-ecosystem", "loopgate-scope", "normal"),
            ("loopgate-worktree", "gix", "normal"),
            ("loopgate-process", "tokio", "normal"),
            ("loopgate-core", "serde_json", "normal"),
            ("loopgate-scope", "tempfile", "dev"),
        ] {
            assert_eq!(check(user, used, kind), "");
        }
    }

    #[test]
    fn each_rule_can_be_broken() {
        for (user, used, kind, fault) in [
            ("loopgate-queue", "loopgate-runner", "normal", "not below it"),
            ("loopgate-queue", "loopgate-runner", "dev", "not below it"),
            ("loopgate-planning", "loopgate-store", "normal", "not below it"),
            ("loopgate-core", "tokio", "normal", "free of I/O"),
            ("loopgate-breaker", "rustix", "build", "free of I/O"),
            ("loopgate-proof", "gix", "normal", "only the worktree crate"),
            ("loopgate-proof", "gix-diff", "dev", "only the worktree crate"),
            ("loopgate-new", "serde", "normal", "no place in the order"),
        ] {
            assert!(check(user, used, kind).contains(fault), "{user} on {used}");
        }
    }
}
