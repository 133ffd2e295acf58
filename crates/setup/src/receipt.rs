//! The record of what installs have added at one site.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{RelPath, json::Unknown};
use loopgate_store::local;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::hooks::Additions;

/// It is written before an install and removed after an undo, so either can be repeated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Receipt {
    pub(crate) settings: Additions,
    /// For each file of the skill, the SHA-256 of every text that an install gave it.
    pub(crate) files: BTreeMap<RelPath, BTreeSet<String>>,
    /// The folders that it made, from the site's root.
    pub(crate) folders: BTreeSet<Utf8PathBuf>,
    /// The lines that it added to git's `info/exclude`.
    pub(crate) excluded: BTreeSet<String>,
    #[serde(flatten)]
    other: Unknown,
}

impl Receipt {
    pub(crate) fn read(path: &Utf8Path) -> Result<Option<Self>> {
        Ok(path.exists().then(|| local::read_json(path)).transpose()?)
    }
}
