//! Runs conformance cases: users' stories, told as shell steps with what each must show.
//!
//! The unit of supervision is the case, which a second xtask process plays. If it were the step,
//! a process that the program under test had leaked would be ended before the next step could
//! look for it.

mod case;
mod expect;
mod play;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};
use loopgate_core::Millis;
use loopgate_process::Command;

use self::case::Case;
pub(crate) use self::play::play;
use crate::child::{self, Variables};
use crate::{files, tally::Tally};

/// The hidden task that calls [`play()`].
pub(crate) const PLAY: &str = "play-case";

/// Steps have a limit of their own, so only a fault in the player can reach this one.
const CASE_LIMIT: Millis = Millis::minutes(20);

const FIXED_VARIABLES: [(&str, &str); 7] = [
    ("TZ", "UTC"),
    ("LANG", "C.UTF-8"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_AUTHOR_NAME", "Case"),
    ("GIT_AUTHOR_EMAIL", "case@example.com"),
    ("GIT_COMMITTER_NAME", "Case"),
    ("GIT_COMMITTER_EMAIL", "case@example.com"),
];

/// A case, with one value of its `each` if it has that.
struct Row {
    file: PathBuf,
    each: Option<String>,
}

impl Row {
    /// A case that cannot be read has one row, which fails with the reason when it is played.
    fn all_of(file: &Path) -> Vec<Self> {
        let case = files::read(file).and_then(|text| text.parse::<Case>());
        let row = |each| Self { file: file.to_owned(), each };
        match case.map(|case| case.each) {
            Ok(values) if !values.is_empty() => values.into_iter().map(Some).map(row).collect(),
            _ => vec![row(None)],
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.each.iter().try_for_each(|each| write!(f, " ({each})"))
    }
}

/// Runs the cases at or under `paths` against the programs in the folder `programs`.
pub(crate) fn run(programs: &Path, paths: &[PathBuf]) -> Result<()> {
    let cases = Mutex::new(find(paths)?.into_iter().flat_map(|file| Row::all_of(&file)));
    let next = || cases.lock().ok()?.next();
    let mut tally = Tally::default();
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        // Cases hold short timings, so there is no more than one to a core.
        for sender in vec![sender; thread::available_parallelism()?.get()] {
            scope.spawn(move || {
                std::iter::from_fn(next)
                    .try_for_each(|case| sender.send((stage(&case, programs), case)))
            });
        }
        results.into_iter().try_for_each(|(result, case)| tally.record(case, result))
    })?;
    tally.finish()
}

fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let here = std::env::current_dir()?;
    let mut cases = Vec::new();
    for path in paths {
        let is_case = |file: &PathBuf| file == path || file.extension() == Some("toml".as_ref());
        let shorten = |file: PathBuf| file.strip_prefix(&here).unwrap_or(&file).to_owned();
        cases.extend(files::under(path)?.into_iter().filter(is_case).map(shorten));
    }
    Ok(cases)
}

/// Has one case played, in a new work folder and home.
fn stage(row: &Row, programs: &Path) -> Result<()> {
    let case = files::absolute(&row.file)?;
    let scratch = tempfile::Builder::new().prefix("loopgate-case-").tempdir()?;
    let root = files::absolute(scratch.path())?;
    let (work, home) = (root.join("work"), root.join("home"));
    fs::create_dir(&work)?;
    fs::create_dir(&home)?;

    let mut variables = Variables::from(FIXED_VARIABLES.map(|(k, v)| (k.into(), v.into())));
    variables.extend([
        ("WORK".into(), work.clone().into()),
        ("HOME".into(), home.into()),
        ("CASE_DIR".into(), case.parent().unwrap_or(&case).into()),
        ("PATH".into(), child::search_path(&[programs])?),
    ]);
    variables.extend(row.each.as_ref().map(|each| ("EACH".into(), each.into())));
    // Unlike our path, this link holds when cargo replaces the program during the run.
    let player = Command::new("/proc/self/exe", work).args([PLAY]).args([&case]);
    let output = child::supervised(player, &variables, CASE_LIMIT)?;
    ensure!(output.exit_code == 0, "{}", output.stderr.trim_end());
    Ok(())
}
