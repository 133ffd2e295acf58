//! Whether the checkout is safe for workers, and whether the record of that still holds.

use std::collections::BTreeSet;

use loopgate_change::{Provenance, Result};
use loopgate_core::{Timestamp, text};
use loopgate_papers::TaskGraph;
use loopgate_worktree::Checkout;
use serde::{Deserialize, Serialize};

use super::git::{is_same_commit, short};
use super::ownership::{Dirt, generated_paths, started};
use super::{Entry, GitFacts, or_default, report};
use crate::Goal;

const FILE: &str = "artifacts/agents/workspace-status.json";
const REPORT: &str = "artifacts/agents/workspace-status.md";
const NO_GIT: &str = "The project is in no git repository, or git is not installed; run `git init` and make a commit.";
const NO_COMMIT: &str = "The repository has no commit; make one with `git add -A && git commit`.";

loopgate_core::words! {
    /// The verdict on a workspace.
    pub enum WorkspaceStatus {
        /// All that is dirty belongs to the goal.
        Ready = "ready",
        /// Workers would mix their changes with someone else's.
        NeedsIsolation = "needs_isolation",
        /// Git could not tell.
        Unknown = "unknown",
    }
}

/// One inspection, as `workspace-status.json` holds it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    version: &'static str,
    feature: String,
    /// The verdict.
    pub status: WorkspaceStatus,
    inspected_at: Timestamp,
    change_path: String,
    project_root: String,
    git: GitSection,
    ownership: Ownership,
    /// What keeps it from being ready.
    pub blockers: Vec<String>,
    warnings: Vec<String>,
    /// What to do now.
    pub next_instruction: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct GitSection {
    available: bool,
    repository: bool,
    #[serde(flatten)]
    place: Place,
    dirty: bool,
    #[serde(flatten)]
    dirt: Dirt,
    worktrees: Vec<Checkout>,
    current_worktree: Option<Checkout>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Place {
    root: Option<String>,
    branch: Option<String>,
    head: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Ownership {
    mode: &'static str,
    goal_owned_paths: BTreeSet<String>,
    generated_paths: BTreeSet<String>,
    update_provenance_path: Option<&'static str>,
    update_provenance_hash: Option<String>,
}

/// What the gate needs of an earlier inspection.
#[derive(Deserialize)]
struct Inspected {
    status: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    git: Place,
}

impl Place {
    fn of(git: &GitFacts) -> Self {
        let head = git.head.as_deref().map(|head| short(head).to_owned());
        Self { root: Some(git.root.to_string()), branch: git.branch.clone(), head }
    }

    fn difference(&self, git: &GitFacts) -> Option<&'static str> {
        let branch = self.branch.as_deref().filter(|name| !["", "HEAD"].contains(name));
        if self.root.as_deref() != Some(git.root.as_str()) {
            Some("The workspace was inspected in another checkout.")
        } else if !is_same_commit(self.head.as_deref(), git.head.as_deref()) {
            Some("Git HEAD has moved since the workspace was inspected.")
        } else if branch != git.branch.as_deref() {
            Some("The branch has changed since the workspace was inspected.")
        } else {
            None
        }
    }
}

fn blocker(git: Option<&GitFacts>, blocking: &[Entry]) -> Option<String> {
    match git {
        None => Some(NO_GIT.to_owned()),
        Some(GitFacts { head: None, .. }) => Some(NO_COMMIT.to_owned()),
        Some(_) if blocking.is_empty() => None,
        Some(_) => Some(format!(
            "The workspace has uncommitted changes that no started task owns: {}. \
             Undo them if a worker has strayed; if they are the user's, commit, stash or move them; \
             if the tests write them, have git ignore them.",
            text::listed(blocking.iter().map(|entry| &entry.file))
        )),
    }
}

impl Goal {
    /// Looks at the checkout, and records whether workers may start in it.
    pub fn inspect_workspace(&mut self) -> Result<Workspace> {
        let graph = self.graph()?;
        let tasks = graph.as_deref().map_or(&[][..], TaskGraph::tasks);
        // A failure is recorded too, so that no earlier `ready` outlives it.
        let (git, failure) = match self.git() {
            Ok(git) => (git, None),
            Err(error) => (None, Some(format!("The workspace cannot be inspected: {error}."))),
        };
        let dirt = self.dirt(git.map_or(&[], |git| &git.dirty), tasks)?;
        let blocker = failure.or_else(|| blocker(git, &dirt.blocking));
        let (status, mode) = match (git, &blocker) {
            (None, _) => (WorkspaceStatus::Unknown, "blocked"),
            (_, Some(_)) => (WorkspaceStatus::NeedsIsolation, "blocked"),
            _ if dirt.all.is_empty() => (WorkspaceStatus::Ready, "clean"),
            _ => (WorkspaceStatus::Ready, "goal_resume"),
        };
        let change = &self.desk.change;
        let (place, worktrees) = match git {
            Some(git) => (Place::of(git), git.checkouts()?),
            None => Default::default(),
        };
        let current = worktrees.iter().find(|it| Some(&it.path) == place.root.as_ref());
        let workspace = Workspace {
            version: "1.0",
            feature: change.name().to_owned(),
            status,
            inspected_at: self.now(),
            change_path: change.path().into_string(),
            project_root: change.project.root().to_string(),
            ownership: Ownership {
                mode,
                goal_owned_paths: started(tasks).flat_map(|it| it.target_files.clone()).collect(),
                generated_paths: generated_paths(change.project.root(), tasks),
                update_provenance_path: dirt.provenance_hash.as_ref().map(|_| Provenance::PATH),
                update_provenance_hash: dirt.provenance_hash.clone(),
            },
            git: GitSection {
                available: git.is_some(),
                repository: git.is_some(),
                current_worktree: current.cloned(),
                place,
                dirty: !dirt.all.is_empty(),
                dirt,
                worktrees,
            },
            next_instruction: match blocker {
                Some(_) => format!("Then run `{}` again.", self.command("execute workspace")),
                None => format!("Go on with `{} --once --compact-json`.", self.command("loop run")),
            },
            blockers: blocker.into_iter().collect(),
            warnings: Vec::new(),
        };
        self.desk.write(FILE, &workspace)?;
        self.desk.write_text(REPORT, &workspace.report())?;
        Ok(workspace)
    }

    /// Why no worker may start in this checkout now.
    pub fn workspace_obstacle(&self) -> Result<Option<String>> {
        let fault = self.workspace_fault()?;
        Ok(fault
            .map(|fault| format!("{fault} To go on, run `{}`.", self.command("execute workspace"))))
    }

    fn workspace_fault(&self) -> Result<Option<String>> {
        let inspected = match self.desk.read::<Inspected>(FILE) {
            Ok(Some(inspected)) => inspected,
            Ok(None) => return Ok(Some("The workspace has not been inspected.".to_owned())),
            Err(error) => return Ok(Some(format!("The workspace record is damaged: {error}."))),
        };
        let git = match self.git() {
            Ok(git) => git,
            Err(error) => return Ok(Some(format!("The workspace cannot be inspected: {error}."))),
        };
        let graph = self.graph()?;
        let tasks = graph.as_deref().map_or(&[][..], TaskGraph::tasks);
        let dirt = self.dirt(git.map_or(&[], |git| &git.dirty), tasks)?;
        let outdated = match inspected.status.as_deref() {
            Some("ready") => git.and_then(|git| inspected.git.difference(git)),
            _ => Some(
                "Nothing blocks the workspace now, but it must be inspected again, which no tick does.",
            ),
        };
        Ok(blocker(git, &dirt.blocking).or(outdated.map(str::to_owned)))
    }
}

impl Workspace {
    /// The inspection, for people.
    pub fn report(&self) -> String {
        let GitSection { place, dirt, .. } = &self.git;
        let files = |entries: &[Entry]| text::listed(entries.iter().map(|it| &it.file));
        report(
            "Workspace",
            &[
                ("Status", self.status.as_str()),
                ("Branch", place.branch.as_deref().unwrap_or_default()),
                ("Commit", place.head.as_deref().unwrap_or_default()),
                ("Changed by started tasks", &files(&dirt.owned)),
                ("Left by their builds", &files(&dirt.generated)),
                ("Written by `ospec update`", &files(&dirt.updated)),
                ("Blocker", &self.blockers.join(" ")),
                ("Next", &self.next_instruction),
            ],
        )
    }
}
