//! What ties one workspace to one host.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::Name;
use loopgate_queue::{Language, Layout};
use serde::Deserialize;

use crate::program::Call;
use crate::{Host, InstallError, Result};

/// The agent that every OpenClaw starts with.
pub(crate) const USUAL_AGENT: &str = "main";

loopgate_core::words! {
    /// A script that is installed in the workspace.
    pub enum Script {
        /// What the host and the timer call.
        Wrapper = "wrapper",
        /// Hands a task to the host's agent.
        Dispatch = "dispatch",
        /// Sends a notice through the host.
        Notify = "notify",
    }
}

/// One workspace, its queue, and the host that serves it.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The host.
    pub host: Host,
    /// Its program.
    pub host_bin: Utf8PathBuf,
    /// The workspace, as an absolute path.
    pub root: Utf8PathBuf,
    /// The queue.
    pub queue: Name,
    /// The agent that does the tasks, if the host has several.
    pub worker_agent: Option<Name>,
    /// The language of prompts and notices.
    pub language: Language,
}

impl Setup {
    /// Where a script is, from the root.
    pub fn script(&self, script: Script) -> Utf8PathBuf {
        match script {
            Script::Wrapper => format!("scripts/loops/{}-loop.sh", self.host).into(),
            Script::Dispatch | Script::Notify => {
                format!("scripts/loops/{}-loop-{script}.sh", self.host).into()
            }
        }
    }

    /// The command line that starts a script from the root.
    pub(crate) fn command(&self, script: Script) -> String {
        format!("sh {}", self.script(script))
    }

    /// Where the queue's config is, from the root.
    pub fn config(&self) -> Utf8PathBuf {
        format!("configs/loops/queues/{}.json", self.queue).into()
    }

    /// Where the queue's records are, from the root.
    pub fn records(&self) -> Utf8PathBuf {
        Layout::new(&self.queue).home().as_str().into()
    }

    /// The name of the systemd unit that runs a tick.
    pub fn service(&self) -> String {
        format!("{}-loop-{}-scheduler.service", self.host, self.queue)
    }

    /// The name of the systemd unit that starts that one.
    pub fn timer(&self) -> String {
        Utf8Path::new(&self.service()).with_extension("timer").into()
    }

    pub(crate) fn call(&self, program: impl AsRef<Utf8Path>) -> Call {
        Call::new(program.as_ref(), &self.root)
    }

    /// Asks the host for its version, which shows that it runs.
    pub fn host_version(&self) -> Result<String> {
        Ok(self.call(&self.host_bin).args(["--version"]).text()?.trim().to_owned())
    }

    /// Asks the host for its agents, if it has several, and picks the worker.
    pub fn find_worker(&self) -> Result<Option<Worker>> {
        #[derive(Deserialize)]
        struct Agent {
            id: String,
        }
        let Some(list) = self.host.row().list_agents else { return Ok(None) };
        let agents: Vec<Agent> = self.call(&self.host_bin).args(list.iter().copied()).json()?;
        let ids = agents.into_iter().map(|agent| agent.id).collect();
        Worker::choose(self.worker_agent.as_ref(), ids).map(Some)
    }
}

loopgate_core::words! {
    /// Why an agent was picked.
    pub enum Selection {
        /// It was asked for.
        Explicit = "explicit",
        /// It is `main`.
        Usual = "default_main",
        /// There is no other.
        Only = "only_available",
    }
}

/// An agent that the host is known to have.
#[derive(Clone, Debug)]
pub struct Worker {
    /// Its id.
    pub agent: Name,
    /// Why it was picked.
    pub selection: Selection,
    /// All that the host has.
    pub available: Vec<String>,
}

impl Worker {
    fn choose(wanted: Option<&Name>, available: Vec<String>) -> Result<Self> {
        let (id, selection) = match (wanted, available.as_slice()) {
            (Some(wanted), _) => (wanted.as_str(), Selection::Explicit),
            (None, [only]) if only != USUAL_AGENT => (only.as_str(), Selection::Only),
            (None, _) => (USUAL_AGENT, Selection::Usual),
        };
        match id.parse().ok().filter(|_| available.iter().any(|known| known == id)) {
            Some(agent) => Ok(Self { agent, selection, available }),
            None => Err(InstallError::NoWorker { wanted: id.to_owned(), available }),
        }
    }
}
