//! Builds the command that starts a worker or a reviewer.

use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use loopgate_agent::{Host, Request, Role};
use loopgate_check::Shell;
use loopgate_process::{Command, Confinement, Environment};
use loopgate_store::{StoreError, local};
use tempfile::TempDir;

use crate::planned::Planned;
use crate::worker::{Worker, find};
use crate::{Result, Runner, RunnerError};

/// One worker or reviewer, and where it works.
pub(crate) struct Errand<'a> {
    pub(crate) worker: Worker<'a>,
    pub(crate) role: Role,
    /// What people see it called.
    pub(crate) label: String,
    /// What an agent is told. A command finds its task in the shell's variables.
    pub(crate) prompt: String,
    pub(crate) shell: Shell,
    /// The folders that it has to write to, the top of its files among them.
    pub(crate) writable: Vec<Utf8PathBuf>,
}

fn create(folder: &Path) -> Result<()> {
    Ok(std::fs::create_dir_all(folder).map_err(StoreError::io("create", folder.display()))?)
}

impl Runner<'_> {
    /// The command for `errand`, and the temporary folder that must last as long as it runs.
    pub(crate) fn launch(
        &self,
        planned: &Planned,
        errand: &Errand<'_>,
    ) -> Result<(Command, Option<TempDir>)> {
        let Errand { shell, worker, .. } = errand;
        let config = &planned.assignment.worker;
        if let (Worker::Command(line), false) = (worker, config.confine) {
            return Ok((shell.prepare(Command::shell(line, &shell.folder)), None));
        }
        let scratch =
            tempfile::tempdir().map_err(StoreError::io("create", "a temporary folder"))?;
        let writable: Vec<PathBuf> = errand.writable.iter().cloned().map(Into::into).collect();
        writable.iter().try_for_each(|folder| create(folder))?;
        let mut command = match worker {
            Worker::Command(line) => shell.prepare(Command::shell(line, &shell.folder)),
            Worker::Agent(host) => self.agent(*host, planned, errand, &writable, scratch.path())?,
        };
        if config.confine {
            let mut environment = Environment::default();
            environment.set("TMPDIR", scratch.path());
            let allowed =
                config.allow_write.iter().map(|path| self.workspace.root().join(path).into());
            let own = if let Worker::Agent(host) = worker { state_of(*host)? } else { Vec::new() };
            let paths = writable
                .into_iter()
                .chain(allowed)
                .chain(own)
                .chain(self.harmless_temporary_folders());
            command = command
                .environment(&environment)
                .confine(Confinement::to(paths.chain([scratch.path().into()]).collect())?);
        }
        Ok((command, Some(scratch)))
    }

    fn agent(
        &self,
        host: Host,
        planned: &Planned,
        errand: &Errand<'_>,
        writable: &[PathBuf],
        scratch: &Path,
    ) -> Result<Command> {
        let (config, shell) = (&planned.assignment.worker, &errand.shell);
        let is_worker = errand.role == Role::Worker;
        let elsewhere: Vec<_> =
            writable.iter().filter(|folder| **folder != shell.folder).cloned().collect();
        let launch = host.launch(&Request {
            model: config.model.as_deref().filter(|_| is_worker),
            extra_args: if is_worker { &config.agent_args } else { &[] },
            commands: &planned.assignment.rules.checks,
            writable: &elsewhere,
            role: errand.role,
            confined: config.confine,
            max_cost: planned.meter.dollars_left(),
            scratch,
        });
        for (path, text) in &launch.files {
            local::write(&Utf8PathBuf::from(path.to_string_lossy().into_owned()), text.as_bytes())?;
        }
        let mut environment = Environment::default();
        launch.environment.into_iter().for_each(|(name, value)| environment.set(name, value));
        let command =
            Command::new(find(host).ok_or(RunnerError::NotInstalled(host))?, &shell.folder)
                .args(launch.args);
        // An agent that is interrupted first still reports what it has used.
        Ok(shell
            .prepare(command)
            .environment(&environment)
            .input(errand.prompt.as_str())
            .interrupt_first())
    }

    /// The system's temporary folders, but for any that holds what confinement is to protect.
    fn harmless_temporary_folders(&self) -> impl Iterator<Item = PathBuf> {
        let machine = self
            .workspace
            .machine()
            .into_iter()
            .flat_map(|machine| [&machine.worktrees, &machine.caches]);
        let protected = machine
            .map(PathBuf::from)
            .chain([self.workspace.root().into()])
            .chain(std::env::home_dir());
        let protected: Vec<_> = protected.map(|path| path.canonicalize().unwrap_or(path)).collect();
        let folders = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()]
            .into_iter()
            .filter_map(|folder| folder.canonicalize().ok());
        folders.filter(move |folder| !protected.iter().any(|path| path.starts_with(folder)))
    }
}

/// Where an agent keeps its own state. The kernel can allow only folders that exist.
fn state_of(host: Host) -> Result<Vec<PathBuf>> {
    let home = std::env::home_dir().ok_or(RunnerError::NoHome)?;
    let paths = host.state_paths(&home, &|name| std::env::var_os(name));
    paths
        .iter()
        .filter(|path| path.extension().is_none_or(|end| end != "json"))
        .try_for_each(|folder| create(folder))?;
    Ok(paths)
}
