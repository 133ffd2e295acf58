//! What the programs share: flags, what they learn from the environment, and their failures.

use camino::{Utf8Path, Utf8PathBuf};
use etcetera::BaseStrategy;
use loopgate_cli::Output;
use loopgate_core::Name;
use loopgate_install::{Host, InstallError, Manifest, Programs, Setup, Systemd, locate};
use loopgate_process::Stop;
use loopgate_store::StoreError;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// An error, with its way out.
pub(crate) struct Failure(pub(crate) loopgate_cli::Failure);

impl From<loopgate_cli::Failure> for Failure {
    fn from(failure: loopgate_cli::Failure) -> Self {
        Self(failure)
    }
}

impl From<InstallError> for Failure {
    fn from(error: InstallError) -> Self {
        let failure = loopgate_cli::Failure::new(&error);
        Self(match error {
            InstallError::NoWorker { .. } => failure.hint("Name one with --worker-agent."),
            InstallError::Edited(_) => {
                failure.hint("Nothing was changed. Save what you want to keep, and add --force.")
            }
            InstallError::OtherQueue(_) => {
                failure.hint("Add --force to replace its config and timer. Its records are kept.")
            }
            InstallError::NoRecipient => failure.exit_code(2),
            InstallError::NoProgram(_)
            | InstallError::Failed { .. }
            | InstallError::NotInstalled(_)
            | InstallError::OpenBlock(_)
            | InstallError::NoTask(_)
            | InstallError::Store(_) => failure,
        })
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        InstallError::from(error).into()
    }
}

#[derive(clap::Args)]
pub(crate) struct Common {
    /// The workspace
    #[arg(long, default_value = ".", value_name = "DIR")]
    root: Utf8PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Common {
    pub(crate) fn root(&self) -> Result<Utf8PathBuf> {
        open(&self.root)
    }

    pub(crate) fn output(&self) -> Output {
        Output { json: self.json }
    }
}

#[derive(clap::Args)]
pub(crate) struct Target {
    #[command(flatten)]
    pub(crate) common: Common,
    /// The queue [default: the installed one, or agent-tasks]
    #[arg(long, value_name = "NAME")]
    queue: Option<Name>,
    /// The agent that does the tasks [default: the installed one, main, or the only one]
    #[arg(long, value_name = "ID")]
    worker_agent: Option<Name>,
    /// The host's program [default: the installed one, or the one on PATH]
    #[arg(long, value_name = "PROGRAM")]
    host_bin: Option<String>,
}

impl Target {
    /// The flags, over whatever is installed.
    pub(crate) fn setup(&self, host: Host) -> Result<(Setup, Option<Manifest>)> {
        let root = self.common.root()?;
        let manifest = Manifest::find(&root, host)?;
        let mut setup = installed(host, root, manifest.as_ref());
        setup.queue = self.queue.clone().unwrap_or(setup.queue);
        setup.worker_agent = self.worker_agent.clone().or(setup.worker_agent);
        if let Some(program) = &self.host_bin {
            // The doctor reports a missing program as one finding among others.
            setup.host_bin = locate(program).unwrap_or_else(|_| program.into());
        }
        Ok((setup, manifest))
    }
}

/// The setup that a manifest describes, or the default one.
pub(crate) fn installed(host: Host, root: Utf8PathBuf, manifest: Option<&Manifest>) -> Setup {
    Setup {
        host,
        host_bin: manifest.and_then(|m| m.host_bin.as_deref()).unwrap_or(host.as_str()).into(),
        root,
        queue: manifest.map_or_else(|| Name::literal("agent-tasks"), |m| m.queue.clone()),
        worker_agent: manifest.and_then(|m| m.worker_agent.clone()),
        language: manifest.map(|m| m.language).unwrap_or_default(),
    }
}

pub(crate) fn open(root: &Utf8Path) -> Result<Utf8PathBuf> {
    Ok(root.canonicalize_utf8().map_err(StoreError::io("open the workspace", root))?)
}

pub(crate) fn programs() -> Result<Programs> {
    let ours = std::env::current_exe().ok().and_then(|path| Utf8PathBuf::try_from(path).ok());
    let bridge = ours.ok_or_else(|| InstallError::NoProgram(env!("CARGO_BIN_NAME").into()))?;
    Ok(Programs { cli: bridge.with_file_name("loop-engineering"), bridge })
}

pub(crate) fn systemd(program: Option<&str>, manifest: Option<&Manifest>) -> Result<Systemd> {
    let program = program.or(manifest.and_then(|m| m.systemctl_bin.as_deref()));
    let folders = etcetera::base_strategy::Xdg::new().ok();
    let config = folders.and_then(|folders| Utf8PathBuf::try_from(folders.config_dir()).ok());
    let config = config.ok_or_else(|| loopgate_cli::Failure::new("cannot find the home folder"))?;
    Ok(Systemd {
        program: locate(program.unwrap_or("systemctl"))?,
        units: config.join("systemd/user"),
    })
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn stop_on_signals() -> Result<Stop> {
    let failed = |error| loopgate_cli::Failure::new(format!("cannot watch for signals: {error}"));
    Ok(Stop::on_signals().map_err(failed)?)
}
