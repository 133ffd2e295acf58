//! Building an allowlist from the task graph, and putting it in place once it has been seen.

use std::collections::HashSet;

use loopgate_core::{Timestamp, words};
use loopgate_papers::{TaskGraph, hash};
use serde::Serialize;

use crate::allowlist::{Hashed, Source};
use crate::{AllowedCommand, Allowlist};

words! {
    /// What `ospec loop allowlist` was asked to do.
    pub enum Operation {
        /// Show the candidate.
        Derive = "derive",
        /// Compare it with the stored allowlist.
        Check = "check",
        /// Store it.
        Apply = "apply",
        /// Store an empty one.
        Clear = "clear",
    }
}

/// An allowlist that could replace the stored one, and how the two differ.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Derivation {
    source: Source,
    current: Allowlist,
    /// The new allowlist.
    pub candidate: Allowlist,
    /// The hash of the stored one.
    pub current_hash: String,
    /// The hash of the new one together with the graph's.
    pub candidate_hash: String,
    /// The hash of the graph's file.
    pub task_graph_hash: Option<String>,
    diff: Diff,
    /// Whether the new one lists something that the stored one does not.
    pub has_expansion: bool,
    /// Whether the two list the same.
    pub matches_current: bool,
    /// Why the new one cannot be stored.
    pub issues: Vec<String>,
    can_apply: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Diff {
    added_paths: Vec<String>,
    removed_paths: Vec<String>,
    added_commands: Vec<AllowedCommand>,
    removed_commands: Vec<AllowedCommand>,
}

/// What the user saw, and agreed to.
#[derive(Clone, Debug, Default)]
pub struct Approval {
    /// The stored allowlist.
    pub current_hash: String,
    /// The candidate.
    pub candidate_hash: String,
    /// The graph, which the candidate's hash covers too.
    pub task_graph_hash: Option<String>,
    /// Whether the candidate may add entries.
    pub approves_expansion: bool,
}

/// The members of `all` that are not in `known`, each once.
fn beyond<T: Clone>(all: &[T], known: &[T], key: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen: HashSet<_> = known.iter().map(&key).collect();
    all.iter().filter(|member| seen.insert(key(member))).cloned().collect()
}

impl Allowlist {
    /// The least allowlist under which the goal's tasks and test commands can run.
    pub fn derive(&self, graph: &TaskGraph, graph_hash: String, tests: &[String]) -> Derivation {
        let lines = graph.tasks().iter().flat_map(|task| &task.verification_commands).chain(tests);
        let commands: Vec<_> = lines.cloned().map(AllowedCommand::Line).collect();
        let mut candidate = Self::default();
        candidate.paths = graph.tasks().iter().flat_map(|it| it.target_files.clone()).collect();
        candidate.paths = candidate.hashed().paths;
        candidate.commands = beyond(&commands, &[], AllowedCommand::key);
        let mut derivation = self.compare(candidate, Source::TaskGraph, Some(graph_hash));
        derivation.add_issues(graph.flaws().into_iter().map(|flaw| flaw.message));
        derivation
    }

    /// Stores a candidate, provided that nothing has changed since the user saw it.
    pub fn apply(
        &mut self,
        new: &Derivation,
        seen: &Approval,
        now: Timestamp,
    ) -> Result<(), String> {
        if !new.can_apply {
            return Err(new.issues.join("; "));
        }
        if seen.current_hash != self.hash() {
            return Err("--expected-current-hash is not that of the stored allowlist".into());
        }
        if seen.task_graph_hash.is_some() && seen.task_graph_hash != new.task_graph_hash {
            return Err("--expected-task-graph-hash is not that of the task graph".into());
        }
        if seen.candidate_hash != new.candidate_hash {
            return Err("--expected-candidate-hash is not that of the derived allowlist".into());
        }
        if new.has_expansion && !seen.approves_expansion {
            return Err("it adds paths or commands, which needs --approve-expansion".into());
        }
        self.adopt(new, now);
        Ok(())
    }

    /// Empties it, so that it checks nothing.
    pub fn clear(&mut self, now: Timestamp) -> Derivation {
        let derivation = self.compare(Self::default(), Source::Clear, None);
        self.adopt(&derivation, now);
        derivation
    }

    fn adopt(&mut self, new: &Derivation, now: Timestamp) {
        let Self { paths, commands, .. } = new.candidate.clone();
        let metadata = self.store(Some(paths), Some(commands), new.source, now);
        metadata.candidate_hash = Some(new.candidate_hash.clone());
        metadata.task_graph_hash.clone_from(&new.task_graph_hash);
    }

    fn compare(&self, candidate: Self, source: Source, graph_hash: Option<String>) -> Derivation {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Bound<'a> {
            allowlist: &'a Hashed,
            task_graph_hash: Option<&'a str>,
        }
        let (old, new) = (self.hashed(), candidate.hashed());
        let diff = Diff {
            added_paths: beyond(&new.paths, &old.paths, String::clone),
            removed_paths: beyond(&old.paths, &new.paths, String::clone),
            added_commands: beyond(&candidate.commands, &self.commands, AllowedCommand::key),
            removed_commands: beyond(&self.commands, &candidate.commands, AllowedCommand::key),
        };
        let current_hash = hash::compact(&old);
        let bound = Bound { allowlist: &new, task_graph_hash: graph_hash.as_deref() };
        let issues = candidate.issues();
        Derivation {
            source,
            current: self.clone(),
            candidate,
            matches_current: current_hash == hash::compact(&new),
            current_hash,
            candidate_hash: hash::compact(&bound),
            task_graph_hash: graph_hash,
            has_expansion: !diff.added_paths.is_empty() || !diff.added_commands.is_empty(),
            diff,
            can_apply: issues.is_empty(),
            issues,
        }
    }
}

impl Derivation {
    /// Notes more reasons why the candidate cannot be stored.
    pub fn add_issues(&mut self, issues: impl IntoIterator<Item = String>) {
        self.issues.extend(issues);
        self.can_apply = self.issues.is_empty();
    }

    /// One line for each entry that is added (`+`) or removed (`-`).
    pub fn changes(&self) -> Vec<String> {
        let Diff { added_paths, removed_paths, added_commands, removed_commands } = &self.diff;
        (added_paths.iter().map(|path| format!("+ path {path}")))
            .chain(removed_paths.iter().map(|path| format!("- path {path}")))
            .chain(added_commands.iter().map(|command| format!("+ command {command}")))
            .chain(removed_commands.iter().map(|command| format!("- command {command}")))
            .collect()
    }
}
