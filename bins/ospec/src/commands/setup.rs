//! What goes into an agent host: the controller's skill, and the hook that prints the brief.

use camino::Utf8PathBuf;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopgate_agent::{Host, layout::Layout};
use loopgate_change::{Error, Project, Result};
use loopgate_core::Millis;
use loopgate_setup::{Action, Change, Hook, Kit, Moment, Site};
use loopgate_store::local;

use crate::context::Context;

const SKILL: Kit = Kit {
    name: "ospec-goal",
    files: &[("SKILL.md", include_str!("../../skill/SKILL.md"))],
    hooks: &[],
};
const BRIEF: Hook = Hook {
    moment: Moment::SessionStart,
    command: "ospec session --print",
    timeout: Millis::seconds(30),
};
const SESSION: Kit = Kit { name: "ospec-session", files: &[], hooks: &[BRIEF] };
const HOOK_FOLDER: &str = ".ospec/hooks/claude";

#[derive(clap::Args)]
pub(crate) struct Setup {
    /// The agent host
    #[arg(value_parser = PossibleValuesParser::new(hosts().map(Host::as_str)).try_map(|name| name.parse::<Host>()))]
    host: Host,
    /// Install for all your projects, instead of this one
    #[arg(long)]
    user: bool,
    /// Take out what was installed
    #[arg(long)]
    undo: bool,
}

#[derive(clap::Args)]
pub(crate) struct SessionHook {
    /// The project [default: the current one]
    path: Option<Utf8PathBuf>,
    /// The agent host
    #[arg(long, value_parser = ["claude"], default_value = "claude")]
    target: String,
    /// Add the hook to .claude/settings.json
    #[arg(long)]
    apply: bool,
    /// Take it out again
    #[arg(long, conflicts_with = "apply")]
    undo: bool,
}

fn hosts() -> impl Iterator<Item = Host> {
    Host::ALL.iter().copied().filter(|host| Layout::of(*host).is_some())
}

/// The files that were written or removed. Those that a person has edited are warned of.
fn touched(context: &Context, changes: loopgate_setup::Result<Vec<Change>>) -> Result<Vec<Change>> {
    let mut changes = changes.map_err(Error::refused)?;
    for kept in changes.iter().filter(|change| change.action == Action::Kept) {
        context.warn(&format!(
            "{} is not as it was installed, so it is left alone; remove it to get ours",
            kept.path
        ))?;
    }
    changes.retain(|change| !matches!(change.action, Action::Kept | Action::Unchanged));
    Ok(changes)
}

fn report(
    context: &Context,
    changes: loopgate_setup::Result<Vec<Change>>,
    done: &str,
) -> Result<u8> {
    let changes = touched(context, changes)?;
    if changes.is_empty() {
        return context.success("There was nothing to change");
    }
    let lines =
        changes.iter().map(|change| format!("\n  {} {}", change.action.as_str(), change.path));
    context.success(&format!("{done}{}", String::from_iter(lines)))
}

/// Brings the skill up to date wherever the project has it, and gives the files that changed.
pub(super) fn refresh(context: &Context, project: &Project) -> Result<Vec<Utf8PathBuf>> {
    let sites = hosts().filter_map(|host| Site::project(host, project.root()).ok());
    let mut files = Vec::new();
    for site in sites.filter(|site| site.has(&SKILL)) {
        files.extend(touched(context, site.install(&SKILL))?.into_iter().map(|change| change.path));
    }
    Ok(files)
}

impl Setup {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let site = if self.user {
            let home = etcetera::home_dir().ok().and_then(|home| Utf8PathBuf::try_from(home).ok());
            let home = home.ok_or_else(|| Error::refused("there is no home folder; set HOME"))?;
            Site::user(self.host, &home, &|name| std::env::var_os(name))
        } else {
            Site::project(self.host, context.project(None)?.root())
        };
        let site = site.map_err(Error::refused)?;
        if self.undo {
            return report(context, site.undo(&SKILL), "The skill ospec-goal is taken out");
        }
        report(
            context,
            site.install(&SKILL),
            "The skill ospec-goal is installed; start a new session to use it",
        )
    }
}

impl SessionHook {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let project = context.project(self.path.as_deref())?;
        let host = self.target.parse().map_err(Error::refused)?;
        let site = Site::project(host, project.root()).map_err(Error::refused)?.shared();
        if self.undo {
            return report(context, site.undo(&SESSION), "The hook is taken out");
        }
        // A controller runs this in a goal's clean workspace, which must stay clean.
        let sample = include_str!("../../skill/session-hook.json");
        for (name, text) in [(".gitignore", "*\n"), ("session-hook.json", sample)] {
            let file = project.root().join(HOOK_FOLDER).join(name);
            if !file.exists() {
                local::write(&file, text.as_bytes())?;
            }
        }
        if self.apply {
            return report(
                context,
                site.install(&SESSION),
                "The hook is installed. If git tracks these settings, commit them",
            );
        }
        context.success(&format!(
            "The hook is in {HOOK_FOLDER}/session-hook.json; `--apply` adds it to {}",
            site.settings()
        ))
    }
}
