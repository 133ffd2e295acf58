//! Times the main library calls, for `cargo xtask bench`.
//!
//! Its argument is a workspace whose queue `q` has a config and an empty inbox. It prints each
//! call's name and its median in seconds, with a tab between them.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use loopgate::base::{Millis, RelPath};
use loopgate::papers::TaskGraph;
use loopgate::process::Stop;
use loopgate::queue::{Backlog, Ending, NewTask, Status};
use loopgate::runner::{Runner, Workspace};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SAMPLES: usize = 21;

fn main() -> Result<()> {
    let root = std::env::args().nth(1).ok_or("name a workspace")?;
    let workspace = Workspace::open(root.as_str().into(), None)?;
    let (name, config) = workspace.queue_config(Some("q".parse()?), None)?;
    let queue = workspace.queue(name.clone());
    let enqueue = || Ok(queue.enqueue(NewTask::new("Logs", "Read the logs.")?)?.task.id);

    time("Queue::enqueue", enqueue)?;
    let runner = Runner::new(&workspace, name, config, Stop::default(), &());
    time("Runner::tick", || Ok(runner.tick()?.task().map(drop).ok_or("no task was run")?))?;
    let ids = (0..SAMPLES).map(|_| enqueue()).collect::<Result<Vec<_>>>()?;
    let mut backlog = Backlog::default();
    time("claim_next, then settle", || {
        let mut change = queue.begin()?;
        let claim = change.claim_next(&mut backlog, Millis::minutes(5))?.ok_or("no task")?;
        change.commit()?;
        let mut change = queue.begin()?;
        let held = change.confirm(claim)?.ok_or("the lease is lost")?;
        change.settle(held, Ending::Filed(Status::Completed));
        Ok(change.commit()?)
    })?;
    time("Queue::status", || Ok(queue.status()?))?;
    time("Queue::lineage", || Ok(queue.lineage(&queue.view()?, &ids[0])?))?;

    let scope: RelPath = "counters".parse()?;
    time("Transaction::commit of one document", || {
        let mut transaction = workspace.store().begin(&scope)?;
        transaction.put(scope.json("visits"), &1);
        Ok(transaction.commit()?)
    })?;
    let task =
        |at| format!(r#"{{"id": "t{at}", "target_files": ["f{at}"], "depends_on": ["t0"]}}"#);
    let graph = format!(r#"{{"tasks": [{}]}}"#, Vec::from_iter((0..1000).map(task)).join(","));
    time("TaskGraph::parse of 1,000 tasks", || Ok(TaskGraph::parse(graph.as_bytes())?))?;
    let line = "cd src && grep -rn add . | sort > found.txt";
    time("shell::read", || Ok(loopgate::scope::shell::read(line, &[])))
}

fn time<T>(name: &str, mut call: impl FnMut() -> Result<T>) -> Result<()> {
    let sample = |_| {
        let started = Instant::now();
        black_box(call()?);
        Ok(started.elapsed())
    };
    let mut samples = (0..SAMPLES).map(sample).collect::<Result<Vec<Duration>>>()?;
    samples.sort();
    println!("{name}\t{}", samples[SAMPLES / 2].as_secs_f64());
    Ok(())
}
