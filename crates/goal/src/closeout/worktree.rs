//! `execute worktree`: a separate checkout for a goal whose workspace holds other work.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Error, Result, refuse};
use loopgate_core::text;
use loopgate_papers::quote;
use loopgate_worktree::{Repo, Standing};
use serde::{Deserialize, Serialize};

use super::Advice;
use super::report::section;
use crate::Goal;

/// What to do about the worktree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeAction {
    /// Only write down where it would be.
    Plan,
    /// Make it.
    Create,
    /// Remove it, unless it holds work. Its branch stays.
    Cleanup,
}

/// Where the worktree is. What is left out is as last planned, or else named after the goal.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorktreeRequest {
    /// Its branch.
    #[serde(rename = "recommendedBranch")]
    pub branch: Option<String>,
    /// Its folder, as an absolute path.
    #[serde(rename = "recommendedPath")]
    pub path: Option<Utf8PathBuf>,
    /// Where a new branch starts.
    #[serde(rename = "baseRef")]
    pub base: Option<String>,
}

fn create(repo: &Repo, path: &Utf8Path, branch: &str, base: &str) -> Result<()> {
    repo.clear_unfinished(path)?;
    // A command that was cut short has made it, and not yet recorded that.
    let made = path.canonicalize_utf8().ok().and_then(|real| repo.linked(&real).ok());
    if made.map_or(Ok(None), |made| made.branch())? == Some(format!("refs/heads/{branch}")) {
        return Ok(());
    }
    if path.read_dir().map_or_else(|_| path.exists(), |mut entries| entries.next().is_some()) {
        refuse!("{path} already exists; choose another folder with --path");
    }
    // A branch that exists holds somebody's commits, so it is used as it is.
    let commit = match (repo.resolve(&format!("refs/heads/{branch}"))?, repo.resolve(base)?) {
        (_, None) => refuse!("{base} is no commit; name one with --base"),
        (Some(tip), Some(start)) if base != "HEAD" && !repo.is_ancestor(start, tip)? => {
            refuse!(
                "the branch {branch} exists and does not hold {base}; choose another with --branch"
            )
        }
        (tip, Some(start)) => tip.unwrap_or(start),
    };
    Ok(repo.add_linked(path, branch, commit)?)
}

fn remove(repo: &Repo, path: &Utf8Path) -> Result<()> {
    let gone = |_| Error::refused(format!("there is no worktree at {path}; name one with --path"));
    let linked = repo.linked(&path.canonicalize_utf8().map_err(gone)?)?;
    if linked.top() == repo.top() {
        refuse!("this goal lies in {path}; run the command on its copy in another checkout");
    }
    // Git would delete ignored files unasked, and those may be somebody's only copy.
    let mut files = linked.uncommitted()?;
    files.retain(|it| {
        it.standing != Standing::Ignored || !it.path.to_string_lossy().contains(".ospec/cache/")
    });
    let files = files.iter().map(|file| file.path.display().to_string());
    let mut doubts: Vec<_> = linked.doubts()?.iter().map(ToString::to_string).collect();
    doubts.extend(linked.unfinished().map(|operation| operation.to_string()));
    let held = text::listed(files.chain(doubts));
    if !held.is_empty() {
        refuse!("{path} is kept, since it may hold work; commit or remove this first: {held}");
    }
    Ok(repo.remove_linked(&linked, &[])?)
}

impl Goal {
    /// Plans, makes or removes the goal's worktree, and writes `worktree-plan`.
    pub fn worktree(&mut self, action: WorktreeAction, asked: WorktreeRequest) -> Result<Advice> {
        let repo = Repo::discover(self.desk.change.project.root())?;
        let earlier: WorktreeRequest =
            self.desk.read("artifacts/agents/worktree-plan.json")?.unwrap_or_default();
        let name = self.desk.change.name();
        let branch = asked.branch.or(earlier.branch).unwrap_or_else(|| format!("ospec/{name}"));
        let base = asked.base.or(earlier.base).unwrap_or_else(|| "HEAD".to_owned());
        // A path from another system is not absolute here.
        let path = asked.path.or(earlier.path.filter(|path| path.is_absolute()));
        let path = path.unwrap_or_else(|| format!("{}-{name}", repo.top()).into());
        let advice = match action {
            WorktreeAction::Plan => {
                let create = self.command("execute worktree");
                Advice::new(
                    "ready",
                    format!("Run `{create} --create` to check {branch} out at {path}."),
                )
            }
            WorktreeAction::Create => {
                create(&repo, &path, &branch, &base)?;
                let (project, goal) = (path.join(repo.prefix()), &self.desk.change.folder);
                let next = format!(
                    "Copy {goal} to {project}, since only commits are checked out; then run \
                     `ospec execute workspace {}`.",
                    quote(project.join(goal.as_str()).as_str())
                );
                Advice::new("created", next)
            }
            WorktreeAction::Cleanup => {
                remove(&repo, &path)?;
                Advice::new(
                    "removed",
                    format!("{path} is gone; its branch stays until you delete it."),
                )
            }
        };
        let sections = section("Worktree", [format!("{path}, on {branch}, from {base}")]);
        let details = WorktreeRequest { branch: Some(branch), path: Some(path), base: Some(base) };
        self.publish("worktree-plan", &advice, &details, &sections)?;
        Ok(advice)
    }
}
