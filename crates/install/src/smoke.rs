//! Takes one harmless task all the way, in a queue of its own, and sends nothing.

use loopgate_core::json::{self, Unknown};
use loopgate_core::{Name, TaskId};
use loopgate_process::Stop;
use loopgate_queue::Layout;
use loopgate_store::{Store, durable, local};
use serde::{Deserialize, Serialize};

use crate::checkup::{self, Check};
use crate::wrapper::Wrapper;
use crate::{Programs, Result, Setup, relay};

const TASK: &str = "Use Loop Engineering to show that tasks reach you. Change nothing, and leave a \
                    checkpoint whose summary is SMOKE_OK and whose verification lists what you read.";
const ARTIFACTS: [&str; 4] = ["task_contract", "dev_plan", "acceptance_plan", "final_judgement"];

/// How far the task got.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Smoke {
    /// The queue that was made for it.
    pub smoke_queue: Name,
    /// The task, once it was queued.
    pub task_id: Option<TaskId>,
    /// The steps, up to the one that failed.
    pub steps: Vec<Check>,
    /// Whether that queue was left in place.
    pub kept_artifacts: bool,
}

/// Runs the task. Its queue is removed afterwards, however it went, unless `keep` is set.
pub fn run(setup: &Setup, programs: &Programs, keep: bool, stop: &Stop) -> Result<Smoke> {
    let name =
        format!("smoke-{}-{}", Store::in_folder(&setup.root).now().stamp(), std::process::id());
    let queue: Name = name.parse().expect("a stamp and a number make a name");
    let mut smoke = Smoke {
        smoke_queue: queue.clone(),
        task_id: None,
        steps: Vec::new(),
        kept_artifacts: keep,
    };
    let failed: Vec<_> = checkup::run(setup).into_iter().filter(|c| !c.ok).map(|c| c.id).collect();
    smoke.steps.push(Check::that("doctor", failed.is_empty(), &failed.join(", ")));
    if !failed.is_empty() {
        return Ok(smoke);
    }

    let mut config: Unknown = local::read_json(&setup.root.join(setup.config()))?;
    config.set("queue", &queue);
    // Commands of the user's own might not know a dry run from a real one.
    for key in ["notifyCommand", "progressNotifyCommand"] {
        config.set(key, &None::<&str>);
    }
    let scratch = Setup { queue, ..setup.clone() };
    let (file, records) = (setup.root.join(scratch.config()), setup.root.join(scratch.records()));
    local::write(&file, &json::render(&config))?;
    smoke.follow(&Wrapper { setup: &scratch, programs }, stop);
    if !keep {
        durable::remove_file(&file)?;
        if records.exists() {
            durable::remove_folder(&records)?;
        }
    }
    Ok(smoke)
}

impl Smoke {
    fn follow(&mut self, wrapper: &Wrapper<'_>, stop: &Stop) -> Option<()> {
        #[derive(Deserialize)]
        struct Routed {
            task: Task,
        }
        #[derive(Deserialize)]
        struct Task {
            id: TaskId,
        }
        #[derive(Deserialize)]
        struct Scanned {
            sent: u32,
        }

        let route = wrapper.submit(TASK, &checkup::nobody()).args(["--json"]);
        let Routed { task } = self.step("route", route.json())?;
        let evidence = Layout::new(&self.smoke_queue).evidence(&task.id);
        self.task_id = Some(task.id);
        self.step("worker_execution", wrapper.command("run-queue").until(stop).text())?;
        for name in ARTIFACTS {
            let file = wrapper.setup.root.join(evidence.json(name).as_str());
            self.step(&format!("artifact:{name}.json"), file.metadata())?;
        }
        let scan = |scan| wrapper.scan(scan).args(["--json"]).variable(relay::DRY_RUN, "1");
        self.step("human_gate_scan", scan("queue-human-input-notify").text())?;
        let told = match scan("queue-terminal-notify").json() {
            Ok(Scanned { sent: 1 }) => Ok(()),
            Ok(Scanned { sent }) => Err(format!("expected one notice, and there were {sent}")),
            Err(error) => Err(error.to_string()),
        };
        self.step("terminal_dry_run_return", told)
    }

    fn step<T>(&mut self, id: &str, outcome: Result<T, impl ToString>) -> Option<T> {
        let noted = outcome.as_ref().map(|_| String::new()).map_err(ToString::to_string);
        self.steps.push(Check::new(id, noted));
        outcome.ok()
    }
}
