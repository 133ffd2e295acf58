//! The `LOOP_*` variables, which tell a worker about its task.

use loopgate_core::{RelPath, text};
use loopgate_process::Environment;
use loopgate_proof::Site;
use loopgate_queue::Folder;

use crate::Runner;
use crate::assignment::MAX_INLINE_BODY;
use crate::planned::Planned;

/// Any longer, and a title could push a variable past what the kernel allows.
const MAX_TITLE_CHARS: usize = 8000;

impl Runner<'_> {
    /// Sets the variables of a run, in which `body` is what is asked.
    pub(crate) fn set_run_variables(
        &self,
        planned: &Planned,
        body: &str,
        environment: &mut Environment,
    ) {
        let Planned { claim, files, assignment, .. } = planned;
        let task = &claim.task;
        let is_inline = body.len() <= MAX_INLINE_BODY;
        let rounds = assignment.job.as_ref().map(|job| &job.rounds);
        let values = [
            ("QUEUE_ID", Some(self.queue.name().to_string())),
            ("TASK_ID", Some(task.id.to_string())),
            ("TASK_TITLE", Some(text::head(&task.title, MAX_TITLE_CHARS).replace('\0', " "))),
            ("RUN_ID", Some(planned.run_id.to_string())),
            ("MAX_ATTEMPTS", Some(self.config.retry.max_attempts.to_string())),
            ("SESSION_GENERATION", Some(task.session_generation().to_string())),
            ("TASK_BODY", is_inline.then(|| body.replace('\0', " "))),
            ("TASK_BODY_MODE", Some(if is_inline { "inline" } else { "task_file" }.to_owned())),
            ("PROMPT_FILE", rounds.map(|_| self.workspace.path(&files.prompt()).into())),
            ("ROUND", rounds.map(|rounds| (rounds.spent() + 1).to_string())),
            ("MAX_ROUNDS", rounds.map(|rounds| rounds.limit().to_string())),
        ];
        for (name, value) in values {
            // One that we leave out must not come through from a runner that started us.
            match value {
                Some(value) => environment.set(format!("LOOP_{name}"), value),
                None => environment.unset(format!("LOOP_{name}")),
            }
        }
        let active = self.queue.layout().task(Folder::Active, &task.id);
        let paths: [(&str, RelPath); 12] = [
            (
                "TASK_FILE",
                if self.workspace.store.is_shared() { files.mirrored_task() } else { active },
            ),
            ("TASK_RUNTIME_DIR", files.folder.clone()),
            ("TASK_CONTRACT_FILE", files.contract()),
            ("ACCEPTANCE_PLAN_FILE", files.acceptance_plan()),
            ("DEV_PLAN_FILE", files.dev_plan()),
            ("CHECKPOINTS_DIR", files.checkpoints()),
            ("REVIEWS_DIR", files.reviews()),
            ("AMENDMENTS_DIR", files.amendments()),
            ("LATEST_AMENDMENT_FILE", files.amendments().json("latest")),
            ("HUMAN_REVIEW_DECISION_FILE", files.human_decision()),
            ("HUMAN_REVISION_REQUEST_FILE", files.human_revision_request()),
            ("HUMAN_INPUT_CONTEXT_FILE", files.human_input_context()),
        ];
        for (name, path) in paths {
            environment.set(format!("LOOP_{name}"), self.workspace.path(&path));
            environment.set(format!("LOOP_{name}_REL"), path.as_str());
        }
    }

    /// Sets the variables of a worktree.
    pub(crate) fn set_site_variables(&self, site: &Site, environment: &mut Environment) {
        environment.set("LOOP_ROOT", self.workspace.root());
        environment.set("LOOP_WORKTREE_PATH", &site.worktree);
        environment.set("LOOP_WORKTREE_PATH_REL", self.shorten(&site.worktree));
        environment.set("LOOP_WORKTREE_BRANCH", site.branch.as_deref().unwrap_or_default());
    }

    /// A path from the root of the workspace, if it is in it.
    pub(crate) fn shorten(&self, path: &camino::Utf8Path) -> String {
        path.strip_prefix(self.workspace.root()).unwrap_or(path).to_string()
    }
}
