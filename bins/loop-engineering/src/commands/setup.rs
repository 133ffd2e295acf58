//! Puts the skill into an agent host.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopgate_agent::Host;
use loopgate_cli::Failure;
use loopgate_setup::{Kit, Site, hosts};

use crate::Context;
use crate::failure::Result;

const SKILL: Kit = Kit {
    name: "loop-engineering",
    files: &[("SKILL.md", include_str!("../../skill/SKILL.md"))],
    hooks: &[],
};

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

impl Setup {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let site = if self.user {
            Site::of_this_user(self.host, etcetera::home_dir().ok())
        } else {
            Site::project(self.host, context.workspace.root())
        };
        let site = site.map_err(Failure::new)?;
        let report = if self.undo { site.undo_skill(&SKILL) } else { site.install_skill(&SKILL) };
        let report = report.map_err(Failure::new)?;
        for warning in report.warnings() {
            tracing::warn!("{warning}");
        }
        context.output.print(&report, |text, report| {
            text.line(report);
        })?;
        Ok(0)
    }
}
