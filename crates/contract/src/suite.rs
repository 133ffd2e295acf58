//! Runs a test command, or cites a pass on the very same files.

use camino::Utf8Path;
use loopgate_check::Shell;
use loopgate_core::{Digest, Millis, Timestamp, text};
use loopgate_plane::{Audit, Checkout, Plane};
use loopgate_process::Stop;
use loopgate_worktree::Repo;
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::{Result, fingerprint};

const TAIL_CHARS: usize = 2000;
const MAX_PASSES: usize = 64;

/// The result of a test command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suite {
    /// The command line.
    pub command: String,
    /// Its exit code, which is never 0 if it was cut short.
    pub returncode: i32,
    /// The end of what it printed.
    pub tail: String,
    /// Whether an earlier run stood in for this one.
    pub cached: bool,
}

impl Suite {
    /// Whether the tests passed.
    pub fn passed(&self) -> bool {
        self.returncode == 0
    }
}

/// The limits on a run of the tests.
#[derive(Clone, Debug)]
pub struct SuiteOptions {
    /// How long they may take.
    pub timeout: Millis,
    /// With none, which is the default, they always run.
    pub reuse: Option<Reuse>,
}

/// When an earlier pass may stand in for a run.
#[derive(Clone, Copy, Debug)]
pub struct Reuse {
    /// The digest of the environment, which must be the same.
    pub environment: Digest,
    /// How old the pass may be.
    pub max_age: Millis,
}

impl Default for SuiteOptions {
    fn default() -> Self {
        Self { timeout: Millis::minutes(30), reuse: None }
    }
}

#[derive(Serialize, Deserialize)]
struct Pass {
    key: String,
    at: Timestamp,
    tail: String,
}

/// Runs `command` in `checkout` for a gate, and traces it. Call it outside any transaction.
///
/// Only passes are kept, outside the workspace, and one that `tp dod` saw is never cited here.
pub fn run_suite(
    plane: &Plane,
    checkout: &Checkout,
    command: &str,
    options: &SuiteOptions,
    stop: &Stop,
) -> Result<Suite> {
    run(plane, checkout, command, options, stop, "gate")
}

pub(crate) fn run(
    plane: &Plane,
    checkout: &Checkout,
    command: &str,
    options: &SuiteOptions,
    stop: &Stop,
    asker: &str,
) -> Result<Suite> {
    let (folder, file) = (plane.folder_of(checkout), plane.project()?.json("suite-passes"));
    let key = || {
        let environment = options.reuse?.environment.to_string();
        Some(
            Digest::of_parts([asker, folder.as_str(), command, &environment, &tree(&folder)?])
                .to_string(),
        )
    };
    let (before, now) = (key(), plane.now());
    let is_fresh = |pass: &Pass| {
        pass.at <= now && options.reuse.is_some_and(|reuse| now.since(pass.at) < reuse.max_age)
    };
    let passes: Vec<Pass> = plane.view()?.get(&file).ok().flatten().unwrap_or_default();
    if let Some(pass) =
        passes.into_iter().rfind(|pass| Some(&pass.key) == before.as_ref() && is_fresh(pass))
    {
        Event::SuiteCacheHit { command, returncode: 0 }.record(plane)?;
        return Ok(Suite {
            command: command.to_owned(),
            returncode: 0,
            tail: pass.tail,
            cached: true,
        });
    }

    let mut shell = Shell {
        folder: folder.clone(),
        timeout: options.timeout,
        stop: stop.clone(),
        ..Shell::default()
    };
    shell.environment.unset("TASKPLANE_TASK");
    let ran = shell.run(command)?;
    let mut tail = text::tail(ran.output.trim_end(), TAIL_CHARS).to_owned();
    let mut returncode = ran.finished.exit_code;
    if !ran.passed() {
        tail = format!("{tail}\n({})", ran.finished.ending()).trim_start().to_owned();
        returncode = returncode.max(1);
    }
    // A pass on files that changed meanwhile says nothing of either version.
    let proven = before.filter(|before| ran.passed() && key().as_ref() == Some(before));
    let mut transaction = plane.begin()?;
    if let Some(key) = proven {
        let mut passes: Vec<Pass> = transaction.get(&file).ok().flatten().unwrap_or_default();
        passes.push(Pass { key, at: now, tail: tail.clone() });
        transaction.put(file, &&passes[passes.len().saturating_sub(MAX_PASSES)..]);
    }
    let seconds = ran.finished.elapsed.0 as f64 / 1000.0;
    transaction.audit(&Event::SuiteRun { command, returncode, seconds });
    transaction.commit()?;
    Ok(Suite { command: command.to_owned(), returncode, tail, cached: false })
}

/// What identifies the files in `folder`, unless a changed submodule hides some of them.
fn tree(folder: &Utf8Path) -> Option<String> {
    let repo = Repo::discover(folder).ok()?;
    let head = repo.head().ok()?;
    let changed = repo.changed_since(head).ok()?;
    let hides = changed.iter().any(|path| folder.join(path).is_dir());
    fingerprint(folder, head, &changed).ok().filter(|_| !hides)
}
