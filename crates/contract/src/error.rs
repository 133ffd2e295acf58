use loopgate_core::Name;
use loopgate_process::ProcessError;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;

/// The result of an operation on contracts.
pub type Result<T, E = ContractError> = std::result::Result<T, E>;

/// Why an operation on contracts failed.
#[derive(Debug, thiserror::Error)]
pub enum ContractError {
    /// The state cannot be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Git failed.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The tests cannot be started.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// The command needs a contract.
    #[error("no contract is active; declare one with `tp new`")]
    NoContract,
    /// The command needs one contract, and there are more.
    #[error("several contracts are active; choose one of `tp contracts` with TASKPLANE_TASK")]
    Ambiguous,
    /// The slot that was asked for is empty, while others are not.
    #[error("TASKPLANE_TASK is {0}, which has no contract; unset it, or see `tp contracts`")]
    UnknownSlot(Name),
    /// There is no ceiling to raise.
    #[error("this contract has no limit on actions")]
    NoCeiling,
    /// Strict enforcement, and no sign of the hook.
    #[error(
        "the hook has not run here in the last hour, so contracts may not be enforced; install it \
         with `tp setup` and restart the agent, or go on without it with `--advisory --by NAME`"
    )]
    Unproven,
    /// `--advisory` without `--by`.
    #[error("--advisory needs --by, with the name of the person who accepts the risk")]
    Anonymous,
}
