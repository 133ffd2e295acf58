//! Linked worktrees in which the work is committed to a branch.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_store::StoreError;

use crate::git::Git;
use crate::{CommitId, Doubt, GitError, Repo, Result, Worktree, fidelity};

/// Where a file that holds a path, perhaps a relative one, points.
fn pointer(file: &Utf8Path, label: &str) -> Option<Utf8PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    Some(file.parent()?.join(text.strip_prefix(label)?.trim_end()))
}

impl Repo {
    /// The full name of the branch that is checked out, unless `HEAD` is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let name = self.git("symbolic-ref --quiet HEAD").line_if_any()?;
        Ok(name.filter(|name| name.starts_with("refs/heads/")))
    }

    /// The address of the remote `origin`.
    pub fn origin(&self) -> Result<Option<String>> {
        self.git("config --get remote.origin.url").line_if_any()
    }

    /// The same after git's `insteadOf` rules. It is an error if there is no such remote.
    pub fn rewritten_origin(&self) -> Result<String> {
        Ok(self.git("remote get-url origin").text()?.trim().to_owned())
    }

    /// This repository's linked worktree at `folder`, which is a real path.
    ///
    /// Links that broke because both were moved are mended.
    pub fn linked(&self, folder: &Utf8Path) -> Result<Self> {
        let refuse =
            |cause: &str| GitError::NoRepository { folder: folder.into(), cause: cause.into() };
        let link = folder.join(".git");
        let Some(git_dir) = pointer(&link, "gitdir: ").filter(|_| !folder.is_symlink()) else {
            return Err(refuse("it is no linked worktree"));
        };
        // A copy's links still lead to the first repository, which a repair would change.
        if !git_dir.exists() {
            let _lock = self.lock()?;
            self.git("worktree repair --").arg(folder).run()?;
        }
        let back = pointer(&self.git_dir_of(folder)?.join("gitdir"), "");
        if back.and_then(|back| back.canonicalize_utf8().ok()) != Some(link) {
            return Err(refuse("git has this worktree at another path; see `git worktree list`"));
        }
        Self::discover(folder)
    }

    /// Checks out `commit` at `folder` on a new `branch`.
    ///
    /// A branch of that name with another tip is kept as `<branch>-earlier-<number>`.
    pub fn add_linked(&self, folder: &Utf8Path, branch: &str, commit: CommitId) -> Result<()> {
        let lock = self.lock()?;
        let tip_of = |branch: &str| self.resolve(&format!("refs/heads/{branch}"));
        let tip = tip_of(branch)?;
        if tip.is_some() {
            let ask = self.git("for-each-ref --format=%(worktreepath)");
            let user = Utf8PathBuf::from(ask.arg(format!("refs/heads/{branch}")).line()?);
            if user.exists() && user != folder {
                let message = format!("{branch} is checked out in {user}; leave it there first");
                return Err(GitError::Failed { command: "worktree".into(), message });
            }
        }
        // One `--force` takes the place of a worktree that has gone, unless it is locked.
        let add = self.git("worktree add --quiet --force").holding(&lock)?;
        self.clear_ref_lock(&format!("refs/heads/{branch}"));
        // Modes are left as the repository has them, since the agent's own git could not commit one.
        let check_out = |add: Git| {
            add.check_out(folder)?;
            fidelity::settle(&self.git_dir_of(folder)?, &[fidelity::names(folder)])
        };
        if tip == Some(commit) {
            return check_out(add.args(["--", folder.as_str(), branch]));
        }
        if tip.is_some() {
            let (name, mut number) = (|number| format!("{branch}-earlier-{number}"), 1);
            while tip_of(&name(number))?.is_some() {
                number += 1;
            }
            self.git("branch --move --").args([branch, &name(number)]).run()?;
        }
        check_out(add.args(["-b", branch, "--", folder.as_str(), &commit.to_string()]))
    }

    /// What this linked worktree holds, besides its files, that would go with it.
    pub fn doubts(&self) -> Result<Vec<Doubt>> {
        let worktree =
            Worktree::at(&self.top, self.git_dir.clone(), self.git_dir.join("index").as_ref());
        let mut doubts = Vec::from_iter(worktree.lock_doubt());
        if let Some(head) = self.head()? {
            doubts.extend(worktree.stray_commit(&[])?.map(Doubt::Commit));
            let files = self.files(self.tree_of(head)?)?;
            doubts.extend(worktree.changed_submodules(&files, &|_| false)?);
            let paths: Vec<_> = files.into_iter().map(|file| file.path).collect();
            let names = paths.iter().map(|path| path.as_os_str().as_bytes());
            doubts.extend(
                worktree.index.repositories_above(names).into_iter().map(Doubt::Repository),
            );
            let lossy = self.lossy_files(|index| index.convertible(&paths))?;
            doubts.extend((!lossy.is_empty()).then_some(Doubt::Converted(lossy)));
        }
        Ok(doubts)
    }

    /// Removes a linked worktree without force, after the untracked files `litter`. Its branch stays.
    ///
    /// Git refuses if anything else is uncommitted, but deletes ignored files unasked.
    pub fn remove_linked(&self, linked: &Self, litter: &[PathBuf]) -> Result<()> {
        for file in litter.iter().map(|path| linked.top.as_std_path().join(path)) {
            fs::remove_file(&file).map_err(StoreError::io("remove", file.display()))?;
        }
        let _lock = self.lock()?;
        self.git("worktree remove --").arg(&linked.top).run().map(drop)
    }
}
