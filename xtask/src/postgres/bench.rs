//! Tasks a second through one queue, beside a plain `SKIP LOCKED` loop on the same server.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use loopgate_queue::Folder;

use super::server::{Server, count};
use crate::{child, files};

const TASKS: usize = 1600;
const RUNNERS: [usize; 3] = [1, 4, 16];

/// A task, with nothing but its state: claim it, run a process, and mark it done.
const PLAIN_LOOP: &str = r"update jobs set state = 'active' where id =
    (select id from jobs where state = 'queued' order by id limit 1 for update skip locked) returning id \gset
\shell true
update jobs set state = 'done' where id = :id;
";

pub(crate) fn run(programs: &Path, fixtures: &Path) -> Result<()> {
    let server = Server::on_loopback(programs, fixtures)?;
    println!("| Runners | loopgate, tasks/s | `SKIP LOCKED`, tasks/s | Ratio |");
    println!("| ---: | ---: | ---: | ---: |");
    for runners in RUNNERS {
        let (ours, plain) = (drain(&server, programs, runners)?, plain_loop(&server, runners)?);
        println!("| {runners} | {ours:.0} | {plain:.0} | {:.2} |", ours / plain);
    }
    Ok(())
}

fn drain(server: &Server, programs: &Path, runners: usize) -> Result<f64> {
    let name = format!("q{runners}");
    let queue = server.queue(&name)?;
    server.feed(&queue, TASKS)?;
    let roots = (0..runners).map(|it| server.machine(&format!("{name}-{it}"), &queue, ""));
    let (roots, began) = (roots.collect::<Result<Vec<_>>>()?, Instant::now());
    let start = |root: &std::path::PathBuf| {
        let mut drain = server.sandbox.bare(&programs.join("loop-engineering"));
        drain.args(["run-queue-drain", "--queue", &name, "--max-tasks", &TASKS.to_string()]);
        drain.current_dir(root).stdout(Stdio::null()).spawn()
    };
    for mut runner in roots.iter().map(start).collect::<Result<Vec<_>, _>>()? {
        ensure!(runner.wait()?.success(), "a runner failed");
    }
    let elapsed = began.elapsed();
    ensure!(count(&queue, Folder::Done)? == TASKS, "not every task is done");
    Ok(TASKS as f64 / elapsed.as_secs_f64())
}

fn plain_loop(server: &Server, runners: usize) -> Result<f64> {
    child::foreground(server.command("sql").arg(format!(
        "set client_min_messages = warning; drop table if exists jobs;
        create table jobs (id integer primary key, state text not null);
        create index on jobs (id) where state = 'queued';
        insert into jobs select generate_series(1, {TASKS} + {runners}), 'queued'; analyze jobs"
    )))?;
    files::write(&server.sandbox.project().join("loop.sql"), PLAIN_LOOP)?;
    let report = server.sandbox.succeed(&format!(
        r#"pgbench --no-vacuum --protocol prepared --file loop.sql --client {runners} --jobs {runners} \
            --transactions {} "$LOOP_STORE""#,
        TASKS / runners
    ))?;
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next());
    Ok(rate.context("pgbench gave no rate")?.parse()?)
}
