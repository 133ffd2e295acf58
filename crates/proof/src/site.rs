//! Where a task's worktree goes, and which refs keep its work.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::TaskId;
use loopgate_worktree::Repo;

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

fn refs_of(task: &TaskId) -> String {
    format!("refs/loopgate/{}", ref_safe(task))
}

impl Site {
    /// Makes the task `heir` go on from the work of `task`, unless it has begun or there is none.
    pub fn bequeath(repo: &Repo, task: &TaskId, heir: &TaskId) -> Result<()> {
        let (from, to) = (refs_of(task), refs_of(heir));
        let left = |name| repo.resolve(&format!("{from}/{name}"));
        if repo.resolve(&format!("{to}/base"))?.is_none()
            && let Some((base, work)) = left("base")?.zip(left("work")?)
        {
            // The base comes last, since it marks the task as begun.
            repo.set_ref(&format!("{to}/work"), work)?;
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
    pub fn on_branch(repo: &Repo, parent: &Utf8Path, prefix: &str, task: &TaskId) -> Result<Self> {
        let name = ref_safe(task).to_lowercase();
        let (branch, refs) = (format!("{prefix}/{name}"), refs_of(task));
        let base = match repo.resolve(&format!("{refs}/base"))? {
            Some(base) => base,
            None => {
                repo.fork_point(&branch)?.or(repo.resolve("HEAD")?).ok_or(ProofError::NoCommit)?
            }
        };
        Ok(Self {
            origin: Origin::commit(base),
            worktree: parent.join(&name),
            branch: Some(branch),
            room: parent.join(&name),
            private: parent.join(".engine").join(name).join("engine"),
            refs: Some(refs),
        })
    }
}
