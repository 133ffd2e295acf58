use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_cli::{Text, Tone};
use loopgate_core::Name;
use loopgate_install::{Goal, Host, Installation, Language, Part, Selection, Standing, locate};
use serde::Serialize;

use crate::context::{self, Result, Target};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
    /// The language of prompts and notices; auto keeps the installed one, or follows the locale
    #[arg(long, default_value = "auto", value_parser = ["auto", "en", "zh"])]
    language: String,
    /// The program that enables the timer [default: systemctl]
    #[arg(long, value_name = "PROGRAM")]
    systemctl_bin: Option<String>,
    /// Write the files and enable the timer, instead of showing the plan
    #[arg(long)]
    confirm_install: bool,
    /// Also replace files that were edited
    #[arg(long)]
    force: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    version: u32,
    platform: Host,
    language: Language,
    status: &'static str,
    read_only: bool,
    root: &'a Utf8Path,
    queue: &'a Name,
    worker_agent: Option<&'a Name>,
    worker_selection: Option<Selection>,
    available_agents: Option<Vec<String>>,
    /// `openclawBin` and `openclawVersion`, or the like.
    #[serde(flatten)]
    host: BTreeMap<String, &'a str>,
    systemctl_bin: &'a Utf8Path,
    scheduler: Scheduler,
    parts: Vec<Row<'a>>,
    conflicts: Vec<Utf8PathBuf>,
}

#[derive(Serialize)]
struct Scheduler {
    unit: String,
    timer: String,
}

/// A part, as it was found.
#[derive(Serialize)]
pub(crate) struct Row<'a> {
    path: &'a Utf8Path,
    standing: Standing,
    present: bool,
    pub(crate) clean: bool,
}

impl<'a> Row<'a> {
    pub(crate) fn of(part: &'a Part) -> Self {
        let standing = part.standing();
        let clean = matches!(standing, Standing::Current | Standing::Outdated);
        Self { path: part.place.path(), standing, present: standing != Standing::Missing, clean }
    }
}

/// Lists what a plan found.
pub(crate) fn describe_parts(text: &mut Text, parts: &[Part]) {
    for part in parts {
        let standing = part.standing();
        let tone = if standing == Standing::Edited { Tone::Warning } else { Tone::Quiet };
        text.add(tone, format_args!("{standing:<10}")).line(part.place.path());
    }
}

impl Args {
    pub(crate) fn run(self, host: Host) -> Result<u8> {
        let (mut setup, manifest) = self.target.setup(host)?;
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(context::variable);
        setup.language = (self.language.parse().ok())
            .or(manifest.as_ref().map(|manifest| manifest.language))
            .unwrap_or_else(|| Language::of_locale(&locale.unwrap_or_default()));
        setup.host_bin = locate(setup.host_bin.as_str())?;
        let host_version = setup.host_version()?;
        let worker = setup.find_worker()?;
        setup.worker_agent = worker.as_ref().map(|worker| worker.agent.clone());

        let programs = context::programs()?;
        let systemd = context::systemd(self.systemctl_bin.as_deref(), manifest.as_ref())?;
        let installation = Installation::survey(&setup, &programs, &systemd, Goal::Installed)?;
        if self.confirm_install {
            installation.apply(self.force)?;
        }
        let report = Report {
            version: 1,
            platform: host,
            language: setup.language,
            status: if self.confirm_install { "installed" } else { "plan_only" },
            read_only: !self.confirm_install,
            root: &setup.root,
            queue: &setup.queue,
            worker_agent: setup.worker_agent.as_ref(),
            worker_selection: worker.as_ref().map(|worker| worker.selection),
            available_agents: worker.map(|worker| worker.available),
            host: BTreeMap::from([
                (format!("{host}Bin"), setup.host_bin.as_str()),
                (format!("{host}Version"), &host_version),
            ]),
            systemctl_bin: &systemd.program,
            scheduler: Scheduler { unit: setup.service(), timer: setup.timer() },
            parts: installation.parts().iter().map(Row::of).collect(),
            conflicts: installation.edited(),
        };
        self.target.common.output().print(&report, |text, report| {
            text.field("host", format_args!("{} at {}", host.title(), setup.host_bin));
            report.worker_agent.map(|agent| text.field("worker", agent));
            text.field("workspace", report.root).field("queue", report.queue);
            text.field("timer", &report.scheduler.timer).line("");
            if report.read_only {
                describe_parts(text, installation.parts());
                text.line("\nNothing was written. Add --confirm-install to go ahead.");
            } else {
                text.add(Tone::Good, "Installed. ");
                text.line(format_args!("Try it with loop-engineering-{host}-smoke."));
            }
        })?;
        Ok(0)
    }
}
