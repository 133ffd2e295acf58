//! Plays the steps of one case, inside the folder and environment that were staged for it.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail};
use loopgate_core::Millis;
use tempfile::NamedTempFile;

use super::case::{Case, Step};
use super::expect::Bindings;
use crate::child::Output;
use crate::{files, tally::Reported};

const STEP_LIMIT: Millis = Millis::seconds(30);

/// Stops at the first step that fails, and describes it on standard error.
pub(crate) fn play(file: &Path) -> Result<()> {
    let case: Case = files::read(file)?.parse()?;
    for (path, text) in &case.files {
        files::write(path.as_ref(), text)?;
    }
    let mut bindings = Bindings(env::vars().collect());
    if let Some(first) = case.each.first() {
        bindings.0.entry("EACH".to_owned()).or_insert_with(|| first.clone());
    }
    for (number, step) in (1..).zip(&case.steps) {
        if let Err(error) = play_step(step, &mut bindings) {
            eprintln!("{}", case.about);
            if let Some(fault) = &case.original_fails {
                eprintln!("The original fails this case: {fault}");
            }
            eprintln!("step {number}:\n  {}\n{error:#}", step.run.trim().replace('\n', "\n  "));
            bail!(Reported);
        }
    }
    Ok(())
}

fn play_step(step: &Step, bindings: &mut Bindings) -> Result<()> {
    // Files, because a process that is left in the background would hold a pipe open.
    let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
    let mut bash = Command::new("bash")
        .args(["-e", "-o", "pipefail", "-c", &step.run])
        .envs(&bindings.0)
        .stdin(Stdio::null())
        .stdout(stdout.reopen()?)
        .stderr(stderr.reopen()?)
        .spawn()
        .context("cannot run bash")?;
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(bash.wait()));
    let status = ended.recv_timeout(STEP_LIMIT.into()).ok().transpose()?;

    let text = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let exit_code = status.and_then(|status| status.code().or(status.signal().map(|n| 128 + n)));
    let output =
        Output { exit_code: exit_code.unwrap_or(-1), stdout: text(stdout)?, stderr: text(stderr)? };
    let faults = match exit_code {
        Some(_) => step.faults(&output, bindings),
        None => vec![format!("still running after {STEP_LIMIT}")],
    };
    if faults.is_empty() { Ok(()) } else { bail!("{}\n{}", faults.join("\n"), output.transcript()) }
}
