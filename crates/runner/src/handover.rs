//! What those who land a task's work need from its runner.

use loopgate_check::Ran;
use loopgate_core::RelPath;
use loopgate_process::Stop;
use loopgate_proof::{AfterFailedCheck, Bench, Context, Purpose, Rules, Site, run_checks};
use loopgate_queue::{Layout, Task};
use loopgate_worktree::Repo;

use crate::job::Job;
use crate::worker::DEFAULT_TIMEOUT;
use crate::{QueueConfig, Result, Workspace};

impl QueueConfig {
    /// Whether the queue's tasks are done in worktrees.
    pub fn has_worktrees(&self) -> bool {
        self.worktree.enabled
    }

    /// The folder that holds them.
    pub fn worktrees_folder(&self, layout: &Layout) -> RelPath {
        self.worktree.base_dir.clone().unwrap_or_else(|| layout.home().join("worktrees"))
    }
}

impl Workspace {
    /// Where a task works, if `do` made it.
    pub fn direct_site(repo: &Repo, task: &Task) -> Result<Option<Site>> {
        Job::of(task)?.map(|job| job.site(repo, &task.id)).transpose()
    }

    /// Takes up a worktree in which nothing is to be run.
    pub fn idle_bench<'a>(&'a self, repo: &'a Repo, site: Site) -> Result<Bench<'a>> {
        let shell = self.shell(DEFAULT_TIMEOUT, &Stop::default());
        let context = Context { shell, caches: &self.machine()?.caches, observe: &|_| {} };
        Ok(Bench::open(repo, site, Rules::default(), context)?)
    }

    /// Runs a queue's checks in the workspace itself, up to the first that fails.
    pub fn check_in_place(&self, config: &QueueConfig, stop: &Stop) -> Result<Vec<Ran>> {
        let (shell, checks) = (self.shell(config.worker.timeout(), stop), config.rules().checks);
        Ok(run_checks(&shell, &checks, AfterFailedCheck::SkipTheRest, Purpose::Verify, &|_| {})?.0)
    }
}
