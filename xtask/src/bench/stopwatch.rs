//! Takes samples and reduces them to medians.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::child;

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 15;
/// Past this, a row stops as soon as it has its fewest rounds.
const PATIENCE: Duration = Duration::from_secs(2);

/// Each contender's median. They take turns, so that a busy moment slows them alike.
pub(super) fn medians<C>(
    contenders: &[C],
    sample: impl Fn(&C) -> Result<Duration>,
) -> Result<Vec<Duration>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    let started = Instant::now();
    let goes_on = |round: &usize| *round < MIN_ROUNDS || started.elapsed() < PATIENCE;
    for _ in (0..MAX_ROUNDS).take_while(goes_on) {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            samples.push(sample(contender)?);
        }
    }
    let median = |mut samples: Vec<Duration>| {
        samples.sort();
        (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2
    };
    Ok(samples.into_iter().map(median).collect())
}

/// Times a process that must succeed, and returns its standard output too.
///
/// It has no supervisor, whose own cost would be a large part of a command of two milliseconds.
pub(super) fn time(command: &mut Command) -> Result<(Duration, Vec<u8>)> {
    time_with_input(command, Stdio::null())
}

/// Like [`time`], for a process that reads its standard input.
pub(super) fn time_with_input(command: &mut Command, input: Stdio) -> Result<(Duration, Vec<u8>)> {
    child::ensure_uninterrupted()?;
    let started = Instant::now();
    let output = command.stdin(input).output();
    let elapsed = started.elapsed();
    let name = || format!("{:?} {:?}", command.get_program(), Vec::from_iter(command.get_args()));
    let output = output.with_context(|| format!("cannot run {}", name()))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    ensure!(output.status.success(), "{} failed ({})\n{stdout}{stderr}", name(), output.status);
    Ok((elapsed, output.stdout))
}
