//! How far the impact of a change is followed.

use loopgate_core::words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

words! {
    /// What a walk does at a contract, a resource, a service or an outside package.
    #[derive(Default)]
    pub enum Boundary {
        /// It crosses none.
        Stop = "stop",
        /// It crosses only at contracts and resources.
        #[default]
        ContractOnly = "contract-only",
        /// It crosses all.
        Expand = "expand",
    }
}

/// The limits of a walk from a change to what depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Written")]
#[schemars(!from, default)]
pub struct Policy {
    /// The most edges on one way. At least one is always followed.
    pub local_depth: u32,
    /// Which boundaries may be crossed.
    pub boundary_mode: Boundary,
    /// The most edges on one way that touch a boundary.
    pub contract_depth: u32,
    /// The most edges on one way that touch a requirement.
    pub requirement_depth: u32,
}

impl Default for Policy {
    fn default() -> Self {
        let boundary_mode = Boundary::default();
        Self { local_depth: 3, boundary_mode, contract_depth: 1, requirement_depth: 1 }
    }
}

impl Policy {
    /// The narrowest policy that reaches all that either does.
    pub fn widest(self, other: Self) -> Self {
        Self {
            local_depth: self.local_depth.max(other.local_depth),
            boundary_mode: self.boundary_mode.max(other.boundary_mode),
            contract_depth: self.contract_depth.max(other.contract_depth),
            requirement_depth: self.requirement_depth.max(other.requirement_depth),
        }
    }
}

#[derive(Deserialize)]
struct Written {
    local_depth: Option<u32>,
    boundary_mode: Option<Boundary>,
    contract_depth: Option<u32>,
    requirement_depth: Option<u32>,
}

impl From<Written> for Policy {
    fn from(written: Written) -> Self {
        let usual = Self::default();
        Self {
            local_depth: written.local_depth.unwrap_or(usual.local_depth).max(1),
            boundary_mode: written.boundary_mode.unwrap_or(usual.boundary_mode),
            contract_depth: written.contract_depth.unwrap_or(usual.contract_depth),
            requirement_depth: written.requirement_depth.unwrap_or(usual.requirement_depth),
        }
    }
}
