use loopgate_agent::Host;
use loopgate_check::LoopError;
use loopgate_core::json::JsonError;
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_process::{CannotConfine, ProcessError};
use loopgate_proof::ProofError;
use loopgate_queue::QueueError;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;

/// The result of a runner's operation.
pub type Result<T, E = RunnerError> = std::result::Result<T, E>;

/// Why the runner could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum RunnerError {
    /// Neither a flag nor a config names the queue.
    #[error("no queue is named")]
    NoQueue,
    /// Neither a flag nor a config names the worker.
    #[error("the queue {0} has no agent and no dispatcher")]
    NoWorker(Name),
    /// A task that is judged by checks has none.
    #[error("no check is given, and only a check can prove the work")]
    NoCheck {
        /// The command with which this kind of project is usually tested.
        usual: Option<String>,
    },
    /// The workspace has no loop spec.
    #[error("there is no loop spec in configs/loops")]
    NoSpecs,
    /// A config's values do not fit together.
    #[error("cannot use {path}: {problem}")]
    Config {
        /// The config.
        path: RelPath,
        /// What is wrong.
        problem: &'static str,
    },
    /// A config has a key that is nearly the name of a guard.
    #[error("cannot use {path}: it has the key `{typed}`, and probably means `{meant}`")]
    Misspelt {
        /// The config.
        path: RelPath,
        /// The key that it has.
        typed: String,
        /// The key that exists.
        meant: &'static str,
    },
    /// An output file is already there.
    #[error("{0} already exists")]
    OutputExists(RelPath),
    /// The shell could not find a worker or reviewer, or not execute it.
    #[error("`{command}` could not be started {account}")]
    WorkerMissing {
        /// The command line.
        command: String,
        /// How it ended, and what the shell said.
        account: String,
    },
    /// An agent is not on `PATH`.
    #[error("{} is not installed: there is no `{}` on PATH", .0.title(), .0.program())]
    NotInstalled(Host),
    /// An agent has no login that works.
    #[error("{} cannot log in: {message}\n{}", .host.title(), .host.login_hint())]
    LoggedOut {
        /// The agent.
        host: Host,
        /// What it said.
        message: String,
    },
    /// The worker's settings do not fit together.
    #[error("{0}")]
    Settings(&'static str),
    /// A path that a confined worker is to write to does not exist.
    #[error("cannot allow writing to {0}, which does not exist")]
    NoSuchPath(camino::Utf8PathBuf),
    /// The kernel cannot confine the worker.
    #[error(transparent)]
    CannotConfine(#[from] CannotConfine),
    /// A rule forbids what was asked.
    #[error("{reason}")]
    Refused {
        /// Which rule, and why it applies.
        reason: String,
        /// What can be done about it.
        remedy: Option<&'static str>,
    },
    /// No queue has the task.
    #[error("no queue here has the task {0}")]
    NoSuchTask(TaskId),
    /// The task was not made by [`crate::Direct`].
    #[error("the task {0} was not started by `do`")]
    NoJob(TaskId),
    /// The task's record of its rounds is damaged.
    #[error("cannot use the task's {0}")]
    DamagedJob(JsonError),
    /// The task has no run to judge.
    #[error("the task {0} has not been run")]
    NeverRun(TaskId),
    /// A task was started, and ended in an error before it could be judged.
    #[error("{cause}")]
    Unjudged {
        /// The task, which is kept.
        task: TaskId,
        /// What went wrong.
        cause: Box<Self>,
    },
    /// The home folder, under which worktrees and caches are kept, is unknown.
    #[error("cannot find a home folder for worktrees and caches; set HOME")]
    NoHome,
    /// The queue refused.
    #[error(transparent)]
    Queue(#[from] QueueError),
    /// The work could not be examined.
    #[error(transparent)]
    Proof(#[from] ProofError),
    /// A loop could not be run.
    #[error(transparent)]
    Loop(#[from] LoopError),
    /// A command could not be started.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// A file could not be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<GitError> for RunnerError {
    fn from(error: GitError) -> Self {
        Self::Proof(error.into())
    }
}

impl RunnerError {
    /// A refusal for which there is no way round.
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused { reason: reason.into(), remedy: None }
    }

    /// A refusal, with the way round it.
    pub fn refused_unless(reason: impl Into<String>, remedy: &'static str) -> Self {
        Self::Refused { reason: reason.into(), remedy: Some(remedy) }
    }
}
