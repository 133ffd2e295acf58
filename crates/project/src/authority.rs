//! The ledger says whether a project is finished, and the backlog file says what is left.

use std::collections::{HashMap, HashSet};

use loopgate_core::json::Opaque;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnNull, serde_as, skip_serializing_none};

use crate::spec::Item;

loopgate_core::words! {
    /// Whether a project is finished.
    pub enum Completion {
        /// Its ledger accepts it, with nothing unmet and nothing in the way.
        Accepted = "accepted",
        /// Anything else, however many of its tasks are done.
        InProgress = "in_progress",
    }
}

/// The acceptance ledger, which people and their scripts write.
#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "a ledger object")]
pub struct Ledger {
    /// `accepted` finishes the project, once both lists are empty.
    status: Option<String>,
    updated_at: Option<Opaque>,
    /// The criteria that are not met yet.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    unmet: Vec<Opaque>,
    /// What is in the way.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    blockers: Vec<Opaque>,
}

impl Ledger {
    pub(crate) fn completion(&self) -> Completion {
        let is_clear = self.unmet.is_empty() && self.blockers.is_empty();
        if is_clear && self.status.as_deref() == Some("accepted") {
            Completion::Accepted
        } else {
            Completion::InProgress
        }
    }
}

loopgate_core::words! {
    enum DriftKind {
        NotInBacklog = "missing_from_authoritative_backlog",
        NotInConfig = "missing_from_registry",
        Mismatch = "status_or_scope_mismatch",
    }
}

/// An item on which the project's config and its backlog file disagree.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    id: Opaque,
    kind: DriftKind,
    registry: Option<Standing>,
    authoritative: Option<Standing>,
}

impl std::fmt::Display for Drift {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let how = match self.kind {
            DriftKind::NotInBacklog => "is only in the config",
            DriftKind::NotInConfig => "is only in the backlog file",
            DriftKind::Mismatch => "has another `status` or `required` in the backlog file",
        };
        write!(f, "{} {how}", self.id.to_text())
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
struct Standing {
    status: Option<Opaque>,
    required: Option<bool>,
}

/// The differences, in the order of the config and then of the file. Of equal ids, the last counts.
pub(crate) fn drift(config: &[Item], file: &[Item]) -> Vec<Drift> {
    let [in_config, in_file] = [config, file].map(|items| {
        items.iter().map(|item| (item.id.canonical(), item)).collect::<HashMap<_, _>>()
    });
    let standing = |item: &Item| Standing { status: item.status.clone(), required: item.required };
    let agree = |a: &Item, b: &Item| {
        a.status == b.status && a.required.unwrap_or(false) == b.required.unwrap_or(false)
    };
    let mut seen = HashSet::new();
    let difference = |item: &Item| {
        let key = Some(item.id.canonical()).filter(|key| seen.insert(key.clone()))?;
        let (kind, sides) = match (in_config.get(&key), in_file.get(&key)) {
            (Some(ours), Some(theirs)) if agree(ours, theirs) => return None,
            (Some(ours), Some(theirs)) => {
                (DriftKind::Mismatch, Some((standing(ours), standing(theirs))))
            }
            (Some(_), None) => (DriftKind::NotInBacklog, None),
            (None, _) => (DriftKind::NotInConfig, None),
        };
        let (registry, authoritative) = sides.unzip();
        Some(Drift { id: item.id.clone(), kind, registry, authoritative })
    };
    config.iter().chain(file).filter_map(difference).collect()
}
