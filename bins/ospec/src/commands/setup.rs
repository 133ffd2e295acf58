//! What goes into an agent host: the controller's skill, and the hook that prints the brief.

use camino::Utf8PathBuf;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopgate_agent::Host;
use loopgate_change::{Error, Project, Result};
use loopgate_core::Millis;
use loopgate_setup::{Hook, Kit, Moment, Report, Site, hosts};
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

fn warn_of_edits(context: &Context, report: &Report) -> Result<()> {
    report.warnings().try_for_each(|warning| context.warn(&warning).map(drop))
}

fn print(context: &Context, report: &Report) -> Result<u8> {
    warn_of_edits(context, report)?;
    context.success(&report.to_string())
}

/// Brings the skill up to date wherever the project has it, and gives the files that changed.
pub(super) fn refresh(context: &Context, project: &Project) -> Result<Vec<Utf8PathBuf>> {
    let sites = hosts().filter_map(|host| Site::project(host, project.root()).ok());
    let mut files = Vec::new();
    for site in sites.filter(|site| site.has(&SKILL)) {
        let report = site.install_skill(&SKILL).map_err(Error::refused)?;
        warn_of_edits(context, &report)?;
        files.extend(report.changes.into_iter().map(|change| change.path));
    }
    Ok(files)
}

impl Setup {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let site = if self.user {
            Site::of_this_user(self.host, etcetera::home_dir().ok())
        } else {
            Site::project(self.host, context.project(None)?.root())
        };
        let site = site.map_err(Error::refused)?;
        let report = if self.undo { site.undo_skill(&SKILL) } else { site.install_skill(&SKILL) };
        print(context, &report.map_err(Error::refused)?)
    }
}

impl SessionHook {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let project = context.project(self.path.as_deref())?;
        let host = self.target.parse().map_err(Error::refused)?;
        let site = Site::project(host, project.root()).map_err(Error::refused)?.shared();
        if self.undo {
            let changes = site.undo(&SESSION).map_err(Error::refused)?;
            return print(context, &Report::new(changes, "The hook is taken out"));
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
            let changes = site.install(&SESSION).map_err(Error::refused)?;
            let done = "The hook is installed. If git tracks these settings, commit them";
            return print(context, &Report::new(changes, done));
        }
        context.success(&format!(
            "The hook is in {HOOK_FOLDER}/session-hook.json; `--apply` adds it to {}",
            site.settings()
        ))
    }
}
