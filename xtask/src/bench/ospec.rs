//! A tick of `ospec` on a large goal. No Node.js program can beat an empty one, so that is the peer.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::stopwatch::{self, Reading};
use super::{Bench, table};
use crate::{files, sandbox::Sandbox};

const TASKS: usize = 1000;
const APPROVED: usize = 500;
/// Each task depends on the one so many places before it.
const WIDTH: usize = 20;
const GOAL: &str = "changes/active/g";
const FOLDER: &str = ".ospec/changes/active/g";

pub(super) fn run(bench: &Bench) -> Result<()> {
    let goal = Goal::planned(&bench.programs.join("ospec"))?;
    table::beside_peers(&format!("An `ospec` tick on {} tasks", table::count(TASKS)));
    goal.round()?;
    goal.rows("at the start")?;
    let batch = goal.tick()?.1;
    batch.iter().try_for_each(|item| goal.report("heartbeat", item, ""))?;
    goal.beside_node("Waits for a batch", || {
        let (reading, actions) = goal.tick()?;
        ensure!(actions.is_empty(), "the tick did not wait");
        Ok(reading)
    })?;
    goal.play(&batch)?;
    // The loop itself gets there, so every record is as a real goal has it.
    goal.widen(WIDTH)?;
    while goal.approved.get() < APPROVED {
        goal.round()?;
    }
    goal.widen(3)?;
    goal.round()?;
    goal.rows("half way")
}

struct Goal {
    program: PathBuf,
    sandbox: Sandbox,
    approved: Cell<usize>,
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
        let sandbox = Sandbox::for_bench(program)?;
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
        let goal = Self { program: program.into(), sandbox, approved: Cell::new(0) };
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

    fn beside_node(&self, work: &str, sample: impl Fn() -> Result<Reading>) -> Result<()> {
        let node = which::which("node").ok();
        let contenders: Vec<_> = [None].into_iter().chain(node.map(Some)).collect();
        let readings = stopwatch::medians(&contenders, |node| match node {
            Some(node) => Ok(stopwatch::time(self.sandbox.bare(node).args(["-e", "0"]))?.0),
            None => sample(),
        })?;
        table::row(work, &["`node -e 0`"], &readings);
        Ok(())
    }

    /// Times the ticks that hand out work and those that hand out reviews, as the loop comes to them.
    fn rows(&self, when: &str) -> Result<()> {
        for (kind, what) in [("implementation", "tasks"), ("task-review", "reviews")] {
            self.beside_node(&format!("Settles a batch and issues three {what}, {when}"), || {
                loop {
                    let (reading, batch) = self.round()?;
                    if batch.len() == 3 && batch[0]["kind"] == kind {
                        return Ok(reading);
                    }
                }
            })?;
        }
        Ok(())
    }

    /// A tick, and the work that it hands out.
    fn round(&self) -> Result<(Reading, Vec<Value>)> {
        let (reading, batch) = self.tick()?;
        ensure!(!batch.is_empty(), "the loop has stopped after {} tasks", self.approved.get());
        self.play(&batch).map(|()| (reading, batch))
    }

    fn tick(&self) -> Result<(Reading, Vec<Value>)> {
        let (reading, stdout) =
            self.time("loop run --once --compact-json --max-structured-output-chars off")?;
        let tick: Value = serde_json::from_slice(&stdout).context("unreadable tick")?;
        ensure!(tick["stopped"] == false, "the loop has stopped: {}", tick["stopReason"]);
        Ok((reading, tick["actions"].as_array().cloned().unwrap_or_default()))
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
                self.approved.update(|count| count + usize::from(item["kind"] == "task-review"));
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

    fn time(&self, words: &str) -> Result<(Reading, Vec<u8>)> {
        stopwatch::time(self.sandbox.bare(&self.program).args(words.split_whitespace()).arg(GOAL))
    }
}
