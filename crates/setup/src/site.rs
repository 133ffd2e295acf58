use std::ffi::OsString;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_agent::{Host, layout::Layout};

use crate::{Kit, Result, SetupError};

/// The hosts that have a [`Site`].
pub fn hosts() -> impl Iterator<Item = Host> {
    Host::ALL.iter().copied().filter(|host| Layout::of(*host).is_some())
}

/// One host's folders, in a project or in the user's home.
#[derive(Clone, Debug)]
pub struct Site {
    pub(crate) layout: Layout,
    pub(crate) root: Utf8PathBuf,
    /// The host's own folder.
    pub(crate) folder: Utf8PathBuf,
    pub(crate) is_project: bool,
}

impl Site {
    /// In the project whose real path is `root`.
    pub fn project(host: Host, root: &Utf8Path) -> Result<Self> {
        let layout = Layout::of(host).ok_or(SetupError::Unsupported(host))?;
        let folder = root.join(layout.folder);
        Ok(Self { layout, root: root.to_owned(), folder, is_project: true })
    }

    /// For all of the user's projects. `var` reads the variables that move a host's folder.
    pub fn user(
        host: Host,
        home: &Utf8Path,
        var: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Self> {
        let usual = Self::project(host, home)?;
        let folder = (host.state_paths(home.as_std_path(), var).into_iter().next())
            .and_then(|folder| Utf8PathBuf::try_from(folder).ok())
            .filter(|folder| folder.extension() != Some("json"))
            .ok_or(SetupError::NoUserFolder(host))?;
        Ok(Self { folder, is_project: false, ..usual })
    }

    /// [`Self::user`] with this process's variables, and the `home` that the system gives, if any.
    pub fn of_this_user(host: Host, home: Option<PathBuf>) -> Result<Self> {
        let home = home.and_then(|home| Utf8PathBuf::try_from(home).ok());
        Self::user(host, &home.ok_or(SetupError::NoHome)?, &|name| std::env::var_os(name))
    }

    /// The same site with its hooks in the settings that a team shares, where a host has two kinds.
    pub fn shared(mut self) -> Self {
        self.layout.project_hooks = self.layout.user_hooks;
        self
    }

    /// The file that holds the hooks.
    pub fn settings(&self) -> Utf8PathBuf {
        self.folder.join(self.settings_name())
    }

    /// The folder of a kit's skill.
    pub fn skill(&self, kit: &Kit) -> Utf8PathBuf {
        let shared = self.layout.shared_folder.map(|name| self.root.join(name));
        shared.as_ref().unwrap_or(&self.folder).join("skills").join(kit.name)
    }

    /// Whether the kit has been installed here.
    pub fn has(&self, kit: &Kit) -> bool {
        self.receipt(kit).exists()
    }

    /// Named after the settings, since a project may be the home itself.
    pub(crate) fn receipt(&self, kit: &Kit) -> Utf8PathBuf {
        self.folder.join(format!("{}-added-to-{}", kit.name, self.settings_name()))
    }

    fn settings_name(&self) -> &'static str {
        if self.is_project { self.layout.project_hooks } else { self.layout.user_hooks }
    }
}
