use loopgate_contract::ContractError;
use loopgate_merge::MergeError;
use loopgate_stage::StageError;
use loopgate_store::StoreError;
use loopgate_worktree::GitError;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{Held, Run, Step};

/// The result of a command of the loop.
pub type Result<T, E = LoopError> = std::result::Result<T, E>;

/// Why a command of the loop did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum LoopError {
    /// A rule said no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The state could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Git failed.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A contract could not be used, or tests could not be started.
    #[error(transparent)]
    Contract(#[from] ContractError),
    /// A task's worktree could not be used.
    #[error(transparent)]
    Worktree(#[from] MergeError),
    /// The stages of a migrated project do not verify.
    #[error(transparent)]
    Stages(StageError),
}

impl From<StageError> for LoopError {
    fn from(error: StageError) -> Self {
        match error {
            StageError::Refused(reason) => Refusal::new(reason).into(),
            StageError::Store(error) => error.into(),
            StageError::Unverified(_) => Self::Stages(error),
        }
    }
}

/// A rule's no, with everything that stands in the way.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{}", .0.error)]
pub struct Refusal(Box<Reasons>);

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
struct Reasons {
    error: String,
    step: Option<Step>,
    refused: bool,
    dor: Option<Readiness>,
    dod: Option<Doneness>,
    deadlock: Option<Vec<Held>>,
}

/// Whether a step may begin: its Definition of Ready.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Readiness {
    pub(crate) ready: bool,
    passed: bool,
    blockers: Vec<String>,
    warnings: Vec<String>,
}

impl Readiness {
    pub(crate) fn new(blockers: Vec<String>, warnings: Vec<String>) -> Self {
        Self { ready: blockers.is_empty(), passed: blockers.is_empty(), blockers, warnings }
    }
}

/// Whether a step may end: its Definition of Done.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Doneness {
    passed: bool,
    errors: Vec<String>,
}

impl From<Vec<String>> for Doneness {
    fn from(errors: Vec<String>) -> Self {
        Self { passed: errors.is_empty(), errors }
    }
}

impl Refusal {
    pub(crate) fn new(error: impl Into<String>) -> Self {
        Self(Box::new(Reasons { error: error.into(), refused: true, ..Reasons::default() }))
    }

    /// Everything that must be put right, or else the one reason.
    pub fn problems(&self) -> &[String] {
        let Reasons { error, dor, dod, .. } = &*self.0;
        let listed = dod.as_ref().map(|dod| &dod.errors).or(dor.as_ref().map(|dor| &dor.blockers));
        listed.map_or(std::slice::from_ref(error), Vec::as_slice)
    }
}

impl Run {
    pub(crate) fn refuse(&self, error: impl Into<String>) -> Refusal {
        let mut refusal = Refusal::new(error);
        refusal.0.step = Some(self.step);
        refusal
    }

    pub(crate) fn deadlocked(&self, held: Vec<Held>) -> Refusal {
        let mut refusal =
            self.refuse("every task that is left needs one that cannot pass; run `tp loop replan`");
        refusal.0.deadlock = Some(held);
        refusal
    }

    pub(crate) fn not_ready(&self, error: &str, dor: Readiness) -> Refusal {
        let mut refusal = self.refuse(format!("{error}; see `dor.blockers`"));
        refusal.0.dor = Some(dor);
        refusal
    }

    /// A plan and a requirement are what later steps need to begin, so they are found not ready.
    pub(crate) fn not_done(&self, step: Step, problems: Vec<String>) -> Refusal {
        let dor = || Readiness::new(problems.clone(), Vec::new());
        if step == Step::Plan {
            return self.not_ready("the plan is not ready to be built", dor());
        }
        let mut refusal = self.refuse(format!("the work at {step} is not done; see `dod.errors`"));
        refusal.0.dor = (step == Step::Product && self.requirement_id.is_some()).then(dor);
        refusal.0.dod = Some(problems.into());
        refusal
    }
}
