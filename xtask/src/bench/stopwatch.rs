//! Takes readings of whole processes, and reduces them to medians.

use std::ffi::OsStr;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{child, files};

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 21;
/// Past this, a row stops as soon as it has its fewest rounds.
const PATIENCE: Duration = Duration::from_secs(3);

/// Tracing slows a process, so what it uses is counted in a round of its own.
static IS_COUNTING: AtomicBool = AtomicBool::new(false);

/// What one piece of work took.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub(super) elapsed: Duration,
    pub(super) usage: Option<Usage>,
}

/// What a process and those that it started have used.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Usage {
    /// The peak of the largest of them.
    pub(super) kibibytes: u32,
    pub(super) fsyncs: u32,
}

impl Reading {
    /// The share of each of so many tasks.
    pub(super) fn per(self, tasks: u32) -> Self {
        let usage = self.usage.map(|it| Usage { fsyncs: it.fsyncs / tasks, ..it });
        Self { elapsed: self.elapsed / tasks, usage }
    }
}

impl From<Duration> for Reading {
    fn from(elapsed: Duration) -> Self {
        Self { elapsed, usage: None }
    }
}

/// Each contender's median, and the usage of the first. They take turns, so that a busy moment
/// slows them alike.
pub(super) fn medians<C>(
    contenders: &[C],
    sample: impl Fn(&C) -> Result<Reading>,
) -> Result<Vec<Reading>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    let started = Instant::now();
    let goes_on = |round: &usize| *round < MIN_ROUNDS || started.elapsed() < PATIENCE;
    for _ in (0..MAX_ROUNDS).take_while(goes_on) {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            samples.push(sample(contender)?.elapsed);
        }
    }
    let mut readings: Vec<Reading> = samples.into_iter().map(|it| median(it).into()).collect();
    readings[0].usage = counting(true, || sample(&contenders[0]))?.usage;
    Ok(readings)
}

pub(super) fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2
}

/// Does `work`, whose readings have a usage if `counts`. Their times then mean nothing.
pub(super) fn counting<T>(counts: bool, work: impl FnOnce() -> T) -> T {
    IS_COUNTING.store(counts, Ordering::Relaxed);
    let outcome = work();
    IS_COUNTING.store(false, Ordering::Relaxed);
    outcome
}

/// Times a process that must succeed, and returns its standard output too.
pub(super) fn time(command: &mut Command) -> Result<(Reading, Vec<u8>)> {
    time_with_input(command, Stdio::null())
}

/// Like [`time`], for a process that reads its standard input.
pub(super) fn time_with_input(command: &mut Command, input: Stdio) -> Result<(Reading, Vec<u8>)> {
    child::ensure_uninterrupted()?;
    let name = format!("{:?} {:?}", command.get_program(), Vec::from_iter(command.get_args()));
    let (reading, output) = watch(command, input).with_context(|| format!("cannot run {name}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    ensure!(output.status.success(), "{name} failed ({})\n{stdout}{stderr}", output.status);
    Ok((reading, output.stdout))
}

/// Runs a process whose whole environment is set in `command`.
///
/// It has no supervisor, whose own cost would be a large part of a command of two milliseconds.
pub(super) fn watch(command: &mut Command, input: Stdio) -> Result<(Reading, Output)> {
    if IS_COUNTING.load(Ordering::Relaxed) {
        return count(command, input);
    }
    let started = Instant::now();
    let output = command.stdin(input).output()?;
    Ok((started.elapsed().into(), output))
}

fn count(command: &Command, input: Stdio) -> Result<(Reading, Output)> {
    let scratch = tempfile::tempdir()?;
    let [calls, memory] = ["calls", "memory"].map(|name| scratch.path().join(name));
    let mut traced = Command::new("strace");
    traced.args(["-f", "-qq", "--seccomp-bpf", "--trace=fsync,fdatasync", "-o"]).arg(&calls);
    traced.args(["time", "--quiet", "--format=%M", "--output"]).arg(&memory);
    traced.arg(command.get_program()).args(command.get_args()).stdin(input).env_clear();
    traced.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    traced.current_dir(command.get_current_dir().map_or(OsStr::new("."), AsRef::as_ref));
    let output = traced.output().context("counting needs strace and GNU time")?;
    let fsyncs = files::read(&calls)?.matches("sync(").count().try_into()?;
    let usage = Usage { kibibytes: files::read(&memory)?.trim().parse()?, fsyncs };
    Ok((Reading { usage: Some(usage), ..Reading::default() }, output))
}
