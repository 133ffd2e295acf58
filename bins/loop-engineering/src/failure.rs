//! Adds the way out to each error that has one.

use loopgate_check::LoopError;
use loopgate_cli::Failure;
use loopgate_proof::ProofError;
use loopgate_queue::{Folder, QueueError};
use loopgate_runner::RunnerError;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;

pub(crate) type Result<T> = std::result::Result<T, Explained>;

/// A failure with its hints.
pub(crate) struct Explained(pub(crate) Failure);

impl From<Failure> for Explained {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

macro_rules! explained_as_runner_errors {
    ($($error:ty),+) => {$(
        impl From<$error> for Explained {
            fn from(error: $error) -> Self {
                Self(explain(&RunnerError::from(error)))
            }
        }
    )+};
}

explained_as_runner_errors!(RunnerError, QueueError, LoopError, StoreError);

fn explain(error: &RunnerError) -> Failure {
    let failure = Failure::new(error);
    let hint = match error {
        RunnerError::Unjudged { task, cause } => {
            return explain(cause).hint(format!(
                "No round was spent. To go on, run `loop-engineering do --continue {task}` with any corrected flags; \
                 to drop the task, use --discard in place of --continue."
            ));
        }
        RunnerError::Loop(LoopError::Paused { .. }) => return failure.exit_code(2),
        RunnerError::NoCheck { usual: Some(usual) } => {
            &format!("This project is usually tested with: --check {usual:?}")
        }
        RunnerError::NoCheck { usual: None } => {
            "Add --check with a command that exits 0 only when the task is done."
        }
        RunnerError::NoQueue => "Give --queue NAME, or --config FILE with a `queue` key.",
        RunnerError::NoWorker(_) => {
            "Install Claude Code, Codex, Gemini CLI or OpenCode and give --agent, or give --dispatcher with a command of your own."
        }
        RunnerError::NotInstalled(_) => "`loop-engineering doctor` lists the agents that are.",
        RunnerError::Refused { remedy: Some(remedy), .. } => remedy,
        RunnerError::NoSpecs => "`loop-engineering init` writes a starter spec.",
        RunnerError::OutputExists(_) => "Add --force to replace it.",
        RunnerError::WorkerMissing { .. } => {
            "Check its spelling, and that it is executable. It runs in the worktree, so a script that git \
             ignores, or that lies outside the repository, needs its absolute path."
        }
        RunnerError::Queue(QueueError::WrongFolder {
            folder: Folder::Active,
            action: QueueError::CANCELED,
            ..
        }) => "Add --include-active to stop its worker too.",
        RunnerError::Queue(QueueError::WrongFolder {
            folder: Folder::Done,
            action: QueueError::STARTED,
            ..
        }) => {
            "It is verified. Apply it with --apply and no instruction, and then start a new task."
        }
        RunnerError::Queue(QueueError::NotFound { .. }) | RunnerError::NoSuchTask(_) => {
            "Tasks are recorded in the folder where they were started. Go there, or name it with --root."
        }
        RunnerError::Proof(ProofError::CheckMissing(_)) => {
            "Check its spelling. If it needs files that git ignores, use --copy or --setup. \
             If the task is to create it, add --allow-missing-check."
        }
        RunnerError::Proof(ProofError::Git(GitError::TooMuchUntracked { .. })) => {
            "Add them to .gitignore or .git/info/exclude, and bring those that the task needs with --copy."
        }
        RunnerError::Proof(ProofError::Git(GitError::NoRepository { .. })) => {
            "Run this inside a git repository; `git init` makes one."
        }
        _ => return failure,
    };
    failure.hint(hint)
}
