//! Follows the memory and the open files of one process, and tells whether they grow.

use std::fmt;

use anyhow::{Context, Result, ensure};
use procfs::process::Process;

/// What an allocator may take in one step without anything having leaked.
const MEMORY_SLACK_KIB: u64 = 2048;

struct Sample {
    starts: usize,
    /// The program's own pages are left out: they come and go with the page cache.
    memory_kib: u64,
    open_files: u64,
}

pub(super) struct Gauge {
    process: Process,
    samples: Vec<Sample>,
}

impl Gauge {
    pub(super) fn of(pid: u32) -> Result<Self> {
        Ok(Self { process: Process::new(pid.try_into()?)?, samples: Vec::new() })
    }

    /// Takes one sample for each count of starts. A process that has just ended gives none.
    pub(super) fn sample(&mut self, starts: usize) {
        if self.samples.last().is_none_or(|last| last.starts < starts) {
            self.samples.extend(self.read(starts));
        }
    }

    fn read(&self, starts: usize) -> Option<Sample> {
        let open_files = self.process.fd_count().ok()? as u64;
        let status = self.process.status().ok()?;
        Some(Sample { starts, memory_kib: status.rssanon? + status.vmswap?, open_files })
    }

    pub(super) fn trends(&self) -> Result<[Trend; 2]> {
        let (first, last) = self.samples.first().zip(self.samples.last()).context("no sample")?;
        let trend = |name, slack, value: fn(&Sample) -> u64| {
            let values: Vec<_> = self.samples.iter().map(value).collect();
            Trend::new(name, last.starts - first.starts, slack, &values)
        };
        Ok([
            trend("KiB of memory", MEMORY_SLACK_KIB, |sample| sample.memory_kib)?,
            trend("open files", 0, |sample| sample.open_files)?,
        ])
    }
}

/// One quantity in the first third of a runner's life and in the last, each in rising order.
pub(super) struct Trend {
    name: &'static str,
    tasks: usize,
    slack: u64,
    early: Vec<u64>,
    late: Vec<u64>,
}

impl Trend {
    fn new(name: &'static str, tasks: usize, slack: u64, values: &[u64]) -> Result<Self> {
        let third = values.len() / 3;
        ensure!(third > 0, "too few samples of {name}");
        let [early, late] = [&values[..third], &values[values.len() - third..]].map(|part| {
            let mut part = part.to_vec();
            part.sort_unstable();
            part
        });
        Ok(Self { name, tasks, slack, early, late })
    }

    /// Both swing with every task, so growth is when the late low is above the early high.
    pub(super) fn is_flat(&self) -> Result<()> {
        let (high, low) = (self.early[self.early.len() - 1], self.late[0]);
        ensure!(low <= high + self.slack, "at most {high} early on, and at least {low} in the end");
        Ok(())
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, tasks, early, late, .. } = self;
        let [early, late] = [early, late].map(|part| part[part.len() / 2]);
        write!(f, "flat over one runner's {tasks} tasks: a median of {early}, then {late} {name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_leak_shows_through_the_swings() {
        let is_flat = |leak_every: u64| {
            let values: Vec<_> = (0..3000).map(|task| 10 + task % 8 + task / leak_every).collect();
            Trend::new("open files", 3000, 0, &values).unwrap().is_flat().is_ok()
        };
        assert!(is_flat(u64::MAX));
        assert!(!is_flat(100));
    }
}
