//! The workspace that the task was started in.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use cargo_metadata::{Metadata, MetadataCommand, Package};

use crate::child;

/// The three programs that users call. The others in `bins/` serve the first.
pub(crate) const PROGRAMS: [&str; 3] = ["loop-engineering", "tp", "ospec"];

/// The program behind the cron wrapper and the installers.
pub(crate) const HOST_PROGRAM: &str = "loop-engineering-host";

#[derive(Clone, Copy)]
pub(crate) enum Profile {
    Debug,
    Release,
}

pub(crate) struct Workspace(Metadata);

impl Workspace {
    /// Asks cargo, since a path compiled in would be wrong when clones share a target folder.
    pub(crate) fn find() -> Result<Self> {
        Ok(Self(MetadataCommand::new().no_deps().exec()?))
    }

    pub(crate) fn packages(&self) -> &[Package] {
        &self.0.packages
    }

    /// The file names of the programs in `bins/`.
    pub(crate) fn program_names(&self) -> Vec<String> {
        let bins = self.0.workspace_root.join("bins");
        let packages = self.packages().iter().filter(|it| it.manifest_path.starts_with(&bins));
        let targets = packages.flat_map(|package| &package.targets);
        targets.filter(|target| target.is_bin()).map(|target| target.name.clone()).collect()
    }

    /// A path in the checkout.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.workspace_root.join(name).into()
    }

    pub(crate) fn fixture(&self, name: &str) -> PathBuf {
        self.path("fixtures").join(name)
    }

    /// A path in the folder for build output.
    pub(crate) fn target(&self, name: &str) -> PathBuf {
        self.0.target_directory.join(name).into()
    }

    pub(crate) fn cargo<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(args).current_dir(&self.0.workspace_root);
        child::foreground(cargo.env_clear().envs(child::inherited_variables()))
    }

    /// Builds the programs in `bins/`, or `only` those if it names any, and returns their folder.
    pub(crate) fn build(&self, profile: Profile, only: &[&str]) -> Result<PathBuf> {
        let (profile, folder) = match profile {
            Profile::Debug => ("dev", "debug"),
            Profile::Release => ("release", "release"),
        };
        let bins = self.0.workspace_root.join("bins");
        let packages = (self.packages().iter())
            .filter(|package| package.manifest_path.starts_with(&bins))
            .filter(|package| {
                let is_wanted = |name: &&str| package.targets.iter().any(|it| it.name == *name);
                only.is_empty() || only.iter().any(is_wanted)
            })
            .flat_map(|package| ["--package", package.name.as_str()]);
        self.cargo(["build", "--locked", "--profile", profile].into_iter().chain(packages))?;
        Ok(self.target(folder))
    }
}
