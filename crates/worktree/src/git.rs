//! Runs the `git` program, with its folder, environment and settings fixed.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::{ffi::OsStrExt, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::{GitError, Result};

/// Variables that point git at one repository, as they are set inside a hook.
///
/// A program that runs in a worktree must not inherit them.
pub const LOCATING_VARIABLES: [&str; 7] = [
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// Overrides what could hide a change, alter a patch, or lose an object in a power cut.
const SETTINGS: [&str; 13] = [
    "apply.ignoreWhitespace=no",
    "apply.whitespace=nowarn",
    "color.ui=never",
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.fsync=loose-object,reference",
    "core.fsyncMethod=batch",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "submodule.recurse=false",
];

pub(crate) struct Git {
    command: Command,
    name: &'static str,
    input: Vec<u8>,
}

impl Git {
    /// `line` is a subcommand and its fixed arguments, separated by blanks.
    pub(crate) fn new(folder: impl AsRef<Path>, line: &'static str) -> Self {
        let mut command = Command::new("git");
        for variable in LOCATING_VARIABLES.into_iter().chain(["GIT_DIFF_OPTS"]) {
            command.env_remove(variable);
        }
        command
            .arg("-C")
            .arg(folder.as_ref())
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .args(line.split(' '))
            .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_LITERAL_PATHSPECS", "1")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl-C is for us to handle; it must not cut git off halfway.
            .process_group(0);
        Self { command, name: line.split(' ').next().unwrap_or(line), input: Vec::new() }
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Feeds paths to a command that takes `-z --stdin`.
    pub(crate) fn feed(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        for path in paths {
            self.input.extend(path.as_ref().as_os_str().as_bytes());
            self.input.push(0);
        }
        self.command.stdin(Stdio::piped());
        self
    }

    pub(crate) fn output_to(mut self, file: std::fs::File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Lets git share a kernel lock, which then lasts until git ends, even if we are killed.
    pub(crate) fn holding(mut self, lock: &std::fs::File) -> Result<Self> {
        self.command.stdin(lock.try_clone().map_err(GitError::Missing)?);
        Ok(self)
    }

    /// For a command that prints its answer, and exits with 1 if that is "no".
    pub(crate) fn verdict(mut self) -> Result<(bool, Vec<u8>)> {
        let output = self.finish()?;
        if output.status.code() == Some(1) && !output.stdout.is_empty() {
            return Ok((false, output.stdout));
        }
        Ok((true, self.require_success(output)?))
    }

    fn finish(&mut self) -> Result<Output> {
        tracing::debug!("git {}", self.name);
        let mut child = self.command.spawn().map_err(GitError::Missing)?;
        let (pipe, input) = (child.stdin.take(), &self.input);
        std::thread::scope(|threads| {
            // If git stops reading, its exit status tells why.
            pipe.map(|mut pipe| threads.spawn(move || pipe.write_all(input)));
            child.wait_with_output().map_err(GitError::Missing)
        })
    }

    fn require_success(&self, output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr);
        let message = loopgate_core::text::excerpt(message.trim(), 2000).into_owned();
        Err(GitError::Failed { command: self.name.to_owned(), message })
    }

    pub(crate) fn run(mut self) -> Result<Vec<u8>> {
        let output = self.finish()?;
        self.require_success(output)
    }

    /// Runs a `worktree add`. Git keeps the folder only if what failed was the hook, which it does not name.
    pub(crate) fn check_out(self, folder: &camino::Utf8Path) -> Result<()> {
        let is_there = || folder.join(".git").exists();
        let was_there = is_there();
        self.run().map(drop).map_err(|error| match error {
            GitError::Failed { message, .. } if !was_there && is_there() => {
                GitError::CheckoutHook(message)
            }
            other => other,
        })
    }

    pub(crate) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).into_owned())
    }

    pub(crate) fn line(self) -> Result<String> {
        Ok(self.text()?.trim_end_matches('\n').to_owned())
    }

    /// For a question to which exit code 1 is the answer "none".
    pub(crate) fn line_if_any(mut self) -> Result<Option<String>> {
        let output = self.finish()?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&self.require_success(output)?).trim_end().to_owned()))
    }
}

/// The records in the output of a command that was given `-z`.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
