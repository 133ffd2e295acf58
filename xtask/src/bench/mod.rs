//! Times whole processes beside a peer, and prints a Markdown table.
//!
//! Machines differ and drift, so the figure to trust is the ratio within one row.

mod ospec;
mod queue;
mod stopwatch;
mod tp;
mod worktree;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use self::queue::Queue;
use crate::files;

const HISTORIES: [usize; 3] = [0, 100, 10_000];

/// What can be timed, by the name of its command. Those that add to the history come last.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Work {
    QueueStatus,
    QueuePeek,
    Summarize,
    Doctor,
    Status,
    Verify,
    QueueLineage,
    /// The first board, from a process that remembers nothing.
    Dashboard,
    QueueSchedulerTick,
    QueueTerminalNotify,
    Enqueue,
    QueueCancel,
    QueueRequeue,
    Run,
    RunQueue,
    RunQueueDrain,
    Do,
    /// All of the next three.
    Tp,
    TpScreen,
    TpStatus,
    TpGraphScan,
    /// A tick of the goal loop, beside an empty Node.js process.
    Ospec,
}

impl Work {
    /// The program that does it.
    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Tp | Self::TpScreen | Self::TpStatus | Self::TpGraphScan => "tp",
            Self::Ospec => "ospec",
            _ => "loop-engineering",
        }
    }

    fn is_on_queue(self) -> bool {
        self != Self::Do && self.program() == "loop-engineering"
    }

    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

/// Times the works in `only`, or all of them if it is empty.
pub(crate) fn run(programs: &Path, only: &[Work]) -> Result<()> {
    let ours = programs.join("loop-engineering");
    let contenders = with_peer(ours.clone(), "LOOPGATE_PEER_LOOP_ENGINEERING")?;
    let is_wanted = |work: &Work| only.is_empty() || only.contains(work);
    let on_queue: Vec<_> = (Work::value_variants().iter().copied())
        .filter(|work| is_wanted(work) && work.is_on_queue())
        .collect();

    println!("| Command | Size | loopgate | Peer | Times faster |");
    println!("| --- | --- | ---: | ---: | ---: |");
    for history in HISTORIES.into_iter().filter(|_| !on_queue.is_empty()) {
        let queues = contenders.iter().map(|program| Queue::new(program, history));
        let queues = queues.collect::<Result<Vec<_>>>()?;
        for &work in &on_queue {
            let medians = stopwatch::medians(&queues, |queue| queue.sample(work))?;
            print_row(work, &format!("{history} finished tasks"), &medians);
        }
    }
    if is_wanted(&Work::Do) {
        let size = format!("{} files; the peer is plain git", worktree::FILES);
        print_row(Work::Do, &size, &worktree::medians(&ours)?);
    }
    let tps = with_peer(programs.join("tp"), "LOOPGATE_PEER_TP")?;
    tp::run(&tps, |work| is_wanted(&work) || is_wanted(&Work::Tp))?;
    if is_wanted(&Work::Ospec) { ospec::run(&programs.join("ospec")) } else { Ok(()) }
}

/// Our program, and then the one that the variable names if it is set.
fn with_peer(ours: PathBuf, variable: &str) -> Result<Vec<PathBuf>> {
    let peer = std::env::var_os(variable).map(|path| files::absolute(path.as_ref()));
    Ok([ours].into_iter().chain(peer.transpose()?).collect())
}

fn print_row(work: Work, size: &str, medians: &[Duration]) {
    let show = |seconds: f64| match work {
        Work::RunQueueDrain => format!("{:.1} tasks/s", seconds.recip()),
        _ => format!("{:.1} ms", seconds * 1000.0),
    };
    let [ours, peer] = [0, 1].map(|place| medians.get(place).map(Duration::as_secs_f64));
    let ratio = ours.zip(peer).map(|(ours, peer)| format!("{:.2}", peer / ours));
    let cells = [ours.map(show), peer.map(show), ratio].map(Option::unwrap_or_default);
    println!("| `{}` | {size} | {} |", work.name(), cells.join(" | "));
}
