//! Gathers, without writing anything, all that is known about one task's work.

use camino::Utf8Path;
use loopgate_core::{RelPath, Timestamp};
use loopgate_proof::{Glance, Site};
use loopgate_queue::{Folder, Task};
use loopgate_runner::{Workspace, revision};
use loopgate_worktree::TreeId;
use serde::Deserialize;

use crate::papers::{Kind, Pair};
use crate::patches::Verified;
use crate::rules::{Action, Facts, Paper, Progress, Tree};
use crate::runs::Run;
use crate::{Landing, LandingError, Result, Which};

/// Where a task's work is.
pub(crate) struct Place {
    pub(crate) site: Site,
    /// `do` removes a verified task's worktree by itself, and its work still has to land.
    is_direct: bool,
}

impl Place {
    pub(crate) fn has_worktree(&self) -> bool {
        self.site.worktree.exists()
    }
}

/// What is read back of a review, a closeout or a finish.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Stored {
    tree: Option<TreeId>,
    pub(crate) closeout_status: Option<String>,
    pub(crate) status: Option<String>,
    pub(crate) ok: Option<bool>,
    pub(crate) finished_at: Option<Timestamp>,
    pub(crate) safety: StoredEffects,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredEffects {
    pub(crate) applied_patch: Option<bool>,
    pub(crate) cleaned_worktree: Option<bool>,
}

pub(crate) struct Standing {
    pub(crate) run: Run,
    pub(crate) folder: Option<Folder>,
    pub(crate) work: Option<(Place, Glance)>,
    /// Why the worktree is kept whatever else is done.
    pub(crate) holds: Vec<String>,
    /// Why its work should not land.
    pub(crate) objection: Option<String>,
    pub(crate) patch: Pair,
    pub(crate) verified: Option<Verified>,
    pub(crate) review: Pair,
    pub(crate) closeout: (Pair, Stored),
    pub(crate) finish: (Pair, Stored),
    pub(crate) facts: Facts,
}

impl Landing<'_> {
    pub(crate) fn task_of(&self, run: &Run) -> Result<Option<(Folder, Task)>> {
        Ok(self.queue.look_up(&run.task_id)?)
    }

    /// A recorded path, if it is inside the workspace.
    pub(crate) fn inside(&self, recorded: &str) -> Option<RelPath> {
        let path = Utf8Path::new(recorded);
        let path: RelPath =
            path.strip_prefix(self.workspace.root()).unwrap_or(path).as_str().parse().ok()?;
        Some(path).filter(|path| !path.is_root())
    }

    /// Gives this machine a worktree with the work that a queue's runner handed in elsewhere.
    pub(crate) fn fetch(&self, run: &Run) -> Result<()> {
        let path = run.worktree.path.as_deref();
        let folder = path.and_then(|path| self.inside(path)).map(|path| self.workspace.path(&path));
        let Some(folder) = folder.filter(|it| !it.exists() || is_worktree(it)) else {
            return Ok(());
        };
        let branch = run.worktree.branch.clone();
        Ok(self.workspace.fetch_work(&self.queue, &run.task_id, &folder, branch)?)
    }

    /// Fails unless the task's work can still be had.
    pub(crate) fn place(&self, run: &Run) -> Result<Place> {
        let gone = || LandingError::NoWorktree(run.task_id.clone());
        let recorded = run.worktree.path.as_deref().ok_or_else(gone)?;
        if let Some((_, task)) = self.task_of(run)?
            && let Some(site) = Workspace::direct_site(self.repo()?, &task)?
        {
            return Ok(Place { site, is_direct: true });
        }
        let path =
            self.inside(recorded).ok_or_else(|| LandingError::UnsafePath(recorded.into()))?;
        let folder =
            Some(self.workspace.path(&path)).filter(|folder| folder.exists()).ok_or_else(gone)?;
        let base = run.worktree.head.filter(|_| is_worktree(&folder));
        let base = base.ok_or_else(|| LandingError::NotAWorktree(recorded.into()))?;
        let site = Site::found(&folder, run.worktree.branch.clone(), base, Some(&run.task_id));
        Ok(Place { site, is_direct: false })
    }

    pub(crate) fn glance(&self, run: &Run) -> Result<(Place, Glance)> {
        let place = self.place(run)?;
        let glance = place.site.glance(self.repo()?)?;
        Ok((place, glance))
    }

    /// A damaged file is named, and reads as one that vouches for nothing.
    fn stored(&self, pair: &Pair) -> Option<Stored> {
        self.read(pair).inspect_err(|error| tracing::warn!("{error}")).ok().flatten()
    }

    pub(crate) fn standings(&self, which: &Which, limit: usize) -> Result<Vec<Standing>> {
        self.latest(which, limit)?.into_iter().map(|run| self.standing(run)).collect()
    }

    pub(crate) fn standing(&self, run: Run) -> Result<Standing> {
        self.standing_with(run, None, None)
    }

    /// The same, with a patch and a review that need not be in their usual places.
    pub(crate) fn standing_with(
        &self,
        run: Run,
        patch: Option<&RelPath>,
        review: Option<&RelPath>,
    ) -> Result<Standing> {
        let (folder, task) = self.task_of(&run)?.unzip();
        let (tree, work, mut holds) = match self.glance(&run) {
            Ok((place, glance)) => {
                let tree = match glance.base == glance.work {
                    _ if place.is_direct && !place.has_worktree() => Tree::Missing,
                    true => Tree::Clean,
                    false => Tree::Changed,
                };
                let holds = glance.doubts.iter().map(ToString::to_string).collect();
                (tree, Some((place, glance)), holds)
            }
            Err(LandingError::NoWorktree(_)) => (Tree::Missing, None, Vec::new()),
            Err(error @ LandingError::UnsafePath(_)) => {
                (Tree::Unsafe, None, vec![error.to_string()])
            }
            Err(error) => (Tree::Unreadable, None, vec![error.to_string()]),
        };
        if let Some(folder @ (Folder::Inbox | Folder::Active | Folder::Waiting)) = folder {
            holds.push(format!("its task is in {folder}/, and has not ended"));
        }
        let glance = work.as_ref().map(|(_, glance)| glance);

        let pair = |kind, chosen| self.pair(kind, &run.task_id, chosen);
        let (patch, review) = (pair(Kind::Patch, patch), pair(Kind::Review, review));
        let verified = patch.exists.then(|| self.patches.check(&patch.file)).transpose()?;
        let path = self.workspace.path(&patch.file);
        let patch_state = match glance {
            _ if !patch.exists => Paper::Missing,
            Some(glance) if !self.repo()?.is_faithful_patch(glance.base, glance.work, &path)? => {
                Paper::Stale
            }
            _ => Paper::Current,
        };
        let review_state = match self.stored(&review) {
            _ if !review.exists => Paper::Missing,
            None => Paper::Partial,
            Some(Stored { tree: Some(tree), .. }) if glance.is_some_and(|now| now.work != tree) => {
                Paper::Stale
            }
            Some(_) => Paper::Current,
        };
        let [closeout, finish] = [Kind::Closeout, Kind::Finish].map(|kind| {
            let pair = pair(kind, None);
            let stored = self.stored(&pair).unwrap_or_default();
            (pair, stored)
        });
        let objection = task.map_or(Ok(None), |task| revision::objection(&self.queue, &task))?;
        let facts = Facts {
            is_declined: objection.is_some(),
            tree,
            is_held: !holds.is_empty(),
            patch: patch_state,
            // Work that is not to land need not fit.
            is_rejected: objection.is_none()
                && verified.as_ref().is_some_and(|verified| !verified.ok),
            review: review_state,
            has_closeout: closeout.0.is_whole(),
            is_closed: closeout.1.closeout_status == Some(Progress::Closed.to_string()),
            finish: finish.0.json_exists.then_some(finish.1.ok == Some(true)),
        };
        Ok(Standing {
            run,
            folder,
            work,
            holds,
            objection,
            patch,
            verified,
            review,
            closeout,
            finish,
            facts,
        })
    }
}

/// A folder inside a worktree, or a link to one, is not that worktree.
pub(crate) fn is_worktree(folder: &Utf8Path) -> bool {
    !folder.is_symlink() && folder.join(".git").is_file()
}

impl Standing {
    pub(crate) fn glance(&self) -> Option<&Glance> {
        self.work.as_ref().map(|(_, glance)| glance)
    }

    pub(crate) fn has_worktree(&self) -> bool {
        !matches!(self.facts.tree, Tree::Missing | Tree::Unsafe)
    }

    /// As the worktree is now, or as it was recorded if it cannot be seen.
    pub(crate) fn is_dirty(&self) -> bool {
        self.glance().map_or(self.run.worktree.dirty, |glance| glance.base != glance.work)
    }

    /// The command that takes a step, or what a person should look at.
    pub(crate) fn spell(&self, action: Action) -> String {
        let force = |pair: &Pair| if pair.exists { " --force" } else { "" };
        let (command, flags) = match action {
            Action::Export => ("code-worktree-export", force(&self.patch)),
            Action::Review => ("code-review-bundle", force(&self.review)),
            Action::Closeout => ("code-task-closeout", force(&self.closeout.0)),
            Action::Finish => ("code-task-finish", " --confirm-apply --confirm-cleanup"),
            Action::Cleanup => ("code-worktree-cleanup", " --confirm-cleanup"),
            Action::Look if self.facts.is_held => {
                return format!("The worktree is kept: {}.", self.holds.join("; "));
            }
            Action::Look if self.facts.is_rejected => {
                return format!(
                    "{} does not fit the checkout. If it was applied already, code-task-finish records that.",
                    self.patch.file
                );
            }
            Action::Look => {
                return format!("The last finish was refused; {} says why.", self.finish.0.file);
            }
        };
        format!(
            "loop-engineering {command} --queue {} --task-id {}{flags}",
            self.run.queue, self.run.task_id
        )
    }
}
