//! One task from its request to the checkout, in one command.

use camino::Utf8PathBuf;
use loopgate_core::{Name, RelPath, TaskId, Timestamp};
use loopgate_process::Stop;
use loopgate_queue::{Enqueued, NewTask, Status};
use loopgate_runner::{Tick, TickStatus};
use serde::Serialize;

use crate::autoflow::Flowed;
use crate::runs::Verification;
use crate::steps::{Safety, Steps, ending};
use crate::{Flow, Landing, LandingError, Outline, Report, Result, Stage, Which, Writing};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pipeline {
    version: u32,
    queue: Name,
    task_id: TaskId,
    title: String,
    started_at: Timestamp,
    finished_at: Timestamp,
    status: &'static str,
    ok: bool,
    enqueue: Enqueued,
    queue_run: Option<Tick>,
    autoflow: Option<Flowed>,
    finish: Option<Finish>,
    final_verification: FinalVerification,
    #[serde(flatten)]
    steps: Steps,
    safety: Safety,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finish {
    status: &'static str,
    ok: bool,
    finish_file: RelPath,
    json_file: RelPath,
    patch_applied: bool,
    worktree_cleaned: bool,
}

#[derive(Serialize)]
struct FinalVerification {
    status: &'static str,
    ok: bool,
    cwd: Utf8PathBuf,
    commands: Vec<Verification>,
}

impl Report for Pipeline {
    fn outline(&self) -> Outline {
        self.steps.outline(&self.task_id, self.status)
    }
}

impl Landing<'_> {
    /// Queues `task`, has `run` run it, lands it, and checks the checkout. It stops where a step fails.
    pub fn run_task(
        &self,
        task: NewTask,
        stop: &Stop,
        run: impl FnOnce(&TaskId) -> loopgate_runner::Result<Tick>,
    ) -> Result<impl Report> {
        if !self.config.has_worktrees() {
            return Err(LandingError::NoWorktrees(self.name()));
        }
        let (started_at, mut steps, enqueue) =
            (self.now(), Steps::default(), self.queue.enqueue(task)?);
        let task_id = enqueue.task.id.clone();
        steps.note("enqueue", Status::Queued, true).artifact = Some(enqueue.file.clone());

        let queue_run = steps.attempt("run-queue", run(&task_id).map_err(Into::into));
        if let Some(tick) = &queue_run {
            let ok = matches!(tick.status(), TickStatus::Ran(Status::Completed));
            steps.note("run-queue", tick.status(), ok).artifact = tick.run_path().cloned();
            if !ok {
                let message =
                    format!("the run ended as {}. {}", tick.status(), tick.reasons().join(" "));
                steps.fail("run-queue", message.trim_end());
            } else if stop.is_requested() {
                steps.fail("run-queue", "the command was interrupted before the task landed");
            }
        }
        let which = Which { task: Some(task_id.clone()), run: None };
        let autoflow = steps.ok().then(|| self.prepare_step(&which, &mut steps)).flatten();
        let finish = steps.ok().then(|| self.finish_step(&which, &mut steps)).flatten();
        let final_verification = self.check_step(stop, &mut steps);
        let (applied, cleaned) = finish
            .as_ref()
            .map_or((false, false), |finish| (finish.patch_applied, finish.worktree_cleaned));
        Ok(Pipeline {
            version: 1,
            queue: self.name(),
            task_id,
            title: enqueue.task.title.clone(),
            started_at,
            finished_at: self.now(),
            status: ending(steps.ok(), "completed"),
            ok: steps.ok(),
            enqueue,
            queue_run,
            autoflow,
            finish,
            final_verification,
            steps,
            safety: Safety { changed_queue_state: true, ..Safety::confirmed(applied, cleaned) },
        })
    }

    fn prepare_step(&self, which: &Which, steps: &mut Steps) -> Option<Flowed> {
        let flow = Flow { until: Stage::Closeout, ..Flow::default() };
        let flowed =
            steps.attempt("autoflow", self.find(which).and_then(|run| self.flow(run, &flow)))?;
        steps.nest("autoflow", flowed.heading.status, &flowed.steps);
        Some(flowed)
    }

    fn finish_step(&self, which: &Which, steps: &mut Steps) -> Option<Finish> {
        let landed = self.find(which).and_then(|run| self.land(run, &Writing::default()));
        let landed = steps.attempt("finish", landed)?;
        steps.nest("finish", landed.heading.status, &landed.steps).artifact =
            Some(landed.finish_file.clone());
        Some(Finish {
            status: landed.heading.status,
            ok: landed.heading.ok,
            finish_file: landed.finish_file,
            json_file: landed.json_file,
            patch_applied: landed.safety.applied_patch,
            worktree_cleaned: landed.safety.cleaned_worktree,
        })
    }

    fn check_step(&self, stop: &Stop, steps: &mut Steps) -> FinalVerification {
        const STEP: &str = "final-verification";
        let cwd = self.workspace.root().to_owned();
        let skipped = FinalVerification { status: "skipped", ok: true, cwd, commands: Vec::new() };
        if !steps.ok() {
            return skipped;
        }
        let outcome = self.workspace.check_in_place(&self.config, stop).map_err(Into::into);
        let Some(runs) = steps.attempt(STEP, outcome) else {
            return FinalVerification { status: "failed", ok: false, ..skipped };
        };
        if runs.is_empty() {
            steps.note(STEP, "skipped_no_verify_commands", true);
            return skipped;
        }
        if let Some(failed) = runs.iter().find(|ran| !ran.passed()) {
            steps.fail(
                STEP,
                format_args!(
                    "the patch is applied, but `{}` fails in the checkout",
                    failed.command
                ),
            );
        }
        let ok = steps.ok();
        let status = if ok { "passed" } else { "failed" };
        steps.note(STEP, status, ok);
        let record = |ran: &loopgate_check::Ran| Verification {
            cmd: ran.command.clone(),
            result: (&ran.finished).into(),
        };
        FinalVerification { status, ok, commands: runs.iter().map(record).collect(), ..skipped }
    }
}
