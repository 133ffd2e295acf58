//! Waves: handing out tasks, and claiming their worktrees.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Name, RelPath};
use loopgate_knowledge::Index;
use loopgate_merge::{create, register};
use loopgate_plane::{Audit, Checkout};
use serde::Serialize;

use crate::briefs::{Brief, TaskBrief, role};
use crate::event::Event;
use crate::marks::Tree;
use crate::{Held, Loop, Mark, Result, Step, Subject, TaskStatus};

/// The claims ahead may each have a very large tree to check out.
const CLAIM_PATIENCE: Duration = Duration::from_secs(600);

/// The tasks that can be built side by side now.
#[derive(Serialize)]
pub struct Wave {
    step: Step,
    parallel: bool,
    wave: Vec<Member>,
    held: Vec<Held>,
    running: Vec<Name>,
    instruction: &'static str,
}

#[derive(Serialize)]
struct Member {
    task: TaskBrief,
    role: &'static str,
    worktree: RelPath,
    merge_on_pass: bool,
}

/// A claim's answer, which is also its worker's brief.
#[derive(Serialize)]
pub struct Claimed {
    claimed: Name,
    #[serde(flatten)]
    brief: Brief,
}

impl Loop {
    /// The tasks that can be claimed now, and why the others wait.
    pub fn wave(&self) -> Result<Wave> {
        let run = self.live_run()?;
        let (ready, held) = run.wave()?;
        if ready.is_empty()
            && !held.is_empty()
            && !run.tasks().iter().any(|task| run.holds_scope(task))
        {
            return Err(run.deadlocked(held).into());
        }
        let ready = || ready.iter().map(|at| &run.tasks()[*at]);
        let held_ids = held.iter().map(|held| &held.task).collect();
        self.trace(&Event::LoopWave {
            ready: ready().map(|task| &task.id).collect(),
            held: held_ids,
        })?;
        let index = Index::load(&self.plane.view()?, &self.plane)?;
        let members = ready().map(|task| Member {
            task: TaskBrief::new(task, &run, &index),
            role: role(Step::Execute),
            worktree: Checkout::of_task(task.id.clone()).path(),
            merge_on_pass: task.variant.is_none() && !self.options.leaves_merging,
        });
        Ok(Wave {
            step: Step::Execute,
            parallel: true,
            wave: members.collect(),
            held,
            running: run.building(),
            instruction: "For each task in `wave`, run `tp loop claim ID`, and give its answer to a \
                worker of its own. When that worker has submitted, run \
                `tp loop gate pass --task ID`, or `fail` if it submitted that. Then run `tp loop next`.",
        })
    }

    /// Puts a task's worktree under its contract, and makes the worktree if there is none.
    pub fn claim(&self, id: &str, worktree: Option<&Utf8Path>) -> Result<Claimed> {
        self.live_run()?.claimable(id)?;
        // One at a time, so that no claim meets half a worktree, and none that loses leaves one.
        let _lock = self.plane.lock("claim", CLAIM_PATIENCE)?;
        let seen = self.live_run()?;
        let at = seen.claimable(id)?;
        let id = seen.tasks()[at].id.clone();
        let folder = self.plane.folder_of(&Checkout::of_task(id.clone()));
        if let Some(given) = worktree.filter(|given| !is_same_folder(given, &folder)) {
            return Err(seen
                .refuse(format!("the worktree of {id} is {folder}, not {given}"))
                .into());
        }
        let registration = create(&self.plane, &id).and_then(|()| register(&self.plane, &id));
        let registration = registration.map_err(|error| seen.refuse(error.to_string()))?;

        loopgate_setup::extend_to_worktree(self.plane.root(), &folder)
            .map_err(|error| seen.refuse(error.to_string()))?;

        let subject = Subject { step: Step::Execute, task: Some(at), in_wave: true };
        let mut claimed = seen.clone();
        claimed.tasks_mut()[at].workspace = Some(folder);
        if seen.tasks()[at].status == TaskStatus::Pending {
            // Whatever the worktree holds already is held against the task's scope too.
            let checkout = claimed.checkout_of(claimed.task_of(subject));
            let base = Tree::open(&self.plane, &checkout)?.fork_point()?;
            let task = &mut claimed.tasks_mut()[at];
            (task.status, task.base, task.mark) =
                (TaskStatus::Running, base, Some(Mark::clean(base)));
        }
        let scene = self.scene(&claimed, subject)?;
        let brief = scene.brief()?;
        if !brief.dor.ready {
            return Err(seen.not_ready(&format!("{id} cannot begin"), brief.dor).into());
        }
        self.update(|transaction, run| {
            if !seen.is_same_run(run) || run.claimable(id.as_str())? != at {
                return Err(crate::engine::moved_on(run).into());
            }
            if run.tasks()[at].status == TaskStatus::Pending {
                run.tasks_mut()[at] = claimed.tasks()[at].clone();
            }
            registration.save(transaction);
            transaction.audit(&Event::LoopClaim { task: &id });
            scene.govern(transaction, run)
        })?;
        Ok(Claimed { claimed: id, brief })
    }
}

/// `given` may not exist yet, so it is also compared as it is written.
fn is_same_folder(given: &Utf8Path, folder: &Utf8Path) -> bool {
    let written = camino::absolute_utf8(given).ok();
    let real: Option<Utf8PathBuf> = given.canonicalize_utf8().ok();
    [written, real].iter().flatten().any(|given| given == folder)
        || (given.is_relative()
            && folder.ends_with(given)
            && given.parent().is_some_and(|parent| parent != ""))
}
