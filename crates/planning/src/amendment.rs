//! Requirements that a person adds while a task runs.

use serde::{Deserialize, Serialize};

use crate::Plans;

/// What the plans need of one file in a task's `amendments` folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Amendment {
    /// Its number, from 1. One that was written by hand may have none.
    #[serde(default)]
    pub sequence: u32,
    /// What is now also required.
    pub instruction: String,
    /// Its file.
    #[serde(default)]
    pub artifact: String,
}

/// The members that amendments add to one plan.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Supplement {
    amendment_version: u32,
    #[serde(flatten)]
    lists: std::collections::BTreeMap<&'static str, Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    amendments: Vec<Amendment>,
}

impl Amendment {
    /// The number that a checkpoint must give as its `amendment_version`.
    pub fn version(all: &[Self]) -> u32 {
        all.iter().map(|amendment| amendment.sequence).max().unwrap_or(0)
    }

    /// What `all` add to the contract, the acceptance plan and the development plan.
    pub fn supplements(all: &[Self]) -> [Supplement; 3] {
        let supplement = |list, amendments| Supplement {
            amendment_version: Self::version(all),
            lists: [(list, all.iter().map(|amendment| amendment.instruction.clone()).collect())]
                .into(),
            amendments,
        };
        [
            supplement("supplemental_requirements", all.to_vec()),
            supplement("supplemental_checks", Vec::new()),
            supplement("supplemental_instructions", Vec::new()),
        ]
    }
}

impl Plans {
    /// Makes `all` the amendments that the plans show.
    pub fn amend(&mut self, all: &[Amendment]) {
        if !all.is_empty() {
            [self.contract.supplement, self.acceptance.supplement, self.development.supplement] =
                Amendment::supplements(all).map(Some);
        }
    }
}
