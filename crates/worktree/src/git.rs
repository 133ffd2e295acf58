//! Runs the `git` program, with its folder, environment and settings fixed.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::{ffi::OsStrExt, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use loopgate_process::apart_from_runs;

use crate::wait::{Patience, buffer, drain};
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
const SETTINGS: [&str; 14] = [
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
    "status.showUntrackedFiles=normal",
    "submodule.recurse=false",
];

pub(crate) struct Git {
    /// Up to the subcommand.
    command: Command,
    name: &'static str,
    args: Vec<OsString>,
    input: Option<Vec<u8>>,
    output: Option<File>,
    patience: Patience,
}

impl Git {
    /// `line` is a subcommand and its fixed arguments, separated by blanks.
    pub(crate) fn new(folder: impl AsRef<Path>, line: &'static str) -> Self {
        let mut command = Command::new("git");
        for (name, value) in loopgate_process::withheld() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        for variable in LOCATING_VARIABLES.into_iter().chain(["GIT_DIFF_OPTS"]) {
            command.env_remove(variable);
        }
        command
            .arg("-C")
            .arg(folder.as_ref())
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_LITERAL_PATHSPECS", "1")])
            .stdin(Stdio::null())
            // Ctrl-C is for us to handle; it must not cut git off halfway.
            .process_group(0);
        let mut words = line.split(' ');
        let name = words.next().unwrap_or(line);
        // `submodule.<name>.ignore` reaches even plumbing, and only this option outranks it.
        let unhide = name.starts_with("diff").then_some("--ignore-submodules=none");
        let args = unhide.into_iter().chain(words).map(OsString::from).collect();
        Self { command, name, args, input: None, output: None, patience: Patience::default() }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Overrides a setting, given as `key=value`.
    pub(crate) fn setting(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    /// Empties a setting whose key may hold a `=`.
    pub(crate) fn without_setting(mut self, key: &str) -> Self {
        self.command.arg(format!("--config-env={key}=LOOPGATE_EMPTY"));
        self.env("LOOPGATE_EMPTY", "")
    }

    /// Lets paths be patterns, as the user's hooks expect.
    pub(crate) fn with_patterns(self) -> Self {
        self.env("GIT_LITERAL_PATHSPECS", "0")
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Feeds paths to a command that takes `-z --stdin`.
    pub(crate) fn feed(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let input = self.input.get_or_insert_default();
        for path in paths {
            input.extend(path.as_ref().as_os_str().as_bytes());
            input.push(0);
        }
        self
    }

    pub(crate) fn output_to(self, file: File) -> Self {
        Self { output: Some(file), ..self }
    }

    /// Lets git share a kernel lock, which then lasts until git ends, even if we are killed.
    pub(crate) fn holding(mut self, lock: &File) -> Result<Self> {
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
        let mut run = || {
            let (stdout, stderr) = (buffer(&[])?, buffer(&[])?);
            if let Some(input) = &self.input {
                self.command.stdin(buffer(input)?);
            }
            self.command.stdout(self.output.as_ref().unwrap_or(&stdout).try_clone()?);
            self.command.stderr(stderr.try_clone()?).arg(self.name).args(&self.args);
            let ending = self.patience.wait(apart_from_runs(|| self.command.spawn())?)?;
            Ok((ending, drain(&stdout)?, drain(&stderr)?))
        };
        let (ending, stdout, stderr) = run().map_err(GitError::Missing)?;
        let status = ending.map_err(|why| GitError::Cut { command: self.name, why })?;
        Ok(Output { status, stdout, stderr })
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
    ///
    /// The worktree is whole even if the user's checkout is sparse, since checks run in it.
    pub(crate) fn check_out(mut self, folder: &camino::Utf8Path) -> Result<()> {
        self.patience.ends_leftovers = true;
        // With 0 workers, git writes the files of a large tree on every core.
        let add =
            self.setting("core.sparseCheckout=false").setting("checkout.workers=0").with_patterns();
        let is_there = || folder.join(".git").exists();
        let was_there = is_there();
        add.run().map(drop).map_err(|error| match error {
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
