//! Where a task's worktree goes, and which refs keep its work.

use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::TaskId;
use loopgate_worktree::{CommitId, Repo, TreeId};

use crate::{Origin, ProofError, Result, Rules};

/// Where a task's worktree is, and what it starts from.
#[derive(Clone, Debug)]
pub struct Site {
    /// What it starts from.
    pub origin: Origin,
    /// The top of the worktree.
    pub worktree: Utf8PathBuf,
    /// Its branch, unless it is detached.
    pub branch: Option<String>,
    /// The folder that copies must stay in, and that goes when the worktree does.
    pub(crate) room: Utf8PathBuf,
    /// Our own files, on the same file system as the worktree.
    pub(crate) private: Utf8PathBuf,
    /// The prefix of the refs that keep the task's commits, unless they need not be kept.
    pub(crate) refs: Option<String>,
}

/// A task id may hold dots in places where a ref may not.
fn ref_safe(task: &TaskId) -> String {
    let id = task.as_str();
    let is_unsafe = id.contains("..") || id.ends_with('.') || id.ends_with(".lock");
    if is_unsafe { id.replace('.', "-") } else { id.to_owned() }
}

pub(crate) fn refs_of(task: &TaskId) -> String {
    format!("refs/loopgate/{}", ref_safe(task))
}

impl Site {
    /// The folder beside a queue's worktrees that holds our own files.
    pub const ENGINE_FOLDER: &str = ".engine";

    /// Makes the task `heir` go on from the work of `task`, unless it has begun or there is none.
    pub fn bequeath(repo: &Repo, task: &TaskId, heir: &TaskId) -> Result<()> {
        let (from, to) = (refs_of(task), refs_of(heir));
        if repo.resolve(&format!("{to}/base"))?.is_none()
            && let Some(base) = repo.resolve(&format!("{from}/base"))?
            && let Some(work) = repo.resolve_tree(&format!("{from}/work"))?
        {
            // The base comes last, since it marks the task as begun.
            repo.set_tree_ref(&format!("{to}/work"), work)?;
            repo.set_ref(&format!("{to}/base"), base)?;
        }
        Ok(())
    }

    /// A detached worktree in `home`, which is a folder of its own outside the checkout.
    pub fn apart(
        repo: &Repo,
        origin: Origin,
        rules: &Rules,
        home: &Utf8Path,
        task: Option<&TaskId>,
    ) -> Result<Self> {
        let room = home.join("tree");
        Ok(Self {
            worktree: origin.place_in(&room, repo, &rules.copies(repo, &origin.folder)?),
            origin,
            branch: None,
            room,
            private: home.join("engine"),
            refs: task.map(refs_of),
        })
    }

    /// A worktree in the folder `parent`, on the branch `<prefix>/<task>`, which starts at `HEAD`.
    ///
    /// Commands start in its twin of the folder from which `repo` was discovered.
    pub fn on_branch(repo: &Repo, parent: &Utf8Path, prefix: &str, task: &TaskId) -> Result<Self> {
        let name = ref_safe(task).to_lowercase();
        let (branch, refs) = (format!("{prefix}/{name}"), refs_of(task));
        let base = match repo.resolve(&format!("{refs}/base"))? {
            Some(base) => base,
            None => {
                repo.fork_point(&branch)?.or(repo.resolve("HEAD")?).ok_or(ProofError::NoCommit)?
            }
        };
        let mut site = Self::found(&parent.join(name), Some(branch), base, Some(task));
        // A workspace that is no part of the commit has no twin in the worktree.
        let folder = repo.prefix();
        if !folder.is_empty() && repo.contains(repo.tree_of(base)?, folder.as_ref())? {
            folder.clone_into(&mut site.origin.folder);
        }
        Ok(site)
    }

    /// The worktree at `folder`, which was made from `base`, for a task or by someone's hand.
    pub fn found(
        folder: &Utf8Path,
        branch: Option<String>,
        base: CommitId,
        task: Option<&TaskId>,
    ) -> Self {
        Self {
            origin: Origin::commit(base),
            worktree: folder.to_owned(),
            branch,
            room: folder.to_owned(),
            private: Self::private_beside(folder),
            refs: task.map(refs_of),
        }
    }

    /// Where our own files are, for the worktree at `folder` that is [`Self::found`].
    pub(crate) fn private_beside(folder: &Utf8Path) -> Utf8PathBuf {
        let name = folder.file_name().unwrap_or_default();
        folder.with_file_name(Self::ENGINE_FOLDER).join(name).join("engine")
    }

    /// Whether `folder` is where [`Self::on_branch`] puts the worktree of `task`.
    pub fn is_named_for(folder: &str, task: &TaskId) -> bool {
        ref_safe(task).to_lowercase() == folder
    }

    /// The work as it was last recorded, which outlasts the worktree.
    pub fn recorded_work(&self, repo: &Repo) -> Result<TreeId> {
        let kept = self.refs.as_ref().map(|refs| repo.resolve_tree(&format!("{refs}/work")));
        Ok(kept.transpose()?.flatten().map_or_else(|| repo.tree_of(self.origin.base), Ok)?)
    }

    pub(crate) fn path(&self, path: &Path) -> PathBuf {
        self.worktree.as_std_path().join(path)
    }
}
