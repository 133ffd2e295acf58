//! The format of a case file.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use loopgate_core::RelPath;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    /// What the case shows.
    pub(super) about: String,
    /// How the original program gets this case wrong, if it does.
    pub(super) original_fails: Option<String>,
    /// The case is played once for each of these, which it finds in `$EACH`.
    #[serde(default)]
    pub(super) each: Vec<String>,
    /// Written into the work folder before the first step.
    #[serde(default)]
    pub(super) files: BTreeMap<RelPath, String>,
    #[serde(rename = "step")]
    pub(super) steps: Vec<Step>,
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let case: Self = toml::from_str(text)?;
        ensure!(!case.steps.is_empty(), "a case needs at least one step");
        Ok(case)
    }
}

/// A script and what it must show. Pointers are RFC 6901 pointers into its standard output.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    pub(super) run: String,
    #[serde(default)]
    pub(super) exit: Exit,
    /// Variable to pointer. This step's expectations already see the variable.
    #[serde(default)]
    pub(super) save: BTreeMap<String, String>,
    /// Pointer to exact value. `"<null>"` stands for null, which TOML lacks.
    #[serde(default)]
    pub(super) json: BTreeMap<String, Value>,
    /// Pointers that must exist.
    #[serde(default)]
    pub(super) has: Vec<String>,
    /// Pointer to the number of members of an array or object.
    #[serde(default)]
    pub(super) count: BTreeMap<String, usize>,
    #[serde(default)]
    pub(super) contains: Vec<String>,
    #[serde(default)]
    pub(super) lacks: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a number or \"nonzero\"")]
pub(super) enum Exit {
    Nonzero,
    #[serde(untagged)]
    Code(i32),
}

impl Exit {
    pub(super) fn admits(self, code: i32) -> bool {
        match self {
            Self::Nonzero => code != 0,
            Self::Code(expected) => code == expected,
        }
    }
}

impl Default for Exit {
    fn default() -> Self {
        Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nonzero => f.write_str("nonzero"),
            Self::Code(code) => code.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_in_a_case_is_named() {
        for (text, named) in [
            ("abuot = ''\nstep = [{ run = 'true' }]", "unknown field `abuot`"),
            ("step = [{ run = 'true', contain = ['x'] }]", "unknown field `contain`"),
            ("step = [{ run = 'true', exit = 'zero' }]", "a number or \"nonzero\""),
            ("step = [{ exit = 1 }]", "missing field `run`"),
            ("step = []", "at least one step"),
        ] {
            let error = format!("about = 'x'\n{text}").parse::<Case>().err().unwrap();
            assert!(error.to_string().contains(named), "{error}");
        }
    }
}
