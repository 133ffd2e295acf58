//! What must happen with every host.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use loopgate_agent::{Host, Tokens, Usd};
use procfs::process::Process;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;

use super::model::Refusal;
use super::model::Step::{self, Edit, Finish, Read, Run};
use super::stage::{ANSWER, Stage};
use crate::child::{self, Output};
use crate::files;

pub(super) type Scenario = fn(&Stage) -> Result<()>;

pub(super) const ALL: [(&str, Scenario); 6] = [
    ("success", |stage| success(stage, "")),
    ("success when confined", |stage| success(stage, "--confine")),
    ("a wrong first attempt", wrong_first_attempt),
    ("a rate limit", rate_limit),
    ("a bad key", bad_key),
    ("an interrupt", interrupt),
];

const CHECK: &str = "sh tests/check.sh";
const FIX: Step = Edit { from: "0", to: "42" };

/// Enough for a host to start on a busy machine, and far less than its own retries would take.
pub(super) const PATIENCE: Duration = Duration::from_secs(45);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    status: String,
    rounds: u32,
    #[serde(default)]
    limit_waits: u32,
    usage: UsageReport,
    worktree: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageReport {
    tokens: Option<Tokens>,
    cost_usd: Option<Usd>,
}

fn success(stage: &Stage, flags: &str) -> Result<()> {
    stage.model.script().steps = [Read, FIX, Run(CHECK), Run("sh tests/other.sh"), Finish].into();
    examine(&stage.sandbox.run(&line(stage, flags))?, |output| {
        verified(stage, output, 1)?;
        let requests = stage.model.script().requests.concat();
        ensure!(requests.contains("the check found 42"), "the agent could not run the check");
        // Codex runs any command, in a sandbox. The others have a list.
        let ran_other = requests.contains("the other script found 42");
        ensure!(!ran_other || stage.host == Host::Codex, "the agent ran a script that is no check");
        Ok(())
    })
}

fn wrong_first_attempt(stage: &Stage) -> Result<()> {
    let first = [Read, Edit { from: "0", to: "41" }, Finish];
    let second = [Read, Edit { from: "41", to: "42" }, Finish];
    stage.model.script().steps = [first, second].concat().into();
    examine(&stage.sandbox.run(&line(stage, ""))?, |output| {
        verified(stage, output, 2)?;
        let script = stage.model.script();
        let prompt = script.requests.get(first.len()).context("there was no second prompt")?;
        ensure!(prompt.contains("the check found 41"), "the second prompt lacks the failure");
        Ok(())
    })
}

fn rate_limit(stage: &Stage) -> Result<()> {
    stage.model.script().refusal = Some((Refusal::RateLimit, Duration::from_secs(3)));
    stage.model.script().steps = [Read, FIX, Finish].into();
    examine(&stage.sandbox.run(&line(stage, "--limit-backoff 1s"))?, |output| {
        ensure!(verified(stage, output, 1)?.limit_waits >= 1, "the engine never waited");
        Ok(())
    })
}

fn bad_key(stage: &Stage) -> Result<()> {
    stage.model.script().refusal = Some((Refusal::BadKey, Duration::MAX));
    let start = Instant::now();
    examine(&stage.sandbox.run(&line(stage, ""))?, |output| {
        ensure!(start.elapsed() < PATIENCE, "it took {:.0?} to give up", start.elapsed());
        ensure!(output.exit_code == 1 && output.stdout.is_empty(), "expected exit 1 and no report");
        ensure!(output.stderr.contains(stage.host.login_hint()), "no word on how to log in");
        Ok(())
    })
}

/// Runs with no supervisor, which would end the very processes that this looks for.
fn interrupt(stage: &Stage) -> Result<()> {
    stage.model.script().steps = [Read, FIX, Run("sh tests/check.sh slowly")].into();
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| stage.sandbox.path(name));
    let mut engine = (stage.sandbox.bare(Path::new("/bin/sh")))
        .args(["-c", &format!("exec {}", line(stage, ""))])
        .stdout(File::create(&stdout)?)
        .stderr(File::create(&stderr)?)
        .spawn()?;

    let is_sleep = |(_, name): &(Pid, String)| name == "sleep";
    let ended = wait_for("the slow check", || Ok(processes(stage)?.into_iter().find(is_sleep)))
        .and_then(|_| Ok(kill_process(Pid::from_child(&engine), Signal::INT)?))
        .and_then(|()| wait_for("the engine to exit", || Ok(engine.try_wait()?)));
    let left = processes(stage)?;
    for &(pid, _) in &left {
        kill_process(pid, Signal::KILL).ok();
    }

    let exit_code = engine.wait()?.code().unwrap_or(-1);
    let output = Output { exit_code, stdout: files::read(&stdout)?, stderr: files::read(&stderr)? };
    examine(&output, |output| {
        ended?;
        let worktree = report(output, "runtime_interrupted", 2)?.worktree.context("no worktree")?;
        ensure!(files::read(&worktree.join(ANSWER))? == "42\n", "the edit was lost");
        ensure!(left.is_empty(), "still running: {left:?}");
        Ok(())
    })
}

fn line(Stage { host, .. }: &Stage, flags: &str) -> String {
    format!("loop-engineering do 'Fix the answer' --agent {host} --check '{CHECK}' --json {flags}")
}

/// Adds what the engine printed to a failure.
fn examine(output: &Output, expect: impl FnOnce(&Output) -> Result<()>) -> Result<()> {
    expect(output).map_err(|error| {
        anyhow!("{error:#}\n`do` exited {}\n{}", output.exit_code, output.transcript())
    })
}

fn report(output: &Output, status: &str, exit_code: i32) -> Result<Report> {
    let report: Report = serde_json::from_str(&output.stdout).context("unreadable report")?;
    ensure!(report.status == status, "expected {status}, found {}", report.status);
    ensure!(output.exit_code == exit_code, "expected exit {exit_code}");
    Ok(report)
}

/// The report of a verified run, whose usage is all that the model served and no more.
fn verified(stage: &Stage, output: &Output, rounds: u32) -> Result<Report> {
    let report = report(output, "verified", 0)?;
    ensure!(report.rounds == rounds, "expected {rounds} rounds, found {}", report.rounds);
    let (UsageReport { tokens, cost_usd }, served) = (&report.usage, stage.model.script().tokens);
    ensure!(*tokens == Some(served), "the model served {served:?}, not {tokens:?}");
    ensure!(cost_usd.is_some() == stage.host.reports_cost(), "unexpected cost {cost_usd:?}");
    Ok(report)
}

/// The id and name of each process that works in this stage's own folder, and so is ours.
fn processes(stage: &Stage) -> Result<Vec<(Pid, String)>> {
    let root = files::absolute(&stage.sandbox.path(""))?;
    let ours = |process: Process| {
        process.cwd().ok().filter(|folder| folder.starts_with(&root))?;
        Some((Pid::from_raw(process.pid)?, process.stat().ok()?.comm))
    };
    Ok(procfs::process::all_processes()?.flatten().filter_map(ours).collect())
}

fn wait_for<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = look()? {
            return Ok(found);
        }
        child::ensure_uninterrupted()?;
        ensure!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}
