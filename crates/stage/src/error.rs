use std::fmt::Display;

use loopgate_store::StoreError;

/// The result of a stage operation.
pub type Result<T, E = StageError> = std::result::Result<T, E>;

/// Why a stage operation did not happen.
#[derive(Debug, thiserror::Error)]
pub enum StageError {
    /// A rule said no.
    #[error("{0}")]
    Refused(String),
    /// What is stored is not what was committed.
    #[error("the stages do not verify: {}; restore what is named from a backup", .0.join("; "))]
    Unverified(Vec<String>),
    /// The state could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) fn refused(reason: impl Display) -> StageError {
    StageError::Refused(reason.to_string())
}

pub(crate) fn unverified(problem: impl Display) -> StageError {
    StageError::Unverified(vec![problem.to_string()])
}

/// Collects everything that is wrong, so that it is told at once.
#[derive(Default)]
pub(crate) struct Problems(Vec<String>);

impl Problems {
    pub(crate) fn add(&mut self, problem: impl Display) {
        self.0.push(problem.to_string());
    }

    pub(crate) fn unless(&mut self, holds: bool, problem: impl Display) {
        if !holds {
            self.add(problem);
        }
    }

    pub(crate) fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        let told = result.map_err(|error| match error {
            StageError::Unverified(problems) => self.0.extend(problems),
            other => self.0.push(other.to_string()),
        });
        told.ok()
    }

    pub(crate) fn or_refuse(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(refused(self.0.join("; "))) }
    }

    pub(crate) fn or_unverified(mut self) -> Result<()> {
        self.0.sort_unstable();
        self.0.dedup();
        if self.0.is_empty() { Ok(()) } else { Err(StageError::Unverified(self.0)) }
    }
}
