//! Which branch, in which worktree, is a task's.

use camino::Utf8PathBuf;
use loopgate_core::{Name, RelPath, json::Unknown, sha256};
use loopgate_plane::{Checkout, Plane, WORKTREES_FOLDER};
use loopgate_store::{Transaction, View};
use loopgate_worktree::{CommitId, Repo};
use serde::{Deserialize, Serialize};

use crate::identity::{Identity, slug};
use crate::{MergeError, RUN_ID, Result, seconds};

const SCHEMA: &str = "taskplane.managed-task-worktree/v1";

/// A task's worktree as it was when the task was claimed.
///
/// Its paths are only a record: the worktree is looked for in the project as it lies now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    schema: String,
    repository: Repository,
    repository_key: String,
    pub(crate) run_id: String,
    /// The task.
    pub task_id: Name,
    path: Utf8PathBuf,
    primary_checkout: Utf8PathBuf,
    /// The full name of its branch. taskplane also registers worktrees that have none.
    pub branch_ref: Option<String>,
    /// Where that branch was.
    pub branch_tip: CommitId,
    linked: Option<bool>,
    registered_at: Option<i64>,
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Repository {
    repo_id: String,
    #[serde(flatten)]
    other: Unknown,
}

pub(crate) fn file(task: &Name) -> RelPath {
    let name = format!("{}-{}", slug(task.as_str(), 60, "task"), &sha256(task.as_str())[..8]);
    Checkout::default().runtime().join("worktree-registrations").json(name)
}

pub(crate) fn folder(plane: &Plane, task: &Name) -> Utf8PathBuf {
    plane.folder_of(&Checkout::of_task(task.clone()))
}

impl Registration {
    /// The registration of `task`, if it has one.
    pub fn load(view: &View, task: &Name) -> Result<Option<Self>> {
        match view.get::<Self>(&file(task))? {
            Some(found) if found.schema != SCHEMA || found.task_id != *task => {
                Err(MergeError::ForeignRegistration(file(task).as_str().into()))
            }
            found => Ok(found),
        }
    }

    /// Takes the place of the task's earlier registration, and keeps its unknown members.
    pub fn save(&self, transaction: &mut Transaction) {
        let mut saved = self.clone();
        if let Ok(Some(earlier)) = Self::load(transaction, &self.task_id) {
            saved.other = earlier.other;
            saved.other.extend(self.other.clone());
            saved.repository.other = earlier.repository.other;
            saved.repository.other.extend(self.repository.other.clone());
        }
        transaction.put(file(&self.task_id), &saved);
    }
}

/// Refuses a project below the top of its repository: a task's worktree is taken for the project.
pub fn require_top(repo: &Repo) -> Result<()> {
    if repo.prefix().is_empty() { Ok(()) } else { Err(MergeError::BelowTop(repo.top().into())) }
}

/// Gives `task` a worktree on the branch `tp/<id>` at `HEAD`, unless it has a worktree.
///
/// A branch of that name from an earlier run is kept as `tp/<id>-earlier-<number>`.
pub fn create(plane: &Plane, task: &Name) -> Result<()> {
    let folder = folder(plane, task);
    let repo = Repo::discover(plane.root())?;
    repo.clear_unfinished(&folder)?;
    if folder.join(".git").exists() {
        return Ok(());
    }
    require_top(&repo)?;
    let head = repo.head()?.ok_or(MergeError::NoCommit)?;
    repo.exclude(&[&format!("{WORKTREES_FOLDER}/")])?;
    Ok(repo.add_linked(&folder, &format!("tp/{task}"), head)?)
}

/// A linked worktree of this repository, on a branch of its own, in the folder of a task.
pub struct TaskWorktree {
    /// The project's own checkout.
    pub workspace: Repo,
    /// The task's checkout.
    pub worktree: Repo,
    /// The commit that is checked out there.
    pub tip: CommitId,
    branch_ref: String,
}

impl TaskWorktree {
    /// Proves that the folder of `task` is one.
    ///
    /// It mends git's links after the project was moved, and writes nothing else.
    pub fn open(plane: &Plane, task: &Name) -> Result<Self> {
        let workspace = Repo::discover(plane.root())?;
        let unusable =
            |cause| MergeError::NoWorktree { task: task.clone(), cause: Box::new(cause) };
        let worktree = workspace.linked(&folder(plane, task)).map_err(unusable)?;
        let (own, primary) = (worktree.branch()?, workspace.branch()?);
        let Some(branch_ref) = own.filter(|own| Some(own) != primary.as_ref()) else {
            return Err(MergeError::NoOwnBranch(task.clone()));
        };
        let tip = worktree.head()?.ok_or(MergeError::NoCommit)?;
        Ok(Self { workspace, worktree, tip, branch_ref })
    }
}

/// Describes the [`TaskWorktree`] of `task` as it is now.
pub fn register(plane: &Plane, task: &Name) -> Result<Registration> {
    let TaskWorktree { workspace, tip, branch_ref, .. } = TaskWorktree::open(plane, task)?;
    let Identity { repo_id, repository_key, .. } = Identity::of(&workspace, plane.root())?;
    Ok(Registration {
        schema: SCHEMA.to_owned(),
        repository: Repository { repo_id, other: Unknown::default() },
        repository_key,
        run_id: RUN_ID.to_owned(),
        task_id: task.clone(),
        path: folder(plane, task),
        primary_checkout: plane.root().to_owned(),
        branch_ref: Some(branch_ref),
        branch_tip: tip,
        linked: Some(true),
        registered_at: Some(seconds(plane)),
        other: Unknown::default(),
    })
}
