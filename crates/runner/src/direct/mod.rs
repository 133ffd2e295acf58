//! One task, handed straight to a worker in a worktree of its own, until its checks pass.

mod options;
mod report;

use camino::Utf8PathBuf;
use loopgate_core::{Digest, Name, TaskId, text};
use loopgate_process::Stop;
use loopgate_proof::{Bench, Context, Origin, Receipt};
use loopgate_queue::{Claim, Folder, NewTask, QueueError, QueueTransaction, Status, Task};
use loopgate_store::local;
use loopgate_worktree::Repo;
use serde::Serialize;

pub use options::DirectOptions;
pub use report::{DirectReport, Verdict};

use crate::artifacts::TaskFiles;
use crate::job::Job;
use crate::meter::Account;
use crate::progress::Journal;
use crate::tick::{Cleanup, Ended};
use crate::{Observer, Phase, QueueConfig, Result, Runner, RunnerError, Workspace};

const MAX_TITLE_CHARS: usize = 72;

/// Starts, continues and discards single tasks. Each takes its own task, and not `queue.lock`,
/// so any number can run at once.
pub struct Direct<'a> {
    runner: Runner<'a>,
    repo: Repo,
}

/// A task whose worktree has been removed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Discarded {
    /// Its id.
    pub task_id: TaskId,
    status: &'static str,
    /// The patch that holds its work.
    pub patch: Utf8PathBuf,
    /// What the worker wrote that a patch cannot carry.
    pub ignored_files: Vec<String>,
    /// Where those files are now.
    pub ignored_files_kept_in: Option<Utf8PathBuf>,
}

impl<'a> Direct<'a> {
    /// The queue in which these tasks are recorded.
    pub const QUEUE: &'static str = "do";

    /// For the checkout that holds `workspace`, with defaults from `config`.
    pub fn new(
        workspace: &'a Workspace,
        config: QueueConfig,
        stop: Stop,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let repo = Repo::discover(workspace.root())?;
        Ok(Self {
            runner: Runner::new(workspace, Name::literal(Self::QUEUE), config, stop, observer),
            repo,
        })
    }

    /// Runs a new task, starting from the checkout as its user sees it.
    pub fn start(&self, request: &str, options: &DirectOptions) -> Result<DirectReport> {
        let Runner { workspace, config, queue, .. } = &self.runner;
        let task = NewTask::new(text::head(text::first_line(request), MAX_TITLE_CHARS), request)?;
        let draft = options.draft(config, workspace)?;
        if let Some(host) = draft.chosen {
            let note = format!(
                "Using {}, the first agent that is installed; --agent names another.",
                host.title()
            );
            Journal::new(workspace, self.runner.observer, None).tell(Phase::Dispatch, "note", note);
        }
        self.runner.vet(&draft.worker)?;
        let origin = Origin::as_seen(&self.repo)?;
        draft.rules.vet(&self.repo, &origin)?;
        let worktrees = &workspace.machine()?.worktrees;

        let ignore_itself = workspace.path(&queue.layout().home().join(".gitignore"));
        if !ignore_itself.exists() {
            local::write(&ignore_itself, b"*\n")?;
        }
        let ended = self.run(|change| {
            let id = change.enqueue(task)?.id;
            let home =
                worktrees.join(Digest::of_parts([workspace.root().as_str(), id.as_str()]).short());
            self.claim(change, &id, |_| Ok(draft.into_job(origin, home)))
        })?;
        self.finish(ended, options)
    }

    /// Goes on with a task in its kept worktree. For a verified one, it only reports or applies.
    pub fn resume(
        &self,
        id: &TaskId,
        instruction: Option<&str>,
        options: &DirectOptions,
    ) -> Result<DirectReport> {
        let (folder, task) = self.runner.queue.find(id)?;
        if folder == Folder::Done && instruction.is_none() {
            let job = Job::required(&task)?;
            if options.asks_more_of(&job) {
                return Err(RunnerError::refused_unless(
                    format!(
                        "the task {id} was verified under other rules, and is not judged again"
                    ),
                    "Leave out --check, --scope, --protect and --reviewer, or start a new task.",
                ));
            }
            job.site(&self.repo, id)?.finish_removal();
            let report = self.report(
                id,
                Status::Completed,
                job,
                Account::of(&task),
                Vec::new(),
                &Cleanup::Kept,
            )?;
            return self.apply_if_asked(report, options);
        }
        let ended = self.run(|change| {
            self.claim(change, id, |task| {
                let job = options.resume(Job::required(task)?, instruction, &self.runner.config);
                job.rules.vet(&self.repo, &job.origin)?;
                self.runner.vet(&job.worker)?;
                Ok(job)
            })
        })?;
        self.finish(ended, options)
    }

    /// Saves a task's work as a patch, removes its worktree, and cancels it if it is unfinished.
    pub fn discard(&self, id: &TaskId) -> Result<Discarded> {
        let Runner { workspace, queue, stop, .. } = &self.runner;
        let job = Job::required(&queue.find(id)?.1)?;
        let mut change = queue.begin()?;
        let recovered = self.runner.recover(&mut change)?;
        let (folder, task) = change.find(id)?;
        change.commit()?;
        self.runner.end_orphaned_workers(&recovered);
        let files = TaskFiles::new(queue.layout(), id);
        let patch = match folder {
            Folder::Active => {
                return Err(
                    QueueError::WrongFolder { task: task.id, folder, action: "discarded" }.into()
                );
            }
            // The receipt vouches for the patch as it is.
            Folder::Done => files.folder.join("discarded.patch"),
            Folder::Canceled => files.patch(),
            Folder::Inbox | Folder::Waiting | Folder::Failed => {
                queue.cancel(id, Some("discarded"), &[folder])?;
                files.patch()
            }
        };
        let context = Context {
            shell: workspace.shell(job.worker.timeout(), stop),
            caches: &workspace.machine()?.caches,
            observe: &|_| {},
        };
        let mut bench =
            Bench::open(&self.repo, job.site(&self.repo, &task.id)?, job.rules, context)?;
        let (patch, _) = bench.save_patch(&workspace.path(&patch))?;
        Ok(Discarded {
            task_id: task.id,
            status: "discarded",
            ignored_files: bench.extras(),
            ignored_files_kept_in: bench.remove(&patch)?,
            patch: patch.path().to_owned(),
        })
    }

    fn claim(
        &self,
        change: &mut QueueTransaction<'_>,
        id: &TaskId,
        job: impl FnOnce(&Task) -> Result<Job>,
    ) -> Result<Claim> {
        let mut held = change.claim(id, self.runner.lease_term())?;
        let job = job(held.task())?;
        held.task().members.set(Job::MEMBER, &job);
        Ok(change.keep(held))
    }

    fn run(&self, take: impl FnOnce(&mut QueueTransaction<'_>) -> Result<Claim>) -> Result<Ended> {
        let mut change = self.runner.queue.begin()?;
        let recovered = self.runner.recover(&mut change)?;
        let claim = take(&mut change)?;
        let planned = self.runner.plan(&mut change, claim, recovered.clone(), None)?;
        change.commit()?;
        self.runner.end_orphaned_workers(&recovered);
        self.runner.see_through(planned)
    }

    fn finish(&self, mut ended: Ended, options: &DirectOptions) -> Result<DirectReport> {
        let id = ended.record.task_id.clone();
        // No later tick will come for this task, so a worker that was cut off is started again here.
        while ended.record.status == Status::RuntimeInterrupted && !self.runner.stop.is_requested()
        {
            self.runner.stop.sleep(self.runner.config.retry.retry_delay_ms);
            let job = ended.job.ok_or_else(|| RunnerError::NoJob(id.clone()))?;
            ended = self.run(|change| self.claim(change, &id, |_| Ok(job)))?;
        }
        let Ended { record, job, account, fault, cleanup } = ended;
        if let Some(cause) = fault {
            return Err(RunnerError::Unjudged { task: id, cause: cause.into() });
        }
        let job = job.ok_or_else(|| RunnerError::NoJob(id.clone()))?;
        let report = self.report(
            &id,
            record.status,
            job,
            account,
            record.verdict.final_judgement.reasons,
            &cleanup,
        )?;
        self.apply_if_asked(report, options)
    }

    fn apply_if_asked(
        &self,
        mut report: DirectReport,
        options: &DirectOptions,
    ) -> Result<DirectReport> {
        let Some(path) = report.receipt.clone().filter(|_| options.apply) else {
            return Ok(report);
        };
        let mut apply = || -> Result<Option<String>> {
            let (receipt, patch) = match Receipt::open(&path, &self.repo)? {
                Ok(opened) => opened,
                Err(problem) => return Ok(Some(problem)),
            };
            if self.repo.has_applied(&patch) {
                return Ok(None);
            }
            report.checkout_changed = receipt.origin().drift(&self.repo)?;
            match self.repo.apply(self.repo.tree_of(receipt.origin().base)?, &patch) {
                // Another command may have applied it meanwhile.
                Err(error) if !self.repo.has_applied(&patch) => Err(error.into()),
                _ => Ok(None),
            }
        };
        report.apply_error = apply().unwrap_or_else(|error| Some(error.to_string()));
        report.applied = report.apply_error.is_none();
        Ok(report)
    }
}
