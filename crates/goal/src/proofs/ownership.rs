//! Whose each dirty path is.

use std::collections::{BTreeSet, HashSet};

use camino::Utf8Path;
use loopgate_change::{Result, is_scratch, refuse};
use loopgate_core::{is_bytecode, spelling::composed};
use loopgate_papers::{Task, TaskStatus};
use serde::Serialize;

use super::Entry;
use crate::Goal;

const BUILD_INFO: &str = "tsconfig.tsbuildinfo";

/// The dirty paths that count, by owner.
#[derive(Debug, Default, Serialize)]
pub(super) struct Dirt {
    #[serde(rename = "statusEntries")]
    pub(super) all: Vec<Entry>,
    #[serde(rename = "goalOwnedStatusEntries")]
    pub(super) owned: Vec<Entry>,
    #[serde(rename = "generatedStatusEntries")]
    pub(super) generated: Vec<Entry>,
    #[serde(rename = "updateManagedStatusEntries")]
    pub(super) updated: Vec<Entry>,
    #[serde(rename = "blockingStatusEntries")]
    pub(super) blocking: Vec<Entry>,
    /// The hash of the update's record, if a path was accepted on its word.
    #[serde(skip)]
    pub(super) provenance_hash: Option<String>,
}

pub(super) fn path_set<'a>(paths: impl IntoIterator<Item = &'a String>) -> HashSet<&'a Utf8Path> {
    paths.into_iter().map(|path| Utf8Path::new(if path == "." { "" } else { path })).collect()
}

/// Whether `file` is in the project, at or below one of `paths`. Case counts.
pub(super) fn is_within(paths: &HashSet<&Utf8Path>, file: &str) -> bool {
    !file.starts_with("../") && Utf8Path::new(file).ancestors().any(|it| paths.contains(it))
}

pub(super) fn started(tasks: &[Task]) -> impl Iterator<Item = &Task> {
    tasks.iter().filter(|task| task.status != TaskStatus::Pending)
}

/// The build metadata that the commands of started tasks leave in their own packages.
pub(super) fn generated_paths(root: &Utf8Path, tasks: &[Task]) -> BTreeSet<String> {
    let builds = |task: &&Task| {
        let commands = task.verification_commands.iter();
        let mut words = commands.flat_map(|it| it.split(|c: char| !c.is_alphanumeric()));
        words.any(|word| ["build", "typecheck", "tsc"].contains(&word))
    };
    let beside_config = |target: &String| {
        let mut above = Utf8Path::new(target).ancestors();
        let package = above.find(|it| root.join(it).join("tsconfig.json").is_file())?;
        Some(package.join(BUILD_INFO).into_string())
    };
    started(tasks)
        .filter(builds)
        .flat_map(|it| &it.target_files)
        .filter_map(beside_config)
        .collect()
}

impl Goal {
    /// Sorts dirty paths by owner. The dearer questions are asked only about what is left over.
    pub(super) fn dirt(&self, entries: &[Entry], tasks: &[Task]) -> Result<Dirt> {
        let change = &self.desk.change;
        let is_ours =
            |file: &str| Utf8Path::new(file).starts_with(&change.folder) || is_scratch(file);
        let counted = entries.iter().filter(|it| !is_ours(&it.file));
        let all: Vec<_> = counted.cloned().collect();
        let targets = path_set(started(tasks).flat_map(|task| &task.target_files));
        let (owned, rest): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|it| is_within(&targets, &it.file));
        if rest.is_empty() {
            return Ok(Dirt { all, owned, ..Dirt::default() });
        }
        let built = generated_paths(change.project.root(), tasks);
        let (generated, rest): (_, Vec<_>) =
            rest.into_iter().partition(|it| built.contains(&it.file) || is_bytecode(&it.file));
        let provenance = change.project.provenance()?;
        let mut dirt = Dirt { all, owned, generated, ..Dirt::default() };
        for entry in rest {
            if provenance.accepts(&entry.file)? {
                dirt.updated.push(entry);
            } else if is_within(&targets, &composed(&entry.file)) {
                refuse!(
                    "{} is on the disk with its accents composed in another way than in target_files; rename it, or copy its name from `ls` into the task",
                    entry.file
                );
            } else {
                dirt.blocking.push(entry);
            }
        }
        dirt.provenance_hash = provenance.hash.filter(|_| !dirt.updated.is_empty());
        Ok(dirt)
    }
}
