//! Getting a commit that another machine has named.

use crate::{CommitId, GitError, Repo, Result};

impl Repo {
    /// Makes sure that the repository has `commit`, from one of its remotes if need be.
    ///
    /// No branch moves, and no remote's branch unless that remote will not serve the commit alone.
    pub fn fetch_commit(&self, commit: CommitId) -> Result<()> {
        let (name, mut refusals) = (commit.to_string(), Vec::new());
        if self.resolve(&name)?.is_some() {
            return Ok(());
        }
        for remote in String::from_utf8_lossy(&self.git("remote").run()?).lines() {
            let line = "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules --no-auto-gc --";
            let fetch = || self.git(line).arg(remote);
            refusals.extend(fetch().arg(&name).run().or_else(|_| fetch().run()).err());
            if self.resolve(&name)?.is_some() {
                return Ok(());
            }
        }
        let detail = refusals.iter().map(|refusal| format!(" ({refusal})")).collect();
        Err(GitError::NoSuchCommit { commit: name, detail })
    }
}
