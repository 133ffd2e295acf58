use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_store::local;

use crate::git::Git;
use crate::{CommitId, GitError, Result, TreeId};

/// Checking out a very large tree is the longest thing done under the repository's lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(600);

/// A user's checkout, and the repository behind it.
pub struct Repo {
    pub(crate) top: Utf8PathBuf,
    pub(crate) git_dir: Utf8PathBuf,
    pub(crate) common_dir: Utf8PathBuf,
    pub(crate) objects: gix::Repository,
    prefix: String,
}

impl Repo {
    /// The checkout that holds `folder`.
    pub fn discover(folder: &Utf8Path) -> Result<Self> {
        let missing = |cause| GitError::NoRepository { folder: folder.to_owned(), cause };
        let ask = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir --show-prefix";
        let answer = Git::new(folder, ask).text().map_err(|error| match error {
            GitError::Failed { message, .. } => missing(message),
            other => other,
        })?;
        let [top, git_dir, common_dir, prefix] = answer.lines().collect::<Vec<_>>()[..] else {
            return Err(missing("its path holds a line break".to_owned()));
        };

        // Git has accepted the folder. Isolated, gix cannot see the `safe.directory` that allows it.
        let options = gix::open::Options::isolated().with_trust(gix::sec::Trust::Full);
        Ok(Self {
            objects: gix::open_opts(git_dir, options).map_err(GitError::objects)?,
            top: top.into(),
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            prefix: prefix.trim_end_matches('/').to_owned(),
        })
    }

    /// The top folder of the checkout.
    pub fn top(&self) -> &Utf8Path {
        &self.top
    }

    /// The folder that all of the repository's worktrees share.
    pub fn common_dir(&self) -> &Utf8Path {
        &self.common_dir
    }

    /// The way from the top to the folder from which the checkout was discovered.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub(crate) fn git(&self, line: &'static str) -> Git {
        Git::new(&self.top, line)
    }

    /// Git does not guard two of its own commands that add, remove or patch worktrees at once.
    pub(crate) fn lock(&self) -> Result<std::fs::File> {
        let lock = local::lock(&self.common_dir.join("loopgate.lock"), LOCK_PATIENCE)?;
        self.mend_unfinished().map(|()| lock)
    }

    /// The commit that a ref, or `HEAD`, points to.
    pub fn resolve(&self, name: &str) -> Result<Option<CommitId>> {
        let ask = self.git("rev-parse --verify --quiet --end-of-options");
        ask.arg(format!("{name}^{{commit}}")).line_if_any()?.map(|id| id.parse()).transpose()
    }

    /// The tree that a ref points to, itself or through a commit.
    pub fn resolve_tree(&self, name: &str) -> Result<Option<TreeId>> {
        let ask = self.git("rev-parse --verify --quiet --end-of-options");
        ask.arg(format!("{name}^{{tree}}")).line_if_any()?.map(|id| id.parse()).transpose()
    }

    /// The commit at which `branch` left the line of `HEAD`, if the branch exists.
    pub fn fork_point(&self, branch: &str) -> Result<Option<CommitId>> {
        let Some(tip) = self.resolve(&format!("refs/heads/{branch}"))? else { return Ok(None) };
        Ok(self.merge_base(tip)?.or(Some(tip)))
    }

    /// The last commit that `tip` shares with `HEAD`.
    pub fn merge_base(&self, tip: CommitId) -> Result<Option<CommitId>> {
        let fork = self.git("merge-base HEAD").arg(tip.to_string()).line_if_any()?;
        fork.map(|id| id.parse()).transpose()
    }

    /// Makes a commit that no branch points to.
    pub fn commit(
        &self,
        tree: TreeId,
        parent: Option<CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        let mut git =
            self.git("commit-tree --no-gpg-sign").args([&tree.to_string(), "-m", message]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{role}_NAME"), "loopgate")
                .env(&format!("GIT_{role}_EMAIL"), "");
        }
        git.args(parent.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]))
            .line()?
            .parse()
    }

    /// Points a ref at `tree`, which keeps it from being collected and adds nothing to any log.
    pub fn set_tree_ref(&self, name: &str, tree: TreeId) -> Result<()> {
        self.clear_ref_lock(name);
        self.git("update-ref --").args([name, &tree.to_string()]).run().map(drop)
    }

    /// Points a ref at `commit`, which keeps it from being collected.
    pub fn set_ref(&self, name: &str, commit: CommitId) -> Result<()> {
        self.clear_ref_lock(name);
        self.git("update-ref --").args([name, &commit.to_string()]).run().map(drop)
    }
}
