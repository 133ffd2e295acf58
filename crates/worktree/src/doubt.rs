//! What a worktree can hold that no patch stands for.

use std::path::{Path, PathBuf};

use crate::git::Git;
use crate::{CommitId, File, Result, Worktree};

/// A reason to keep a worktree, even though its files are saved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// A submodule has edits, new files or commits of its own.
    #[error("the submodule {} has changes, which a patch cannot carry", .0.display())]
    Submodule(PathBuf),
    /// A repository was made inside it.
    #[error("{} is a repository of its own, which a patch cannot carry", .0.display())]
    Repository(PathBuf),
    /// These files hold more than git stores of them.
    #[error(
        "a git filter or a rule for line ends keeps part of {} out of every commit",
        loopgate_core::text::listed(.0.iter().map(|path| path.display()))
    )]
    Converted(Vec<PathBuf>),
    /// A commit would go with it.
    #[error("no branch reaches the commit {0}; `git branch NAME {0}` keeps it")]
    Commit(CommitId),
    /// Someone has run `git worktree lock` on it.
    #[error("it is locked; `git worktree unlock` frees it")]
    Locked,
}

impl Worktree {
    /// The submodules among `files` that are no longer just the commit that is pinned.
    pub fn changed_submodules(
        &self,
        files: &[File],
        skip: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<Doubt>> {
        let mut doubts = Vec::new();
        for File { path, submodule } in files {
            let Some(pinned) = submodule.filter(|_| !skip(path)) else { continue };
            if has_changed(&self.index.folder.as_std_path().join(path), pinned)? {
                doubts.push(Doubt::Submodule(path.clone()));
            }
        }
        Ok(doubts)
    }

    /// A commit that only this worktree's `HEAD`, now or earlier, leads to. `kept` are safe elsewhere.
    pub fn stray_commit(&self, kept: &[CommitId]) -> Result<Option<CommitId>> {
        let git = |line| self.index.git_with_real_index(line);
        let visited = git("rev-list --walk-reflogs --max-count=1000 HEAD --").text()?;
        // What was amended or reset away stays in its branch's own log.
        let logged = git("rev-list --walk-reflogs --branches").text()?;
        let logged: std::collections::HashSet<_> = logged.lines().collect();
        let stray = git("rev-list --max-count=1 HEAD --glob=refs/worktree")
            .args(visited.lines().filter(|commit| !logged.contains(commit)))
            .args(["--not", "--branches", "--tags", "--remotes"])
            .args(kept.iter().map(CommitId::to_string))
            .arg("--")
            .line()?;
        (!stray.is_empty()).then(|| stray.parse()).transpose()
    }

    /// Whether someone has asked git not to remove it.
    pub fn lock_doubt(&self) -> Option<Doubt> {
        self.index.git_dir.join("locked").exists().then_some(Doubt::Locked)
    }
}

fn has_changed(folder: &Path, pinned: CommitId) -> Result<bool> {
    if !folder.join(".git").exists() {
        return Ok(folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()));
    }
    let git = |line| Git::new(folder, line).env("GIT_OPTIONAL_LOCKS", "0");
    let status = "status --porcelain=v1 --untracked-files=normal --ignored=matching --ignore-submodules=none";
    let own_commits = "rev-list --max-count=1 --branches --glob=refs/stas[h] --not --remotes";
    Ok(git("rev-parse HEAD").line()? != pinned.to_string()
        || !git(status).run()?.is_empty()
        || !git(own_commits).arg(pinned.to_string()).run()?.is_empty())
}
