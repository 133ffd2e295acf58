//! Merging into the user's branch. The commit is made out of sight, and the checkout only ever
//! moves forward to it, so no conflict marker or `MERGE_HEAD` can be left behind.

mod submodules;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use loopgate_core::text::listed;
use loopgate_store::StoreError;

use self::submodules::moving;
use crate::capture::scratch_folder;
use crate::git::{path, records};
use crate::{CommitId, GitError, Repo, Result, TreeId};

/// What git leaves in its folder while it waits for a person, and the command that it belongs to.
const OPERATIONS: [(&str, &str); 7] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase or am"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

/// Why a merge was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// No branch with a commit is checked out.
    #[error("HEAD is detached or has no commit; switch to the branch that is to get the work")]
    NoBranch,
    /// Another operation waits for a person.
    #[error("a git {0} is in progress; finish or abort it")]
    InProgress(&'static str),
    /// Both sides changed these paths.
    #[error("the branches conflict in {}; resolve that on the branch that is to be merged", shown(.0))]
    Conflict(Vec<PathBuf>),
    /// The merge would overwrite these uncommitted paths.
    #[error("uncommitted work is in the way in {}; commit it or move it aside", shown(.0))]
    InTheWay(Vec<PathBuf>),
    /// The merge removes a submodule that is checked out.
    #[error("the merge removes the submodule {0}; run `git submodule deinit {0}` first")]
    SubmoduleRemoved(PathBuf),
    /// The merge pins a commit that the submodule does not have.
    #[error("the merge moves the submodule {0} to {1}; fetch that commit there first")]
    SubmoduleLacks(PathBuf, CommitId),
    /// A hook refused the merge.
    #[error("the {name} hook refused the merge: {output}")]
    Hook {
        /// The hook.
        name: &'static str,
        /// What it printed.
        output: String,
    },
}

fn shown(paths: &[PathBuf]) -> String {
    listed(paths.iter().map(|path| path.display()))
}

fn require_none(obstacles: impl IntoIterator<Item = Obstacle>) -> Result<()> {
    let obstacles = Vec::from_iter(obstacles);
    if obstacles.is_empty() { Ok(()) } else { Err(GitError::Obstructed(obstacles)) }
}

impl Repo {
    /// Whether `descendant` is `ancestor`, or comes after it.
    pub fn is_ancestor(&self, ancestor: CommitId, descendant: CommitId) -> Result<bool> {
        let ask =
            self.git("merge-base --is-ancestor").args([ancestor, descendant].map(String::from));
        Ok(ask.line_if_any()?.is_some())
    }

    /// The operation, such as a rebase, that was begun in this checkout and not finished.
    pub fn unfinished(&self) -> Option<Obstacle> {
        let found = OPERATIONS.iter().find(|(marker, _)| self.git_dir.join(marker).exists());
        found.map(|(_, name)| Obstacle::InProgress(name))
    }

    /// Merges `commit` into the branch that is checked out, and gives that branch and its tip.
    ///
    /// Uncommitted work on other paths stays as it is, staged or not. A failure changes nothing.
    /// Submodules that are checked out follow, with commits from the checkout `source` if need be.
    pub fn merge(
        &self,
        commit: CommitId,
        source: &Utf8Path,
        message: &str,
    ) -> Result<(String, CommitId)> {
        let lock = self.lock()?;
        self.undo_cut_short()?;
        let (Some(branch), Some(head)) = (self.branch()?, self.head()?) else {
            let obstacles = self.unfinished().into_iter().chain([Obstacle::NoBranch]);
            return Err(GitError::Obstructed(obstacles.collect()));
        };
        if self.is_ancestor(commit, head)? {
            return Ok((branch, head));
        }
        require_none(self.unfinished())?;
        let is_ahead = self.is_ancestor(head, commit)?;
        let (tree, conflict) =
            if is_ahead { (self.tree_of(commit)?, None) } else { self.merged_tree(head, commit)? };
        require_none(conflict.into_iter().chain(self.in_the_way(self.tree_of(head)?, tree)?))?;
        let moves = self.submodule_moves([self.tree_of(head)?, tree], source, Path::new(""))?;
        let tip = if is_ahead { commit } else { self.commit_merge(tree, [head, commit], message)? };
        moving(&moves, || self.move_forward(&lock, &branch, head, tip))?;
        Ok((branch, tip))
    }

    fn merged_tree(&self, ours: CommitId, theirs: CommitId) -> Result<(TreeId, Option<Obstacle>)> {
        let merge = self.git("merge-tree --write-tree -z --name-only --no-messages");
        let (is_clean, output) = merge.args([ours, theirs].map(String::from)).verdict()?;
        let mut records = records(&output);
        let tree = String::from_utf8_lossy(records.next().unwrap_or_default()).parse()?;
        Ok((tree, (!is_clean).then(|| Obstacle::Conflict(records.map(path).collect()))))
    }

    fn in_the_way(&self, old: TreeId, new: TreeId) -> Result<Option<Obstacle>> {
        let (changes, uncommitted) = (self.changes(old, new)?, self.uncommitted()?);
        let changed: HashSet<_> = changes.iter().map(|change| change.path.as_path()).collect();
        let own: HashSet<_> = uncommitted.iter().map(|entry| entry.path.as_path()).collect();
        let full = |path: &Path| self.top.as_std_path().join(path);
        let at_or_below = own.iter().filter(|path| path.ancestors().any(|up| changed.contains(up)));
        // An ignored folder is in the way only where it already has the file.
        let above = changed.iter().filter(|path| {
            let blocks = |up: &Path| !full(up).is_dir() || full(path).symlink_metadata().is_ok();
            path.ancestors().any(|up| own.contains(up) && blocks(up))
        });
        let mut paths: Vec<_> = at_or_below.chain(above).map(PathBuf::from).collect();
        paths.sort_unstable();
        paths.dedup();
        Ok((!paths.is_empty()).then_some(Obstacle::InTheWay(paths)))
    }

    /// Commits as `git merge` would. Its hooks find the merged tree in the index, not in the files.
    fn commit_merge(
        &self,
        tree: TreeId,
        parents: [CommitId; 2],
        message: &str,
    ) -> Result<CommitId> {
        let scratch = scratch_folder()?;
        let (index, file) = (self.scratch_index(&scratch), scratch.path().join("MERGE_MSG"));
        index.git("read-tree").arg(tree.to_string()).run()?;
        std::fs::write(&file, format!("{message}\n"))
            .map_err(StoreError::io("write", file.display()))?;
        let hooks = [
            ("pre-merge-commit", &[][..]),
            ("prepare-commit-msg", &[file.as_path(), Path::new("merge")]),
            ("commit-msg", &[file.as_path()]),
        ];
        for (name, arguments) in hooks {
            let hook = self.git("hook run --ignore-missing").args([name, "--"]).args(arguments);
            let hook = hook.env("GIT_INDEX_FILE", &index.file).with_patterns();
            hook.run().map_err(|error| match error {
                GitError::Failed { message: output, .. } => {
                    GitError::Obstructed(vec![Obstacle::Hook { name, output }])
                }
                other => other,
            })?;
        }
        let signs = self.git("config --type=bool --get commit.gpgSign").line_if_any()?;
        self.git("commit-tree -F")
            .arg(&file)
            .args((signs.as_deref() == Some("true")).then_some("-S"))
            .args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]))
            .arg(tree.to_string())
            .line()?
            .parse()
    }
}
