//! `tp setup`: puts the hooks and the skill into an agent host.

mod advice;
mod self_test;

use camino::Utf8PathBuf;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use loopgate_agent::{Host, layout::Layout};
use loopgate_cli::{Failure, Output, Text, Tone};
use loopgate_core::Millis;
use loopgate_plane::{Plane, WORKTREES_FOLDER};
use loopgate_setup::{Action, Change, Hook, Kit, Moment, SetupError, Site};
use serde::Serialize;

use self::self_test::Check;
use crate::context::Context;
use crate::failure::{Fault, Result};

const SCREEN: Hook = hook(Moment::BeforeWrite, "tp screen");

const KIT: Kit = Kit {
    name: "taskplane",
    files: &[
        ("SKILL.md", include_str!("../../../skill/SKILL.md")),
        ("references/roles.md", include_str!("../../../skill/references/roles.md")),
    ],
    hooks: &[
        SCREEN,
        hook(Moment::SubagentStart, "tp subagent-start"),
        hook(Moment::SubagentStop, "tp subagent-stop"),
        hook(Moment::Stop, "tp session-verify"),
        hook(Moment::SessionStart, "tp context"),
    ],
};

/// A host lets a call through when its hook is late, so the limit is far above our own waits.
const fn hook(moment: Moment, command: &str) -> Hook<'_> {
    Hook { moment, command, timeout: Millis(60_000) }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Install the hooks and the skill into an agent host, and test that the hook blocks.
    Setup(Setup),
}

#[derive(Args)]
pub(crate) struct Setup {
    /// The agent host.
    #[arg(value_parser = hosts())]
    host: Host,
    /// Use your own settings, which hold for all projects, instead of this project's.
    #[arg(long)]
    user: bool,
    /// Take out what was installed.
    #[arg(long, conflicts_with = "check")]
    undo: bool,
    /// Only run the self-test.
    #[arg(long)]
    check: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

fn hosts() -> impl TypedValueParser<Value = Host> {
    let hosts = Host::ALL.iter().copied().filter_map(Layout::of);
    PossibleValuesParser::new(hosts.map(|layout| layout.host.as_str())).try_map(|name| name.parse())
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    host: Host,
    settings: Utf8PathBuf,
    skill: Utf8PathBuf,
    changes: Vec<Change>,
    checks: Vec<Check>,
    /// What only the user can do.
    next: Vec<String>,
}

/// The two places from which a host takes its settings.
struct Sites {
    project: Site,
    user: Site,
}

impl From<SetupError> for Fault {
    fn from(error: SetupError) -> Self {
        Self::broken(error)
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        let Self::Setup(setup) = self;
        let plane = context.plane()?;
        let home = etcetera::home_dir().ok().and_then(|home| Utf8PathBuf::try_from(home).ok());
        let home = home.ok_or_else(|| Failure::new("there is no home folder").hint("Set HOME."))?;
        let sites = Sites {
            project: Site::project(setup.host, plane.root())?,
            user: Site::user(setup.host, &home, &|name| std::env::var_os(name))?,
        };
        let site = setup.site(&sites);

        let changes = match (setup.undo, setup.check) {
            (true, _) => site.undo(&KIT)?,
            (false, true) => Vec::new(),
            (false, false) => install(site, &plane)?,
        };
        let (checks, next) = if setup.undo {
            (Vec::new(), advice::after_undo(&setup, &sites, &changes))
        } else {
            (self_test::run(&setup, &sites), advice::for_use(&setup, &sites, &plane, &changes))
        };
        let ok = checks.iter().all(|check| check.ok);
        let (settings, skill) = (site.settings(), site.skill(&KIT));
        let report = Report { ok, host: setup.host, settings, skill, changes, checks, next };
        Output { json: setup.json }.print(&report, |text, report| {
            for Change { action, path, .. } in &report.changes {
                text.field(action.as_str(), path.strip_prefix(plane.root()).unwrap_or(path));
            }
            if setup.undo && report.changes.iter().all(|change| change.action == Action::Unchanged)
            {
                text.line("There was nothing to undo.");
            }
            describe(text, report);
        })?;
        Ok(u8::from(!ok))
    }
}

fn install(site: &Site, plane: &Plane) -> Result<Vec<Change>> {
    let changes = site.install(&KIT)?;
    let worktrees = plane.root().join(WORKTREES_FOLDER).read_dir_utf8();
    for entry in worktrees.into_iter().flatten().flatten() {
        if entry.path().join(".git").is_file() {
            loopgate_setup::extend_to_worktree(plane.root(), entry.path())?;
        }
    }
    Ok(changes)
}

impl Setup {
    fn site<'a>(&self, sites: &'a Sites) -> &'a Site {
        if self.user { &sites.user } else { &sites.project }
    }

    /// The command that installs at this site.
    fn line(&self) -> String {
        format!("tp setup {}{}", self.host, if self.user { " --user" } else { "" })
    }
}

fn describe(text: &mut Text, report: &Report) {
    for Check { ok, name, fault } in &report.checks {
        text.add(Tone::of(*ok), format_args!("{:<10}", if *ok { "ok" } else { "FAILED" }));
        text.line(name);
        if let Some(fault) = fault {
            text.field("", fault);
        }
    }
    if !report.next.is_empty() {
        text.line("\nLeft for you:");
    }
    for step in &report.next {
        text.line(format_args!("- {step}"));
    }
}
