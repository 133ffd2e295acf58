//! Starts the worker, tells it about its task, and starts it again where the queue allows.

use loopgate_check::Shell;
use loopgate_core::{RelPath, text};
use loopgate_process::{Command, Environment, Finished, Stream, Watcher};
use loopgate_proof::Site;
use loopgate_queue::Folder;

use crate::assignment::MAX_INLINE_BODY;
use crate::classify::{Kind, Scanner};
use crate::progress::Journal;
use crate::record::Dispatch;
use crate::runner::Planned;
use crate::{Observer, Phase, Result, Runner};

/// Any longer, and a title could push a variable past what the kernel allows.
const MAX_TITLE_CHARS: usize = 8000;

struct WorkerWatcher<'a> {
    scanner: Scanner<'a>,
    observer: &'a dyn Observer,
}

impl Watcher for WorkerWatcher<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.scanner.scan(stream, bytes);
        let end = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(400)..]);
        if let Some(line) = end.lines().map(str::trim).rfind(|line| !line.is_empty()) {
            self.observer.activity(line);
        }
    }
}

impl Runner<'_> {
    /// Sets the `LOOP_*` variables of a run.
    pub(crate) fn describe_run(&self, planned: &Planned, environment: &mut Environment) {
        let Planned { claim, files, body, assignment, .. } = planned;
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
        let paths: [(&str, RelPath); 12] = [
            ("TASK_FILE", self.queue.layout().task(Folder::Active, &task.id)),
            ("TASK_RUNTIME_DIR", files.folder.clone()),
            ("TASK_CONTRACT_FILE", files.contract()),
            ("ACCEPTANCE_PLAN_FILE", files.acceptance_plan()),
            ("DEV_PLAN_FILE", files.dev_plan()),
            ("CHECKPOINTS_DIR", files.checkpoints()),
            ("REVIEWS_DIR", files.reviews()),
            ("AMENDMENTS_DIR", files.folder.join("amendments")),
            ("LATEST_AMENDMENT_FILE", files.folder.json("amendments/latest")),
            ("HUMAN_REVIEW_DECISION_FILE", files.folder.json("human_review_decision")),
            ("HUMAN_REVISION_REQUEST_FILE", files.folder.json("human_revision_request")),
            ("HUMAN_INPUT_CONTEXT_FILE", files.human_input_context()),
        ];
        for (name, path) in paths {
            environment.set(format!("LOOP_{name}"), self.workspace.path(&path));
            environment.set(format!("LOOP_{name}_REL"), path.as_str());
        }
    }

    /// Sets the `LOOP_*` variables of a worktree.
    pub(crate) fn describe_site(&self, site: &Site, environment: &mut Environment) {
        environment.set("LOOP_ROOT", self.workspace.root());
        environment.set("LOOP_WORKTREE_PATH", &site.worktree);
        environment.set("LOOP_WORKTREE_PATH_REL", self.shorten(&site.worktree));
        environment.set("LOOP_WORKTREE_BRANCH", site.branch.as_deref().unwrap_or_default());
    }

    /// A path from the root of the workspace, if it is in it.
    pub(crate) fn shorten(&self, path: &camino::Utf8Path) -> String {
        path.strip_prefix(self.workspace.root()).unwrap_or(path).to_string()
    }

    /// Runs the worker until an attempt succeeds or may not be repeated, and gives the last one.
    pub(crate) fn dispatch(
        &self,
        planned: &Planned,
        mut shell: Shell,
        journal: &Journal<'_>,
        attempts: &mut Vec<Dispatch>,
    ) -> Result<Finished> {
        let retry = &self.config.retry;
        let who = match &planned.assignment.job {
            Some(job) => {
                format!("round {} of {}: worker", job.rounds.spent() + 1, job.rounds.limit())
            }
            None => format!("{}: worker", text::head(&planned.claim.task.title, 60)),
        };
        self.describe_run(planned, &mut shell.environment);
        let mut attempt = 1;
        loop {
            shell.environment.set("LOOP_ATTEMPT", attempt.to_string());
            journal.tell(Phase::Dispatch, "running", &who);
            let mut watcher =
                WorkerWatcher { scanner: Scanner::new(&self.patterns), observer: journal.observer };
            let command =
                shell.prepare(Command::shell(&planned.assignment.dispatcher, &shell.folder));
            let finished = command.run(&shell.stop, &mut watcher)?;
            let classification = watcher.scanner.classify(&finished);
            let kind = classification.kind;
            let status = if kind == Kind::Success { "passed" } else { "failed" };
            journal.tell(
                Phase::Dispatch,
                status,
                format!("{who} ({}, {})", finished.ending(), finished.elapsed),
            );
            attempts.push(Dispatch {
                attempt,
                failure_classification: classification,
                result: (&finished).into(),
            });

            let may_retry = matches!(kind, Kind::Failure | Kind::Recoverable)
                && attempt < retry.max_attempts.get()
                && retry
                    .retry_exit_codes
                    .as_ref()
                    .is_none_or(|codes| codes.contains(&finished.exit_code));
            if may_retry {
                shell.stop.sleep(retry.retry_delay_ms);
            }
            if !may_retry || shell.stop.is_requested() {
                return Ok(finished);
            }
            attempt += 1;
        }
    }
}
