//! Feeds seeded, mutated inputs to the parsers that we wrote, and checks what must hold of each.

mod documents;
mod mutation;
mod shell;
mod spelling;
mod streams;
mod values;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Result, anyhow};
use loopgate_core::text::excerpt;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner};

use crate::tally::Tally;

/// An eighth of a main thread's, so that recursion on the input overflows it.
const STACK_BYTES: usize = 1 << 20;
/// For one input. Processor time, unlike the clock, does not depend on what else runs.
const MAX_PROCESSOR_SECONDS: u64 = 2;

type Target = fn(&Fuzzer) -> Result<()>;

const TARGETS: [(&str, Target); 13] = [
    ("durations", values::durations),
    ("times", values::times),
    ("paths", values::paths),
    ("globs", values::globs),
    ("shell-noise", shell::noise),
    ("shell-spellings", shell::spellings),
    ("shell-against-bash", shell::against_bash),
    ("patch-envelopes", streams::patch_envelopes),
    ("event-streams", streams::event_streams),
    ("intent-records", streams::intent_records),
    ("checklists", documents::checklists),
    ("front-matter", documents::front_matter),
    ("task-graphs", documents::task_graphs),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many inputs each parser gets.
    #[arg(long, default_value_t = 2000)]
    inputs: u32,
    /// Another seed gives other inputs.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run only the targets whose names hold this text.
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
}

struct Fuzzer {
    inputs: u32,
    seed: u64,
    /// The folder of the hosts' recorded streams.
    recordings: PathBuf,
}

pub(crate) fn run(Options { inputs, seed, only }: Options, recordings: &Path) -> Result<()> {
    let fuzzer = Fuzzer { inputs, seed, recordings: recordings.to_owned() };
    let mut tally = Tally::default();
    for (name, target) in TARGETS.into_iter().filter(|(name, _)| name.contains(&only)) {
        let result = thread::scope(|scope| {
            let thread = thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, || target(&fuzzer))?.join().map_err(|_| anyhow!("panic"))?
        });
        tally.record(name, result)?;
    }
    tally.finish()
}

impl Fuzzer {
    /// Tries `rule` on the inputs, and reports the smallest that breaks it, panics or is slow.
    fn check<T: Debug>(
        &self,
        inputs: impl Strategy<Value = T>,
        rule: impl Fn(T) -> TestCaseResult,
    ) -> Result<()> {
        let mut runner = TestRunner::new(Config {
            cases: self.inputs,
            rng_seed: RngSeed::Fixed(self.seed),
            failure_persistence: None,
            max_shrink_iters: 2000,
            ..Config::default()
        });
        let timed = |input| {
            let started = processor_ticks()?;
            rule(input)?;
            let seconds = (processor_ticks()? - started) / procfs::ticks_per_second();
            prop_assert!(seconds < MAX_PROCESSOR_SECONDS, "it took {seconds} s");
            Ok(())
        };
        runner.run(&inputs, timed).map_err(|error| match error {
            TestError::Fail(why, input) => {
                let (why, input) = (excerpt(why.message(), 1500), format!("{input:?}"));
                anyhow!("{why}\nseed {}, input {}", self.seed, excerpt(&input, 1500))
            }
            TestError::Abort(why) => anyhow!("{why}"),
        })
    }
}

fn processor_ticks() -> procfs::ProcResult<u64> {
    let stat = procfs::process::Process::myself()?.stat()?;
    Ok(stat.utime + stat.stime)
}
