use camino::Utf8PathBuf;
use clap::ValueEnum;
use loopgate_cli::Tone;
use loopgate_core::Name;
use loopgate_install::{Goal, Host, Installation, Manifest, Place, locate};
use serde::Serialize;

use crate::context::{self, Common, Result};
use crate::install::{Row, describe_parts};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    common: Common,
    /// What to do
    #[arg(long, default_value = "uninstall-plan")]
    action: Action,
    /// Go ahead with an upgrade
    #[arg(long, required_if_eq("action", "upgrade"))]
    confirm_upgrade: bool,
    /// Go ahead with an uninstall
    #[arg(long, required_if_eq("action", "uninstall"))]
    confirm_uninstall: bool,
    /// Also replace or remove files that were edited
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Action {
    UpgradePlan,
    Upgrade,
    UninstallPlan,
    Uninstall,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    version: u32,
    action: Action,
    status: &'static str,
    read_only: bool,
    queue: &'a Name,
    worker_agent: Option<&'a Name>,
    files: Vec<Row<'a>>,
    units: Vec<Row<'a>>,
    instructions_clean: bool,
    modified: Vec<Utf8PathBuf>,
    retained: [Utf8PathBuf; 1],
    ready: bool,
}

impl Args {
    pub(crate) fn run(self, host: Host) -> Result<u8> {
        let (goal, done) = match self.action {
            Action::UpgradePlan => (Goal::Installed, None),
            Action::Upgrade => (Goal::Installed, Some("upgraded")),
            Action::UninstallPlan => (Goal::Removed, None),
            Action::Uninstall => (Goal::Removed, Some("uninstalled")),
        };
        let root = self.common.root()?;
        let manifest = Manifest::require(&root, host)?;
        let mut setup = context::installed(host, root, Some(&manifest));
        // An uninstall must work after the host has gone.
        if goal == Goal::Installed {
            setup.host_bin = locate(setup.host_bin.as_str())?;
            setup.worker_agent = setup.find_worker()?.map(|worker| worker.agent);
        }
        let (programs, systemd) = (context::programs()?, context::systemd(None, Some(&manifest))?);
        let installation = Installation::survey(&setup, &programs, &systemd, goal)?;
        if done.is_some() {
            installation.apply(self.force)?;
        }

        let modified = installation.edited();
        let ready = modified.is_empty();
        let mut report = Report {
            version: 2,
            action: self.action,
            status: done.unwrap_or(if ready { "ready" } else { "review_required" }),
            read_only: done.is_none(),
            queue: &setup.queue,
            worker_agent: setup.worker_agent.as_ref(),
            files: Vec::new(),
            units: Vec::new(),
            instructions_clean: false,
            modified,
            retained: [setup.records()],
            ready,
        };
        for part in installation.parts() {
            match part.place {
                Place::File(_) => report.files.push(Row::of(part)),
                Place::Unit(_) => report.units.push(Row::of(part)),
                Place::Block(_) => report.instructions_clean = Row::of(part).clean,
            }
        }
        self.common.output().print(&report, |text, report| {
            if report.read_only {
                describe_parts(text, installation.parts());
            }
            text.add(Tone::of(ready || done.is_some()), report.status);
            text.line(format_args!(". The records in {} are kept.", setup.records()));
        })?;
        Ok(0)
    }
}
