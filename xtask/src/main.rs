//! Development tasks for the workspace. Run them with `cargo xtask NAME`.

mod child;
mod conformance;
mod files;
mod tally;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser};

use crate::workspace::{Profile, Workspace};

/// Development tasks for loopgate.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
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
    fn provide(self, workspace: &Workspace, profile: Profile) -> Result<PathBuf> {
        self.bin.map_or_else(|| workspace.build(profile), |folder| files::absolute(&folder))
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Test => {
            Workspace::find()?.cargo(["test", "--workspace", "--locked"])?;
            run(Task::Conformance { programs: Programs::default(), paths: Vec::new() })
        }
        Task::Conformance { programs, mut paths } => {
            let workspace = Workspace::find()?;
            if paths.is_empty() {
                paths.push(workspace.fixture("conformance"));
            }
            conformance::run(&programs.provide(&workspace, Profile::Debug)?, &paths)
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
