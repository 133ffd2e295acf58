use loopgate_check::{LoopOutcome, LoopRun, RepairPlan};
use loopgate_cli::{Text, Tone};
use loopgate_core::text::counted;
use loopgate_core::{Name, RelPath};
use loopgate_runner::Initialized;
use serde::Serialize;

use crate::failure::Result;
use crate::{Context, stop_on_signals};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Write a starter loop spec
    Init {
        /// Replace it if it exists
        #[arg(long)]
        force: bool,
    },
    /// Run a loop spec's checks once
    Run {
        /// The spec
        #[arg(long, value_name = "FILE")]
        config: String,
    },
    /// Check that loop specs are valid
    Verify(WhichSpecs),
    /// Show where loops stand
    Status(WhichSpecs),
    /// List what failed in a loop's latest run
    RepairPlan {
        /// The loop
        #[arg(long, value_name = "NAME")]
        id: Name,
        /// Also write the plan to this file
        #[arg(long, value_name = "FILE")]
        output: Option<RelPath>,
        /// Replace that file if it exists
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct WhichSpecs {
    /// One spec [default: all in configs/loops]
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
}

impl WhichSpecs {
    fn each<T>(
        self,
        context: &Context,
        look: impl Fn(&str) -> std::result::Result<T, loopgate_check::LoopError>,
    ) -> Result<Vec<T>> {
        context.workspace.specs(self.config)?.iter().map(|spec| Ok(look(spec)?)).collect()
    }
}

#[derive(Serialize)]
struct SavedPlan {
    #[serde(flatten)]
    plan: RepairPlan,
    output: Option<RelPath>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let Context { workspace, output } = context;
        let loops = workspace.loops();
        match self {
            Self::Init { force } => output.print(&workspace.init(force)?, describe_starter)?,
            Self::Run { config } => {
                let run = workspace.run_loop(&config, &stop_on_signals()?)?;
                output.print(&run, describe_run)?;
                return Ok(if run.breaker.escalated { 2 } else { 0 });
            }
            Self::Verify(specs) => {
                output.print(&specs.each(context, |spec| loops.verify(spec))?, |text, specs| {
                    for spec in specs {
                        text.add(Tone::Good, "ok ").line(format_args!(
                            "{}: {}, {}",
                            spec.config,
                            spec.loop_id,
                            counted(spec.checks, "check")
                        ));
                    }
                })?
            }
            Self::Status(specs) => {
                output.print(&specs.each(context, |spec| loops.status(spec))?, |text, loops| {
                    for status in loops {
                        let latest = status.last_outcome.map_or("never run", LoopOutcome::as_str);
                        let paused = if status.paused { ", paused" } else { "" };
                        let (runs, failures) = (
                            counted(status.runs as usize, "run"),
                            counted(status.consecutive_failures as usize, "failure"),
                        );
                        text.line(format_args!(
                            "{}: {latest}, {runs}, {failures} in a row{paused}",
                            status.loop_id
                        ));
                    }
                })?
            }
            Self::RepairPlan { id, output: file, force } => {
                let plan = loops.repair_plan(&id)?;
                file.iter().try_for_each(|file| workspace.write_output(file, &plan, force))?;
                output.print(&SavedPlan { plan, output: file }, describe_plan)?;
            }
        }
        Ok(0)
    }
}

pub(super) fn describe_starter(text: &mut Text, starter: &Initialized) {
    match starter.written {
        true => {
            text.line(format_args!("Wrote {}. Edit it to suit this workspace.", starter.config))
        }
        false => text.line(format_args!("Kept {}. Add --force to replace it.", starter.config)),
    };
}

fn describe_run(text: &mut Text, run: &LoopRun) {
    for check in &run.checks {
        text.add(Tone::of(check.ok), if check.ok { "✓ " } else { "✗ " }).line(format_args!(
            "{}: {}",
            check.id,
            check.summary()
        ));
    }
    run.runtime_error.as_ref().map(|error| text.add(Tone::Bad, "✗ ").line(error));
    let verdict = if run.breaker.escalated { "escalated" } else { run.outcome.as_str() };
    text.add(Tone::Plain, format_args!("{}: ", run.loop_id))
        .add(Tone::of(run.outcome == LoopOutcome::Success), verdict);
    text.line(format_args!(". {}", run.breaker.reason)).field("run", &run.run_path);
}

fn describe_plan(text: &mut Text, SavedPlan { plan, output }: &SavedPlan) {
    text.line(format_args!(
        "{}: {} in {}",
        plan.loop_id,
        counted(plan.findings().count(), "finding"),
        plan.source_run
    ));
    for (check, found, next) in plan.findings() {
        text.add(Tone::Bad, "✗ ")
            .line(format_args!("{check}: {found}"))
            .line(format_args!("  {next}"));
    }
    output.as_ref().map(|file| text.field("saved", file));
}
