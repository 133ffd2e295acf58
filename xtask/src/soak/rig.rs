//! The queue of a soak, and the real processes that fill it and work it off.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use loopgate_core::text::listed;
use loopgate_process::Stop;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{child, files, sandbox::Sandbox};

/// Tasks are queued this many at a time.
const BATCH: usize = 16;
/// How many may wait. A long inbox would free memory as it shrinks, and so hide a leak.
const LONGEST_INBOX: usize = 4 * BATCH;
/// The bytes that each start of a worker adds to the file `starts`.
const START_WIDTH: usize = 10;
const POLL: Duration = Duration::from_millis(5);
/// A queue in which nothing starts for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Rig {
    sandbox: Sandbox,
    program: PathBuf,
}

impl Rig {
    /// A task's title is its number. Its worker waits for the next batch to be queued, so no
    /// runner finds the inbox empty before the end.
    pub(super) fn new(programs: &Path) -> Result<Self> {
        let sandbox = Sandbox::new("soak", programs)?;
        let checkpoint = json!({
            "status": "ready_for_acceptance", "summary": "Read the logs.",
            "verification": ["read them again"], "blockers": [], "risks": [],
        });
        let worker = format!(
            r#"printf '%9d\n' "$LOOP_TASK_TITLE" >> starts
            until test -e "fed/$((LOOP_TASK_TITLE / {BATCH} + 1))"; do
                test -d fed && sleep 0.02 || exit
            done
            echo '{checkpoint}' > "$LOOP_CHECKPOINTS_DIR/cp1.json""#
        );
        // Chance may kill one task's runner more often than the default allows.
        let retry = json!({ "orphanRecoveryMaxAttempts": 1000 });
        let config = json!({ "queue": "q", "dispatcher": worker, "retry": retry });
        files::write(&sandbox.project().join("configs/loops/queues/q.json"), &config.to_string())?;
        Ok(Self { sandbox, program: programs.join("loop-engineering") })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.sandbox.project().join(name)
    }

    /// How often a worker has started.
    pub(super) fn starts(&self) -> usize {
        fs::metadata(self.path("starts")).map_or(0, |file| file.len() as usize / START_WIDTH)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = self.sandbox.bare(&self.program);
        command.args([name, "--queue", "q", "--json"]).stdin(Stdio::null());
        command
    }

    fn ask<T: DeserializeOwned>(&self, name: &str, args: &[&str]) -> Result<T> {
        let output = self.command(name).args(args).output().context("cannot run the program")?;
        ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Queues the tasks a little ahead of the workers, and gives the ids that were acknowledged.
    pub(super) fn feed(&self, tasks: usize, stop: &Stop) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Enqueued {
            task: Task,
        }
        #[derive(Deserialize)]
        struct Task {
            id: String,
        }

        let announce = |batch: usize| files::write(&self.path(&format!("fed/{batch}")), "");
        let mut ids = Vec::new();
        while ids.len() < tasks && !stop.is_requested() {
            if ids.len() >= self.starts() + LONGEST_INBOX {
                sleep(POLL);
                continue;
            }
            let batch = ids.len() / BATCH;
            for number in ids.len()..tasks.min(ids.len() + BATCH) {
                let args = ["--title", &number.to_string(), "--task", "Read the logs."];
                ids.push(self.ask::<Enqueued>("enqueue", &args)?.task.id);
            }
            announce(batch)?;
        }
        announce(tasks.div_ceil(BATCH))?;
        Ok(ids)
    }

    pub(super) fn await_tasks(&self, stop: &Stop) -> Result<()> {
        while !self.path("fed/0").exists() {
            ensure!(!stop.is_requested(), "no task was queued");
            sleep(POLL);
        }
        Ok(())
    }

    /// Starts a drain with two workers and no limit that it could reach.
    pub(super) fn runner(&self) -> Result<Runner<'_>> {
        let mut drain = self.command("run-queue-drain");
        drain.args(["--workers", "2", "--max-tasks", "1000000000"]);
        drain.stdout(Stdio::null()).stderr(File::create(self.path("stderr"))?);
        Ok(Runner { rig: self, child: drain.spawn().context("cannot start a runner")? })
    }

    pub(super) fn status_shows(&self, tasks: usize) -> Result<()> {
        #[derive(Debug, Default, PartialEq, Deserialize)]
        struct Status {
            queued: usize,
            active: usize,
            failed: usize,
            done: usize,
            runs: usize,
            locked: bool,
        }

        let status: Status = self.ask("queue-status", &[])?;
        ensure!(status == Status { done: tasks, runs: tasks, ..Status::default() }, "{status:?}");
        Ok(())
    }

    pub(super) fn no_process_is_left(&self) -> Result<()> {
        let project = files::absolute(&self.sandbox.project())?;
        let left: Vec<_> = (procfs::process::all_processes()?.flatten())
            .filter(|process| process.cwd().is_ok_and(|folder| folder == project))
            .map(|process| process.pid)
            .collect();
        ensure!(left.is_empty(), "still running: {}", listed(left));
        Ok(())
    }
}

/// A `run-queue-drain`, which is killed when this is dropped.
pub(super) struct Runner<'a> {
    rig: &'a Rig,
    child: Child,
}

impl Runner<'_> {
    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Shows `go_on` the count of starts until it declines, and tells whether the runner still runs.
    pub(super) fn follow(
        &mut self,
        stop: &Stop,
        mut go_on: impl FnMut(usize) -> bool,
    ) -> Result<bool> {
        let (mut seen, mut since) = (self.rig.starts(), Instant::now());
        while go_on(seen) {
            sleep(POLL);
            child::ensure_uninterrupted()?;
            ensure!(!stop.is_requested(), "no more tasks can be queued");
            if let Some(status) = self.child.try_wait()? {
                ensure!(status.success(), "a runner failed ({status})\n{}", self.complaints()?);
                return self.ensure_silent().map(|()| false);
            }
            let starts = self.rig.starts();
            if starts > seen {
                (seen, since) = (starts, Instant::now());
            }
            ensure!(since.elapsed() < PATIENCE, "the queue is stuck after {seen} starts");
        }
        Ok(true)
    }

    pub(super) fn kill(mut self) -> Result<()> {
        self.child.kill()?;
        self.child.wait()?;
        self.ensure_silent()
    }

    fn complaints(&self) -> Result<String> {
        files::read(&self.rig.path("stderr"))
    }

    /// A warning would mean that a kill had left something to repair.
    fn ensure_silent(&self) -> Result<()> {
        let complaints = self.complaints()?;
        ensure!(complaints.is_empty(), "a runner complained:\n{complaints}");
        Ok(())
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
