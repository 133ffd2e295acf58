//! The one door to other programs.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Millis, json, text};
use loopgate_process::{Command, Environment, Finished, Stop};
use serde::de::DeserializeOwned;

use crate::{InstallError, Result};

/// For a question to a host or to systemd. A cold start of OpenClaw can take many seconds.
const PATIENCE: Millis = Millis::minutes(2);
const MAX_DETAIL_BYTES: usize = 1000;
/// How the runner, too, records a death by signal.
const KILLED: u8 = 128;

/// Our own programs.
#[derive(Clone, Debug)]
pub struct Programs {
    /// `loop-engineering`.
    pub cli: Utf8PathBuf,
    /// The one that the installed scripts call.
    pub bridge: Utf8PathBuf,
}

/// The absolute path of a program, since a timer has another `PATH` and folder than a shell.
pub fn locate(program: &str) -> Result<Utf8PathBuf> {
    let found = which::which(program).ok().and_then(|path| std::path::absolute(path).ok());
    found
        .and_then(|path| path.try_into().ok())
        .ok_or_else(|| InstallError::NoProgram(program.into()))
}

/// Where a program's standard output goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Voice {
    /// To ours: it is the result.
    Result,
    /// To standard error, so that the result stays one document.
    Aside,
}

/// A program that is about to be started.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    program: Utf8PathBuf,
    folder: Utf8PathBuf,
    args: Vec<String>,
    variables: Vec<(&'static str, String)>,
    input: String,
    limit: Millis,
    stop: Stop,
}

impl Call {
    pub(crate) fn new(program: &Utf8Path, folder: &Utf8Path) -> Self {
        Self {
            program: program.into(),
            folder: folder.into(),
            args: Vec::new(),
            variables: Vec::new(),
            input: String::new(),
            limit: PATIENCE,
            stop: Stop::default(),
        }
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub(crate) fn variable(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(crate) fn input(self, input: &str) -> Self {
        Self { input: input.to_owned(), ..self }
    }

    /// For a program that keeps time limits of its own.
    pub(crate) fn until(self, stop: &Stop) -> Self {
        Self { limit: Millis(u64::MAX), stop: stop.clone(), ..self }
    }

    /// Runs it, and keeps what it prints.
    pub(crate) fn capture(&self) -> Result<Finished> {
        let mut environment = Environment::default();
        self.variables.iter().for_each(|(name, value)| environment.set(name, value));
        let command = Command::new(&self.program, &self.folder).args(&self.args);
        let command = command.environment(&environment).input(self.input.as_str());
        command
            .timeout(self.limit)
            .run(&self.stop, &mut ())
            .map_err(|error| self.failed(error.cause))
    }

    /// What it prints, if it succeeds.
    pub(crate) fn text(&self) -> Result<String> {
        let finished = self.capture()?;
        if finished.succeeded() {
            return Ok(finished.stdout.text());
        }
        let said = finished.stderr.text() + &finished.stdout.text();
        let said = text::excerpt(said.trim(), MAX_DETAIL_BYTES);
        Err(self.failed(format_args!("{}. {said}", finished.ending())))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        json::parse(self.text()?.as_bytes()).map_err(|error| self.failed(error))
    }

    /// Runs it on our streams and in our process group, where a signal reaches it directly.
    pub(crate) fn attend(&self, voice: Voice) -> Result<u8> {
        let mut command = self.command();
        if let Voice::Aside = voice {
            command.stdout(io::stderr());
        }
        let mut child =
            command.stdin(Stdio::piped()).spawn().map_err(|error| self.failed(error))?;
        if let Some(mut stdin) = child.stdin.take() {
            // A child that does not read its input says why through its exit code.
            let _ = stdin.write_all(self.input.as_bytes());
        }
        let status = child.wait().map_err(|error| self.failed(error))?;
        Ok(exit_code(status.code()))
    }

    /// Turns this process into it, and so returns only if that fails.
    pub(crate) fn exec(&self) -> InstallError {
        self.failed(self.command().exec())
    }

    fn command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args).envs(self.variables.clone()).current_dir(&self.folder);
        command
    }

    /// Names only the first argument, since a later one may be a message.
    fn failed(&self, detail: impl Display) -> InstallError {
        let first = self.args.iter().find(|arg| *arg != "--user").map_or("", String::as_str);
        InstallError::Failed {
            command: format!("{} {first}", self.program),
            detail: detail.to_string(),
        }
    }
}

pub(crate) fn exit_code(code: Option<i32>) -> u8 {
    code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED)
}
