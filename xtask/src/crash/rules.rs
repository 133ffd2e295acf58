//! `fixtures/crash/rules.toml`: what each command is held to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, de};

use crate::files;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    pub(super) aliases: BTreeSet<String>,
    pub(super) unfit_cases: String,
    pub(super) readers: BTreeSet<String>,
    pub(super) never_ending: BTreeSet<String>,
    pub(super) asking_for_output: Vec<String>,
    pub(super) more_scenes: BTreeMap<String, usize>,
    pub(super) views: BTreeMap<String, Vec<String>>,
    pub(super) paths: Paths,
    in_steps: Vec<InSteps>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Paths {
    pub(super) open_to_readers: Globs,
    pub(super) never_read: Globs,
    no_state: Globs,
}

impl Paths {
    pub(super) fn is_state(&self, path: &str) -> bool {
        !(self.no_state.has(path) || self.never_read.has(path))
    }
}

/// Commands that commit more than once.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InSteps {
    commands: BTreeSet<String>,
    /// Without it, a repeat must end exactly as if there had been no cut.
    pub(super) goes_on: Option<GoesOn>,
    /// Whether they go on after a lack of space, and say in their records what they could not do.
    #[serde(default)]
    pub(super) records_errors: bool,
    /// Where the power is not cut while git writes.
    #[serde(default)]
    pub(super) spares_git_in: Globs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GoesOn {
    #[serde(default)]
    pub(super) exits: Vec<i32>,
    pub(super) proof: String,
}

impl Rules {
    pub(super) fn read(file: &Path) -> Result<Self> {
        toml::from_str(&files::read(file)?)
            .with_context(|| format!("cannot use {}", file.display()))
    }

    /// A rule for a command that does not exist would excuse nothing, and mislead.
    pub(super) fn check_names(&self, commands: &BTreeSet<String>) -> Result<()> {
        let in_steps = self.in_steps.iter().flat_map(|group| &group.commands);
        let named = self.readers.iter().chain(self.more_scenes.keys()).chain(in_steps);
        let unknown: Vec<_> = named.filter(|name| !commands.contains(*name)).collect();
        ensure!(unknown.is_empty(), "the rules name commands that do not exist: {unknown:?}");
        Ok(())
    }

    pub(super) fn in_steps(&self, command: &str) -> Option<&InSteps> {
        self.in_steps.iter().find(|group| group.commands.contains(command))
    }
}

#[derive(Default)]
pub(super) struct Globs(GlobSet);

impl Globs {
    pub(super) fn has(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut set = GlobSetBuilder::new();
        for glob in Vec::<String>::deserialize(from)? {
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            set.add(glob.map_err(de::Error::custom)?);
        }
        set.build().map(Self).map_err(de::Error::custom)
    }
}
