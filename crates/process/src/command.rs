use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::{collections::BTreeMap, io};

use loopgate_core::Millis;

use crate::{Capture, Confinement, Family, Stop};

/// A program could not be started or waited for.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {} in {}: {cause}", .program.display(), .folder.display())]
pub struct ProcessError {
    /// The program.
    pub program: OsString,
    /// Where it was to run.
    pub folder: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

/// Changes to the environment that a child inherits.
#[derive(Clone, Debug, Default)]
pub struct Environment(pub(crate) BTreeMap<OsString, Option<OsString>>);

impl Environment {
    /// Sets a variable.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), Some(value.into()));
    }

    /// Keeps a variable from the child.
    pub fn unset(&mut self, name: impl Into<OsString>) {
        self.0.insert(name.into(), None);
    }

    /// The value that a child would see.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.0.get(std::ffi::OsStr::new(name)).cloned().unwrap_or_else(|| std::env::var_os(name))
    }
}

/// One of a child's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// Follows a child while it runs. `()` is the watcher that does nothing.
pub trait Watcher {
    /// Receives output as it arrives.
    fn output(&mut self, _stream: Stream, _bytes: &[u8]) {}

    /// Called many times a second, with the time since the start. `Break` ends the child.
    fn tick(&mut self, _elapsed: Millis) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl Watcher for () {}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The child ended by itself.
    Exited,
    /// Its time ran out.
    TimedOut,
    /// A [`Stop`] was requested.
    Stopped,
    /// Its [`Watcher`] ended it.
    Dismissed,
}

/// A run that is over, with every process gone.
#[derive(Clone, Debug)]
pub struct Finished {
    /// Why it ended.
    pub end: End,
    /// The child's exit code, or 128 if a signal killed it.
    pub exit_code: i32,
    /// Its standard output.
    pub stdout: Capture,
    /// Its standard error.
    pub stderr: Capture,
    /// How long it took.
    pub elapsed: Millis,
}

impl Finished {
    /// Whether it ended by itself with code 0. A child that exits 0 on being cut off did not.
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited && self.exit_code == 0
    }

    /// Whether a shell reported that it could not find the command, or not execute it.
    pub fn could_not_start(&self) -> bool {
        self.end == End::Exited && matches!(self.exit_code, 126 | 127)
    }

    /// A few words on how it ended.
    pub fn ending(&self) -> String {
        match self.end {
            End::Exited => format!("exit {}", self.exit_code),
            End::TimedOut => "timed out".to_owned(),
            End::Stopped | End::Dismissed => "stopped".to_owned(),
        }
    }
}

/// A program to run in a process group of its own.
#[derive(Clone, Debug)]
pub struct Command {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) folder: PathBuf,
    pub(crate) environment: Environment,
    pub(crate) inherits: bool,
    pub(crate) input: Option<Vec<u8>>,
    pub(crate) timeout: Option<Millis>,
    pub(crate) family: Option<Family>,
    pub(crate) confinement: Option<Confinement>,
    pub(crate) interrupts_first: bool,
    pub(crate) outlives_us: bool,
    pub(crate) secrets: Vec<String>,
}

impl Command {
    /// Runs `program` in `folder`, with no input and no time limit.
    pub fn new(program: impl Into<OsString>, folder: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            folder: folder.into(),
            environment: Environment::default(),
            inherits: true,
            input: None,
            timeout: None,
            family: None,
            confinement: None,
            interrupts_first: false,
            outlives_us: false,
            secrets: Vec::new(),
        }
    }

    /// Runs a command line with `/bin/sh`, which reads no profile.
    pub fn shell(line: &str, folder: impl Into<PathBuf>) -> Self {
        Self::new("/bin/sh", folder).args(["-c", "--", line])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Applies changes to the environment, after any earlier ones.
    pub fn environment(mut self, changes: &Environment) -> Self {
        self.environment.0.extend(changes.0.clone());
        self
    }

    /// Starts from an empty environment instead of ours.
    pub fn inherit_nothing(self) -> Self {
        Self { inherits: false, ..self }
    }

    /// Feeds these bytes to standard input.
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    /// Ends the run after this long.
    pub fn timeout(self, limit: Millis) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Lets a later process find and end this run, should we be killed during it.
    pub fn family(self, family: Option<&Family>) -> Self {
        Self { family: family.cloned(), ..self }
    }

    /// Lets it write only where `confinement` allows.
    pub fn confine(self, confinement: Confinement) -> Self {
        Self { confinement: Some(confinement), ..self }
    }

    /// When it has to be ended, sends the child SIGINT and gives it a moment, before anything else.
    pub fn interrupt_first(self) -> Self {
        Self { interrupts_first: true, ..self }
    }

    /// Lets it run on if we are killed outright, for an effect that is worse half done.
    pub fn outlive_us(self) -> Self {
        Self { outlives_us: true, ..self }
    }

    /// Blanks these texts out of its output, before anyone sees or keeps that.
    pub fn conceal(self, secrets: &[String]) -> Self {
        Self { secrets: secrets.to_vec(), ..self }
    }

    /// Runs it to its end, and then ends whatever it left running.
    pub fn run(&self, stop: &Stop, watcher: &mut dyn Watcher) -> Result<Finished, ProcessError> {
        crate::supervise::run(self, stop, watcher).map_err(|cause| ProcessError {
            program: self.program.clone(),
            folder: self.folder.clone(),
            cause,
        })
    }
}
