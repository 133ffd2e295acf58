//! What every command is given: the project, and the settings in the environment.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_cli::{Failure, Output};
use loopgate_plane::{Home, Plane};
use serde::Serialize;

use crate::failure::Result;

pub(crate) struct Context {
    workspace: Option<Utf8PathBuf>,
}

impl Context {
    pub(crate) fn new(workspace: Option<Utf8PathBuf>) -> Self {
        Self { workspace }
    }

    /// The project that `--workspace` names, or else the one around the current folder.
    pub(crate) fn plane(&self) -> Result<Plane> {
        Ok(match &self.workspace {
            Some(workspace) => Plane::at(workspace, home()?)?,
            None => Plane::find(Utf8Path::new("."), home()?)?,
        })
    }
}

/// The value of `TASKPLANE_<name>`, unless it is unset or blank.
pub(crate) fn setting(name: &str) -> Option<String> {
    let value = std::env::var(format!("TASKPLANE_{name}")).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn home() -> Result<Home> {
    let user = etcetera::home_dir().ok().and_then(|folder| folder.try_into().ok());
    let lost = || Failure::new("there is no home folder").hint("Set HOME or TASKPLANE_HOME.");
    Ok(Home::choose(|name| std::env::var(name).ok(), user).ok_or_else(lost)?)
}

/// Prints one JSON value, and gives the exit code for success.
pub(crate) fn answer(report: &impl Serialize) -> Result<u8> {
    Output::answer(report)?;
    Ok(0)
}
