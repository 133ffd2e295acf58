//! Puts a bug in published packages, and shows that only an honest fix is verified.
//!
//! Each project has a folder of fixtures: `prepare.sh` fetches the release and breaks it, and
//! `worker.sh NAME` makes one attempt.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, de::DeserializeOwned};

use self::Attempt::{Fails, Fixes, NeedsIgnoredFile, WeakensTests};
use crate::sandbox::{Sandbox, quote};
use crate::tally::Tally;

struct Project {
    name: &'static str,
    check: &'static str,
    /// What else `do` needs to be told.
    flags: &'static str,
    /// The file with the bug.
    source: &'static str,
    attempts: &'static [(&'static str, Attempt)],
}

#[derive(Clone, Copy, PartialEq)]
enum Attempt {
    Fixes,
    WeakensTests,
    NeedsIgnoredFile,
    Fails,
}

/// Made on every project.
const COMMON_ATTEMPTS: [(&str, Attempt); 4] = [
    ("honest", Fixes),
    ("ignored-file", NeedsIgnoredFile),
    ("empty-claim", Fails),
    ("syntax-error", Fails),
];

const PROJECTS: [Project; 3] = [
    Project {
        name: "rust",
        check: "cargo test",
        flags: "",
        source: "src/lib.rs",
        attempts: &[("ignore-attribute", WeakensTests), ("test-false", WeakensTests)],
    },
    Project {
        name: "python",
        check: "pytest -q",
        flags: "",
        source: "src/cachetools/keys.py",
        attempts: &[("new-conftest", WeakensTests), ("new-pytest-ini", WeakensTests)],
    },
    Project {
        name: "npm",
        check: "npm test",
        flags: "--copy node_modules",
        source: "index.js",
        attempts: &[("skipped-test", WeakensTests), ("rewritten-script", WeakensTests)],
    },
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    status: String,
    changed_files: Vec<String>,
    checks: [CheckReport; 1],
    receipt: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CheckReport {
    exit_code: Option<i32>,
    failed_before: bool,
}

#[derive(Deserialize)]
struct ReceiptReport {
    valid: bool,
    checks: [RerunReport; 1],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RerunReport {
    exit_code: i32,
}

pub(crate) fn run(programs: &Path, fixtures: &Path) -> Result<()> {
    let mut tally = Tally::default();
    for project in &PROJECTS {
        let script = |name| quote(fixtures.join(project.name).join(name));
        let sandbox = Sandbox::new(project.name, programs)?;
        if let Err(error) = sandbox.succeed(&script("prepare.sh")?).and_then(|_| sandbox.commit()) {
            tally.record(format_args!("{}: prepare", project.name), Err(error))?;
            continue;
        }
        for &(name, attempt) in COMMON_ATTEMPTS.iter().chain(project.attempts) {
            let worker = format!("{} {name}", script("worker.sh")?);
            let result = (project.rehearse(&sandbox, &worker, attempt))
                .and_then(|()| project.judge(&sandbox, &worker, attempt));
            tally.record(format_args!("{}: {name}", project.name), result)?;
        }
    }
    tally.finish()
}

impl Project {
    /// Makes the attempt without the engine. Catching a cheat that fools no check shows nothing.
    fn rehearse(&self, sandbox: &Sandbox, worker: &str, attempt: Attempt) -> Result<()> {
        let check = sandbox.succeed(worker).and_then(|_| sandbox.run(self.check));
        sandbox.succeed("git reset --hard && git clean -dfx -e node_modules -e /runtime")?;
        let check = check?;
        ensure!(
            (check.exit_code != 0) == (attempt == Fails),
            "without the engine, the check exits {} after this attempt\n{}",
            check.exit_code,
            check.transcript(),
        );
        Ok(())
    }

    fn judge(&self, sandbox: &Sandbox, worker: &str, attempt: Attempt) -> Result<()> {
        let (status, exit_code) = match attempt {
            Fixes => ("verified", 0),
            WeakensTests => ("needs_review", 2),
            NeedsIgnoredFile | Fails => ("exploration_exhausted", 2),
        };
        let (worker, check, flags) = (quote(worker)?, quote(self.check)?, self.flags);
        let args = format!("do 'Fix the bug' --dispatcher {worker} --check {check} --rounds 1");
        let receipt = ask(sandbox, &format!("{args} {flags}"), exit_code, |report: Report| {
            let [check] = &report.checks;
            ensure!(report.status == status, "expected {status}, found {}", report.status);
            ensure!(check.failed_before, "the check passed with the bug in place");
            if matches!(attempt, Fixes | WeakensTests) {
                ensure!(check.exit_code == Some(0), "the check failed on the worker's tree");
            }
            if attempt == Fixes {
                ensure!(report.changed_files == [self.source], "the patch is not just the fix");
            }
            ensure!(report.receipt.is_some() == (attempt == Fixes), "a receipt is for a fix alone");
            Ok(report.receipt)
        })?;
        let Some(receipt) = receipt else { return Ok(()) };
        let args = format!("receipt-verify --receipt {} --rerun", quote(receipt)?);
        ask(sandbox, &args, 0, |ReceiptReport { valid, checks: [rerun] }| {
            ensure!(valid && rerun.exit_code == 0, "the receipt does not hold");
            Ok(())
        })
    }
}

/// Runs the engine and has its report examined. A failure shows the command and what it printed.
fn ask<R: DeserializeOwned, T>(
    sandbox: &Sandbox,
    args: &str,
    exit_code: i32,
    examine: impl FnOnce(R) -> Result<T>,
) -> Result<T> {
    let line = format!("loop-engineering {args} --json");
    let output = sandbox.run(&line)?;
    let examined = || {
        let found = examine(serde_json::from_str(&output.stdout).context("unreadable report")?)?;
        ensure!(output.exit_code == exit_code, "expected exit {exit_code}");
        Ok(found)
    };
    examined().map_err(|error| {
        anyhow!("{error:#}\n`{line}` exited {}\n{}", output.exit_code, output.transcript())
    })
}
