//! A throw-away server, and a queue in it.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use loopgate_core::Name;
use loopgate_postgres::{Address, Postgres};
use loopgate_queue::{Folder, NewTask, Queue};
use loopgate_store::Store;
use serde_json::json;

use crate::{child, files, sandbox::Sandbox};

pub(super) struct Server {
    pub(super) sandbox: Sandbox,
    script: PathBuf,
    host: String,
    /// How many tasks have been acknowledged.
    pub(super) fed: Cell<usize>,
}

impl Server {
    /// On an address of its own, so that it meets no other.
    pub(super) fn on_loopback(programs: &Path, fixtures: &Path) -> Result<Self> {
        let [_, a, b, c] = std::process::id().to_be_bytes();
        Self::start(programs, fixtures, format!("127.{}.{b}.{c}", a + 1))
    }

    pub(super) fn start(programs: &Path, fixtures: &Path, host: String) -> Result<Self> {
        let sandbox = Sandbox::new("postgres", programs)?;
        let mut server = Self { sandbox, script: fixtures.join("server.sh"), host, fed: 0.into() };
        server.sandbox.set("LOOP_STORE", server.url());
        child::foreground(server.command("create").arg(&server.host))?;
        server.control("start").map(|()| server)
    }

    pub(super) fn url(&self) -> String {
        format!("postgres://runner:s3cr3t%2Fpw@{}:54329/postgres", self.host)
    }

    /// With no supervisor, which would end the server with the script.
    pub(super) fn command(&self, verb: &str) -> Command {
        let mut command = self.sandbox.bare(&self.script);
        command.arg(verb).arg(self.sandbox.path("db"));
        command
    }

    pub(super) fn control(&self, verb: &str) -> Result<()> {
        child::foreground(&mut self.command(verb))
    }

    pub(super) fn queue(&self, name: &str) -> Result<Queue> {
        let store = Store::new(Postgres::connect(Address::parse(&self.url(), |_| None)?, "xtask")?);
        Ok(Queue::new(store, name.parse::<Name>()?, loopgate_process::processes(true)))
    }

    /// Queues so many tasks at once. Their titles are their numbers.
    pub(super) fn feed(&self, queue: &Queue, tasks: usize) -> Result<()> {
        let mut change = queue.begin()?;
        for number in (self.fed.get()..).take(tasks) {
            change.enqueue(NewTask::new(&number.to_string(), "Read the logs.")?)?;
        }
        Ok(change.commit().map(|()| self.fed.update(|fed| fed + tasks))?)
    }

    /// The workspace of one machine, whose worker runs `work` and then hands in a checkpoint.
    pub(super) fn machine(&self, name: &str, queue: &Queue, work: &str) -> Result<PathBuf> {
        let checkpoint = json!({
            "status": "ready_for_acceptance", "summary": "Read the logs.",
            "verification": ["read them again"], "blockers": [], "risks": [],
        });
        let worker = format!(
            r#"{work}
            set -- "$LOOP_CHECKPOINTS_DIR"/*; test -e "$1" || shift
            echo '{checkpoint}' > "$LOOP_CHECKPOINTS_DIR/cp$(($# + 1)).json""#
        );
        // On a slow machine, short leases run out more often than the default allows.
        let config =
            json!({ "dispatcher": worker, "retry": { "orphanRecoveryMaxAttempts": 1000 } });
        let root = self.sandbox.path(name);
        files::write(
            &root.join(format!("configs/loops/queues/{}.json", queue.name())),
            &config.to_string(),
        )?;
        Ok(root)
    }
}

pub(super) fn count(queue: &Queue, folder: Folder) -> Result<usize> {
    Ok(queue.status()?.count(folder))
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.control("crash");
    }
}
