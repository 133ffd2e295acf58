//! Changing a loop's settings, and holding its tasks to the allowlist.

use std::collections::BTreeSet;

use camino::Utf8Path;
use loopgate_change::{Error, Result, refuse};
use loopgate_core::{RelPath, sha256, text};
use loopgate_harness::{Approval, Config, Configure, Derivation};

use crate::{Goal, files};

impl Goal {
    /// Changes the loop's settings, and returns them as they now are. A goal without a loop gets one.
    pub fn configure(&mut self, change: Configure) -> Result<Config> {
        let has_loop = self.has_loop()?;
        let mut config = if has_loop { self.config()? } else { Config::new(self.now()) };
        config.apply(change, self.now()).map_err(Error::refused)?;
        // A loop that has only lost its settings keeps its counters and its log.
        if has_loop || self.desk.exists(files::STATE)? || self.desk.exists(files::LOG)? {
            self.save_config(&config)?;
        } else {
            Self::start_loop(&mut self.desk, &config)?;
        }
        Ok(config)
    }

    /// The allowlist that the task graph and the test commands call for. Nothing is written.
    pub fn derive_allowlist(&self) -> Result<Derivation> {
        let config = self.config()?;
        let Some((graph, bytes)) = self.graph()?.zip(self.desk.bytes(files::GRAPH)?) else {
            refuse!("there is no task graph yet; write {}", self.desk.absolute(files::GRAPH));
        };
        let tests = &config.stop_conditions.test_commands;
        let mut derivation = config.allowlist.derive(&graph, sha256(bytes), tests);
        let links = links_out(self.desk.change.project.root(), derivation.candidate.paths.iter());
        derivation.add_issues(links);
        Ok(derivation)
    }

    /// Stores the derived allowlist, if it is still the one that the user saw.
    pub fn apply_allowlist(&mut self, approval: &Approval) -> Result<Derivation> {
        let derivation = self.derive_allowlist()?;
        let mut config = self.config()?;
        if let Err(cause) = config.allowlist.apply(&derivation, approval, self.now()) {
            refuse!("the allowlist stays as it is: {cause}. Look again with `{}`", self.deriving());
        }
        self.save_config(&config)?;
        Ok(derivation)
    }

    /// Empties the allowlist, so that it checks nothing.
    pub fn clear_allowlist(&mut self) -> Result<Derivation> {
        let mut config = self.config()?;
        let derivation = config.allowlist.clear(self.now());
        self.save_config(&config)?;
        Ok(derivation)
    }

    /// Why the allowlist keeps the loop from going on, with the way out.
    pub(crate) fn allowlist_obstacle(&self) -> Result<Option<String>> {
        let config = self.config()?;
        let allowlist = &config.allowlist;
        let Some(graph) = self.graph()?.filter(|_| !allowlist.is_empty()) else { return Ok(None) };
        let mut refusals = allowlist.refusals(&graph, &config.stop_conditions.test_commands);
        // A link can also lie between a listed folder and a target below it.
        let targets = graph.tasks().iter().flat_map(|task| &task.target_files);
        let paths = allowlist.paths.iter().chain(targets);
        refusals.extend(links_out(self.desk.change.project.root(), paths));
        Ok((!refusals.is_empty()).then(|| {
            format!(
                "The allowlist refuses this goal: {}. Change the tasks, or run `{}` to see and \
                 apply the allowlist that they need.",
                text::listed(refusals),
                self.deriving()
            )
        }))
    }

    fn deriving(&self) -> String {
        format!("{} --from-task-graph", self.command("loop allowlist derive"))
    }
}

/// The links at or above `paths` that cannot be shown to stay in the project, whose `root` is real.
fn links_out<'a>(root: &Utf8Path, paths: impl Iterator<Item = &'a String>) -> Vec<String> {
    let paths = paths.filter_map(|path| path.replace('\\', "/").parse::<RelPath>().ok());
    let places: BTreeSet<_> = paths.flat_map(|path| path.ancestors().chain([path])).collect();
    let leads_out = |place: &RelPath| {
        let place = root.join(place.as_str());
        place.is_symlink() && !place.canonicalize().is_ok_and(|real| real.starts_with(root))
    };
    let links = places.into_iter().filter(leads_out);
    links.map(|link| format!("the symlink {link} leads outside the project, or nowhere")).collect()
}
