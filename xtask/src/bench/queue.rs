//! The commands of `loop-engineering` that have a target, in a queue with a history.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::stopwatch::{self, Reading};
use super::{Bench, Part, drainers, history, table};
use crate::{files, sandbox::Sandbox};

const CONFIG: &str = "configs/loops/queues/q.json";
const WORKER: &str = r#"echo '{"checkpoint_id": "cp1", "status": "ready_for_acceptance", "summary": "Read the logs.", "verification": ["read them again"], "blockers": [], "risks": [], "files_changed": []}' > "$LOOP_CHECKPOINTS_DIR/cp1.json""#;
const HISTORIES: [usize; 2] = [0, 10_000];

/// A drain gets as many tasks as single runs would finish in this time, from 2 to 100. One size
/// for all would take a slow contender many minutes.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// Times one command, and leaves the inbox empty as it found it.
type Sample = fn(&Queue) -> Result<Reading>;

/// Those that add to the history come last.
const COMMANDS: [(&str, Sample); 6] = [
    ("queue-status", |it| Ok(it.call("queue-status", &["--config", CONFIG])?.0)),
    ("queue-lineage", |it| {
        Ok(it.call("queue-lineage", &["--config", CONFIG, "--task-id", &it.spare_task])?.0)
    }),
    ("queue-terminal-notify", |it| Ok(it.notify()?.0)),
    ("action-reserve", Queue::reserve),
    ("enqueue", |it| Ok(it.enqueue_and_cancel()?.0)),
    ("run-queue", |it| it.run_task()?.expecting("status", "completed")),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let programs = bench.with_peer("loop-engineering")?;
    let mut calls = Vec::new();
    table::beside_peers("`loop-engineering`");
    for history in HISTORIES.into_iter().filter(|it| bench.options.sizes.contains(it)) {
        let queues = programs.iter().map(|program| Queue::new(program, history));
        let queues = queues.collect::<Result<Vec<_>>>()?;
        let size = format!("{} finished tasks", table::count(history));
        for (name, sample) in COMMANDS.into_iter().filter(|_| bench.wants(Part::Queue)) {
            table::row(
                &format!("`{name}`, {size}"),
                &["the original"],
                &stopwatch::medians(&queues, sample)?,
            );
        }
        if bench.wants(Part::Drain) {
            drain(bench, &queues, history == 0, &size)?;
        }
        if bench.wants(Part::Library) {
            let mut timer = queues[0].sandbox.bare(&bench.programs.join("examples/time_calls"));
            calls.push((size, String::from_utf8(stopwatch::time(timer.arg("."))?.1)?));
        }
    }
    print_calls(&calls)
}

fn drain(bench: &Bench, queues: &[Queue], with_others: bool, size: &str) -> Result<()> {
    type Drainer<'a> = (&'a str, Box<dyn Fn() -> Result<Reading> + 'a>);
    let mut all: Vec<Drainer> = Vec::new();
    for queue in queues {
        all.push(("the original", Box::new(|| queue.drain())));
    }
    if let Some(python) = super::peer("huey")?.filter(|_| with_others) {
        let script = bench.workloads.join("drain_huey.py");
        all.push(("huey", Box::new(move || drainers::huey(&python, &script, WORKER))));
    }
    if let Some(client) = super::peer("pueue")?.filter(|_| with_others) {
        all.push(("pueue", Box::new(move || drainers::pueue(&client, WORKER))));
    }
    let peers = Vec::from_iter(all[1..].iter().map(|(name, _)| *name));
    let readings = stopwatch::medians(&all, |(_, drain)| drain())?;
    table::row(&format!("Each task of `run-queue-drain`, {size}"), &peers, &readings);
    Ok(())
}

/// Each of `calls` is a size, with what the library's timer printed for it.
fn print_calls(calls: &[(String, String)]) -> Result<()> {
    let Some((_, first)) = calls.first() else { return Ok(()) };
    let sizes = calls.iter().map(|(size, _)| size.as_str());
    table::head("Library calls, in ms", &Vec::from_iter(["Call"].into_iter().chain(sizes)));
    for name in first.lines().filter_map(|line| line.split('\t').next()) {
        let mut cells = vec![name.to_owned()];
        for (_, printed) in calls {
            let seconds = printed.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix('\t'));
            let time = Duration::try_from_secs_f64(seconds.context("no time")?.parse()?)?;
            cells.push(table::milliseconds(time));
        }
        table::line(&cells);
    }
    Ok(())
}

/// One contender's workspace.
struct Queue {
    program: PathBuf,
    sandbox: Sandbox,
    /// Stays in the queue, canceled, for the commands that need a task to show.
    spare_task: String,
    drain_size: OnceCell<u32>,
    actions: Cell<u32>,
}

/// A command's reading and its report.
struct Reply(Reading, Value);

impl Reply {
    fn text(&self, pointer: &str) -> Result<String> {
        let text = self.1.pointer(pointer).and_then(Value::as_str);
        text.map(str::to_owned).with_context(|| format!("no {pointer} in {}", self.1))
    }

    /// Its reading, if it did the work. A command that does nothing is always fast.
    fn expecting(self, member: &str, expected: impl Into<Value>) -> Result<Reading> {
        let expected = expected.into();
        let found = &self.1[member];
        ensure!(*found == expected, "expected {member} to be {expected}, found {found}");
        Ok(self.0)
    }
}

impl Queue {
    fn new(program: &Path, history: usize) -> Result<Self> {
        let sandbox = Sandbox::for_bench(program)?;
        let config = json!({ "queue": "q", "dispatcher": WORKER });
        files::write(&sandbox.project().join(CONFIG), &config.to_string())?;
        let (spare_task, drain_size, actions) = Default::default();
        let mut queue = Self { program: program.into(), sandbox, spare_task, drain_size, actions };
        if history > 0 {
            queue.fill(history)?;
        }
        queue.spare_task = queue.enqueue_and_cancel()?.1;
        queue.call("queue-status", &["--config", CONFIG])?.expecting("done", history)?;
        queue.sandbox.settle().map(|()| queue)
    }

    /// Makes a history out of two real runs and copies of the first. The second lets the program
    /// notice the copies, as it would have if it had run them.
    fn fill(&self, history: usize) -> Result<()> {
        let first = self.run_task()?.text("/run/taskId")?;
        self.notify()?;
        history::multiply(&self.sandbox.project().join("runtime/loops/q"), &first, history - 2)?;
        self.run_task().map(drop)
    }

    /// The reading for each task of a drain.
    fn drain(&self) -> Result<Reading> {
        let tasks = match self.drain_size.get() {
            Some(tasks) => *tasks,
            None => {
                let affordable = DRAIN_TIME.div_duration_f64(self.run_task()?.0.elapsed) as u32;
                *self.drain_size.get_or_init(|| affordable.clamp(2, 100))
            }
        };
        for _ in 0..tasks {
            self.enqueue()?;
        }
        let reply = self.call("run-queue-drain", &["--config", CONFIG])?;
        Ok(reply.expecting("processed", tasks)?.per(tasks))
    }

    fn notify(&self) -> Result<Reply> {
        self.call("queue-terminal-notify", &["--queue", "q", "--notify-command", "true"])
    }

    fn reserve(&self) -> Result<Reading> {
        let key = format!("key-{}", self.actions.replace(self.actions.get() + 1));
        let action =
            ["--idempotency-key", &key, "--kind", "deployment", "--authorization-scope", "ops"];
        self.call("action-reserve", &action)?.expecting("created", true)
    }

    fn enqueue(&self) -> Result<Reply> {
        let task = ["--queue", "q", "--title", "Logs", "--task", "Read the logs."];
        let source = ["--source-channel", "chat", "--source-target", "room"];
        self.call("enqueue", &[&task[..], &source].concat())
    }

    /// The reading of the first, and the task's id.
    fn enqueue_and_cancel(&self) -> Result<(Reading, String)> {
        let reply = self.enqueue()?;
        let id = reply.text("/task/id")?;
        self.call("queue-cancel", &["--config", CONFIG, "--task-id", &id])?;
        Ok((reply.0, id))
    }

    fn run_task(&self) -> Result<Reply> {
        self.enqueue()?;
        self.call("run-queue", &["--config", CONFIG])
    }

    fn call(&self, command: &str, args: &[&str]) -> Result<Reply> {
        let mut program = self.sandbox.bare(&self.program);
        let (reading, stdout) = stopwatch::time(program.args([command, "--json"]).args(args))?;
        Ok(Reply(reading, serde_json::from_slice(&stdout)?))
    }
}
