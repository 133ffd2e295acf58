//! `execute launch` and `collect`: the two ends of an open dispatch. No process is started.

use loopgate_change::{Error, Result};
use loopgate_core::{json::Unknown, text};
use loopgate_harness::{RuntimeAdapter, Target};
use loopgate_papers::{TaskStatus, quote};
use serde::Serialize;

use super::Advice;
use super::report::section;
use crate::proofs::decision_obstacle;
use crate::{Completion, Dispatch, Goal};

loopgate_core::words! {
    /// What the controller means to run the worker with.
    pub enum Primitive {
        /// A child of its own session.
        Subagent = "subagent",
        /// Its harness's goal command.
        Goal = "goal",
        /// Its harness's loop command.
        Loop = "loop",
    }
}

/// What to launch, and where.
pub struct Launch<'a> {
    /// The task, which may be left out if only one dispatch is open.
    pub task: Option<&'a str>,
    /// The harness, if not the configured one.
    pub target: Option<Target>,
    /// How.
    pub primitive: Primitive,
}

/// The answer to a [`Launch`].
pub struct LaunchPlan {
    /// Whether it can go ahead.
    pub advice: Advice,
    /// What to tell the worker.
    pub prompt: String,
    /// All of `launch-plan.json`.
    pub file: Unknown,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    target: &'a str,
    primitive: Primitive,
    selected_dispatch: Option<&'a Dispatch>,
    runtime_adapter: RuntimeAdapter,
    launch_prompt: &'a str,
}

impl Goal {
    /// The latest dispatch of each running task, unless it is settled.
    pub(super) fn open_dispatches(&self) -> Result<Vec<Dispatch>> {
        let Some(graph) = self.graph()? else { return Ok(Vec::new()) };
        let mut latest = std::collections::BTreeMap::new();
        for dispatch in self.dispatches()? {
            latest.extend(graph.position(&dispatch.task_id).map(|task| (task, dispatch)));
        }
        latest.retain(|task, it| {
            graph.tasks()[*task].status == TaskStatus::InProgress && it.is_open()
        });
        Ok(latest.into_values().cloned().collect())
    }

    /// The one open dispatch that a task or a dispatch id means, or why there is not just one.
    fn open_dispatch(
        &self,
        task: Option<&str>,
        id: Option<&str>,
    ) -> Result<Result<Dispatch, String>> {
        task.map(|task| self.task(task)).transpose()?;
        let mut open = self.open_dispatches()?;
        open.retain(|it| {
            task.is_none_or(|task| it.task_id == task) && id.is_none_or(|id| it.id == id)
        });
        if open.len() > 1 {
            let tasks = text::listed(open.iter().map(|dispatch| &dispatch.task_id));
            return Ok(Err(format!(
                "Several dispatches are open; add --task with one of {tasks}."
            )));
        }
        let then = self.tick_or("execute dispatch")?;
        Ok(open.pop().ok_or_else(|| format!("No such dispatch is open; run `{then}`.")))
    }

    /// Completes the one open dispatch that is meant, and names its task.
    pub fn collect(
        &mut self,
        task: Option<&str>,
        id: Option<&str>,
        status: TaskStatus,
        summary: Option<String>,
    ) -> Result<String> {
        let open = self.open_dispatch(task, id)?.map_err(Error::refused)?;
        let completion =
            Completion { dispatch: Some(open.id), status, summary, report: None, usage: None };
        Ok(self.complete(&open.task_id, completion)?.task_id)
    }

    /// Writes `launch-plan`.
    pub fn launch(&mut self, launch: &Launch) -> Result<LaunchPlan> {
        let mut config = self.config()?;
        config.target = launch.target.map_or(config.target, |target| target.to_string());
        let (target, primitive) = (config.target.as_str(), launch.primitive);
        let model = self.desk.change.project.model("standard", target);
        let runtime_adapter = config.adapter(self.now(), model);
        let dispatch = self.open_dispatch(launch.task, None)?;

        let mut blockers = Vec::from_iter(dispatch.as_ref().err().cloned());
        blockers.extend(self.capability_obstacle(&config));
        blockers.extend(decision_obstacle(&self.desk)?);
        blockers.extend(self.workspace_obstacle()?);

        let selected_dispatch = dispatch.as_ref().ok();
        let prompt = selected_dispatch.map_or_else(String::new, |Dispatch { id, task_id, packet_path, .. }| {
            let (packet, id) = (self.desk.absolute(packet_path), quote(id));
            let complete = self.command(&format!("execute complete {}", quote(task_id)));
            format!(
                "Carry out {task_id} as {packet} describes, and change only its target files. \
                 Then run `{complete} --dispatch {id} --status DONE --summary \"...\"`, with the true status."
            )
        });
        let mut advice =
            Advice::unless(blockers, format!("Give the prompt to a fresh {target} subagent."));
        if primitive != Primitive::Subagent {
            advice.warnings.push(format!(
                "A {primitive} is driven by ticks; each of its workers is a subagent."
            ));
        }
        let details = Details {
            target,
            primitive,
            selected_dispatch,
            runtime_adapter,
            launch_prompt: &prompt,
        };
        let sections = section("Prompt", selected_dispatch.map(|_| &prompt));
        let file = self.publish("launch-plan", &advice, &details, &sections)?;
        Ok(LaunchPlan { advice, prompt, file })
    }
}
