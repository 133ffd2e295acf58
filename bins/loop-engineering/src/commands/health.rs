use std::num::NonZeroUsize;

use loopgate_cli::{Text, Tone};
use loopgate_core::Name;
use loopgate_core::text::{counted, listed};
use loopgate_runner::{Diagnosis, Summary};

use crate::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Sum up the latest runs of loops and queues
    Summarize {
        /// Only this loop or queue
        #[arg(long, visible_alias = "queue", value_name = "NAME")]
        id: Option<Name>,
        /// How many runs of each to look at
        #[arg(long, value_name = "N", default_value = "20")]
        limit: NonZeroUsize,
    },
    /// Check every config, state and task file
    Doctor,
}

impl Command {
    pub(super) fn run(self, Context { workspace, output }: &Context) -> Result<u8> {
        match self {
            Self::Summarize { id, limit } => {
                output.print(&workspace.summarize(id, limit.get())?, |text, summaries| {
                    describe_summaries(text, summaries)
                })?;
                Ok(0)
            }
            Self::Doctor => {
                let diagnosis = workspace.doctor()?;
                output.print(&diagnosis, describe_diagnosis)?;
                Ok(u8::from(!diagnosis.ok))
            }
        }
    }
}

pub(super) fn describe_summaries(text: &mut Text, summaries: &[Summary]) {
    if summaries.is_empty() {
        text.line("Nothing has been run here yet.");
    }
    for summary in summaries {
        text.line(format_args!("{}: {}", summary.id, counted(summary.inspected_runs, "run")));
        let unreadable = (summary.unreadable_runs > 0)
            .then(|| format!("{} unreadable", summary.unreadable_runs));
        let counts = summary
            .counts
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .chain(unreadable);
        if summary.inspected_runs > 0 {
            text.field("  ended", listed(counts));
        }
        summary.success_rate.map(|rate| text.field("  success", format_args!("{rate}%")));
        summary.average_duration_ms.map(|mean| text.field("  mean", mean));
        summary.latest_status.as_ref().map(|status| text.field("  latest", status));
        for (file, reason) in summary.failures() {
            text.add(Tone::Bad, "  ✗ ")
                .line(reason)
                .add(Tone::Quiet, format_args!("    {file}"))
                .line("");
        }
    }
}

fn describe_diagnosis(text: &mut Text, diagnosis: &Diagnosis) {
    for check in &diagnosis.checks {
        let (tone, word) = match (check.ok, check.is_failure()) {
            (true, _) => (Tone::Good, "ok   "),
            (false, false) => (Tone::Warning, "warn "),
            (false, true) => (Tone::Bad, "fail "),
        };
        text.add(tone, word).line(format_args!("{}: {}", check.id, check.detail));
    }
    text.line(format_args!(
        "{}, {}",
        counted(diagnosis.fail_count, "failure"),
        counted(diagnosis.warn_count, "warning")
    ));
}
