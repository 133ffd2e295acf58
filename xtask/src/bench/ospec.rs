//! A tick of `ospec` on a large goal. No Node.js program can beat an empty one, so that is the peer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Work, print_row, stopwatch};
use crate::{files, sandbox::Sandbox};

const TASKS: usize = 1000;
const APPROVED: usize = 500;
/// Each task depends on the one so many places before it.
const WIDTH: usize = 20;
const GOAL: &str = "changes/active/g";
const FOLDER: &str = ".ospec/changes/active/g";

pub(super) fn run(program: &Path) -> Result<()> {
    let goal = Goal::planned(program)?;
    goal.play(&goal.tick()?.1)?;
    goal.row("issues a batch; none done", 3)?;
    let batch = goal.tick()?.1;
    batch.iter().try_for_each(|item| goal.report("heartbeat", item, ""))?;
    goal.row("waits for a batch", 0)?;
    goal.play(&batch)?;
    goal.widen(WIDTH)?;
    // The loop itself gets there, so every record is as a real goal has it.
    let mut approved = 0;
    while approved < APPROVED + 3 {
        // The timed tick settles a batch of the usual width.
        if approved == APPROVED {
            goal.widen(3)?;
        }
        let batch = goal.tick()?.1;
        ensure!(!batch.is_empty(), "the loop has stopped after {approved} tasks");
        goal.play(&batch)?;
        approved += batch.iter().filter(|item| item["kind"] == "task-review").count();
    }
    goal.row(&format!("issues a batch; {approved} done and approved"), 3)
}

struct Goal {
    program: PathBuf,
    sandbox: Sandbox,
}

fn source(task: usize) -> String {
    format!("src/m{}/f{task}.txt", task % WIDTH)
}

fn task(at: usize) -> Value {
    let needs = at.checked_sub(WIDTH).map(|earlier| format!("task-{earlier}"));
    json!({
        "id": format!("task-{at}"), "title": format!("Write part {at}"), "status": "PENDING",
        "depends_on": Vec::from_iter(needs), "parallelizable": true, "conflicts_with": [],
        "target_files": [source(at)], "verification_commands": ["true"],
        "expected_result": "The part is written", "worker_role": "implementer",
    })
}

impl Goal {
    /// A goal that is ready for its planning review.
    fn planned(program: &Path) -> Result<Self> {
        let mut sandbox = Sandbox::new("bench", program.parent().unwrap_or(program))?;
        sandbox.set("HOME", sandbox.path(""));
        let ruling = json!({ "decision": "APPROVED", "summary": "Fine", "findings": [] });
        files::write(&sandbox.path("ruling.json"), &ruling.to_string())?;
        sandbox.succeed("ospec init .")?;
        sandbox.commit()?;
        sandbox.succeed(&format!(
            r"ospec goal g . --target codex --harness-interactive true --native-subagents supported &&
              cd {FOLDER} && sed -i 's/TBD/Written/; s/- \[ \]/- [x]/' *.md"
        ))?;
        let folder = sandbox.project().join(FOLDER);
        let graph = json!({
            "version": "1.0", "feature": "g", "tasks": Vec::from_iter((0..TASKS).map(task)),
        });
        files::write(&folder.join("artifacts/agents/task-graph.json"), &format!("{graph:#}"))?;
        let lines = (0..TASKS).map(|at| format!("- [ ] task-{at} Write part {at}\n"));
        files::write(&folder.join("tasks.md"), &lines.collect::<String>())?;
        let goal = Self { program: program.into(), sandbox };
        for words in ["preflight --stage design", "preflight --stage plan", "workspace"] {
            goal.time(&format!("execute {words}"))?;
        }
        Ok(goal)
    }

    fn widen(&self, width: usize) -> Result<()> {
        let settings = self.sandbox.project().join(FOLDER).join("artifacts/loop/loop.json");
        let settings: Value = serde_json::from_slice(&std::fs::read(settings)?)?;
        let host = json!({
            "target": "codex", "controllerSessionReportedAt": settings["capability"]["reportedAt"],
            "parallelism": { "supportsParallel": true, "capacity": width },
        });
        self.time(&format!(
            "loop configure --max-parallel {width} --native-harness-metadata {host}"
        ))
        .map(drop)
    }

    /// Times the next tick, which must hand out so many `actions`, and leaves the goal as it was.
    fn row(&self, what: &str, actions: usize) -> Result<()> {
        self.sandbox.succeed(&format!("rm -rf ../saved && cp -a {FOLDER} ../saved"))?;
        // Without the sync, the timed fsyncs would wait for the copy.
        let restore = format!("rm -r {FOLDER} && cp -a ../saved {FOLDER} && sync --file-system .");
        self.sandbox.succeed(&restore)?;
        let node = which::which("node").ok();
        let contenders: Vec<_> = [None].into_iter().chain(node.map(Some)).collect();
        let medians = stopwatch::medians(&contenders, |node| {
            if let Some(node) = node {
                return Ok(stopwatch::time(self.sandbox.bare(node).args(["-e", "0"]))?.0);
            }
            let (elapsed, batch) = self.tick()?;
            ensure!(batch.len() == actions, "the tick that {what} gave {} actions", batch.len());
            self.sandbox.succeed(&restore).map(|_| elapsed)
        })?;
        let size = format!("a tick on {TASKS} tasks that {what}; the peer is `node -e 0`");
        print_row(Work::Ospec, &size, &medians);
        Ok(())
    }

    fn tick(&self) -> Result<(Duration, Vec<Value>)> {
        let (elapsed, stdout) =
            self.time("loop run --once --compact-json --max-structured-output-chars off")?;
        let tick: Value = serde_json::from_slice(&stdout).context("unreadable tick")?;
        ensure!(tick["stopped"] == false, "the loop has stopped: {}", tick["stopReason"]);
        Ok((elapsed, tick["actions"].as_array().cloned().unwrap_or_default()))
    }

    /// Does what honest workers and reviewers would.
    fn play(&self, batch: &[Value]) -> Result<()> {
        for item in batch {
            let [task, dispatch, review] = ["taskId", "usageKey", "expectedEvidencePath"]
                .map(|member| item[member].as_str().unwrap_or_default());
            self.report("heartbeat", item, "")?;
            if item["kind"] == "implementation" {
                let file = source(task.trim_start_matches("task-").parse()?);
                files::write(&self.sandbox.project().join(file), &"A line of work\n".repeat(100))?;
                self.time(&format!(
                    "execute complete {task} --dispatch {dispatch} --summary Done"
                ))?;
            } else {
                let review = review.split_once(FOLDER).context("no review of this goal")?.1;
                let file = "--decision-file ../ruling.json";
                self.time(&format!("execute review-decision --review .{review} {file}"))?;
            }
            self.report("finalize", item, "--exit-code 0")?;
        }
        Ok(())
    }

    fn report(&self, verb: &str, item: &Value, flags: &str) -> Result<()> {
        let id = item["id"].as_str().context("an action has no id")?;
        self.time(&format!("loop {verb} --action-item {id} --executor e-{id} {flags}")).map(drop)
    }

    fn time(&self, words: &str) -> Result<(Duration, Vec<u8>)> {
        stopwatch::time(self.sandbox.bare(&self.program).args(words.split_whitespace()).arg(GOAL))
    }
}
