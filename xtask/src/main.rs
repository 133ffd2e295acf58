//! Development tasks for the workspace. Run them with `cargo xtask NAME`.

mod bench;
mod child;
mod commands;
mod conformance;
mod crash;
mod demo;
mod dist;
mod files;
mod fuzz;
mod generate;
mod hosts;
mod postgres;
mod real_projects;
mod sandbox;
mod schemas;
mod soak;
mod tally;
mod tidy;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser};
use loopgate_agent::Host;

use crate::workspace::{Profile, Workspace};

/// Development tasks for loopgate.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Watch a scripted worker fix a small crate, and the engine prove its patch.
    Demo(Programs),
    /// Run the unit, property and doc tests, and then the conformance cases.
    Test,
    /// Run conformance cases.
    Conformance {
        #[command(flatten)]
        programs: Programs,
        /// Case files, or folders to search for them [default: fixtures/conformance]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Cut every command at every write: by a kill, a full disk and a power cut. Needs strace.
    Crash {
        #[command(flatten)]
        programs: Programs,
        #[command(flatten)]
        options: crash::Options,
    },
    /// Run a program for a case, and save what it found.
    #[command(name = crash::STAND_IN, hide = true)]
    StandIn { root: camino::Utf8PathBuf, real: camino::Utf8PathBuf, arguments: Vec<String> },
    /// Run many tasks while runners are killed: none may be lost or doubled, and nothing may leak.
    Soak {
        #[command(flatten)]
        programs: Programs,
        #[command(flatten)]
        options: soak::Options,
    },
    /// Try each limit on input under caps on memory and processor time.
    Limits(Programs),
    /// Feed mutated inputs to the parsers, and check what must hold of each.
    Fuzz(fuzz::Options),
    /// Check which crate depends on which.
    Tidy,
    /// Write the command reference and the JSON Schemas.
    Generate {
        #[command(flatten)]
        programs: Programs,
        /// Write nothing, and fail if they are out of date.
        #[arg(long)]
        check: bool,
    },
    /// Build an archive of the programs, with shell completions, manual pages and checksums.
    Dist(Programs),
    /// Time the commands, beside the peers that the LOOPGATE_PEER_… variables name.
    Bench {
        #[command(flatten)]
        programs: Programs,
        #[command(flatten)]
        options: bench::Options,
    },
    /// Copy the files of one record under many ids.
    #[command(name = bench::MULTIPLY, hide = true)]
    Multiply { folder: PathBuf, id: String, copies: usize },
    /// Run a program for a script, and log what that took.
    #[command(name = bench::TIMED_CALL, hide = true)]
    TimedCall { log: PathBuf, words: Vec<String> },
    /// Try honest and cheating workers on published packages. Needs cargo, pip and npm.
    RealProjects(Programs),
    /// Drive the real coding agents against a scripted model. Needs npm, unshare and ip.
    Hosts {
        #[command(flatten)]
        programs: Programs,
        /// claude, codex, gemini or opencode [default: all]
        #[arg(value_name = "HOST")]
        hosts: Vec<Host>,
        /// Run only the scenarios whose names hold this text.
        #[arg(long, value_name = "TEXT")]
        only: Option<String>,
    },
    /// Run the store's suite and cases on PostgreSQL. Needs its server, psql and openssl.
    Postgres(Programs),
    /// Have three machines finish a shared queue through kills, a partition and a crash. Also needs ip.
    Fleet {
        #[command(flatten)]
        programs: Programs,
        /// How many tasks
        #[arg(long, value_name = "N", default_value_t = 1000)]
        tasks: usize,
    },
    /// Time a shared queue with 1, 4 and 16 runners. Also needs pgbench.
    BenchPostgres(Programs),
    /// The same as `fleet`, here and only if loopback is the only network.
    #[command(name = postgres::fleet::OFFLINE, hide = true)]
    FleetOffline { programs: PathBuf, fixtures: PathBuf, tasks: usize },
    /// Drive installed agents, here and only if loopback is the only network.
    #[command(name = hosts::OFFLINE, hide = true)]
    HostsOffline { programs: PathBuf, installs: PathBuf, only: String, hosts: Vec<Host> },
    /// Run the steps of one case, here and in this environment.
    #[command(name = conformance::PLAY, hide = true)]
    Play { case: PathBuf },
}

#[derive(Args, Default)]
struct Programs {
    /// Use the programs in this folder instead of building them.
    #[arg(long, value_name = "DIR")]
    bin: Option<PathBuf>,
}

impl Programs {
    /// The folder that holds them.
    fn provide(self, profile: Profile) -> Result<PathBuf> {
        self.provide_only(profile, &[])
    }

    /// The same for the programs in `only`, or all of them if it is empty.
    fn provide_only(self, profile: Profile, only: &[&str]) -> Result<PathBuf> {
        match self.bin {
            Some(folder) => files::absolute(&folder),
            None => Workspace::find()?.build(profile, only),
        }
    }
}

fn run(task: Task) -> Result<()> {
    let fixture = |name| Workspace::find().map(|workspace| workspace.fixture(name));
    match task {
        Task::Demo(programs) => demo::run(&programs.provide(Profile::Debug)?, &fixture("demo")?),
        Task::Test => {
            Workspace::find()?.cargo(["test", "--workspace", "--locked"])?;
            run(Task::Conformance { programs: Programs::default(), paths: Vec::new() })
        }
        Task::Conformance { programs, paths } => {
            let paths = if paths.is_empty() { vec![fixture("conformance")?] } else { paths };
            conformance::run(&programs.provide(Profile::Debug)?, &paths)
        }
        Task::Crash { programs, options } => {
            crash::run(&Workspace::find()?, programs.provide(Profile::Debug)?, options)
        }
        Task::StandIn { root, real, arguments } => crash::stand_in(&root, &real, arguments),
        Task::Soak { programs, options } => {
            soak::run(&programs.provide_only(Profile::Release, &["loop-engineering"])?, &options)
        }
        Task::Limits(programs) => {
            conformance::run(&programs.provide(Profile::Debug)?, &[fixture("limits")?])
        }
        Task::Fuzz(options) => fuzz::run(options, &fixture("hosts")?),
        Task::Tidy => tidy::run(&Workspace::find()?),
        Task::Generate { programs, check } => {
            generate::run(&Workspace::find()?, &programs.provide(Profile::Debug)?, check)
        }
        Task::Dist(programs) => {
            dist::run(&Workspace::find()?, &programs.provide(Profile::Release)?)
        }
        Task::Bench { programs, options } => {
            if programs.bin.is_none() {
                let timer =
                    "build --locked --release --workspace --exclude xtask --example time_calls";
                Workspace::find()?.cargo(timer.split(' '))?;
            }
            bench::run(programs.provide(Profile::Release)?, fixture("bench")?, options)
        }
        Task::Multiply { folder, id, copies } => bench::multiply(&folder, &id, copies),
        Task::TimedCall { log, words } => bench::timed_call(&log, &words),
        Task::RealProjects(programs) => {
            real_projects::run(&programs.provide(Profile::Debug)?, &fixture("real-projects")?)
        }
        Task::Hosts { programs, hosts, only } => {
            let hosts = if hosts.is_empty() { Host::ALL } else { &hosts };
            let installs = Workspace::find()?.target("hosts");
            hosts::run(
                &programs.provide(Profile::Debug)?,
                &installs,
                &only.unwrap_or_default(),
                hosts,
            )
        }
        Task::HostsOffline { programs, installs, only, hosts } => {
            hosts::run_offline(&programs, &installs, &only, &hosts)
        }
        Task::Postgres(programs) => {
            postgres::run(&Workspace::find()?, &programs.provide(Profile::Debug)?)
        }
        Task::Fleet { programs, tasks } => {
            postgres::fleet::run(&programs.provide(Profile::Debug)?, &fixture("postgres")?, tasks)
        }
        Task::BenchPostgres(programs) => postgres::bench::run(
            &programs.provide_only(Profile::Release, &["loop-engineering"])?,
            &fixture("postgres")?,
        ),
        Task::FleetOffline { programs, fixtures, tasks } => {
            postgres::fleet::run_offline(&programs, &fixtures, tasks)
        }
        Task::Play { case } => conformance::play(&case),
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    if !error.is::<tally::Reported>() {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}
