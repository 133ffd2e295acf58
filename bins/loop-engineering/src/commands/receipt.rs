use camino::Utf8PathBuf;
use loopgate_cli::{Text, Tone};
use loopgate_proof::ReceiptReport;

use crate::failure::Result;
use crate::progress::Narrator;
use crate::{Context, stop_on_signals};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The receipt, with its patch beside it
    #[arg(long, value_name = "FILE")]
    receipt: Utf8PathBuf,
    /// Also run its set-up and checks again, in a fresh worktree
    #[arg(long)]
    rerun: bool,
}

impl Verify {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let stop = stop_on_signals()?;
        let report = Narrator::during(|observer| {
            context.workspace.verify_receipt(&self.receipt, self.rerun, &stop, observer)
        })?;
        context.output.print(&report, describe)?;
        Ok(if report.valid { 0 } else { 2 })
    }
}

fn describe(text: &mut Text, report: &ReceiptReport) {
    match &report.problem {
        Some(problem) => text.add(Tone::Bad, "invalid").line(format_args!(": {problem}")),
        None => text
            .add(Tone::Good, "valid")
            .line(": the patch still makes the tree on which the checks passed."),
    };
    for check in &report.checks {
        let before = match check.exit_code_before {
            None => "not run",
            Some(_) if check.failed_before => "failed",
            Some(_) => "passed",
        };
        let after = if check.passed { "passed" } else { "failed" };
        let when = if report.rerun { "just now" } else { "after it" };
        text.line(format_args!("  {}: {before} before the work, {after} {when}", check.command));
    }
    report.proves.filter(|_| report.valid).map(|claim| text.line(claim.meaning()));
}
