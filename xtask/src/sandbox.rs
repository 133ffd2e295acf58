//! A throw-away project, with the engine's state and caches beside it and not in the user's home.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use loopgate_core::Millis;
use loopgate_process::Command;
use tempfile::TempDir;

use crate::child::{self, Output, Variables};
use crate::files;

/// Enough for a download and a cold build on a busy machine.
const LIMIT: Millis = Millis::minutes(5);

pub(crate) struct Sandbox {
    root: TempDir,
    variables: Variables,
}

impl Sandbox {
    /// An empty project, whose `PATH` starts with `../tools/bin` and then `programs`.
    pub(crate) fn new(name: &str, programs: &Path) -> Result<Self> {
        Self::with_variables(name, programs, child::inherited_variables())
    }

    /// One in which `program` is timed. No peer is charged for the user's profile or variables:
    /// `NODE_EXTRA_CA_CERTS` alone can triple the time that Node.js takes to start.
    pub(crate) fn for_bench(program: &Path) -> Result<Self> {
        let mut variables = child::inherited_variables();
        variables.retain(|name, _| name == "LANG" || name == "TMPDIR");
        let programs = program.parent().unwrap_or(program);
        let mut sandbox = Self::with_variables("bench", programs, variables)?;
        sandbox.set("HOME", sandbox.path(""));
        // A peer may keep its compiled modules, even if its own folder is read-only.
        sandbox.set("PYTHONPYCACHEPREFIX", sandbox.path("bytecode"));
        for role in ["AUTHOR", "COMMITTER"] {
            sandbox.set(&format!("GIT_{role}_NAME"), "loopgate");
            sandbox.set(&format!("GIT_{role}_EMAIL"), "loopgate@example.com");
        }
        Ok(sandbox)
    }

    /// Like [`Self::new`], with these variables in place of ours.
    pub(crate) fn with_variables(
        name: &str,
        programs: &Path,
        variables: Variables,
    ) -> Result<Self> {
        let root = tempfile::Builder::new().prefix(&format!("loopgate-{name}-")).tempdir()?;
        let mut sandbox = Self { root, variables };
        fs::create_dir(sandbox.project())?;
        sandbox.variables.remove(&OsString::from("CARGO_TARGET_DIR"));
        sandbox.set("PATH", child::search_path(&[&sandbox.path("tools/bin"), programs])?);
        sandbox.set("XDG_STATE_HOME", sandbox.path("state"));
        sandbox.set("XDG_CACHE_HOME", sandbox.path("cache"));
        // The user's hooks and signing have no part in what is shown here.
        sandbox.set("GIT_CONFIG_GLOBAL", "/dev/null");
        sandbox.set("GIT_CONFIG_NOSYSTEM", "1");
        Ok(sandbox)
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// A path beside the project.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// The folder where commands run.
    pub(crate) fn project(&self) -> PathBuf {
        self.path("project")
    }

    /// Leaves the folder in place when this value is dropped.
    pub(crate) fn keep(&mut self) {
        self.root.disable_cleanup(true);
    }

    /// Makes the project a git repository, with all its files in one commit.
    pub(crate) fn commit(&self) -> Result<()> {
        self.succeed(
            "git init --quiet --initial-branch main && git add --all &&
             git -c user.name=loopgate -c user.email=loopgate@example.com -c gc.auto=0 \
                 commit --quiet --message 'Start the project'",
        )
        .map(drop)
    }

    /// Makes the project a clone of `repository`.
    pub(crate) fn clone_of(&self, repository: &Path) -> Result<()> {
        self.succeed(&format!("git clone --quiet --config gc.auto=0 {} .", quote(repository)?))
            .map(drop)
    }

    /// Writes `tools/<name>`, which runs the shell `words` with its own arguments after them.
    pub(crate) fn add_tool(&self, name: &str, words: &str) -> Result<()> {
        files::write_wrapper(&self.path("tools").join(name), words)
    }

    /// Syncs all that was written so far, for which the next fsync would otherwise wait.
    pub(crate) fn settle(&self) -> Result<()> {
        self.succeed("sync --file-system .").map(drop)
    }

    /// Runs a shell line under a time limit.
    pub(crate) fn run(&self, line: &str) -> Result<Output> {
        child::supervised(Command::shell(line, self.project()), &self.variables, LIMIT)
            .with_context(|| format!("cannot run `{line}`"))
    }

    /// Runs a shell line that must succeed, and returns its standard output.
    pub(crate) fn succeed(&self, line: &str) -> Result<String> {
        let output = self.run(line)?;
        ensure!(output.exit_code == 0, "`{line}` failed\n{}", output.transcript());
        Ok(output.stdout)
    }

    /// A command with no supervisor, for a terminal or a stopwatch.
    pub(crate) fn bare(&self, program: &Path) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        command.current_dir(self.project()).env_clear().envs(&self.variables);
        command
    }
}

/// A text or a path as one word of a shell line.
pub(crate) fn quote(word: impl AsRef<Path>) -> Result<String> {
    let word = word.as_ref();
    let text = word.to_str().with_context(|| format!("{} is not UTF-8", word.display()))?;
    Ok(loopgate_core::text::shell_word(text).into_owned())
}
