//! The two ways in which a command fails.

use std::fmt::Display;

use loopgate_cli::{Failure, Output};
use loopgate_core::json::Unknown;
use loopgate_evaluate::LoopError;
use loopgate_store::StoreError;
use serde::Serialize;

pub(crate) type Result<T> = std::result::Result<T, Fault>;

pub(crate) enum Fault {
    /// A rule said no. Drivers read the reason from standard output, as an object with `error`.
    Refused(Unknown),
    /// The state or the machine is not in order, which goes to standard error.
    Broken(Failure),
}

impl Fault {
    pub(crate) fn refused(reason: impl Display) -> Self {
        #[derive(Serialize)]
        struct Reason {
            error: String,
        }
        Self::refused_with(&Reason { error: reason.to_string() })
    }

    /// For a refusal that has more members than `error`.
    pub(crate) fn refused_with(refusal: &impl Serialize) -> Self {
        Self::Refused(Unknown::of(refusal))
    }

    pub(crate) fn broken(error: impl Display) -> Self {
        Self::Broken(Failure::new(error))
    }

    pub(crate) fn report(self) -> std::result::Result<u8, Failure> {
        match self {
            Self::Refused(refusal) => Output::answer(&refusal).map(|()| 1),
            Self::Broken(failure) => Err(failure),
        }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Broken(failure)
    }
}

impl From<LoopError> for Fault {
    fn from(error: LoopError) -> Self {
        match error {
            LoopError::Refused(refusal) => Self::refused_with(&refusal),
            LoopError::Worktree(error) => Self::refused(error),
            other => Self::broken(other),
        }
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::broken(error)
    }
}
