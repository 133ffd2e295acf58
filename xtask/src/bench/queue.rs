//! One contender's workspace: a queue and a loop spec, each with a history.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use loopgate_core::Timestamp;
use serde_json::{Value, json};

use super::{Work, stopwatch};
use crate::{files, sandbox::Sandbox};

const QUEUE: &str = "configs/loops/queues/q.json";
const SPEC: &str = "configs/loops/health.json";

/// A drain gets as many tasks as single runs would finish in this time, from 2 to 100. One size
/// for all would take a slow contender many minutes.
const DRAIN_TIME: Duration = Duration::from_secs(4);

pub(super) struct Queue {
    program: PathBuf,
    sandbox: Sandbox,
    /// Stays in the queue, canceled, for the commands that need a task to move or to show.
    spare_task: String,
    drain_size: OnceCell<u32>,
}

/// A command's time and its report.
struct Reply(Duration, Value);

impl Reply {
    fn text(&self, pointer: &str) -> Result<String> {
        let text = self.1.pointer(pointer).and_then(Value::as_str);
        text.map(str::to_owned).with_context(|| format!("no {pointer} in {}", self.1))
    }

    /// Its time, if it did the work. A command that does nothing is always fast.
    fn expecting(self, member: &str, expected: impl Into<Value>) -> Result<Duration> {
        let expected = expected.into();
        let found = &self.1[member];
        ensure!(*found == expected, "expected {member} to be {expected}, found {found}");
        Ok(self.0)
    }
}

impl Queue {
    pub(super) fn new(program: &Path, history: usize) -> Result<Self> {
        let mut sandbox = Sandbox::new("bench", program.parent().unwrap_or(program))?;
        // The peer starts login shells, and must not be charged for the user's profile.
        sandbox.set("HOME", sandbox.path(""));
        let (spare_task, drain_size) = Default::default();
        let mut queue = Self { program: program.into(), sandbox, spare_task, drain_size };
        queue.configure()?;
        if history > 0 {
            queue.fill(history)?;
        }
        queue.spare_task = queue.enqueue()?.text("/task/id")?;
        queue.move_task("queue-cancel", &queue.spare_task)?;
        queue.call("queue-status", &["--config", QUEUE])?.expecting("done", history)?;
        // Otherwise the first timed fsync would wait for all that was written here.
        queue.sandbox.succeed("sync --file-system .")?;
        Ok(queue)
    }

    /// Times one command, and leaves the inbox empty as it found it.
    pub(super) fn sample(&self, work: Work) -> Result<Duration> {
        let plain = |args| Ok(self.call(&work.name(), args)?.0);
        let requeue = || self.move_task("queue-requeue", &self.spare_task);
        let cancel = || self.move_task("queue-cancel", &self.spare_task);
        let then_cancel = |elapsed| cancel().map(|_| elapsed);
        match work {
            Work::Summarize | Work::Doctor => plain(&[]),
            Work::Status | Work::Verify => plain(&["--config", SPEC]),
            Work::QueueStatus => plain(&["--config", QUEUE]),
            Work::QueuePeek => requeue().and_then(|_| then_cancel(plain(&["--config", QUEUE])?)),
            Work::QueueCancel => requeue().and_then(|_| cancel()),
            Work::QueueRequeue => then_cancel(requeue()?),
            Work::Enqueue => {
                let reply = self.enqueue()?;
                self.move_task("queue-cancel", &reply.text("/task/id")?).map(|_| reply.0)
            }
            Work::QueueLineage => plain(&["--config", QUEUE, "--task-id", &self.spare_task]),
            Work::QueueTerminalNotify => plain(&["--queue", "q", "--notify-command", "true"]),
            Work::QueueSchedulerTick => self.tick(),
            // The peer ignores `--text`, and makes the projection that its page waits for.
            Work::Dashboard => Ok(self.call("dashboard-inspect", &["--text"])?.0),
            Work::Run => self.run_spec()?.expecting("outcome", "success"),
            Work::RunQueue => self.run_task()?.expecting("status", "completed"),
            Work::RunQueueDrain => self.drain(),
            Work::Do
            | Work::Tp
            | Work::TpScreen
            | Work::TpStatus
            | Work::TpGraphScan
            | Work::Ospec => {
                bail!("`{}` is timed on a repository", work.name())
            }
        }
    }

    fn configure(&self) -> Result<()> {
        let checkpoint = json!({
            "checkpoint_id": "cp1", "status": "ready_for_acceptance", "summary": "Read the logs.",
            "verification": ["read them again"], "blockers": [], "risks": [], "files_changed": [],
        });
        let worker = format!(r#"echo '{checkpoint}' > "$LOOP_CHECKPOINTS_DIR/cp1.json""#);
        let queue = json!({ "queue": "q", "dispatcher": worker });
        let spec = json!({
            "id": "health", "goal": "Watch the workspace.", "level": "L1", "mode": "report-only",
            "checks": [{ "id": "alive", "type": "command", "cmd": "true" }],
        });
        files::write(&self.sandbox.project().join(QUEUE), &queue.to_string())?;
        files::write(&self.sandbox.project().join(SPEC), &spec.to_string())
    }

    /// Makes a history out of two real runs and copies of the first. The second lets the program
    /// notice the copies, as it would have if it had run them.
    fn fill(&self, history: usize) -> Result<()> {
        let first = self.run_task()?.text("/run/taskId")?;
        self.tick()?;
        self.multiply("q", &first, history - 2)?;
        self.multiply("health", &self.run_spec()?.text("/runId")?, history - 2)?;
        self.run_spec()?;
        self.run_task().map(drop)
    }

    /// Copies every file that has `id` in its path, under as many earlier ids.
    fn multiply(&self, owner: &str, id: &str, copies: usize) -> Result<()> {
        let folder = self.sandbox.project().join("runtime/loops").join(owner);
        let (_, slug) = id.split_once('_').with_context(|| format!("{id} has no stamp"))?;
        let ids: Vec<_> = (0..)
            .map(|second| format!("{}_{slug}", Timestamp::from_millis(second * 1000).stamp()))
            .take(copies)
            .collect();
        for file in files::under(&folder)? {
            let Some(path) = file.to_str().filter(|path| path.contains(id)) else { continue };
            let text = files::read(&file)?;
            for copy in &ids {
                files::write(path.replace(id, copy).as_ref(), &text.replace(id, copy))?;
            }
        }
        Ok(())
    }

    /// What a timer starts on an idle queue: a tick that is due, and the three scans for notices.
    fn tick(&self) -> Result<Duration> {
        let tick = self.call("queue-scheduler-tick", &["--config", QUEUE, "--force-due"])?.0;
        let scans = ["queue-wait-tick", "queue-human-input-notify", "queue-terminal-notify"];
        scans.into_iter().try_fold(tick, |elapsed, scan| {
            let mut program = self.sandbox.bare(&self.program);
            program.args([scan, "--queue", "q", "--notify-command", "true"]);
            Ok(elapsed + stopwatch::time(&mut program)?.0)
        })
    }

    /// The time for each task of a drain.
    fn drain(&self) -> Result<Duration> {
        let tasks = match self.drain_size.get() {
            Some(tasks) => *tasks,
            None => {
                let affordable = DRAIN_TIME.div_duration_f64(self.run_task()?.0) as u32;
                *self.drain_size.get_or_init(|| affordable.clamp(2, 100))
            }
        };
        for _ in 0..tasks {
            self.enqueue()?;
        }
        let reply = self.call("run-queue-drain", &["--config", QUEUE])?;
        Ok(reply.expecting("processed", tasks)? / tasks)
    }

    fn enqueue(&self) -> Result<Reply> {
        let task = ["--queue", "q", "--title", "Logs", "--task", "Read the logs."];
        let source = ["--source-channel", "chat", "--source-target", "room"];
        self.call("enqueue", &[&task[..], &source].concat())
    }

    fn move_task(&self, command: &str, id: &str) -> Result<Duration> {
        self.call(command, &["--config", QUEUE, "--task-id", id])?.expecting("taskId", id)
    }

    fn run_task(&self) -> Result<Reply> {
        self.enqueue()?;
        self.call("run-queue", &["--config", QUEUE])
    }

    fn run_spec(&self) -> Result<Reply> {
        self.call("run", &["--config", SPEC])
    }

    fn call(&self, command: &str, args: &[&str]) -> Result<Reply> {
        let mut program = self.sandbox.bare(&self.program);
        let (elapsed, stdout) = stopwatch::time(program.args([command, "--json"]).args(args))?;
        Ok(Reply(elapsed, serde_json::from_slice(&stdout)?))
    }
}
