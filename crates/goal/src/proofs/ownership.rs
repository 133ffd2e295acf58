//! Whose each dirty path is.

use std::collections::BTreeSet;

use camino::Utf8Path;
use foldhash::HashSet;
use loopgate_change::{Result, is_scratch, refuse};
use loopgate_core::{RelPath, is_bytecode, spelling::composed};
use loopgate_papers::{Task, TaskStatus, paths};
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

/// Some paths of the project, with all that lies below them.
pub(super) struct Area(HashSet<String>);

impl Area {
    pub(super) fn of<'a>(paths: impl IntoIterator<Item = &'a String>) -> Self {
        let normal = |path: &String| Some(path.parse::<RelPath>().ok()?.as_str().to_owned());
        Self(paths.into_iter().filter_map(normal).collect())
    }

    /// Whether it holds `file`, which git has named. Case counts.
    pub(super) fn holds(&self, file: &str) -> bool {
        let folders = file.rmatch_indices('/').map(|(end, _)| &file[..end]);
        let mut places = [file].into_iter().chain(folders).chain([""]);
        !file.starts_with("../") && places.any(|place| self.0.contains(place))
    }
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
            |file: &str| paths::is_at_or_below(file, change.folder.as_str()) || is_scratch(file);
        let counted = entries.iter().filter(|it| !is_ours(&it.file));
        let all: Vec<_> = counted.cloned().collect();
        let targets = Area::of(started(tasks).flat_map(|task| &task.target_files));
        let (owned, rest): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|it| targets.holds(&it.file));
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
            } else if targets.holds(&composed(&entry.file)) {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn an_area_holds_the_files_that_start_with_one_of_its_paths(
            target in "[abA]{1,2}(/{1,2}[abA]{1,2}){0,2}(/|/\\.)?",
            file in "[abA]{1,2}(/[abA]{1,2}){0,3}/?",
        ) {
            let is_below = Utf8Path::new(&file).starts_with(&target);
            prop_assert_eq!(Area::of([&target]).holds(&file), is_below);
            let project = Area::of([&".".to_owned()]);
            let outside = format!("../{file}");
            prop_assert!(project.holds(&file) && !project.holds(&outside));
        }
    }
}
