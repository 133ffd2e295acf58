//! The settings in the environment that bear on contracts.

use clap::Args;
use loopgate_contract::{
    ContractError, Enforcement, Reuse, Strictness, SuiteOptions, require_screen,
};
use loopgate_core::{Digest, Millis, Name};
use loopgate_plane::Plane;

use crate::context::setting;
use crate::failure::{Fault, Result};

/// Shells set these differently for each command.
const VOLATILE: [&str; 5] = ["_", "SHLVL", "PWD", "OLDPWD", "TASKPLANE_TASK"];

// Some commands have a `--by` of their own, so each declares that flag itself.
#[derive(Args)]
pub(crate) struct AdvisoryArgs {
    /// Go on although the hook has not been seen; needs --by
    #[arg(long)]
    advisory: bool,
}

impl AdvisoryArgs {
    /// Refuses, or warns, if the hook must have been seen and was not.
    pub(crate) fn apply(&self, plane: &Plane, by: Option<&str>) -> Result<()> {
        let asked = strictness();
        let strictness = if asked == Strictness::Off { asked } else { Strictness::Strict };
        let enforcement =
            Enforcement { strictness, advisory: self.advisory, by: by.map(str::to_owned) };
        match require_screen(plane, &enforcement) {
            Err(error @ ContractError::Unproven) if asked == Strictness::Warn => {
                eprintln!("warning: {error}")
            }
            checked => checked?,
        }
        Ok(())
    }
}

/// A misspelt value counts as the strictest.
pub(super) fn strictness() -> Strictness {
    match setting("ENFORCE_SCREEN").map(|value| value.to_lowercase()).as_deref() {
        None | Some("off") => Strictness::Off,
        Some("warn") => Strictness::Warn,
        Some(_) => Strictness::Strict,
    }
}

/// The slot that `TASKPLANE_TASK` names.
pub(crate) fn slot() -> Result<Option<Name>> {
    let slot = setting("TASK").map(|name| name.parse::<Name>()).transpose();
    slot.map_err(|error| Fault::broken(format_args!("TASKPLANE_TASK: {error}")))
}

/// A setting in seconds. Zero or less means none.
pub(super) fn span(name: &str, usual: f64) -> Option<Millis> {
    let seconds = setting(name).and_then(|value| value.parse().ok()).unwrap_or(usual);
    (seconds > 0.0).then_some(Millis((seconds * 1000.0) as u64))
}

pub(crate) fn suite_options() -> SuiteOptions {
    let mut variables: Vec<_> =
        std::env::vars_os().filter(|(name, _)| !VOLATILE.iter().any(|it| name == it)).collect();
    variables.sort_unstable();
    let parts = variables
        .iter()
        .flat_map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()]);
    let environment = Digest::of_parts(parts);
    let is_on = setting("NO_SUITE_CACHE").is_none_or(|value| value == "0");
    let max_age = span("SUITE_CACHE_MAX_AGE", 86_400.0).filter(|_| is_on);
    SuiteOptions {
        reuse: max_age.map(|max_age| Reuse { environment, max_age }),
        ..SuiteOptions::default()
    }
}
