use camino::Utf8Path;
use loopgate_cli::Tone;
use loopgate_core::Name;
use loopgate_install::checkup::{self, Check};
use loopgate_install::{Host, Setup, locate, smoke};
use serde::Serialize;

use crate::context::{self, Result, Target};

#[derive(clap::Args)]
pub(crate) struct SmokeArgs {
    #[command(flatten)]
    target: Target,
    /// The loop-engineering program [default: the one beside this]
    #[arg(long, value_name = "PROGRAM")]
    loop_bin: Option<String>,
    /// Leave the throw-away queue in place
    #[arg(long)]
    keep_artifacts: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a, Findings> {
    version: u32,
    platform: Host,
    status: &'static str,
    external_write: bool,
    root: &'a Utf8Path,
    queue: &'a Name,
    worker_agent: Option<&'a Name>,
    #[serde(flatten)]
    findings: Findings,
    failed: Vec<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Diagnosis<'a> {
    read_only: bool,
    checks: &'a [Check],
}

pub(crate) fn doctor(target: &Target, host: Host) -> Result<u8> {
    let (setup, _) = target.setup(host)?;
    let checks = checkup::run(&setup);
    print(target, &setup, &checks, Diagnosis { read_only: true, checks: &checks }, None)
}

impl SmokeArgs {
    pub(crate) fn run(self, host: Host) -> Result<u8> {
        let (setup, _) = self.target.setup(host)?;
        let mut programs = context::programs()?;
        programs.cli = self.loop_bin.as_deref().map_or(Ok(programs.cli), locate)?;
        let smoke =
            smoke::run(&setup, &programs, self.keep_artifacts, &context::stop_on_signals()?)?;
        let kept = smoke.kept_artifacts.then_some(&smoke.smoke_queue);
        print(&self.target, &setup, &smoke.steps, &smoke, kept)
    }
}

fn print(
    target: &Target,
    setup: &Setup,
    checks: &[Check],
    findings: impl Serialize,
    kept: Option<&Name>,
) -> Result<u8> {
    let failed: Vec<_> = checks.iter().filter(|c| !c.ok).map(|check| check.id.as_str()).collect();
    let report = Report {
        version: 1,
        platform: setup.host,
        status: if failed.is_empty() { "ok" } else { "fail" },
        external_write: false,
        root: &setup.root,
        queue: &setup.queue,
        worker_agent: setup.worker_agent.as_ref(),
        findings,
        failed,
    };
    target.common.output().print(&report, |text, _| {
        for Check { id, ok, detail } in checks {
            let colon = if detail.is_empty() { "" } else { ": " };
            text.add(Tone::of(*ok), if *ok { "✓ " } else { "✗ " });
            text.line(format_args!("{id}{colon}{detail}"));
        }
        kept.map(|queue| text.field("kept", queue));
    })?;
    Ok(u8::from(!report.failed.is_empty()))
}
