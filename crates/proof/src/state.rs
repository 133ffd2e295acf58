//! What a bench must remember across a crash. It lies beside the worktree, on the same machine.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use camino::Utf8Path;
use loopgate_core::{Digest, json};
use loopgate_store::{Result, local};
use loopgate_worktree::{CommitId, Registration, Stash, TreeId};
use serde::{Deserialize, Serialize};

const FILE: &str = "bench.json";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct State {
    version: u32,
    /// Until this is set, no worker has been in the worktree.
    pub(crate) in_use: bool,
    /// The latest snapshot of the work. Its ancestors are the earlier ones.
    pub(crate) work: CommitId,
    /// The tree that the worker was first given: the base, after the set-up.
    pub(crate) start: TreeId,
    /// What was copied or set up, by path, with its fingerprint.
    pub(crate) provided: BTreeMap<String, Digest>,
    /// The copies and commands from which that came, once they have all succeeded.
    pub(crate) recipe: Option<Digest>,
    /// Whether they were last run on the worker's tree, and not on the base.
    pub(crate) provided_on_work: bool,
    /// New files that the checks are known to write, with what they last wrote.
    pub(crate) check_outputs: BTreeMap<String, Option<Digest>>,
    /// Checks that have both passed and failed on one tree.
    pub(crate) flaky: BTreeSet<String>,
    /// While a worker has the worktree: the stashes that the user had.
    pub(crate) stashes: Vec<Stash>,
    /// While the engine is using the worktree: the paths that it has moved out of the way.
    pub(crate) aside: Option<Vec<OsString>>,
    /// Once the worktree is proved removable: git's record of it, which must go too.
    pub(crate) leaving: Option<Registration>,
}

impl State {
    pub(crate) fn new(base: CommitId, tree: TreeId) -> Self {
        Self {
            version: 1,
            in_use: false,
            work: base,
            start: tree,
            provided: BTreeMap::new(),
            recipe: None,
            provided_on_work: false,
            check_outputs: BTreeMap::new(),
            flaky: BTreeSet::new(),
            stashes: Vec::new(),
            aside: None,
            leaving: None,
        }
    }

    pub(crate) fn load(private: &Utf8Path) -> Result<Option<Self>> {
        let path = private.join(FILE);
        path.exists().then(|| local::read_json(&path)).transpose()
    }

    pub(crate) fn save(&self, private: &Utf8Path) -> Result<()> {
        local::write(&private.join(FILE), &json::render(self))
    }

    /// Whether `path` is, or lies in, something that was copied or set up.
    pub(crate) fn provides(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.provided.contains_key(&crate::files::key(path)))
    }
}
