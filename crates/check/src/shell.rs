use camino::Utf8PathBuf;
use loopgate_core::{Millis, text};
use loopgate_process::{
    Capture, Command, End, Environment, Family, Finished, ProcessError, Stop, Stream, Watcher,
};
use serde::{Deserialize, Serialize};

/// How much of each stream a run record keeps.
const RECORDED_CHARS: usize = 4000;

/// Where, and under which limits, command lines are run.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    /// The working folder.
    pub folder: Utf8PathBuf,
    /// Changes to our own environment.
    pub environment: Environment,
    /// The time limit for each command.
    pub timeout: Millis,
    /// The lease that the commands work under.
    pub family: Option<Family>,
    /// Texts to keep out of the commands' output.
    pub secrets: Vec<String>,
    /// Ends the running command.
    pub stop: Stop,
}

impl Shell {
    /// Puts `command` under this shell's environment and limits.
    pub fn prepare(&self, command: Command) -> Command {
        command
            .environment(&self.environment)
            .timeout(self.timeout)
            .family(self.family.as_ref())
            .conceal(&self.secrets)
    }

    /// Runs one command line.
    pub fn run(&self, line: &str) -> Result<Ran, ProcessError> {
        let mut both = Interleaved::default();
        let finished =
            self.prepare(Command::shell(line, &self.folder)).run(&self.stop, &mut both)?;
        Ok(Ran { command: line.to_owned(), finished, output: both.0.text() })
    }
}

#[derive(Default)]
struct Interleaved(Capture);

impl Watcher for Interleaved {
    fn output(&mut self, _stream: Stream, bytes: &[u8]) {
        self.0.push(bytes);
    }
}

/// A command line that has been run.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The command line.
    pub command: String,
    /// How it went.
    pub finished: Finished,
    /// The start and end of both streams, in the order of their arrival.
    pub output: String,
}

impl Ran {
    /// Whether it ended by itself with code 0.
    pub fn passed(&self) -> bool {
        self.finished.succeeded()
    }
}

/// How a command ended, as run records keep it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommandResult {
    /// Its exit code, or 128 if a signal killed it.
    pub exit_code: i32,
    /// Whether its time ran out.
    pub timed_out: bool,
    /// Whether it was told to stop.
    pub canceled: bool,
    /// Whether we ended it.
    pub killed_process_group: bool,
    /// The end of its standard output.
    pub stdout: String,
    /// The end of its standard error.
    pub stderr: String,
}

impl CommandResult {
    /// Whether it ended by itself with code 0.
    pub fn succeeded(&self) -> bool {
        self.exit_code == 0 && !self.killed_process_group && !self.timed_out
    }
}

impl From<&Finished> for CommandResult {
    fn from(finished: &Finished) -> Self {
        let tail = |stream: &Capture| text::tail(&stream.text(), RECORDED_CHARS).to_owned();
        Self {
            exit_code: finished.exit_code,
            timed_out: finished.end == End::TimedOut,
            canceled: finished.end == End::Stopped,
            killed_process_group: finished.end != End::Exited,
            stdout: tail(&finished.stdout),
            stderr: tail(&finished.stderr),
        }
    }
}
