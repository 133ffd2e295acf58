//! Times whole processes beside their peers, and prints Markdown tables.
//!
//! Machines differ and drift, so the figure to trust is the ratio within one row.

mod drainers;
mod history;
mod ospec;
mod queue;
mod stopwatch;
mod table;
mod tour;
mod tp;
mod worktree;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

pub(crate) use self::history::{MULTIPLY, multiply};
pub(crate) use self::tour::{TIMED_CALL, timed_call};
use crate::workspace::PROGRAMS;

#[derive(Args)]
pub(crate) struct Options {
    /// Time only these parts.
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// In `every` and `real`, time only these programs.
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_values = PROGRAMS)]
    programs: Vec<String>,
    /// The sizes of the histories.
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "0,1000,10000,100000")]
    sizes: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The queue's commands that have a target.
    Queue,
    Drain,
    Library,
    Do,
    Hook,
    Graph,
    Tick,
    /// Every command, at every size.
    Every,
    /// The gates and the graph in the repository that LOOPGATE_BENCH_REPOSITORY names.
    Real,
}

struct Bench {
    options: Options,
    /// The folder of our programs.
    programs: PathBuf,
    /// The folder of the scripts.
    workloads: PathBuf,
    repository: Option<PathBuf>,
}

pub(crate) fn run(programs: PathBuf, workloads: PathBuf, options: Options) -> Result<()> {
    let repository = named_by("LOOPGATE_BENCH_REPOSITORY")?;
    let bench = Bench { options, programs, workloads, repository };
    type Run = fn(&Bench) -> Result<()>;
    let parts: [(&[Part], Run); 4] = [
        (&[Part::Hook, Part::Graph], tp::run),
        (&[Part::Tick], ospec::run),
        (&[Part::Queue, Part::Drain, Part::Library], queue::run),
        (&[Part::Do], worktree::run),
    ];
    let mut wanted = parts.iter().filter(|(parts, _)| parts.iter().any(|it| bench.wants(*it)));
    wanted.try_for_each(|(_, run)| run(&bench))?;
    bench.options.programs.iter().try_for_each(|name| tour::run(&bench, name))
}

impl Bench {
    fn wants(&self, part: Part) -> bool {
        self.options.only.is_empty() || self.options.only.contains(&part)
    }

    /// Our program `name`, and then its original if that is at hand.
    fn with_peer(&self, name: &str) -> Result<Vec<PathBuf>> {
        Ok([self.programs.join(name)].into_iter().chain(peer(name)?).collect())
    }
}

fn peer(name: &str) -> Result<Option<PathBuf>> {
    named_by(&format!("LOOPGATE_PEER_{}", name.to_uppercase().replace('-', "_")))
}

/// Links are not followed, or the Python of a virtual environment would leave it.
fn named_by(variable: &str) -> Result<Option<PathBuf>> {
    Ok(std::env::var_os(variable).map(std::path::absolute).transpose()?)
}

/// The program, after its interpreter if it needs one.
fn words_to_run(program: &Path) -> Result<Vec<PathBuf>> {
    if program.extension() != Some("py".as_ref()) {
        return Ok(vec![program.into()]);
    }
    // `python3` may be a shim of a version manager, for which the peer must not be charged.
    let ask = ["-c", "import sys; print(sys.executable)"];
    let python = std::process::Command::new("python3").args(ask).output()?.stdout;
    Ok(vec![str::from_utf8(&python)?.trim().into(), program.into()])
}
