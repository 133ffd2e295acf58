use camino::Utf8PathBuf;
use loopgate_cli::{Progress, Text, Tone};
use loopgate_install::cron::Job;

use crate::context::{self, Result, variable};

#[derive(clap::Args)]
#[command(after_help = "Environment:
  LOOP_WORKDIR        The workspace [default: the current folder]
  LOOP_LOG_DIR        The folder for logs [default: logs, in the workspace]
  LOOP_ALERT_COMMAND  A program that is given the alert [default: standard error gets it]")]
pub(crate) struct Args {
    /// The loop spec, from the workspace
    spec: Utf8PathBuf,
}

impl Args {
    pub(crate) fn run(self) -> Result<u8> {
        let job = Job {
            root: context::open(variable("LOOP_WORKDIR").as_deref().unwrap_or(".").into())?,
            spec: self.spec,
            logs: variable("LOOP_LOG_DIR").as_deref().unwrap_or("logs").into(),
            alert: variable("LOOP_ALERT_COMMAND").map(Into::into),
        };
        let outcome = job.run(&context::programs()?, &context::stop_on_signals()?)?;
        let mut text = Text::default();
        for trouble in &outcome.troubles {
            text.add(Tone::Warning, "warning: ").line(trouble);
        }
        outcome.undelivered.map(|alert| text.line(alert));
        Progress::default().print(&text);
        Ok(outcome.exit_code)
    }
}
