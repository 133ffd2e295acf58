//! The paths that tasks may touch and the commands that may run.

use std::collections::HashSet;

use loopgate_core::{RelPath, Timestamp, json, json::Unknown, words};
use loopgate_papers::{TaskGraph, hash, locale_order};
use serde::{Deserialize, Serialize};

use crate::AllowedCommand;
use crate::command::{Normal, inside};
use crate::read::{or_default, sorted, strings, trimmed};

/// An empty allowlist checks nothing. Any other admits only the paths and commands that it lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowlist {
    /// Each covers itself and what is below it, or only itself if it came from the task graph.
    #[serde(deserialize_with = "strings")]
    pub paths: Vec<String>,
    /// Each admits one command, with no further argument.
    #[serde(deserialize_with = "or_default")]
    pub commands: Vec<AllowedCommand>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) metadata: Option<Metadata>,
    #[serde(flatten)]
    other: Unknown,
}

words! {
    /// Where a list came from.
    #[derive(Default)]
    pub(crate) enum Source {
        #[default]
        Manual = "manual",
        TaskGraph = "task-graph",
        Clear = "clear",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    #[serde(deserialize_with = "or_default")]
    source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command_source: Option<Source>,
    current_hash: Option<String>,
    pub(crate) candidate_hash: Option<String>,
    pub(crate) task_graph_hash: Option<String>,
    updated_at: Option<Timestamp>,
    #[serde(flatten)]
    other: Unknown,
}

/// What is hashed.
#[derive(Serialize)]
pub(crate) struct Hashed {
    commands: Vec<Normal>,
    pub(crate) paths: Vec<String>,
}

/// The lists in a form that answers in constant time.
struct Index {
    paths: HashSet<RelPath>,
    is_exact: bool,
    commands: HashSet<Normal>,
}

impl Index {
    fn covers(&self, path: &str) -> bool {
        inside(path).is_some_and(|path| {
            self.paths.contains(&path)
                || !self.is_exact && path.ancestors().any(|above| self.paths.contains(&above))
        })
    }

    fn refusal(&self, line: &str) -> Option<String> {
        match Normal::of_line(line) {
            Ok(command) if self.commands.contains(&command) => None,
            Ok(_) => Some(format!("the command {line:?} is not in the allowlist")),
            Err(cause) => Some(format!("no allowlist admits the command {line:?}: {cause}")),
        }
    }
}

impl Allowlist {
    /// Whether it checks nothing.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.commands.is_empty()
    }

    /// Whether a task may touch `path`, judged by the text alone.
    pub fn covers(&self, path: &str) -> bool {
        self.is_empty() || self.index().covers(path)
    }

    /// Why `line` may not run, if it may not.
    pub fn refusal_of_command(&self, line: &str) -> Option<String> {
        if self.is_empty() { None } else { self.index().refusal(line) }
    }

    /// Every target and command of a goal that it does not admit.
    pub fn refusals(&self, graph: &TaskGraph, test_commands: &[String]) -> Vec<String> {
        if self.is_empty() {
            return Vec::new();
        }
        let index = self.index();
        let of_tasks = graph.tasks().iter().flat_map(|task| {
            let paths = task.target_files.iter().filter(|path| !index.covers(path));
            let paths = paths.map(|path| format!("the path {path:?} is not in the allowlist"));
            let commands = task.verification_commands.iter().filter_map(|it| index.refusal(it));
            paths.chain(commands).map(move |refusal| format!("{}: {refusal}", task.id))
        });
        let of_tests = test_commands.iter().filter_map(|line| index.refusal(line));
        of_tasks.chain(of_tests.map(|refusal| format!("--test-command: {refusal}"))).collect()
    }

    /// The entries that can never admit anything, each with the cause.
    pub fn issues(&self) -> Vec<String> {
        let paths = self.paths.iter().filter(|path| inside(path).is_none());
        let paths = paths.map(|path| format!("the path {path:?} is outside the project"));
        let commands = self.commands.iter().filter_map(|command| {
            let cause = command.normal().err()?;
            Some(format!("no allowlist admits the command {:?}: {cause}", command.to_string()))
        });
        paths.chain(commands).collect()
    }

    /// A hash of what it lists, which neither order nor spacing changes.
    pub fn hash(&self) -> String {
        hash::compact(&self.hashed())
    }

    pub(crate) fn hashed(&self) -> Hashed {
        let normal = |path: &String| inside(path).map_or_else(|| path.clone(), |it| it.to_string());
        let mut paths = sorted(self.paths.iter().map(normal).collect());
        paths.dedup();
        let commands = self.commands.iter().map(AllowedCommand::hashed);
        let mut commands: Vec<_> = commands.map(|it| (json::line(&it), it)).collect();
        commands.sort_by(|(a, _), (b, _)| locale_order(a, b));
        commands.dedup();
        Hashed { commands: commands.into_iter().map(|(_, command)| command).collect(), paths }
    }

    /// Replaces each list for which the user typed a new one.
    pub(crate) fn replace(
        &mut self,
        paths: Vec<String>,
        commands: Vec<AllowedCommand>,
        now: Timestamp,
    ) {
        let paths = Some(trimmed(paths)).filter(|paths| !paths.is_empty());
        let commands = Some(commands).filter(|commands| !commands.is_empty());
        if paths.is_some() || commands.is_some() {
            self.store(paths, commands, Source::Manual, now);
        }
    }

    /// A list that stays keeps its source, so that new commands do not widen derived paths.
    pub(crate) fn store(
        &mut self,
        paths: Option<Vec<String>>,
        commands: Option<Vec<AllowedCommand>>,
        source: Source,
        now: Timestamp,
    ) -> &mut Metadata {
        let old = self.metadata.take().unwrap_or_default();
        let source_of = |is_new, own: Option<Source>| {
            Some(if is_new { source } else { own.unwrap_or(old.source) })
        };
        let path_source = source_of(paths.is_some(), old.path_source);
        let command_source = source_of(commands.is_some(), old.command_source);
        self.paths = paths.unwrap_or_else(|| std::mem::take(&mut self.paths));
        self.commands = commands.unwrap_or_else(|| std::mem::take(&mut self.commands));
        let current_hash = Some(self.hash());
        self.metadata.insert(Metadata {
            source,
            path_source,
            command_source,
            current_hash,
            candidate_hash: None,
            task_graph_hash: None,
            updated_at: Some(now),
            other: old.other,
        })
    }

    fn index(&self) -> Index {
        let source = self.metadata.as_ref().map(|it| it.path_source.unwrap_or(it.source));
        Index {
            paths: self.paths.iter().filter_map(|path| inside(path)).collect(),
            is_exact: source == Some(Source::TaskGraph),
            commands: self.commands.iter().filter_map(|command| command.normal().ok()).collect(),
        }
    }
}
