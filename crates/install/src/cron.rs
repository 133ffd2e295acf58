//! Runs a loop spec for cron: quietly, into a log, with an alert if it goes wrong.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Name, text};
use loopgate_process::Stop;
use loopgate_store::local;
use serde::Deserialize;

use crate::program::{Call, exit_code};
use crate::{InstallError, Programs, Result, log};

const MAX_LOGGED_LINES: usize = 80;
const MAX_ALERT_BYTES: usize = 2000;

/// One run of a spec.
#[derive(Clone, Debug)]
pub struct Job {
    /// The workspace.
    pub root: Utf8PathBuf,
    /// The spec, from there.
    pub spec: Utf8PathBuf,
    /// The folder for logs, from there.
    pub logs: Utf8PathBuf,
    /// The program that is given the alert as its one argument.
    pub alert: Option<Utf8PathBuf>,
}

/// How a job ended.
#[derive(Debug)]
pub struct Outcome {
    /// The exit code of `loop-engineering run`.
    pub exit_code: u8,
    /// An alert that no program took.
    pub undelivered: Option<String>,
    /// What went wrong with the log or the alert. Neither hides the run's own outcome.
    pub troubles: Vec<InstallError>,
}

impl Job {
    /// Runs it.
    pub fn run(&self, programs: &Programs, stop: &Stop) -> Result<Outcome> {
        let call = |program: &Utf8Path| Call::new(program, &self.root);
        let run = call(&programs.cli).args(["run", "--config", self.spec.as_str()]);
        let finished = run.until(stop).capture()?;
        let exit_code = exit_code(Some(finished.exit_code));
        let output = finished.stdout.text() + &finished.stderr.text();

        let id = self.loop_id();
        let lines: Vec<_> = output.lines().take(MAX_LOGGED_LINES).collect();
        let file = self.root.join(&self.logs).join(format!("loop-cron-{id}.log"));
        let logged = log::append(&file, &format!("{id} exit={exit_code}\n{}", lines.join("\n")));
        let mut outcome =
            Outcome { exit_code, undelivered: None, troubles: Vec::from_iter(logged.err()) };
        if exit_code != 0 {
            let said = text::excerpt(output.trim(), MAX_ALERT_BYTES).replace('\0', " ");
            let alert = format!("The loop {id} needs attention (exit={exit_code}).\n{said}");
            match self.alert.as_ref().map(|program| call(program).args([&alert]).text()) {
                Some(Ok(_)) => {}
                unsent => {
                    outcome.troubles.extend(unsent.and_then(Result::err));
                    outcome.undelivered = Some(alert);
                }
            }
        }
        Ok(outcome)
    }

    /// A spec that cannot be read is named after its file, so that it still raises an alert.
    fn loop_id(&self) -> String {
        #[derive(Deserialize)]
        struct Spec {
            id: Name,
        }
        match local::read_json(&self.root.join(&self.spec)) {
            Ok(Spec { id }) => id.to_string(),
            Err(_) => self.spec.file_stem().unwrap_or("unknown").to_owned(),
        }
    }
}
