//! Runs a great many tasks through one queue, while its runners are killed at random.
//!
//! Runners that are killed take the first half of the tasks. One runner, which is watched through
//! `/proc`, takes the second. Tasks are queued all the while.

mod audit;
mod gauge;
mod rig;

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use loopgate_process::Stop;

use self::gauge::Gauge;
use self::rig::Rig;
use crate::tally::Tally;

/// A runner that is to be killed starts up to this many tasks first.
const LONGEST_LIFE: usize = 40;
/// It then gets up to this many microseconds, so that the kill falls anywhere in a task.
const LONGEST_REPRIEVE: u64 = 30_000;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many tasks to run. Each takes about 75 KB in the temporary folder.
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    tasks: usize,
    /// Decides when the runners are killed.
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
}

pub(crate) fn run(programs: &Path, &Options { tasks, seed }: &Options) -> Result<()> {
    ensure!(tasks >= 200, "a soak needs at least 200 tasks");
    let began = Instant::now();
    let rig = Rig::new(programs)?;
    let stop = Stop::default();
    let (acknowledged, worked) = thread::scope(|threads| {
        let feeder = threads.spawn(|| rig.feed(tasks, &stop).inspect_err(|_| stop.request()));
        let worked = kill_runners(&rig, tasks / 2, seed, &stop)
            .and_then(|kills| Ok((kills, watch_last_runner(&rig, &stop)?)));
        stop.request();
        (feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), worked)
    });
    let (acknowledged, (kills, gauge)) = (acknowledged?, worked?);
    let records = audit::Records::read(&rig)?;
    println!(
        "{tasks} tasks in {} s, seed {seed}: {kills} runners killed, {} tasks recovered from them",
        began.elapsed().as_secs(),
        records.recoveries(),
    );

    let mut tally = Tally::default();
    tally.record("no task is lost", records.none_lost(&acknowledged))?;
    tally.record("no task is finished twice", records.none_finished_twice())?;
    tally.record("every further start of a task is on its record", records.repeats_recorded())?;
    tally.record("the kills cut tasks short", records.some_recovered())?;
    tally.record("queue-status agrees with the files", rig.status_shows(tasks))?;
    tally.record("no process is left", rig.no_process_is_left())?;
    for trend in gauge.trends()? {
        tally.record(&trend, trend.is_flat())?;
    }
    tally.finish()
}

/// Kills one runner after another, until workers have started `starts` times. Tells how many.
fn kill_runners(rig: &Rig, starts: usize, seed: u64, stop: &Stop) -> Result<usize> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kills = 0;
    rig.await_tasks(stop)?;
    while rig.starts() < starts {
        let last = rig.starts() + random.usize(0..=LONGEST_LIFE);
        let mut runner = rig.runner()?;
        ensure!(runner.follow(stop, |starts| starts < last)?, "a runner ended before its kill");
        thread::sleep(Duration::from_micros(random.u64(0..LONGEST_REPRIEVE)));
        runner.kill()?;
        kills += 1;
    }
    Ok(kills)
}

fn watch_last_runner(rig: &Rig, stop: &Stop) -> Result<Gauge> {
    let mut runner = rig.runner()?;
    let mut gauge = Gauge::of(runner.pid())?;
    runner.follow(stop, |starts| {
        gauge.sample(starts);
        true
    })?;
    Ok(gauge)
}
