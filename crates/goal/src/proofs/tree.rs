//! The files and the commit that a piece of verification is about.

use std::collections::HashMap;

use loopgate_change::Result;
use loopgate_papers::{Snapshot, snapshot_hash};
use serde::{Deserialize, Serialize};

use super::git::is_same_commit;
use super::or_default;
use crate::Goal;

/// The targets of all tasks, and the commit. File times play no part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Tree {
    pub(super) git_head: Option<String>,
    #[serde(deserialize_with = "or_default")]
    target_files: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    target_snapshots: Vec<Snapshot>,
    pub(super) target_snapshot_hash: Option<String>,
}

impl Tree {
    /// What differs in `now`. Paths are compared one by one, as the hash depends on a locale.
    pub(super) fn changes<'a>(&'a self, now: &'a Self) -> Vec<&'a str> {
        let mut old: HashMap<_, _> =
            self.target_snapshots.iter().map(|it| (it.path.as_str(), it)).collect();
        let differs = |new: &&Snapshot| !old.remove(&*new.path).is_some_and(|it| it.is_same(new));
        let changed = now.target_snapshots.iter().filter(differs);
        let mut changed: Vec<_> = changed.map(|it| it.path.as_str()).collect();
        changed.extend(old.into_keys());
        if !is_same_commit(self.git_head.as_deref(), now.git_head.as_deref()) {
            changed.push("git HEAD");
        }
        changed
    }

    pub(super) fn is_same(&self, now: &Self) -> bool {
        self.target_snapshot_hash.is_some() && self.changes(now).is_empty()
    }
}

impl Goal {
    pub(super) fn tree(&self) -> Result<Tree> {
        let target_files = self.graph()?.map(|graph| graph.all_targets()).unwrap_or_default();
        let target_snapshots = self.desk.snapshots(&target_files)?;
        Ok(Tree {
            git_head: self.head()?,
            target_files,
            target_snapshot_hash: Some(snapshot_hash(&target_snapshots)),
            target_snapshots,
        })
    }
}
