use loopgate_check::Ran;
use loopgate_core::text::{excerpt, listed};
use loopgate_process::ProcessError;
use loopgate_scope::GlobError;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;

/// The result of work on a bench.
pub type Result<T, E = ProofError> = std::result::Result<T, E>;

/// Why no verdict could be reached.
#[derive(Debug, thiserror::Error)]
pub enum ProofError {
    /// A set-up command failed.
    #[error("the set-up `{}` failed ({}){}", .0.command, .0.finished.ending(), output(.0))]
    SetupFailed(Box<Ran>),
    /// The shell could not find a check, or not execute it.
    #[error("the check `{}` could not be started ({}){}", .0.command, .0.finished.ending(), output(.0))]
    CheckMissing(Box<Ran>),
    /// A check is blank, and so could never fail.
    #[error("a check is blank, and could never fail")]
    BlankCheck,
    /// A check would look at the user's files instead of the worktree's.
    #[error(
        "the check `{command}` names {path}, so it would test your checkout and not the work; use a relative path"
    )]
    NamesCheckout {
        /// The check.
        command: String,
        /// The path in it.
        path: String,
    },
    /// A check turns off what makes Python import from the worktree.
    #[error(
        "the check `{command}` would import {} from your checkout and not from the work; \
         drop its -I or -E, and let its PYTHONPATH end in :$PYTHONPATH",
        listed(.folders)
    )]
    ImportsCheckout {
        /// The check.
        command: String,
        /// What it would import from.
        folders: Vec<String>,
    },
    /// A path cannot be copied into the worktree.
    #[error("cannot copy {path} into the worktree: {cause}")]
    CannotCopy {
        /// The path as it was given.
        path: String,
        /// Why not.
        cause: &'static str,
    },
    /// A branch needs a commit to start from.
    #[error("the repository has no commit yet")]
    NoCommit,
    /// A stop was requested. The work is as the worker left it.
    #[error("the run was interrupted")]
    Interrupted,
    /// A pattern is malformed.
    #[error(transparent)]
    Glob(#[from] GlobError),
    /// Git failed.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A command could not be started.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// A file could not be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn output(ran: &Ran) -> String {
    match ran.output.trim() {
        "" => String::new(),
        output => format!(":\n{}", excerpt(output, 2000)),
    }
}
